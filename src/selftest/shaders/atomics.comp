// Four tasks contend for sums in workgroup memory. The atomic on the buffer changes nothing, so that it can be repeated.
layout(local_size_x = 32, local_size_y = 4) in;
layout(binding = 0) buffer Words { uint words[]; };
shared uint sum, most;

uvec4 work(uint lane, uvec4 a, uvec4 b) {
    if (gl_LocalInvocationIndex == 0u)
        sum = most = 0u;
    barrier();
    atomicAdd(sum, a.x);
    atomicMax(most, a.y);
    barrier();
    return uvec4(sum, most, atomicOr(words[8 * lane + 2], a.z & b.z), b.w);
}
