/* Creates one Vulkan pipeline on a driver, so that the driver's compiler runs and logs.
 *
 * usage: pipeline DRIVER.so < description
 * The description has one item a line:
 *   stage   VK_SHADER_STAGE_BIT FILE.spv ENTRY
 *   binding SET BINDING VK_DESCRIPTOR_TYPE COUNT
 *   push    BYTES
 *   attrib  LOCATION VK_FORMAT
 *   color   VK_FORMAT
 *   input   VK_FORMAT
 *   blend
 */
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

enum { MAX_SETS = 8, MAX_ITEMS = 64 };

static PFN_vkGetInstanceProcAddr get_proc;
static VkInstance instance;
static VkDevice device;

#define VK(name) ((PFN_vk##name)get_proc(instance, "vk" #name))
#define CHECK(call)                                            \
   do {                                                        \
      VkResult result = (call);                                \
      if (result < 0) {                                        \
         fprintf(stderr, "%s gave %d\n", #call, (int)result);  \
         exit(1);                                              \
      }                                                        \
   } while (0)

static struct {
   VkPipelineShaderStageCreateInfo stages[2];
   VkDescriptorSetLayoutBinding bindings[MAX_SETS][MAX_ITEMS];
   VkVertexInputAttributeDescription attribs[MAX_ITEMS];
   VkAttachmentDescription attachments[MAX_ITEMS];
   VkAttachmentReference colors[MAX_ITEMS], inputs[MAX_ITEMS];
   uint32_t n_stages, n_sets, n_bindings[MAX_SETS], n_attribs;
   uint32_t n_attachments, n_colors, n_inputs, push_bytes;
   VkBool32 blend;
} desc;

static void open_device(const char *driver)
{
   void *library = dlopen(driver, RTLD_NOW);
   if (!library) {
      fprintf(stderr, "%s\n", dlerror());
      exit(1);
   }
   get_proc = (PFN_vkGetInstanceProcAddr)dlsym(library, "vk_icdGetInstanceProcAddr");

   VkApplicationInfo app = { VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2 };
   VkInstanceCreateInfo info = { VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &app };
   CHECK(VK(CreateInstance)(&info, NULL, &instance));

   VkPhysicalDevice gpu;
   uint32_t count = 1;
   CHECK(VK(EnumeratePhysicalDevices)(instance, &count, &gpu));
   if (!count) {
      fprintf(stderr, "the driver found no device\n");
      exit(1);
   }
   VkPhysicalDeviceFeatures features;
   VK(GetPhysicalDeviceFeatures)(gpu, &features);
   features.robustBufferAccess = VK_FALSE;

   float priority = 1;
   VkDeviceQueueCreateInfo queue = { VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                     .pQueuePriorities = &priority };
   VkDeviceCreateInfo create = { VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue, .pEnabledFeatures = &features };
   CHECK(VK(CreateDevice)(gpu, &create, NULL, &device));
}

static VkShaderModule load_module(const char *path)
{
   static uint32_t words[1 << 22];
   FILE *file = fopen(path, "rb");
   if (!file) {
      perror(path);
      exit(1);
   }
   VkShaderModuleCreateInfo info = { VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .pCode = words,
                                     .codeSize = fread(words, 1, sizeof words, file) };
   fclose(file);
   VkShaderModule module;
   CHECK(VK(CreateShaderModule)(device, &info, NULL, &module));
   return module;
}

static VkAttachmentReference add_attachment(VkFormat format, VkAttachmentLoadOp load)
{
   desc.attachments[desc.n_attachments] = (VkAttachmentDescription){
      .format = format, .samples = VK_SAMPLE_COUNT_1_BIT, .loadOp = load,
      .initialLayout = VK_IMAGE_LAYOUT_GENERAL, .finalLayout = VK_IMAGE_LAYOUT_GENERAL };
   return (VkAttachmentReference){ desc.n_attachments++, VK_IMAGE_LAYOUT_GENERAL };
}

static void read_description(void)
{
   char line[4400], path[4096], entry[256];
   uint32_t a, b, c, d;
   while (fgets(line, sizeof line, stdin)) {
      if (sscanf(line, "stage %u %4095s %255s", &a, path, entry) == 3) {
         desc.stages[desc.n_stages++] = (VkPipelineShaderStageCreateInfo){
            VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = a,
            .module = load_module(path), .pName = strdup(entry) };
      } else if (sscanf(line, "binding %u %u %u %u", &a, &b, &c, &d) == 4 && a < MAX_SETS &&
                 desc.n_bindings[a] < MAX_ITEMS) {
         desc.bindings[a][desc.n_bindings[a]++] = (VkDescriptorSetLayoutBinding){ b, c, d };
         desc.n_sets = a >= desc.n_sets ? a + 1 : desc.n_sets;
      } else if (sscanf(line, "attrib %u %u", &a, &b) == 2 && desc.n_attribs < MAX_ITEMS) {
         desc.attribs[desc.n_attribs++] = (VkVertexInputAttributeDescription){ a, 0, b, 16 * a };
      } else if (sscanf(line, "color %u", &a) == 1 && desc.n_attachments < MAX_ITEMS) {
         desc.colors[desc.n_colors++] = add_attachment(a, VK_ATTACHMENT_LOAD_OP_DONT_CARE);
      } else if (sscanf(line, "input %u", &a) == 1 && desc.n_attachments < MAX_ITEMS) {
         desc.inputs[desc.n_inputs++] = add_attachment(a, VK_ATTACHMENT_LOAD_OP_LOAD);
      } else if (!strcmp(line, "blend\n")) {
         desc.blend = VK_TRUE;
      } else if (sscanf(line, "push %u", &desc.push_bytes) != 1) {
         fprintf(stderr, "cannot use this line: %s", line);
         exit(1);
      }
   }
}

/* Resources are visible to the first stage alone: the one that was asked for. */
static VkPipelineLayout create_layout(void)
{
   VkShaderStageFlags stage = desc.stages[0].stage;
   VkDescriptorSetLayout sets[MAX_SETS];
   for (uint32_t s = 0; s < desc.n_sets; s++) {
      for (uint32_t b = 0; b < desc.n_bindings[s]; b++)
         desc.bindings[s][b].stageFlags = stage;
      VkDescriptorSetLayoutCreateInfo info = { VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                               .bindingCount = desc.n_bindings[s],
                                               .pBindings = desc.bindings[s] };
      CHECK(VK(CreateDescriptorSetLayout)(device, &info, NULL, &sets[s]));
   }
   VkPushConstantRange push = { stage, 0, desc.push_bytes };
   VkPipelineLayoutCreateInfo info = { VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = desc.n_sets, .pSetLayouts = sets,
                                       .pushConstantRangeCount = desc.push_bytes > 0,
                                       .pPushConstantRanges = &push };
   VkPipelineLayout layout;
   CHECK(VK(CreatePipelineLayout)(device, &info, NULL, &layout));
   return layout;
}

static void create_graphics_pipeline(VkPipelineLayout layout)
{
   VkSubpassDescription subpass = { .colorAttachmentCount = desc.n_colors, .pColorAttachments = desc.colors,
                                    .inputAttachmentCount = desc.n_inputs, .pInputAttachments = desc.inputs };
   VkRenderPassCreateInfo pass_info = { VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                        .attachmentCount = desc.n_attachments, .pAttachments = desc.attachments,
                                        .subpassCount = 1, .pSubpasses = &subpass };
   VkRenderPass pass;
   CHECK(VK(CreateRenderPass)(device, &pass_info, NULL, &pass));

   VkPipelineColorBlendAttachmentState blends[MAX_ITEMS];
   for (int i = 0; i < MAX_ITEMS; i++)
      blends[i] = (VkPipelineColorBlendAttachmentState){
         .blendEnable = desc.blend, .colorWriteMask = 0xf,
         .srcColorBlendFactor = VK_BLEND_FACTOR_SRC_ALPHA, .srcAlphaBlendFactor = VK_BLEND_FACTOR_ONE,
         .dstColorBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
         .dstAlphaBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA };
   VkDynamicState dynamic[] = { VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR };

   VkGraphicsPipelineCreateInfo info = {
      VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
      .stageCount = desc.n_stages, .pStages = desc.stages, .layout = layout, .renderPass = pass,
      .pVertexInputState = &(VkPipelineVertexInputStateCreateInfo){
         VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO, .vertexBindingDescriptionCount = 1,
         .pVertexBindingDescriptions = &(VkVertexInputBindingDescription){ .stride = 256 },
         .vertexAttributeDescriptionCount = desc.n_attribs, .pVertexAttributeDescriptions = desc.attribs },
      .pInputAssemblyState = &(VkPipelineInputAssemblyStateCreateInfo){
         VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
         .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST },
      .pViewportState = &(VkPipelineViewportStateCreateInfo){
         VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1, .scissorCount = 1 },
      .pRasterizationState = &(VkPipelineRasterizationStateCreateInfo){
         VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1 },
      .pMultisampleState = &(VkPipelineMultisampleStateCreateInfo){
         VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
         .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT },
      .pColorBlendState = &(VkPipelineColorBlendStateCreateInfo){
         VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = desc.n_colors,
         .pAttachments = blends },
      .pDynamicState = &(VkPipelineDynamicStateCreateInfo){
         VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, .dynamicStateCount = 2,
         .pDynamicStates = dynamic },
   };
   VkPipeline pipeline;
   CHECK(VK(CreateGraphicsPipelines)(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
}

static void create_compute_pipeline(VkPipelineLayout layout)
{
   VkComputePipelineCreateInfo info = { VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage = desc.stages[0], .layout = layout };
   VkPipeline pipeline;
   CHECK(VK(CreateComputePipelines)(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
}

int main(int argc, char **argv)
{
   if (argc != 2) {
      fprintf(stderr, "usage: pipeline DRIVER.so < description\n");
      return 2;
   }
   open_device(argv[1]);
   read_description();
   VkPipelineLayout layout = create_layout();
   if (desc.stages[0].stage == VK_SHADER_STAGE_COMPUTE_BIT)
      create_compute_pipeline(layout);
   else
      create_graphics_pipeline(layout);
   return 0;
}
