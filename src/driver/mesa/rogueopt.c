/* SPDX-License-Identifier: MIT */

/**
 * \file rogueopt.c
 *
 * \brief Offers each shader to `rogueopt run`, and takes its code for PCO's.
 *
 * PCO always compiles first, and a shader changes only once a whole reply has
 * arrived. So whatever fails here, the shader has PCO's code.
 *
 * Each shader has a connection of its own, with numbers in the host's order:
 *
 *    driver:   the key, a 32-bit size, and a request of that size
 *    rogueopt: struct reply, and then the code
 *    driver:   one byte, if it has taken the code
 */

#include "pco/pco_internal.h"
#include "rogueopt.h"
#include "rogueopt_internal.h"
#include "util/memstream.h"
#include "util/ralloc.h"
#include "util/shader_stats.h"
#include "util/u_call_once.h"
#include "util/u_debug.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define REPLY_VERSION 2

/* Far more than any core's instruction memory. */
#define MAX_CODE_SIZE (1U << 24)

struct reply {
   uint32_t version;
   uint32_t code_size; /** In bytes. Zero keeps PCO's code. */
   uint32_t temps;
   uint32_t vtxins;
   uint32_t spilled_temps;
   uint32_t main_groups;
   uint32_t bitwise_groups;
   uint32_t control_groups;
   struct rogueopt_hoisted hoisted;
};

/** What `rogueopt run` has put in the environment. */
static struct {
   const char *socket; /** NULL if the application runs on its own. */
   const char *key;
   unsigned wait_ms;
   bool internal; /** Whether to offer the driver's own shaders too. */
} settings;

static void read_settings(void)
{
   settings.socket = debug_get_option_cached("ROGUEOPT_SOCKET", NULL);
   settings.key = debug_get_option_cached("ROGUEOPT_KEY", "");
   settings.wait_ms = debug_get_num_option("ROGUEOPT_WAIT_MS", 0);
   settings.internal = debug_get_bool_option("ROGUEOPT_INTERNAL", false);
}

static bool is_wanted(const pco_shader *shader)
{
   static util_once_flag once = UTIL_ONCE_FLAG_INIT;
   util_call_once(&once, read_settings);

   return settings.socket &&
          (settings.internal || !rogueopt_is_internal(shader));
}

static void run_pco(pco_ctx *ctx, pco_shader *shader)
{
   pco_process_ir(ctx, shader);
   pco_encode_ir(ctx, shader);
}

static bool
send_request(struct rogueopt_socket *sock, const char *text, size_t size)
{
   const uint32_t size32 = size;

   return size32 == size &&
          rogueopt_connect(sock, settings.socket, settings.wait_ms) &&
          rogueopt_send(sock, settings.key, strlen(settings.key)) &&
          rogueopt_send(sock, &size32, sizeof(size32)) &&
          rogueopt_send(sock, text, size);
}

/**
 * \brief Compiles a shader with PCO, and asks rogueopt for better code.
 *
 * \return The connection, which is open if a reply is to come.
 */
static struct rogueopt_socket
compile_and_ask(pco_ctx *ctx,
                pco_shader *shader,
                const struct vk_pipeline_layout *layout)
{
   struct rogueopt_socket sock = { .fd = -1 };
   struct u_memstream stream;
   char *text = NULL;
   size_t size = 0;

   if (!is_wanted(shader) || !u_memstream_open(&stream, &text, &size)) {
      run_pco(ctx, shader);
      return sock;
   }

   FILE *fp = u_memstream_get(&stream);
   const unsigned shared_limit =
      rogueopt_shared_limit(&shader->data, shader->stage, layout);
   bool ok = rogueopt_print_input(shader, shared_limit, fp);

   run_pco(ctx, shader);
   rogueopt_print_result(shader, fp);

   ok = ok && !fflush(fp) && !ferror(fp);
   u_memstream_close(&stream);

   if (!ok || !text || !send_request(&sock, text, size))
      rogueopt_disconnect(&sock);

   free(text);
   return sock;
}

