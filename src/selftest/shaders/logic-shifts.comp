// Logic, and then each kind of shift.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    return uvec4((a.x ^ b.x) >> 6, (a.y | b.y) << 5, int(a.z & b.z) >> 9, (a.w ^ b.w) >> (b.x & 31u));
}
