// Tests of integer sums and products.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    return mix(a, b, bvec4(lessThan(a.xy + b.xy, a.xy), greaterThan(ivec2(a.zw * b.zw), ivec2(0))));
}
