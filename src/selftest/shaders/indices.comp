// Workgroup memory is in registers. It is written and read at indices that come from logic and from shifts.
shared uint words[32];

uvec4 work(uint lane, uvec4 a, uvec4 b) {
    words[lane & 31u] = b.x;
    barrier();
    return uvec4(words[a.x & 31u], words[a.y >> 27], words[a.z & 31u], words[a.w >> 27]);
}
