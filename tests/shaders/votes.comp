#version 450
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require
// Known answers: votes and the first active lane, in uniform and in divergent code.

layout(local_size_x = 32) in;
layout(binding = 0) buffer Words { uint words[32]; uvec4 results[32]; };

void main() {
    uint lane = gl_LocalInvocationIndex;
    uint word = words[lane];
    uvec4 result = uvec4(subgroupAny(word == 3u), subgroupAll(word != 3u), 0u, 0u);
    if ((word & 1u) == 0u)
        result.zw = uvec2(uint(subgroupAny(word == 3u)) + 2u * uint(subgroupAll(word != 3u)), subgroupElect());
    results[lane] = result;
}
