// Each load is followed by work that does not need it.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    uint first = inputs[a.x % LANES].x;
    uvec2 early = a.zw * b.zw;
    uint second = inputs[(first ^ early.x) % LANES].y;
    uvec2 late = early * b.xy + a.y;
    return uvec4(late, first, second ^ late.x);
}
