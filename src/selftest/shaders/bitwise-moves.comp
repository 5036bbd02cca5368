// The order of the results forces moves beside the shifts.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    return uvec4(b.w, a.y >> 7, a.x, a.z >> (b.x & 31u));
}