/** \brief Returns whether the driver can provide what a reply asks for. */
static bool is_usable(const struct reply *reply,
                      const pco_shader *shader,
                      const struct vk_pipeline_layout *layout)
{
   const pco_common_data *common = &shader->data.common;
   const struct rogueopt_hoisted *hoisted = &reply->hoisted;

   return reply->version == REPLY_VERSION && reply->code_size > 0 &&
          reply->code_size <= MAX_CODE_SIZE &&
          reply->temps <= rogueopt_temp_limit(shader) &&
          reply->vtxins <= common->vtxins &&
          (!reply->spilled_temps || common->spill_info.count) &&
          hoisted->preamble_offset < reply->code_size &&
          hoisted->preamble_temps <= rogueopt_temp_limit(shader) &&
          rogueopt_can_upload(hoisted, &shader->data, shader->stage, layout);
}

/** \brief Replaces PCO's code, if rogueopt sends any. */
static void take_reply(struct rogueopt_socket *sock,
                       pco_shader *shader,
                       const struct vk_pipeline_layout *layout)
{
   struct reply reply;

   if (!rogueopt_receive(sock, &reply, sizeof(reply)) ||
       !is_usable(&reply, shader, layout))
      return;

   /* The shader owns these, and frees them whether or not they are used. */
   struct pvr_stats *stats = ralloc(shader, struct pvr_stats);
   struct util_dynarray binary;
   util_dynarray_init(&binary, shader);

   void *code = util_dynarray_grow_bytes(&binary, 1, reply.code_size);
   if (!stats || !code || !rogueopt_receive(sock, code, reply.code_size))
      return;

   /* The report counts a shader as replaced when it gets this byte. */
   const uint8_t taken = 1;
   if (!rogueopt_send(sock, &taken, sizeof(taken)))
      return;

   *stats = pco_get_pvr_stats(shader);
   stats->rogue.code_size = reply.code_size;
   stats->rogue.temp_count = reply.temps;
   stats->rogue.spill_count = reply.spilled_temps;
   stats->rogue.main_inst_group_count = reply.main_groups;
   stats->rogue.bitwise_inst_group_count = reply.bitwise_groups;
   stats->rogue.control_inst_group_count = reply.control_groups;
   stats->rogue.inst_group_count =
      reply.main_groups + reply.bitwise_groups + reply.control_groups;

   /* The driver transfers its vertex inputs whatever the code reads, so their
    * number stays.
    */
   util_dynarray_fini(&shader->binary);
   shader->binary = binary;
   shader->replaced_stats = stats;
   shader->data.common.temps = reply.temps;
   shader->data.common.spilled_temps = reply.spilled_temps;
   shader->data.common.hoisted = reply.hoisted;

   if (reply.hoisted.shareds)
      shader->data.common.shareds = reply.hoisted.shareds;
}

/**
 * \brief Processes and encodes the shaders of a pipeline.
 *
 * All requests go out before the first reply is awaited, so that rogueopt can
 * work on the stages side by side.
 *
 * \param[in] ctx PCO compiler context.
 * \param[in,out] shaders PCO shaders, with NULL for an unused stage.
 * \param[in] count Number of shaders, at most one for each stage.
 * \param[in] layout The pipeline's, or NULL for the driver's own shaders.
 */
void rogueopt_compile(pco_ctx *ctx,
                      pco_shader *const *shaders,
                      unsigned count,
                      const struct vk_pipeline_layout *layout)
{
   struct rogueopt_socket socks[MESA_SHADER_STAGES];

   assert(count <= ARRAY_SIZE(socks));

   for (unsigned u = 0; u < count; ++u) {
      socks[u].fd = -1;
      if (shaders[u])
         socks[u] = compile_and_ask(ctx, shaders[u], layout);
   }

   for (unsigned u = 0; u < count; ++u) {
      if (socks[u].fd >= 0)
         take_reply(&socks[u], shaders[u], layout);

      rogueopt_disconnect(&socks[u]);
   }
}
