// Products that are packed as a colour is for its target. Those of the first lanes saturate, so no rounding is assumed.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    precise vec4 colour = FLOATS(a) * (lane < LANES / 2 ? 8.0 : 1.0 / 256.0);
    precise vec2 twice = FLOATS(b.xy) * 2.0;
    return uvec4(packUnorm4x8(colour), packUnorm4x8(vec4(colour.w, 0.0, 0.0, 0.0)), packSnorm4x8(colour), packHalf2x16(twice));
}
