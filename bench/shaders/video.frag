#version 450
// Two-plane, limited-range BT.709 video, with a colour key and an overlay on top.

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

layout(binding = 0) uniform sampler2D luma_plane;
layout(binding = 1) uniform sampler2D chroma_plane;
layout(binding = 2) uniform sampler2D overlay;
layout(push_constant) uniform Picture { vec2 key; float tolerance, brightness, contrast; };

void main() {
    float y = (texture(luma_plane, uv).r * 255.0 - 16.0) / 219.0;
    vec2 c = (texture(chroma_plane, uv).rg * 255.0 - 128.0) / 224.0;
    y = (y - 0.5) * contrast + 0.5 + brightness;
    vec3 rgb = y + vec3(1.5748 * c.y, -0.1873 * c.x - 0.4681 * c.y, 1.8556 * c.x);
    float alpha = smoothstep(tolerance, 2.0 * tolerance, distance(c, key));
    vec4 top = texture(overlay, uv);
    color = top + (1.0 - top.a) * alpha * vec4(clamp(rgb, 0.0, 1.0), 1.0);
}
