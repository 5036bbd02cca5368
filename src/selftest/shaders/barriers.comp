// Mesa drops the barrier of a workgroup that is one task. So this has four rows, which all come to the same results.
layout(local_size_x = 32, local_size_y = 4) in;
shared uint words[4][32];

uvec4 work(uint lane, uvec4 a, uvec4 b) {
    uint column = gl_LocalInvocationID.x, row = gl_LocalInvocationID.y;
    words[row][column] = inputs[2 * lane][row];
    barrier();
    return b + uvec4(words[0][column ^ 1u], words[1][column ^ 2u], words[2][column ^ 4u], words[3][column ^ 8u]);
}
