#version 450
// Each way to sample: gathers, gradients, offsets, bias, projection, comparison and level queries.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;

layout(binding = 0) uniform sampler2D plain;
layout(binding = 1) uniform sampler2DShadow shadow;
layout(binding = 2) uniform sampler1D line;
layout(binding = 3) uniform samplerCube cube;

void main() {
    color = textureGather(plain, p.xy, 1) + textureGatherOffset(shadow, p.xy, p.z, ivec2(1, -2));
    color += textureGradOffset(plain, p.xy, p.zw, p.wz, ivec2(-3, 2));
    color += textureProjOffset(plain, p.xyw, ivec2(1), p.z) + texture(line, p.x);
    color += textureGrad(cube, p.xyz, p.yzw, p.wzy);
    color.xyz += vec3(textureQueryLod(plain, p.zw), textureProj(shadow, p));
}
