layout(location = 0) flat out uvec4 result;

// Each vertex is a point in the middle of its own pixel.
void main() {
    uint lane = gl_VertexIndex;
    vec2 pixel = vec2(lane % SIDE, lane / SIDE);
    gl_Position = vec4((pixel + 0.5) * (2.0 / SIDE) - 1.0, 0.0, 1.0);
    gl_PointSize = 1.0;
    result = result_of(lane);
}
