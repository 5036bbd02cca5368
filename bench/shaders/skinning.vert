#version 450
// Linear blend skinning with four joints a vertex.

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in uvec4 joints;
layout(location = 4) in vec4 weights;
layout(location = 0) out vec3 world_position;
layout(location = 1) out vec3 world_normal;
layout(location = 2) out vec2 out_uv;

layout(push_constant) uniform Camera { mat4 view_projection; };
layout(binding = 0) uniform Pose { mat3x4 bones[64]; };

void main() {
    mat3x4 skin = weights.x * bones[joints.x] + weights.y * bones[joints.y]
                + weights.z * bones[joints.z] + weights.w * bones[joints.w];
    world_position = vec4(position, 1.0) * skin;
    world_normal = normalize(vec4(normal, 0.0) * skin);
    out_uv = uv;
    gl_Position = view_projection * vec4(world_position, 1.0);
}
