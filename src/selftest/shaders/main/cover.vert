// A triangle over the top left half of the target, for the fragment shaders. A larger one might be clipped in two,
// and along that seam lavapipe's helper lanes load zeros.
#version 450

void main() {
    gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0 - 1.0, 0.0, 1.0);
}
