// Constants of 16 bits and of 32, which the constant registers lack.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    return uvec4(a.x + 0x1234u, a.y * 0x9abdu, (a.z ^ 0x12345678u) + b.z, (a.w & 0xc0ffee11u) + (b.w | 0x4321u));
}
