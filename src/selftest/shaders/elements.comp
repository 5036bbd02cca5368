// Tests of each byte and half but the lowest.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    return mix(b, b.yzwx, equal(a & uvec4(0xff00u, 0xff0000u, 0xff000000u, 0xffff0000u), uvec4(0u)));
}
