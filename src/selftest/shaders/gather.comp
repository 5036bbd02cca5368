// Seven loads whose addresses are known together, and work that needs none of them.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    uvec4 words = uvec4(inputs[a.x % LANES].x, inputs[a.y % LANES].y, inputs[a.z % LANES].z, inputs[a.w % LANES].w);
    uvec3 more = uvec3(inputs[b.x % LANES].w, inputs[b.y % LANES].z, inputs[b.z % LANES].y);
    return (words ^ uvec4(more, lane)) + a * b;
}
