// The order of the results forces moves beside the arithmetic.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    precise float sum = FLOATS(a.y) + FLOATS(b.w), product = FLOATS(a.z) * FLOATS(b.x);
    return uvec4(b.w, BITS(sum), a.x, BITS(product));
}
