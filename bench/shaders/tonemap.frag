#version 450
// The last pass of a frame: bloom, exposure, vignette, a Reinhard curve, sRGB and dither.

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

layout(binding = 0) uniform sampler2D scene;
layout(binding = 1) uniform sampler2D bloom;
layout(push_constant) uniform Grade { float exposure, bloom_strength, white, saturation, vignette; };

vec3 to_srgb(vec3 linear) {
    vec3 curve = 1.055 * pow(linear, vec3(1.0 / 2.4)) - 0.055;
    return mix(curve, 12.92 * linear, lessThan(linear, vec3(0.0031308)));
}

void main() {
    vec3 hdr = (texture(scene, uv).rgb + bloom_strength * texture(bloom, uv).rgb) * exp2(exposure);
    hdr *= 1.0 - vignette * dot(uv - 0.5, uv - 0.5);
    float luma = dot(hdr, vec3(0.2126, 0.7152, 0.0722));
    hdr = mix(vec3(luma), hdr, saturation);
    vec3 ldr = clamp(hdr * (1.0 + luma / (white * white)) / (1.0 + luma), 0.0, 1.0);
    float noise = fract(dot(gl_FragCoord.xy, vec2(0.7548777, 0.5698403))) - 0.5;
    color = vec4(to_srgb(ldr) + noise / 255.0, 1.0);
}
