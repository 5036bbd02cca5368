#version 450
// Metallic-roughness shading with a normal map, a list of point lights and a reflection probe.

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec2 uv;
layout(location = 0) out vec4 color;

struct Light {
    vec3 position;
    vec3 radiance;
};
layout(binding = 0) uniform Scene {
    vec3 eye;
    int light_count;
    Light lights[16];
};
layout(binding = 1) uniform sampler2D albedo_map;
layout(binding = 2) uniform sampler2D normal_map;
layout(binding = 3) uniform sampler2D material_map;
layout(binding = 4) uniform samplerCube probe;

const float PI = 3.14159265;

vec3 fresnel(vec3 f0, float cosine) {
    return f0 + (1.0 - f0) * pow(1.0 - cosine, 5.0);
}

float ggx_lobe(float nh, float nv, float nl, float alpha) {
    float d = nh * nh * (alpha * alpha - 1.0) + 1.0;
    float visibility = 0.5 / max(mix(2.0 * nl * nv, nl + nv, alpha), 1e-4);
    return alpha * alpha / (PI * d * d) * visibility;
}

void main() {
    vec4 albedo = texture(albedo_map, uv);
    vec3 material = texture(material_map, uv).rgb;
    float occlusion = material.r, roughness = max(material.g, 0.05), metalness = material.b;

    mat3 frame = mat3(tangent.xyz, cross(normal, tangent.xyz) * tangent.w, normal);
    vec3 n = normalize(frame * (texture(normal_map, uv).xyz * 2.0 - 1.0));
    vec3 v = normalize(eye - position);
    float nv = clamp(dot(n, v), 0.0, 1.0);
    vec3 f0 = mix(vec3(0.04), albedo.rgb, metalness);
    vec3 diffuse = albedo.rgb * (1.0 - metalness) / PI;

    vec3 sum = occlusion * fresnel(f0, nv) * textureLod(probe, reflect(-v, n), 6.0 * roughness).rgb;
    for (int i = 0; i < light_count; i++) {
        vec3 to_light = lights[i].position - position;
        vec3 l = normalize(to_light);
        float nl = dot(n, l);
        if (nl <= 0.0)
            continue;
        vec3 h = normalize(l + v);
        vec3 f = fresnel(f0, clamp(dot(v, h), 0.0, 1.0));
        float lobe = ggx_lobe(clamp(dot(n, h), 0.0, 1.0), nv, nl, roughness * roughness);
        sum += mix(diffuse, vec3(lobe), f) * lights[i].radiance * nl / dot(to_light, to_light);
    }
    color = vec4(sum, albedo.a);
}
