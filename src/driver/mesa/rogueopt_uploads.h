/* SPDX-License-Identifier: MIT */

#ifndef ROGUEOPT_UPLOADS_H
#define ROGUEOPT_UPLOADS_H

#include "pco/pco.h"
#include "pco/pco_data.h"

#include <stdbool.h>
#include <stdint.h>
#include <vulkan/vulkan.h>

struct pvr_cmd_buffer;
struct pvr_descriptor_state;
struct pvr_pds_descriptor_program_input;
struct vk_pipeline_layout;

unsigned rogueopt_shared_limit(const pco_data *data,
                               mesa_shader_stage stage,
                               const struct vk_pipeline_layout *layout);
bool rogueopt_can_upload(const struct rogueopt_hoisted *hoisted,
                         const pco_data *data,
                         mesa_shader_stage stage,
                         const struct vk_pipeline_layout *layout);

void rogueopt_add_uploads(struct pvr_pds_descriptor_program_input *program,
                          const pco_data *data);
unsigned rogueopt_entry_count(const pco_data *data);
VkResult rogueopt_write_entries(struct pvr_cmd_buffer *cmd_buffer,
                                const struct pvr_descriptor_state *bound,
                                const pco_data *data,
                                const uint8_t *entries,
                                uint32_t *segment);

#endif /* ROGUEOPT_UPLOADS_H */
