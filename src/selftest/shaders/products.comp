// Multiply-adds that share an operand.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    vec4 once = fma(FLOATS(a), FLOATS(b.xxxx), vec4(1.0));
    vec4 twice = fma(once, FLOATS(b.yyyy), once);
    return BITS(twice);
}
