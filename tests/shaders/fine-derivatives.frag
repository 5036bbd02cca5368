#version 450
// Fine derivatives with no modifier, which Mesa encodes as coarse ones.

layout(location = 0) in vec2 p;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(dFdxFine(p.x * p.y), dFdyFine(p.x * p.y), 0.5, 0.5);
}
