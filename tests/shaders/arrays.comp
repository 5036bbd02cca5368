#version 450
// Known answers: an insertion sort in scratch memory, a small array in registers, and an exchange
// across a barrier in a workgroup of one task.

layout(local_size_x = 16) in;
layout(binding = 0) buffer Words { uint count; uint words[16][6]; };

shared uvec2 extremes[16];

void main() {
    uint lane = gl_LocalInvocationIndex;
    uint sorted[80];
    for (uint i = 0u; i < count; i++) {
        uint word = words[lane][i], at = i;
        for (; at > 0u && sorted[at - 1u] > word; at--)
            sorted[at] = sorted[at - 1u];
        sorted[at] = word;
    }
    extremes[lane] = uvec2(sorted[0], sorted[count - 1u]);
    barrier();
    uvec2 mirrored = extremes[15u - lane];
    uint picks[4] = uint[](mirrored.x, mirrored.y, sorted[2], lane);
    for (uint i = 0u; i < count; i++)
        words[lane][i] = sorted[i] + picks[i & 3u];
}
