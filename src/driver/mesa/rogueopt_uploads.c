/* SPDX-License-Identifier: MIT */

/**
 * \file rogueopt_uploads.c
 *
 * \brief Fills the shared registers of a shader whose uniform work is hoisted.
 *
 * Each upload is one more DOUTD in the descriptor upload program, after the
 * driver's own. A DOUTU after those starts the preamble. The GPU copies when it
 * comes to the draw or dispatch, and not when that is recorded.
 */

#include "hwdef/rogue_hw_utils.h"
#include "pvr_bo.h"
#include "pvr_cmd_buffer.h"
#include "pvr_common.h"
#include "pvr_csb.h"
#include "pvr_descriptor_set.h"
#include "pvr_device.h"
#include "pvr_pds.h"
#include "pvr_physical_device.h"
#include "pvr_pipeline.h"
#include "rogueopt_uploads.h"
#include "util/u_math.h"
#include "vk_pipeline_layout.h"

#include <assert.h>
#include <string.h>

/* pvr_render_job keeps the count in eight bits. */
#define MAX_SHAREDS UINT8_MAX

/* The most workgroups that the driver ever puts in one task. */
#define WORKGROUPS_THAT_MATTER ROGUE_CDM_MAX_PACKED_WORKGROUPS_PER_TASK

/* No core maps memory in smaller pieces. */
#define SMALLEST_PAGE 4096

#define DESCRIPTOR_DWORDS (sizeof(struct pvr_buffer_descriptor) / 4)

/* The driver has one buffer for each set's dynamic descriptors, and no more
 * than ten others in any stage.
 */
static_assert(PVR_MAX_DESCRIPTOR_SETS + 10 + ROGUEOPT_MAX_UPLOADS <=
                 PVR_PDS_MAX_BUFFERS,
              "The descriptor upload program has no room for the uploads.");
static_assert(sizeof(struct pvr_const_map_entry_special_buffer) <=
                 sizeof(struct pvr_const_map_entry_constant_buffer),
              "The map has no room for the uploads' entries.");

/** The entries that the generator makes for one DOUTD. */
struct dma_entries {
   struct pvr_const_map_entry_special_buffer address;
   struct pvr_const_map_entry_literal32 control;
} PACKED;

static bool is_buffer(VkDescriptorType type)
{
   return type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER ||
          type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC ||
          type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER ||
          type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
}

static bool contains(const pco_range *range, uint32_t first, uint32_t count)
{
   return first >= range->start && count <= range->count &&
          first - range->start <= range->count - count;
}

/**
 * \brief Returns whether each buffer's descriptor is valid and final when a
 * draw is recorded, which is when its address is read.
 */
static bool has_settled_buffers(const struct vk_pipeline_layout *layout)
{
   const VkDescriptorBindingFlags unsettled =
      VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT |
      VK_DESCRIPTOR_BINDING_UPDATE_UNUSED_WHILE_PENDING_BIT |
      VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT;

   for (unsigned set = 0; set < layout->set_count; ++set) {
      if (!layout->set_layouts[set])
         continue;

      const struct pvr_descriptor_set_layout *set_layout =
         vk_to_pvr_descriptor_set_layout(layout->set_layouts[set]);

      for (unsigned u = 0; u < set_layout->binding_count; ++u) {
         if (is_buffer(set_layout->bindings[u].type) &&
             (set_layout->bindings[u].flags & unsettled))
            return false;
      }
   }

   return true;
}

/** \brief Returns the most shareds that cost no tile in flight. */
static unsigned fragment_limit(const struct pvr_physical_device *pdevice)
{
   return pvr_arch_calc_fscommon_size_and_tiles_in_flight(
      &pdevice->dev_info,
      &pdevice->dev_runtime_info,
      UINT32_MAX,
      UINT32_MAX);
}

/**
 * \brief Returns the most shareds that leave room for eight workgroups, or for
 * as many as fit now.
 *
 * The driver adds the shareds to each workgroup's coefficients.
 */
static unsigned compute_limit(const struct pvr_physical_device *pdevice,
                              const pco_common_data *common)
{
   const unsigned unit = ROGUE_CDMCTRL_KERNEL0_USC_COMMON_SIZE_UNIT_SIZE / 4;
   const unsigned store = pdevice->dev_runtime_info.cdm_max_local_mem_size_regs;
   const unsigned used = align(MAX2(common->coeffs + common->shareds, 1), unit);
   const unsigned workgroups = CLAMP(store / used, 1, WORKGROUPS_THAT_MATTER);
   const unsigned each = ROUND_DOWN_TO(store / workgroups, unit);

   return each > common->coeffs ? each - common->coeffs : 0;
}

/**
 * \brief Returns the first shared register that a shader cannot be given.
 *
 * \param[in] layout NULL for the driver's own shaders, which are launched in
 *                   other ways, and get none.
 */
