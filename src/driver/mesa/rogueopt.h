/* SPDX-License-Identifier: MIT */

#ifndef ROGUEOPT_H
#define ROGUEOPT_H

#include "pco/pco.h"
#include "rogueopt_uploads.h"

const struct spirv_to_nir_options *rogueopt_spirv_options(void);
void rogueopt_compile(pco_ctx *ctx,
                      pco_shader *const *shaders,
                      unsigned count,
                      const struct vk_pipeline_layout *layout);

#endif /* ROGUEOPT_H */
