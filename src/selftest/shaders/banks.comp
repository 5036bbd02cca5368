// A push constant is in a shared register, and the workgroup's number in a coefficient register.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    return mix(a, gl_WorkGroupID.xxxx, lessThan(FLOATS(a), vec4(scale)));
}
