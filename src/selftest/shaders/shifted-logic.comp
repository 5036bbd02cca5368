// A shift to the left, and then each kind of logic.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    return uvec4(a.x ^ (b.x << 3), a.y | (b.y << 17), a.z & (b.z << 9), a.w ^ (b.w << (b.x & 31u)));
}
