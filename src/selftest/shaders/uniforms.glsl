// For hoisting, in each stage: two runs of a buffer, arithmetic on them alone, and literals.
layout(binding = 2) uniform Uniforms { vec4 table[40]; };

uvec4 work(uint lane, uvec4 a, uvec4 b) {
    precise vec4 gain = table[0] * table[1].yzwx + scale;
    precise vec4 sum = FLOATS(a) * gain + table[37] + FLOATS(b) * vec4(3.625, 5.875, 3.625, 5.875);
    return BITS(sum);
}
