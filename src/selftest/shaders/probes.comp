// The first input chooses the op. The operands come from memory, so that no compiler works the result out.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    float x = FLOATS(b.x), y = FLOATS(b.y);
    precise float sum = x + y, product = x * y;
    // Mesa would not fuse a product that is used elsewhere too.
    float fused = fma(x, x, y);
    uint answers[] = {
        BITS(sum), BITS(product), BITS(fused), uint(x > y), BITS(-x), BITS(abs(x)), BITS(clamp(x, 0.0, 1.0)),
        BITS(1.0 / x), BITS(inversesqrt(x)), BITS(log2(x)), BITS(exp2(x)), BITS(sin(x)),
    };
    uint answer = 0u;
    for (uint op = 0u; op < answers.length(); op++)
        answer = op == a.x ? answers[op] : answer;
    return uvec4(answer, lane, 0u, 0u);
}
