#version 450
// Image loads, stores, atomics and queries.

layout(local_size_x = 4) in;
layout(binding = 0, r32ui) uniform uimage2D counters;
layout(binding = 1) writeonly uniform image2D any_format;
layout(binding = 2, r11f_g11f_b10f) uniform image2DArray layers;
layout(binding = 3, rgba8i) uniform iimage3D volume;
layout(binding = 4, rgb10_a2) uniform imageBuffer row;

void main() {
    ivec3 at = ivec3(gl_GlobalInvocationID);
    uint old = imageAtomicAdd(counters, at.xy, 3u);
    vec4 texel = imageLoad(layers, at) + imageLoad(row, at.x);
    imageStore(any_format, at.xy, texel);
    imageStore(layers, at, texel.wzyx);
    imageStore(row, at.x, texel);
    imageStore(volume, at, ivec4(imageSize(volume), old));
}
