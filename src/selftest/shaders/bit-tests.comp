// Tests against zero, each of which guards a load. The last becomes a bitwise test only with logic-then-shift.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    uvec4 result = a;
    if (a.x >> (b.w & 31u) != 0u)
        result.x = inputs[b.x % LANES].x;
    if (a.y << (b.w & 31u) == 0u)
        result.y = inputs[b.y % LANES].y;
    if ((a.z & b.z) != 0u)
        result.z = inputs[b.z % LANES].z;
    return result;
}
