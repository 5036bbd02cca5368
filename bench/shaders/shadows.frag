#version 450
// Alpha-tested foliage under a sun with two shadow cascades and four filtered taps.

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in float view_depth;
layout(location = 0) out vec4 color;

layout(binding = 0) uniform Sun {
    mat4 cascades[2];
    vec3 direction;
    float split;
    float texel;
};
layout(binding = 1) uniform sampler2D albedo_map;
layout(binding = 2) uniform sampler2D shadow_atlas;

void main() {
    vec4 albedo = texture(albedo_map, uv);
    if (albedo.a < 0.5)
        discard;

    float facing = dot(normalize(normal), -direction);
    float light = 0.0;
    if (facing > 0.0) {
        vec4 projected = cascades[view_depth < split ? 0 : 1] * vec4(position, 1.0);
        vec3 at = projected.xyz / projected.w;
        float depth = at.z - max(0.004 * (1.0 - facing), 0.0005);
        for (int i = 0; i < 4; i++) {
            vec2 offset = (vec2(i & 1, i >> 1) - 0.5) * texel;
            light += 0.25 * step(depth, textureLod(shadow_atlas, at.xy + offset, 0.0).r);
        }
        light *= facing;
    }
    color = vec4(albedo.rgb * (0.2 + 0.8 * light), 1.0);
}
