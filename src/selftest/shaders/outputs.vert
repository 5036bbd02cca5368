// Each output is the result of one op, and the ops share an operand.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    precise vec2 sum = FLOATS(a.xy) + FLOATS(b.x), product = FLOATS(a.zw) * FLOATS(b.x);
    return BITS(vec4(sum, product));
}
