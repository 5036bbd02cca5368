// Float ops that share no operand. With all forms, a pair of the multiply-adds reads six registers.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    precise vec4 sum = FLOATS(a) + FLOATS(b.yzwx);
    vec4 result = fma(FLOATS(a), FLOATS(b), sum);
    return BITS(result);
}
