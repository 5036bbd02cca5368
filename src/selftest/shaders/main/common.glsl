// What every shader starts with. A lane is an invocation, a vertex or a pixel, and has two vectors of inputs.
#version 450

const uint LANES = 256;
// Draws have a lane for each pixel of a square.
const uint SIDE = 16;

layout(binding = 0) readonly buffer Inputs { uvec4 inputs[]; };
layout(push_constant) uniform Constants { float scale; };

#define FLOATS uintBitsToFloat
#define BITS floatBitsToUint

uvec4 work(uint lane, uvec4 a, uvec4 b);

uvec4 result_of(uint lane) {
    return work(lane, inputs[2 * lane], inputs[2 * lane + 1]);
}
