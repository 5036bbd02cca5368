#version 450
// Known answers: nested loops whose lanes break, continue and return at different times.

layout(local_size_x = 32) in;
layout(binding = 0) buffer Words { uint limits[32]; uvec4 results[32][2]; };

void main() {
    uint lane = gl_LocalInvocationIndex;
    uint limit = limits[lane];
    if (limit == 0u)
        return;

    // The longest Collatz path from a start up to the limit, and a pair that swaps on each step.
    uint longest = 0u, best = 0u, a = 0u, b = 1u;
    for (uint start = 1u; start <= limit; start++) {
        if ((start & 1u) == 0u) {
            results[lane][1].x += start;
            if (results[lane][1].x % 3u == 0u)
                continue;
            results[lane][1].y += b;
        }
        uint steps = 0u;
        for (uint n = start; n != 1u; steps++) {
            if (steps == lane)
                break;
            n = (n & 1u) == 0u ? n >> 1 : 3u * n + 1u;
            uint old = a;
            a = b;
            b = old;
        }
        a += steps;
        if (steps > longest) {
            longest = steps;
            best = start;
            if (steps > 18u)
                break;
        }
    }
    results[lane][0] = uvec4(longest, best, a, b);
}
