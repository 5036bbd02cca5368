#version 450
// Blending into more render targets than the pixel outputs hold, in each packed format.
// mesa-log: --blend --target rgb10-a2 --target r11g11b10f --target rgba16f --target rgba8-snorm --target rgba16

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 colors[5];
layout(binding = 0, input_attachment_index = 0) uniform subpassInput previous;

void main() {
    colors = vec4[](p, p.yzwx, subpassLoad(previous), p.zwxy, p.wxyz);
}
