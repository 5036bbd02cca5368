#version 450
// The mean log luminance of each 8x8 tile of a frame, for automatic exposure.

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform sampler2D frame;
layout(binding = 1) writeonly buffer Tiles { float means[]; };

shared float sums[64];

void main() {
    uint lane = gl_LocalInvocationIndex;
    vec3 texel = texelFetch(frame, ivec2(gl_GlobalInvocationID.xy), 0).rgb;
    sums[lane] = log2(max(dot(texel, vec3(0.2126, 0.7152, 0.0722)), 1e-5));
    for (uint stride = 32u; stride > 0u; stride >>= 1) {
        barrier();
        if (lane < stride)
            sums[lane] += sums[lane + stride];
    }
    if (lane == 0u)
        means[gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x] = sums[0] / 64.0;
}
