/* SPDX-License-Identifier: MIT */

#ifndef ROGUEOPT_SHIM_H
#define ROGUEOPT_SHIM_H

#include "util/macros.h"

#include <stdbool.h>
#include <stdint.h>

/** A copy between buffers, or a fill. The addresses are the GPU's. */
struct rogueopt_transfer {
   uint64_t dst;
   uint64_t size;
   uint64_t src; /** Or the word to fill with. */
   bool is_fill;
};

void rogueopt_shim_init(void);

/* The driver finds this only where the shim is loaded. */
PUBLIC bool rogueopt_shim_transfer(int fd,
                                   const struct rogueopt_transfer *transfer)
   __attribute__((weak));

#endif /* ROGUEOPT_SHIM_H */
