/* SPDX-License-Identifier: MIT */

/**
 * \file rogueopt_virtual.c
 *
 * \brief What the driver does differently on the virtual GPU.
 *
 * A real GPU copies and fills a buffer by drawing to it. The virtual one does
 * not draw, so it is told the addresses. Without the shim, nothing here acts.
 */

#include "pvr_cmd_buffer.h"
#include "pvr_device.h"
#include "pvr_job_transfer.h"
#include "pvr_winsys.h"
#include "rogueopt_shim.h"
#include "rogueopt_virtual.h"
#include "vk_format.h"
#include "vk_queue.h"

/** \brief Returns whether a rectangle is all of a surface without gaps. */
static bool is_all_of(const VkRect2D *rect,
                      const struct pvr_transfer_cmd_surface *surface)
{
   return surface->mem_layout == PVR_MEMLAYOUT_LINEAR &&
          surface->sample_count == 1 && surface->depth <= 1 &&
          surface->stride == surface->width && !rect->offset.x &&
          !rect->offset.y && rect->extent.width == surface->width &&
          rect->extent.height == surface->height;
}

static bool is_plain_fill(const struct pvr_transfer_cmd *cmd)
{
   return cmd->flags == PVR_TRANSFER_CMD_FLAGS_FILL &&
          cmd->dst.vk_format == VK_FORMAT_R32_UINT;
}

static bool is_plain_copy(const struct pvr_transfer_cmd *cmd)
{
   const struct pvr_transfer_cmd_source *source = &cmd->sources[0];
   const struct pvr_rect_mapping *mapping = &source->mappings[0];

   return !cmd->flags && cmd->source_count == 1 && source->mapping_count == 1 &&
          !mapping->flip_x && !mapping->flip_y &&
          is_all_of(&mapping->src_rect, &source->surface) &&
          is_all_of(&mapping->dst_rect, &cmd->dst) &&
          source->surface.vk_format == cmd->dst.vk_format &&
          source->surface.width == cmd->dst.width &&
          source->surface.height == cmd->dst.height;
}

/**
 * \brief Gives a transfer to the virtual GPU, if it only moves a run of bytes.
 *
 * \param[in] device The device.
 * \param[in] cmd The transfer.
 * \param[out] result Set if the transfer is taken.
 * \return Whether it is taken.
 */
bool rogueopt_virtual_transfer(const struct pvr_device *device,
                               const struct pvr_transfer_cmd *cmd,
                               VkResult *result)
{
   if (!rogueopt_shim_transfer || !is_all_of(&cmd->scissor, &cmd->dst))
      return false;

   const bool is_fill = is_plain_fill(cmd);
   if (!is_fill && !is_plain_copy(cmd))
      return false;

   const struct rogueopt_transfer transfer = {
      .dst = cmd->dst.dev_addr.addr,
      .size = (uint64_t)cmd->dst.width * cmd->dst.height *
              vk_format_get_blocksize(cmd->dst.vk_format),
      .src = is_fill ? cmd->clear_color[0].ui
                     : cmd->sources[0].surface.dev_addr.addr,
      .is_fill = is_fill,
   };

   *result = rogueopt_shim_transfer(device->ws->render_fd, &transfer)
                ? VK_SUCCESS
                : VK_ERROR_DEVICE_LOST;
   return true;
}

/**
 * \brief Returns what a submission gives once one of its commands has failed.
 *
 * The driver takes any job that the kernel refuses for a lack of memory.
 */
VkResult rogueopt_virtual_failure(struct vk_queue *queue, VkResult result)
{
   if (!rogueopt_shim_transfer)
      return result;

   return vk_queue_set_lost(queue, "A job failed on the virtual GPU");
}
