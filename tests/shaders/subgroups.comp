#version 450
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
// Subgroup operations that Mesa builds from simpler ones.

layout(local_size_x = 32) in;
layout(binding = 0) buffer Words { uint words[32]; uvec4 results[32]; };

void main() {
    uint word = words[gl_SubgroupInvocationID];
    results[gl_LocalInvocationIndex] = uvec4(subgroupBroadcastFirst(word), subgroupBallot(word > 9u).x,
                                             subgroupShuffleXor(word, 1u), gl_SubgroupID);
}
