#version 450
// Known answers: every atomic on a buffer and on workgroup memory, at fixed and computed places.
// No result depends on the order of the lanes.

layout(local_size_x = 8) in;
layout(binding = 0) buffer Words {
    uint operands[8];
    uint cells[3][8];
    int signed_cells[3][2];
    uint returned[3];
};

shared uint fixed_cells[8], indexed_cells[8];
shared int fixed_signed[2], indexed_signed[2];

// Each exchange returns what another left, so the returned values and the cell have a fixed sum.
#define EVERY_ATOMIC(CELLS, SIGNED, AT, TOTAL)                \
    atomicAdd(CELLS[AT + 0u], x);                             \
    atomicMin(CELLS[AT + 1u], x);                             \
    atomicMax(CELLS[AT + 2u], x);                             \
    atomicAnd(CELLS[AT + 3u], x | 0x0ff0ff0fu);               \
    atomicOr(CELLS[AT + 4u], x & 0xf00f00f0u);                \
    atomicXor(CELLS[AT + 5u], x);                             \
    atomicMin(SIGNED[AT + 0u], int(x));                       \
    atomicMax(SIGNED[AT + 1u], int(x));                       \
    atomicAdd(TOTAL, atomicExchange(CELLS[AT + 6u], 5u) +     \
                     atomicCompSwap(CELLS[AT + 7u], 7u, 9u));

void main() {
    uint lane = gl_LocalInvocationIndex;
    uint x = operands[lane];
    uint zero = operands[0];
    fixed_cells[lane] = cells[1][lane];
    indexed_cells[lane] = cells[2][lane];
    if (lane < 2u) {
        fixed_signed[lane] = signed_cells[1][lane];
        indexed_signed[lane] = signed_cells[2][lane];
    }
    barrier();
    EVERY_ATOMIC(cells[0], signed_cells[0], 0u, returned[0])
    EVERY_ATOMIC(fixed_cells, fixed_signed, 0u, returned[1])
    EVERY_ATOMIC(indexed_cells, indexed_signed, zero, returned[2])
    barrier();
    cells[1][lane] = fixed_cells[lane];
    cells[2][lane] = indexed_cells[lane];
    if (lane < 2u) {
        signed_cells[1][lane] = fixed_signed[lane];
        signed_cells[2][lane] = indexed_signed[lane];
    }
}