unsigned rogueopt_shared_limit(const pco_data *data,
                               mesa_shader_stage stage,
                               const struct vk_pipeline_layout *layout)
{
   if (!layout || !has_settled_buffers(layout))
      return data->common.shareds;

   const struct pvr_physical_device *pdevice =
      vk_to_pvr_device(layout->base.device)->pdevice;
   unsigned limit = MAX_SHAREDS;

   if (stage == MESA_SHADER_FRAGMENT)
      limit = MIN2(limit, fragment_limit(pdevice));
   else if (stage == MESA_SHADER_COMPUTE)
      limit = MIN2(limit, compute_limit(pdevice, &data->common));

   return MAX2(limit, data->common.shareds);
}

/** \brief Returns whether a buffer's descriptor starts at a shared register. */
static bool starts_buffer(uint32_t reg,
                          const pco_data *data,
                          const struct vk_pipeline_layout *layout)
{
   for (unsigned set = 0; set < layout->set_count; ++set) {
      const pco_descriptor_set_data *set_data = &data->common.desc_sets[set];
      if (!set_data->used)
         continue;

      const struct pvr_descriptor_set_layout *set_layout =
         vk_to_pvr_descriptor_set_layout(layout->set_layouts[set]);

      for (unsigned u = 0; u < set_data->binding_count; ++u) {
         const pco_binding_data *binding = &set_data->bindings[u];

         if (binding->used && is_buffer(set_layout->bindings[u].type) &&
             contains(&binding->range, reg, DESCRIPTOR_DWORDS))
            return (reg - binding->range.start) % DESCRIPTOR_DWORDS == 0;
      }
   }

   return false;
}

/** \brief Returns whether the driver can do what a reply asks for. */
bool rogueopt_can_upload(const struct rogueopt_hoisted *hoisted,
                         const pco_data *data,
                         mesa_shader_stage stage,
                         const struct vk_pipeline_layout *layout)
{
   if (!hoisted->shareds)
      return !hoisted->upload_count && !hoisted->preamble_offset;

   if (hoisted->shareds <= data->common.shareds ||
       hoisted->shareds > rogueopt_shared_limit(data, stage, layout) ||
       hoisted->upload_count > ROGUEOPT_MAX_UPLOADS)
      return false;

   const pco_range added = {
      .start = data->common.shareds,
      .count = hoisted->shareds - data->common.shareds,
   };

   for (unsigned u = 0; u < hoisted->upload_count; ++u) {
      const struct rogueopt_upload *upload = &hoisted->uploads[u];
      const bool has_source =
         upload->descriptor == ROGUEOPT_LITERALS
            ? upload->dwords <= ROGUEOPT_MAX_LITERALS
            : starts_buffer(upload->descriptor, data, layout);

      if (!has_source || !upload->dwords || upload->offset % 4 ||
          !contains(&added, upload->destination, upload->dwords))
         return false;
   }

   return true;
}

/** \brief Appends the uploads and the preamble to a program's description. */
void rogueopt_add_uploads(struct pvr_pds_descriptor_program_input *program,
                          const pco_data *data)
{
   const struct rogueopt_hoisted *hoisted = &data->common.hoisted;

   for (unsigned u = 0; u < hoisted->upload_count; ++u) {
      /* The generator knows this type, and the driver has no use for it. */
      program->buffers[program->buffer_count++] = (struct pvr_pds_buffer){
         .type = PVR_BUFFER_TYPE_COMPILE_TIME,
         .size_in_dwords = hoisted->uploads[u].dwords,
         .destination = hoisted->uploads[u].destination,
      };
   }

   if (hoisted->preamble_offset) {
      program->secondary_program_present = true;

      /* The address is added with the other entries, at each draw. */
      pvr_pds_setup_doutu(&program->secondary_task_control,
                          0,
                          hoisted->preamble_temps,
                          ROGUE_PDSINST_DOUTU_SAMPLE_RATE_INSTANCE,
                          false);
   }
}

/** \brief Returns how many of the last entries of a program's map are ours. */
unsigned rogueopt_entry_count(const pco_data *data)
{
   const struct rogueopt_hoisted *hoisted = &data->common.hoisted;

   return 2 * hoisted->upload_count + (hoisted->preamble_offset ? 1 : 0);
}

