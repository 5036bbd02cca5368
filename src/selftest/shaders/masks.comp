// Masks that the group makes, on their own and around logic, and a mask from a register.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    uint field = bitfieldExtract(a.y, int(b.y & 15u), int(b.x & 15u));
    return uvec4((1u << (a.x & 31u)) - 1u, field, (a.z & 0x3ff0u) ^ b.z, a.w & b.w | a.x & ~b.w);
}
