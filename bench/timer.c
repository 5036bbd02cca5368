/* Preloaded by bench/startup. Adds the seconds of each vkCreateGraphicsPipelines to the file $PIPELINE_TIMES. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <vulkan/vulkan.h>

static double now(void)
{
   struct timespec time;
   clock_gettime(CLOCK_MONOTONIC, &time);
   return time.tv_sec + time.tv_nsec / 1e9;
}

VkResult vkCreateGraphicsPipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                   const VkGraphicsPipelineCreateInfo *infos,
                                   const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
   PFN_vkCreateGraphicsPipelines create = (PFN_vkCreateGraphicsPipelines)dlsym(RTLD_NEXT, __func__);
   const double start = now();
   const VkResult result = create(device, cache, count, infos, allocator, pipelines);
   const double seconds = now() - start;

   FILE *log = fopen(getenv("PIPELINE_TIMES"), "a");
   if (!log || fprintf(log, "%f\n", seconds) < 0 || fclose(log))
      abort();
   return result;
}
