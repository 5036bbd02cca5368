#version 450
// A textured surface under the sun and one point light, with Blinn-Phong highlights and fog.

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 0) out vec4 color;

layout(binding = 0) uniform sampler2D albedo_map;
layout(push_constant) uniform Scene {
    vec3 eye;
    float shininess;
    vec3 sun_direction;
    float ambient;
    vec3 sun_color;
    float fog_density;
    vec3 lamp_position;
    float lamp_radius;
    vec3 lamp_color;
    vec3 fog_color;
};

vec3 shade(vec3 albedo, vec3 n, vec3 v, vec3 l) {
    float highlight = pow(max(dot(n, normalize(l + v)), 0.0), shininess);
    return (albedo + 0.25 * highlight) * max(dot(n, l), 0.0);
}

void main() {
    vec4 albedo = texture(albedo_map, uv);
    vec3 n = normalize(normal);
    vec3 v = normalize(eye - position);
    vec3 to_lamp = lamp_position - position;
    float falloff = clamp(1.0 - length(to_lamp) / lamp_radius, 0.0, 1.0);

    vec3 lit = ambient * albedo.rgb;
    lit += sun_color * shade(albedo.rgb, n, v, -sun_direction);
    lit += lamp_color * falloff * falloff * shade(albedo.rgb, n, v, normalize(to_lamp));

    float clarity = exp2(-fog_density * distance(eye, position));
    color = vec4(mix(fog_color, lit, clarity), albedo.a);
}
