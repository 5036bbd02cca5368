/* SPDX-License-Identifier: MIT */

#ifndef ROGUEOPT_H
#define ROGUEOPT_H

#include "pco/pco.h"

void rogueopt_compile(pco_ctx *ctx, pco_shader *const *shaders, unsigned count);

#endif /* ROGUEOPT_H */
