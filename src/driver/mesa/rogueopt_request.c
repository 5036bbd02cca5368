/* SPDX-License-Identifier: MIT */

/**
 * \file rogueopt_request.c
 *
 * \brief Prints a request: a shader, its context, and PCO's result.
 *
 * rogueopt's docs/capturing.md describes the format.
 */

#include "compiler/nir/nir.h"
#include "pco/pco_internal.h"
#include "rogueopt_internal.h"
#include "util/mesa-blake3.h"
#include "util/u_dynarray.h"

#include <locale.h>
#include <string.h>

#define REQUEST_VERSION 1

/**
 * \brief Returns whether a shader is the driver's own.
 *
 * One of those calls itself external, but none comes from SPIR-V.
 */
bool rogueopt_is_internal(const pco_shader *shader)
{
   static const blake3_hash no_source = { 0 };

   return shader->is_internal ||
          !memcmp(shader->nir->info.source_blake3, no_source, sizeof(no_source));
}

/** \brief Returns the most temps that PCO's register allocator would use. */
unsigned rogueopt_temp_limit(const pco_shader *shader)
{
   const struct pvr_device_info *dev_info = shader->ctx->dev_info;
   const unsigned temps = rogue_get_temps(dev_info);

   if (shader->stage != MESA_SHADER_COMPUTE)
      return temps;

   const unsigned *size = shader->data.cs.workgroup_size;
   return rogue_max_wg_temps(dev_info,
                             temps,
                             size[0] * size[1] * size[2],
                             shader->data.common.uses.barriers);
}

static void
print_context(const pco_shader *shader, unsigned shared_limit, FILE *fp)
{
   const struct pvr_device_info *dev_info = shader->ctx->dev_info;
   const struct pvr_device_ident *core = &dev_info->ident;
   const pco_common_data *common = &shader->data.common;

   fprintf(fp, "rogueopt-request %u\n", REQUEST_VERSION);
   fprintf(fp, "core: %u.%u.%u.%u\n", core->b, core->v, core->n, core->c);

   if (!rogueopt_is_internal(shader)) {
      char hash[BLAKE3_HEX_LEN];

      _mesa_blake3_format(hash, shader->nir->info.source_blake3);
      fprintf(fp, "source: %s\n", hash);
   }

   fprintf(fp, "temp-limit: %u\n", rogueopt_temp_limit(shader));
   fprintf(fp, "optimal-temps: %u\n", rogue_get_optimal_temps(dev_info));
   fprintf(fp, "vertex-inputs: %u\n", common->vtxins);
   fprintf(fp, "free-shared: sh%u\n", common->shareds);
   fprintf(fp, "shared-limit: sh%u\n", shared_limit);

   if (common->spill_info.count)
      fprintf(fp, "spill-info: sh%u\n", common->spill_info.start);

   fputc('\n', fp);
}

/**
 * \brief Prints the IR with the bits of each float immediate.
 *
 * PCO rounds a float to six decimals, and prints an untyped value in full.
 */
static bool print_exact_ir(pco_shader *shader, FILE *fp)
{
   struct util_dynarray floats;
   bool ok = true;

   util_dynarray_init(&floats, NULL);

   pco_foreach_func_in_shader (func, shader) {
      pco_foreach_instr_in_func (instr, func) {
         pco_foreach_instr_src (psrc, instr) {
            if (!pco_ref_is_imm(*psrc) || psrc->dtype != PCO_DTYPE_FLOAT)
               continue;

            pco_ref **slot = util_dynarray_grow(&floats, pco_ref *, 1);
            if (!slot) {
               ok = false;
               continue;
            }

            *slot = psrc;
            psrc->dtype = PCO_DTYPE_ANY;
         }
      }
   }

   pco_print_shader(shader, fp, "before passes");

   util_dynarray_foreach (&floats, pco_ref *, ref)
      (*ref)->dtype = PCO_DTYPE_FLOAT;

   util_dynarray_fini(&floats);
   return ok;
}

/**
 * \brief Prints the first part of a request, before PCO's passes have run.
 *
 * \param[in] shader PCO shader.
 * \param[in] shared_limit The first shared register that it cannot be given.
 * \param[in] fp Print target file pointer.
 * \return False if memory ran out.
 */
bool rogueopt_print_input(pco_shader *shader, unsigned shared_limit, FILE *fp)
{
   /* The application's locale may print floats with a comma. */
   const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
   if (!plain)
      return false;

   const locale_t previous = uselocale(plain);

   print_context(shader, shared_limit, fp);

   /* Only the NIR says which kind of memory each access is to. */
   fputs("after pco_postprocess_nir:\n", fp);
   rogueopt_print_plain_nir(shader->nir, fp);
   rogueopt_number_origins(shader);

   const bool ok = print_exact_ir(shader, fp);

   uselocale(previous);
   freelocale(plain);
   return ok;
}

/**
 * \brief Prints the rest of a request, once PCO has encoded the shader.
 *
 * \param[in] shader PCO shader.
 * \param[in] fp Print target file pointer.
 */
void rogueopt_print_result(pco_shader *shader, FILE *fp)
{
   pco_print_binary(shader, fp, "after encoding");
   pco_print_shader_stats(shader, fp);
   rogueopt_print_origins(shader, fp);
}
