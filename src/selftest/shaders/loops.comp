// Lanes go round different numbers of times, skip rounds, and leave the inner loop in two ways.
uvec4 work(uint lane, uvec4 a, uvec4 b) {
    for (uint round = a.x & 7u; round != 0u; round--) {
        if ((a.y >> round & 1u) == 0u)
            continue;
        for (uint bits = a.z >> 28; bits != 0u; bits >>= 1) {
            b.x += inputs[b.x % LANES].x;
            if ((b.x & 3u) == 0u)
                break;
            b.y++;
        }
        b.z += round;
    }
    return b;
}
