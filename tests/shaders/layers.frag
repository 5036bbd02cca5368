#version 450
// Array, integer, multisampled and buffer textures, which differ between cores, and their sizes.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;

layout(binding = 0) uniform sampler2DArray layers;
layout(binding = 1) uniform isampler3D volume;
layout(binding = 2) uniform sampler2DMS multisampled;
layout(binding = 3) uniform usamplerBuffer row;

void main() {
    ivec3 at = ivec3(p);
    color = texture(layers, p.xyz) + texelFetch(multisampled, at.xy, at.z);
    color += vec4(texelFetchOffset(volume, at, 1, ivec3(1, 0, -1)) + ivec4(texelFetch(row, at.x)));
    color.xyz += vec3(textureSize(layers, 0).z, textureQueryLevels(layers), textureSamples(multisampled));
}
