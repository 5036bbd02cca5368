#version 460
// A vertex shader's built-in inputs and outputs, a sample, and the rarer float operations.

layout(location = 0) in vec4 p;
layout(location = 1) in ivec2 n;
layout(location = 0) out vec4 v;
layout(location = 1) flat out ivec2 ids;
layout(binding = 0) uniform sampler2D heights;

void main() {
    ids = ivec2(gl_VertexIndex - gl_BaseVertex, gl_InstanceIndex * gl_DrawID + gl_BaseInstance);
    v = vec4(trunc(p.x), ceil(p.y), mod(p.z, p.w), n.x / n.y);
    gl_Position = vec4(ldexp(p.x, n.x), atan(p.y, p.z), isnan(p.w) || isinf(p.x), texture(heights, p.xy).r);
    gl_PointSize = n.y == 0 ? p.x : p.y;
    gl_ClipDistance[0] = p.z != 0.0 ? p.x : p.w;
}
