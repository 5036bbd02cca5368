#version 450
// So many inputs that the last ones' coefficients lie past cf255, which ditr reaches only by an index.

layout(location = 0) in vec4 v[17];
layout(location = 0) out vec4 color;

void main() {
    color = v[0] * v[1] + v[2] * v[3] + v[4] * v[5] + v[6] * v[7] + v[8] * v[9] + v[10] * v[11]
        + v[12] * v[13] + v[14] * v[15] + v[16];
}