/** \brief Returns the descriptor that goes to a shared register. */
static struct pvr_buffer_descriptor
bound_buffer(uint32_t reg,
             const struct pvr_descriptor_state *bound,
             const pco_data *data)
{
   struct pvr_buffer_descriptor buffer = { 0 };

   for (unsigned set = 0; set < PVR_MAX_DESCRIPTOR_SETS; ++set) {
      const pco_descriptor_set_data *set_data = &data->common.desc_sets[set];
      const pco_range *fixed = &set_data->range;
      const pco_range *dynamic = &set_data->dynamic_range;

      if (contains(fixed, reg, DESCRIPTOR_DWORDS)) {
         const uint32_t *dwords = bound->sets[set]->mapping;

         memcpy(&buffer, &dwords[reg - fixed->start], sizeof(buffer));
      } else if (contains(dynamic, reg, DESCRIPTOR_DWORDS)) {
         const unsigned index = (reg - dynamic->start) / DESCRIPTOR_DWORDS;

         buffer = bound->sets[set]->dynamic_buffers[index];
      }
   }

   return buffer;
}

/**
 * \brief Finds where an upload copies from, and how much of it is there.
 *
 * A shader may be given less of a buffer than it has loads for, if conditions
 * keep it from the rest. So the copy stops at the end of the range's last page,
 * which is sure to be mapped. Up to there, even an application that gives too
 * short a range gets the words that it would have loaded.
 *
 * \return The number of dwords, which is 0 for a null buffer.
 */
static uint32_t find_source(const struct rogueopt_upload *upload,
                            struct pvr_buffer_descriptor buffer,
                            uint64_t *address)
{
   const uint64_t start = buffer.addr + (int32_t)buffer.offset;
   const uint64_t end = align64(start + buffer.size, SMALLEST_PAGE);

   *address = start + upload->offset;
   if (!buffer.addr || !buffer.size || *address >= end)
      return 0;

   return MIN2(upload->dwords, (end - *address) / 4);
}

static pvr_dev_addr_t code_address(const struct pvr_cmd_buffer_state *state,
                                   const pco_data *data)
{
   const struct pvr_compute_pipeline *compute = state->compute_pipeline;
   const struct pvr_graphics_pipeline *gfx = state->gfx_pipeline;

   if (compute && data == &compute->cs_data)
      return compute->shader_state.shader_bo->dev_addr;

   return data == &gfx->vs_data
             ? gfx->shader_state.vertex.shader_bo->dev_addr
             : gfx->shader_state.fragment.shader_bo->dev_addr;
}

/**
 * \brief Writes our part of a program's data segment, for one draw or dispatch.
 *
 * \param[in] entries The last rogueopt_entry_count() entries of the map.
 */
VkResult rogueopt_write_entries(struct pvr_cmd_buffer *cmd_buffer,
                                const struct pvr_descriptor_state *bound,
                                const pco_data *data,
                                const uint8_t *entries,
                                uint32_t *segment)
{
   const struct rogueopt_hoisted *hoisted = &data->common.hoisted;
   const struct dma_entries *dma = (const struct dma_entries *)entries;

   for (unsigned u = 0; u < hoisted->upload_count; ++u, ++dma) {
      const struct rogueopt_upload *upload = &hoisted->uploads[u];
      const bool is_literals = upload->descriptor == ROGUEOPT_LITERALS;
      uint64_t address = 0;
      uint32_t dwords = 0;

      assert(dma->address.buffer_type == PVR_BUFFER_TYPE_COMPILE_TIME);

      if (!is_literals) {
         dwords = find_source(upload,
                              bound_buffer(upload->descriptor, bound, data),
                              &address);
      }

      /* A DOUTD needs a source, so one with nothing to copy gets a zero. */
      if (!dwords) {
         static const uint32_t zero = 0;
         struct pvr_suballoc_bo *bo;

         dwords = is_literals ? upload->dwords : 1;

         const VkResult result = pvr_arch_cmd_buffer_upload_general(
            cmd_buffer,
            is_literals ? hoisted->literals : &zero,
            PVR_DW_TO_BYTES(dwords),
            &bo);
         if (result != VK_SUCCESS)
            return result;

         address = bo->dev_addr.addr;
      }

      memcpy(&segment[dma->address.const_offset], &address, sizeof(address));
      segment[dma->control.const_offset] =
         (dma->control.literal_value &
          PVR_ROGUE_PDSINST_DOUT_FIELDS_DOUTD_SRC1_BSIZE_CLRMSK) |
         dwords << PVR_ROGUE_PDSINST_DOUT_FIELDS_DOUTD_SRC1_BSIZE_SHIFT;
   }

   if (hoisted->preamble_offset) {
      const struct pvr_const_map_entry_doutu_address *launch =
         (const struct pvr_const_map_entry_doutu_address *)dma;
      const pvr_dev_addr_t code = code_address(&cmd_buffer->state, data);
      uint64_t control = launch->doutu_control;

      assert(launch->type == PVR_PDS_CONST_MAP_ENTRY_TYPE_DOUTU_ADDRESS);

      pvr_set_usc_execution_address64(&control,
                                      code.addr + hoisted->preamble_offset);
      memcpy(&segment[launch->const_offset], &control, sizeof(control));
   }

   return VK_SUCCESS;
}
