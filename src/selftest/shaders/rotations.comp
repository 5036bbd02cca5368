// Rotations by constants.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    const uvec4 LEFT = uvec4(1u, 7u, 13u, 31u);
    return a << LEFT | a >> (32u - LEFT);
}
