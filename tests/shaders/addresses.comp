#version 450
// A buffer's length, indexed push constants, and more workgroup memory than a core holds.

layout(local_size_x = 4, local_size_y = 2) in;
layout(binding = 0) coherent buffer Words { uvec3 grid; uint words[]; };
layout(push_constant) uniform Table { uvec2 table[8]; };

shared uint large[4096];

void main() {
    uint lane = gl_LocalInvocationIndex;
    large[lane * 512u] = table[lane].y;
    barrier();
    grid = gl_NumWorkGroups + gl_WorkGroupID;
    if (lane == 0u)
        atomicAdd(large[3584], 1u);
    words[lane] = large[(7u - lane) * 512u] + words.length();
}
