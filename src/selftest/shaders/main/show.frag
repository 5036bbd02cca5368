// Writes what a vertex shader has worked out.
#version 450

layout(location = 0) flat in uvec4 result;
layout(location = 0) out uvec4 pixel;

void main() {
    pixel = result;
}
