// Reversals and counts, beside logic and shifts.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    return uvec4(bitfieldReverse(a.x) ^ b.x, bitfieldReverse(a.y) >> 7, bitCount(a.z) + (a.z ^ b.z), bitCount(a.w) + (a.w >> 3));
}
