#version 450
// One direction of a separable nine-tap Gaussian blur.

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

layout(binding = 0) uniform sampler2D image;
layout(push_constant) uniform Blur { vec2 stride; };

const float WEIGHTS[5] = float[](70.0, 56.0, 28.0, 8.0, 1.0);

void main() {
    color = vec4(0.0);
    for (int i = -4; i <= 4; i++)
        color += WEIGHTS[abs(i)] / 256.0 * texture(image, uv + float(i) * stride);
}
