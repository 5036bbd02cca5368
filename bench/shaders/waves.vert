#version 450
// A water surface: a flat grid displaced by three Gerstner waves.

layout(location = 0) in vec2 grid;
layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out float foam;

layout(push_constant) uniform Water {
    mat4 view_projection;
    vec4 waves[3]; // direction, steepness, wavelength
    float time;
};

void main() {
    position = vec3(grid.x, 0.0, grid.y);
    vec3 up = vec3(0.0, 1.0, 0.0);
    for (int i = 0; i < 3; i++) {
        vec2 heading = waves[i].xy;
        float k = 6.2831853 / waves[i].w;
        float phase = k * dot(heading, grid) - sqrt(9.81 * k) * time;
        vec3 swing = waves[i].z * vec3(heading * cos(phase), sin(phase)).xzy;
        position += swing / k;
        up -= swing;
    }
    normal = normalize(up);
    foam = smoothstep(0.6, 0.2, up.y);
    gl_Position = view_projection * vec4(position, 1.0);
}
