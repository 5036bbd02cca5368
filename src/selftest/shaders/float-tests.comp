// Tests of sums and products.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    precise vec2 sum = FLOATS(a.xy) + FLOATS(b.xy), product = FLOATS(a.zw) * FLOATS(b.zw);
    return mix(a, b, bvec4(greaterThan(sum, vec2(0.0)), lessThan(product, FLOATS(a.zw))));
}
