#version 450
#include "falloff.glsl"
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform Glow { float strength; float radius; int taps; };
layout(binding = 1) uniform sampler2D image;

void main() {
    float scale = exp2(strength) / radius;
    vec4 sum = vec4(0.0);
    for (int i = 0; i < taps; i++)
        sum += textureLod(image, uv * float(i), 0.0) * falloff(float(i));
    color = sum * scale;
}
