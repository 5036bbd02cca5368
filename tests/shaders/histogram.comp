#version 450
// Known answers: a histogram of nibbles, counted in workgroup memory and added to a buffer.

layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint words[64]; uint bins[16]; uint fullest; };

shared uint counts[16];

void main() {
    uint lane = gl_LocalInvocationIndex;
    if (lane < 16u)
        counts[lane] = 0u;
    barrier();
    for (uint rest = words[lane]; rest != 0u; rest >>= 4)
        atomicAdd(counts[rest & 15u], 1u);
    barrier();
    if (lane >= 48u) {
        atomicAdd(bins[lane - 48u], counts[lane - 48u]);
        atomicMax(fullest, counts[lane - 48u]);
    }
}
