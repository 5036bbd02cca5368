#version 450
// Known answers: integer arithmetic, carries, shifts and bit fields.

layout(local_size_x = 32) in;
layout(binding = 0) buffer Words { uvec2 operands[32]; uvec4 results[32][7]; };

void main() {
    uint lane = gl_LocalInvocationIndex;
    uint a = operands[lane].x, b = operands[lane].y;
    int sa = int(a), sb = int(b);
    int shift = int(lane), offset = int(lane & 15u), width = int(b & 15u);

    uint carry, borrow, high, low;
    int signed_high, signed_low;
    uint sum = uaddCarry(a, b, carry), difference = usubBorrow(a, b | 1u, borrow);
    umulExtended(a, b, high, low);
    imulExtended(sa, sb, signed_high, signed_low);

    results[lane][0] = uvec4(sum, carry, difference, borrow);
    results[lane][1] = uvec4(low, high, signed_high, (a & 0xffffu) * (b & 0xffffu));
    results[lane][2] = uvec4(min(a, b), max(sa, sb), abs(sa), sign(sb));
    results[lane][3] = uvec4(a << shift, a >> shift, sa >> shift, ~(a ^ b) | (a & 0xff00u));
    results[lane][4] = uvec4(bitCount(a), findMSB(a), findMSB(sb), findLSB(b));
    results[lane][5] = uvec4(bitfieldExtract(a, offset, width), bitfieldExtract(sa, offset, width),
                             bitfieldInsert(a, b, offset, width), bitfieldReverse(a));
    results[lane][6] = uvec4(a / 7u, sa / 10, a + b < a ? ~0u : a + b, max(a, b | 1u) - (b | 1u));
}
