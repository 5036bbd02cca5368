#version 450
// One step of a particle fountain: gravity, drag, a bounce on the floor, and rebirth.

layout(local_size_x = 64) in;

struct Particle {
    vec3 position;
    float life;
    vec3 velocity;
    uint color;
};
layout(binding = 0) buffer Particles { Particle particles[]; };
layout(push_constant) uniform Step {
    vec3 emitter;
    float dt;
    uint count, seed;
    float drag;
};

float random(inout uint state) {
    state = state * 1664525u + 1013904223u;
    return float((state ^ (state >> 15)) >> 8) / 16777216.0;
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= count)
        return;

    Particle p = particles[index];
    p.life -= dt;
    if (p.life <= 0.0) {
        uint state = index * 0x9e3779b9u ^ seed;
        float angle = 6.2831853 * random(state);
        p.position = emitter;
        p.velocity = vec3(cos(angle), 6.0 + 2.0 * random(state), sin(angle));
        p.life = 2.0 + random(state);
    } else {
        p.velocity += (vec3(0.0, -9.81, 0.0) - drag * length(p.velocity) * p.velocity) * dt;
        p.position += p.velocity * dt;
        if (p.position.y < 0.0) {
            p.position.y = -p.position.y;
            p.velocity *= vec3(0.8, -0.5, 0.8);
        }
    }
    p.color = packUnorm4x8(vec4(1.0, p.life / 3.0, 0.1, p.life));
    particles[index] = p;
}
