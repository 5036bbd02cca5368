/* An application that creates a compute pipeline for each SPIR-V file, and prints a line with the driver's
 * statistics for it. So a test learns from the application's side whose code it was given.
 *
 * usage: app HABIT FILE...
 * A habit is something that real applications do, and that a hook in their process must put up with:
 *   plain      nothing special
 *   threads    creates every pipeline from many threads at once
 *   children   fails if it gets SIGCHLD, or finds that it has a child
 *   timer      is interrupted by a signal every millisecond
 *   closed     closes its standard streams, and goes on printing to them
 *   no-files   has no descriptor left
 *   locale     takes its locale from the environment
 *   nobody     gives up root, and with it every writable folder
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

enum { THREADS = 16, MAX_SHADERS = 32, MAX_STATISTICS = 32, MAX_WORDS = 1 << 18, NOBODY = 65534 };

#define REQUIRE(condition)                             \
   do {                                                \
      if (!(condition)) {                              \
         fprintf(stderr, "failed: %s\n", #condition);  \
         exit(1);                                      \
      }                                                \
   } while (0)

static VkInstance instance;
static VkDevice device;
static VkPipelineLayout layout;
static VkShaderModule modules[MAX_SHADERS];
static int module_count;
static FILE *results;
static atomic_int signals;

static void open_device(void)
{
   VkApplicationInfo app = { .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2 };
   VkInstanceCreateInfo info = { .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &app };
   REQUIRE(!vkCreateInstance(&info, NULL, &instance));

   uint32_t count = 1;
   VkPhysicalDevice gpu;
   REQUIRE(vkEnumeratePhysicalDevices(instance, &count, &gpu) >= 0 && count == 1);
   VkDeviceCreateInfo device_info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &(VkDeviceQueueCreateInfo){ .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                                       .queueCount = 1,
                                                       .pQueuePriorities = &(float){ 1 } },
      .enabledExtensionCount = 1,
      .ppEnabledExtensionNames = &(const char *){ VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME },
   };
   REQUIRE(!vkCreateDevice(gpu, &device_info, NULL, &device));
}

static VkDescriptorSetLayout create_layout(void)
{
   VkDescriptorSetLayoutBinding binding = { .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                            .descriptorCount = 1,
                                            .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT };
   VkDescriptorSetLayoutCreateInfo set_info = { .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                .bindingCount = 1,
                                                .pBindings = &binding };
   VkDescriptorSetLayout set;
   REQUIRE(!vkCreateDescriptorSetLayout(device, &set_info, NULL, &set));
   VkPipelineLayoutCreateInfo info = { .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = 1,
                                       .pSetLayouts = &set };
   REQUIRE(!vkCreatePipelineLayout(device, &info, NULL, &layout));
   return set;
}

static void load_module(const char *path)
{
   static uint32_t words[MAX_WORDS];
   FILE *file = fopen(path, "rb");
   REQUIRE(file && module_count < MAX_SHADERS);
   VkShaderModuleCreateInfo info = { .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = fread(words, 1, sizeof(words), file),
                                     .pCode = words };
   REQUIRE(feof(file) && !fclose(file));
   REQUIRE(!vkCreateShaderModule(device, &info, NULL, &modules[module_count++]));
}

static void print_statistics(VkPipeline pipeline)
{
   PFN_vkGetPipelineExecutableStatisticsKHR get =
      (PFN_vkGetPipelineExecutableStatisticsKHR)vkGetDeviceProcAddr(device, "vkGetPipelineExecutableStatisticsKHR");
   VkPipelineExecutableInfoKHR info = { .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = pipeline };
   VkPipelineExecutableStatisticKHR list[MAX_STATISTICS] = { 0 };
   uint32_t count = MAX_STATISTICS;
   for (uint32_t i = 0; i < count; i++)
      list[i].sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR;
   REQUIRE(get && !get(device, &info, &count, list));

   flockfile(results);
   for (uint32_t i = 0; i < count; i++)
      fprintf(results, "%s\"%s\": %llu", i ? ", " : "{", list[i].name, (unsigned long long)list[i].value.u64);
   fputs("}\n", results);
   funlockfile(results);
}

static void *create_pipelines(void *unused)
{
   for (int i = 0; i < module_count; i++) {
      VkComputePipelineCreateInfo info = {
         .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
         .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR,
         .stage = { .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                    .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                    .module = modules[i],
                    .pName = "main" },
         .layout = layout,
      };
      VkPipeline pipeline;
      REQUIRE(!vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
      print_statistics(pipeline);
      vkDestroyPipeline(device, pipeline, NULL);
   }
   return unused;
}

static void count_signal(int number)
{
   signals += number != 0;
}

static void print_to_closed_streams(int number)
{
   const int saved = errno;
   for (int fd = 0; fd <= STDERR_FILENO; fd++)
      signals += write(fd, "noise", 5) > 0 && number;
   errno = saved;
}

static void every_millisecond(void (*handler)(int))
{
   REQUIRE(!sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler }, NULL));
   REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL));
}

static void create_with_habit(const char *habit)
{
   if (!strcmp(habit, "threads")) {
      pthread_t threads[THREADS];
      for (int i = 0; i < THREADS; i++)
         REQUIRE(!pthread_create(&threads[i], NULL, create_pipelines, NULL));
      for (int i = 0; i < THREADS; i++)
         REQUIRE(!pthread_join(threads[i], NULL));
      return;
   }
   if (!strcmp(habit, "children")) {
      REQUIRE(!sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = count_signal }, NULL));
      create_pipelines(NULL);
      REQUIRE(!signals && waitpid(-1, NULL, WNOHANG) < 0);
      return;
   }
   if (!strcmp(habit, "no-files")) {
      struct rlimit before;
      REQUIRE(!getrlimit(RLIMIT_NOFILE, &before));
      REQUIRE(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, before.rlim_max }));
      create_pipelines(NULL);
      REQUIRE(!setrlimit(RLIMIT_NOFILE, &before));
      return;
   }
   if (!strcmp(habit, "timer")) {
      every_millisecond(count_signal);
   } else if (!strcmp(habit, "closed")) {
      REQUIRE(!close(STDIN_FILENO) && !close(STDOUT_FILENO) && !close(STDERR_FILENO));
      every_millisecond(print_to_closed_streams);
   } else if (!strcmp(habit, "locale")) {
      REQUIRE(setlocale(LC_ALL, "") && !strcmp(localeconv()->decimal_point, ","));
   } else if (!strcmp(habit, "nobody")) {
      REQUIRE(!chdir("/") && (getuid() || !setuid(NOBODY)));
   } else {
      REQUIRE(!strcmp(habit, "plain"));
   }
   create_pipelines(NULL);
   REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL));
}

int main(int argc, char **argv)
{
   REQUIRE(argc >= 2);
   results = fdopen(dup(STDOUT_FILENO), "w");
   REQUIRE(results);

   open_device();
   VkDescriptorSetLayout set = create_layout();
   for (int i = 2; i < argc; i++)
      load_module(argv[i]);

   create_with_habit(argv[1]);

   for (int i = 0; i < module_count; i++)
      vkDestroyShaderModule(device, modules[i], NULL);
   vkDestroyPipelineLayout(device, layout, NULL);
   vkDestroyDescriptorSetLayout(device, set, NULL);
   vkDestroyDevice(device, NULL);
   vkDestroyInstance(instance, NULL);
   return fclose(results) != 0;
}
