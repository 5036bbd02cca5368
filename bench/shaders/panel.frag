#version 450
// A user-interface panel: a rounded rectangle with a gradient, a border and a soft shadow.

layout(location = 0) in vec2 point;
layout(location = 0) out vec4 color;

layout(push_constant) uniform Panel {
    vec4 top_color, bottom_color, border_color, radii;
    vec2 half_size, shadow_offset;
    float border_width, shadow_blur;
};

float edge_distance(vec2 p) {
    vec2 side = p.x < 0.0 ? radii.xw : radii.yz;
    float radius = p.y < 0.0 ? side.x : side.y;
    vec2 q = abs(p) - half_size + radius;
    return length(max(q, 0.0)) + min(max(q.x, q.y), 0.0) - radius;
}

void main() {
    float d = edge_distance(point);
    float pixel = fwidth(d);
    vec4 fill = mix(top_color, bottom_color, 0.5 + 0.5 * point.y / half_size.y);
    fill = mix(fill, border_color, clamp(0.5 + (d + border_width) / pixel, 0.0, 1.0));
    fill *= clamp(0.5 - d / pixel, 0.0, 1.0);
    float shadow = 1.0 - smoothstep(-shadow_blur, shadow_blur, edge_distance(point - shadow_offset));
    color = fill + (1.0 - fill.a) * vec4(0.0, 0.0, 0.0, 0.4 * shadow);
}
