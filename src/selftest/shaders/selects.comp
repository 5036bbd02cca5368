// Selects of products, which read four registers in a pairing of ops that Mesa has too.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    precise vec4 product = FLOATS(a) * FLOATS(b);
    return mix(b.yzwx, BITS(product), greaterThan(FLOATS(a.yzwx), vec4(0.0)));
}
