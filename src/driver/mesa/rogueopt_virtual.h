/* SPDX-License-Identifier: MIT */

#ifndef ROGUEOPT_VIRTUAL_H
#define ROGUEOPT_VIRTUAL_H

#include <stdbool.h>
#include <vulkan/vulkan.h>

struct pvr_device;
struct pvr_transfer_cmd;
struct vk_queue;

bool rogueopt_virtual_transfer(const struct pvr_device *device,
                               const struct pvr_transfer_cmd *cmd,
                               VkResult *result);
VkResult rogueopt_virtual_failure(struct vk_queue *queue, VkResult result);

#endif /* ROGUEOPT_VIRTUAL_H */
