// Long enough to time. Each pair of ops reads three registers, since they share an operand.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    precise vec4 sum = FLOATS(a);
    for (int round = 0; round < 16; round++)
        sum += FLOATS(b.x);
    sum *= FLOATS(b.y);
    return BITS(sum);
}
