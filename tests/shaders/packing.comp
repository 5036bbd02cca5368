#version 450
// Known answers: every pack, unpack and conversion of GLSL.

layout(local_size_x = 32) in;
layout(binding = 0) buffer Words { vec4 floats[32]; uint words[32]; uvec4 results[32][7]; };

void main() {
    uint lane = gl_LocalInvocationIndex;
    vec4 v = floats[lane];
    uint word = words[lane];

    results[lane][0] = uvec4(packUnorm4x8(v), packSnorm4x8(v), packUnorm2x16(v.xy), packSnorm2x16(v.zw));
    results[lane][1] = uvec4(packHalf2x16(v.xy), int(v.x * 8.0), uint(abs(v.y) * 8.0),
                             int(roundEven(v.z * 8.0)));
    results[lane][2] = floatBitsToUint(unpackUnorm4x8(word));
    results[lane][3] = floatBitsToUint(unpackSnorm4x8(word));
    results[lane][4] = floatBitsToUint(vec4(unpackUnorm2x16(word), unpackSnorm2x16(word)));
    results[lane][5] = floatBitsToUint(vec4(unpackHalf2x16(packHalf2x16(v.zw)), word, int(word)));
    results[lane][6] = floatBitsToUint(vec4(equal(v.xy, v.zw), notEqual(v.xy, v.wz)));
}
