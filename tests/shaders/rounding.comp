#version 450
#extension GL_EXT_spirv_intrinsics : require
// Conversions under SPIR-V's float controls, and through 16 bits.

layout(local_size_x = 4) in;
layout(binding = 0) buffer Words { ivec4 operands[4]; vec4 results[4]; };

spirv_instruction(id = 116) float quantize_to_f16(float x);

// DenormFlushToZero and RoundingModeRTZ, for 32 bits.
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4465], 4460, 32);
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4468], 4463, 32);

void main() {
    ivec4 n = operands[gl_LocalInvocationIndex];
    results[gl_LocalInvocationIndex] = vec4(n.x, uint(n.y), quantize_to_f16(intBitsToFloat(n.z)),
                                            unpackHalf2x16(n.w).y);
}
