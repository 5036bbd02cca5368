// Conversions of products.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    precise vec4 product = FLOATS(a) * FLOATS(b);
    return uvec4(ivec2(product.xy), uvec2(abs(product.zw)));
}
