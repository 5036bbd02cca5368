#version 450
#extension GL_EXT_demote_to_helper_invocation : require
// Discard, demotion, depth and sample-mask writes, and stores that helper lanes must not make.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(binding = 0) buffer Hits { uint hits; float depths[4]; };

void main() {
    if (p.x < 0.25)
        demote;
    color = vec4(dFdx(p.y * p.x), helperInvocationEXT(), gl_SampleID, gl_Layer);
    for (int i = 0; i < int(p.z * 4.0) && i < 4; i++) {
        if (depths[i] < p.w)
            discard;
    }
    atomicAdd(hits, 1u);
    gl_FragDepth = p.w;
    gl_SampleMask[0] = gl_SampleMaskIn[0] & 5;
}
