// A coarse derivative may use either row or column of its quad, so it gets a value for which both agree.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    precise float field = FLOATS(inputs[2 * (lane % SIDE)].x) + FLOATS(inputs[2 * (lane - lane % SIDE)].y);
    precise vec4 slopes = vec4(dFdxFine(FLOATS(a.x)), dFdyFine(FLOATS(a.y)), dFdxCoarse(field), dFdyCoarse(field));
    precise vec4 result = slopes + FLOATS(b) * FLOATS(b.x);
    return BITS(result);
}
