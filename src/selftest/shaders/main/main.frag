layout(location = 0) out uvec4 result;

// A larger target repeats the square, to take time.
void main() {
    uvec2 pixel = uvec2(gl_FragCoord.xy) % SIDE;
    result = result_of(pixel.y * SIDE + pixel.x);
}
