#version 450
#extension GL_EXT_control_flow_attributes : require
// Known answers: an inclusive prefix sum over a workgroup of three tasks, which meet at barriers.

layout(local_size_x = 96) in;
layout(binding = 0) buffer Words { uint words[96]; };

shared uint sums[96];

void main() {
    uint lane = gl_LocalInvocationIndex;
    uint sum = words[lane];
    [[dont_unroll]] for (uint stride = 1u; stride < 96u; stride *= 2u) {
        sums[lane] = sum;
        barrier();
        if (lane >= stride)
            sum += sums[lane - stride];
        barrier();
    }
    words[lane] = sum;
}
