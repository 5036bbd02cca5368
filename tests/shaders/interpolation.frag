#version 450
// Each way to interpolate a varying, the fragment's built-in inputs, and derivatives.

layout(location = 0) centroid in vec2 at_centroid;
layout(location = 1) sample in float at_sample;
layout(location = 2) noperspective in vec3 affine;
layout(location = 3) flat in int index;
layout(location = 4) in float smoothed;
layout(location = 5) noperspective centroid in float affine_centroid;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(at_centroid, at_sample, affine_centroid) + gl_FragCoord;
    color.xyz += vec3(interpolateAtCentroid(smoothed), interpolateAtSample(smoothed, index),
                      interpolateAtOffset(smoothed, affine.xy));
    color += vec4(dFdxFine(-affine.x), dFdyFine(abs(affine.y)), dFdxCoarse(affine.z), dFdyCoarse(smoothed));
    color.xy += gl_FrontFacing ? gl_SamplePosition : gl_PointCoord;
}
