#version 450
// Instanced, rotated sprites from an atlas, with each quad's corners made from the vertex index.

layout(location = 0) in vec4 rectangle;
layout(location = 1) in float angle;
layout(location = 2) in uvec2 cell_and_tint;
layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 tint;

layout(push_constant) uniform View { vec2 scroll; vec2 pixel_size; };

void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, (gl_VertexIndex >> 1) & 1);
    float s = sin(angle), c = cos(angle);
    vec2 pixel = rectangle.xy + mat2(c, s, -s, c) * ((corner - 0.5) * rectangle.zw);
    uint cell = cell_and_tint.x;
    uv = (vec2(cell % 16u, cell / 16u) + corner) / 16.0;
    tint = unpackUnorm4x8(cell_and_tint.y);
    tint.rgb *= tint.a;
    gl_Position = vec4(floor(pixel - scroll + 0.5) * pixel_size * 2.0 - 1.0, 0.0, 1.0);
}
