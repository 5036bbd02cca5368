/* SPDX-License-Identifier: MIT */

/**
 * \file rogueopt_origins.c
 *
 * \brief Prints the source line of each instruction of a request, and the
 * instruction behind each of PCO's groups.
 *
 * rogueopt's docs/capturing.md describes the format.
 */

#include "pco/pco_internal.h"
#include "rogueopt.h"
#include "rogueopt_internal.h"
#include "rogueopt_marks.h"
#include "util/u_call_once.h"
#include "util/u_debug.h"

#include <string.h>

#define ORIGINS_VERSION 1

static struct spirv_to_nir_options spirv_options;

static void choose_spirv_options(void)
{
   spirv_options = *pco_spirv_options();
   spirv_options.debug_info = debug_get_bool_option("ROGUEOPT_ORIGINS", false);
}

/** \brief Returns PCO's options, with debug information if that is wanted. */
const struct spirv_to_nir_options *rogueopt_spirv_options(void)
{
   static util_once_flag once = UTIL_ONCE_FLAG_INIT;
   util_call_once(&once, choose_spirv_options);

   return &spirv_options;
}

/** \brief Prints a NIR as if it had no debug information. */
void rogueopt_print_plain_nir(nir_shader *nir, FILE *fp)
{
   rogueopt_foreach_instr (instr, nir)
      instr->has_debug_info = false;

   nir_print_shader(nir, fp);

   rogueopt_foreach_instr (instr, nir)
      instr->has_debug_info = nir->has_debug_info;
}

/** \brief Numbers the instructions, before PCO's passes copy and replace them. */
void rogueopt_number_origins(pco_shader *shader)
{
   pco_foreach_func_in_shader (func, shader) {
      pco_foreach_instr_in_func (instr, func)
         instr->origin = instr->index + 1;
   }
}

static bool is_from_driver(const nir_instr_debug_info *info)
{
   return info->spirv_offset == ROGUEOPT_DRIVER_OFFSET;
}

static bool has_origin(const nir_instr_debug_info *info)
{
   return info->filename && (info->line || is_from_driver(info));
}

static bool give_origin_to_source(nir_src *src, void *data)
{
   const nir_instr_debug_info *user = data;
   nir_instr *source = nir_def_instr(src->ssa);

   if (source->pass_flags && has_origin(user) &&
       (!is_from_driver(user) || source->type == nir_instr_type_load_const))
      rogueopt_copy_origin(nir_instr_get_debug_info(source), user);

   return true;
}

/** \brief Gives each constant and each value with no line its first user's. */
static void take_origins_of_users(nir_shader *nir)
{
   rogueopt_foreach_instr (instr, nir) {
      instr->pass_flags = instr->type == nir_instr_type_load_const ||
                          !has_origin(nir_instr_get_debug_info(instr));
   }

   nir_foreach_block_reverse (block, nir_shader_get_entrypoint(nir)) {
      nir_foreach_instr_reverse (instr, block) {
         nir_foreach_src(instr,
                         give_origin_to_source,
                         nir_instr_get_debug_info(instr));
      }
   }
}

static bool take_origin_of_source(nir_src *src, void *data)
{
   nir_instr_debug_info *info = data;
   const nir_instr_debug_info *other =
      nir_instr_get_debug_info(nir_def_instr(src->ssa));

   if (!has_origin(info) && has_origin(other) && !is_from_driver(other))
      rogueopt_copy_origin(info, other);

   return true;
}

/**
 * \brief Finds lines for what NIR's passes have made without one.
 *
 * Those are mostly the reads of inputs, which go with their users, and the
 * writes of outputs and the copies out of SSA, which go with their operands.
 */
static void fill_gaps(nir_shader *nir)
{
   take_origins_of_users(nir);

   rogueopt_foreach_instr (instr, nir) {
      nir_foreach_src(instr,
                      take_origin_of_source,
                      nir_instr_get_debug_info(instr));
   }

   take_origins_of_users(nir);
}

static void print_json_string(const char *text, FILE *fp)
{
   fputc('"', fp);

   for (const unsigned char *c = (const unsigned char *)text; *c; ++c) {
      if (*c < ' ' || *c == '"' || *c == '\\')
         fprintf(fp, "\\u%04x", *c);
      else
         fputc(*c, fp);
   }

   fputc('"', fp);
}

static bool is_same_origin(const nir_instr_debug_info *a,
                           const nir_instr_debug_info *b)
{
   if (!has_origin(a) || !has_origin(b))
      return has_origin(a) == has_origin(b);

   return a->line == b->line && !strcmp(a->filename, b->filename);
}

static void print_instruction_origins(nir_shader *nir, FILE *fp)
{
   const nir_instr_debug_info *previous = NULL;
   unsigned first = 0;

   rogueopt_foreach_instr (instr, nir) {
      const nir_instr_debug_info *info = nir_instr_get_debug_info(instr);

      /* Some of NIR's instructions become none of PCO's. */
      if (info->nir_line == first)
         continue;

      if (!previous || !is_same_origin(info, previous)) {
         fprintf(fp, "from %u ", first);

         if (!has_origin(info))
            fputs("unknown", fp);
         else if (is_from_driver(info))
            fputs("driver ", fp);
         else
            fprintf(fp, "%u ", info->line);

         if (has_origin(info))
            print_json_string(info->filename, fp);

         fputc('\n', fp);
      }

      previous = info;
      first = info->nir_line;
   }
}

/**
 * \brief Prints the last part of a request, if its NIR has debug information.
 *
 * \param[in] shader PCO shader, which has been encoded.
 * \param[in] fp Print target file pointer.
 */
void rogueopt_print_origins(pco_shader *shader, FILE *fp)
{
   if (!shader->nir->has_debug_info)
      return;

   fprintf(fp, "\nrogueopt-origins %u\n", ORIGINS_VERSION);

   fill_gaps(shader->nir);
   print_instruction_origins(shader->nir, fp);

   fputs("groups", fp);

   pco_foreach_func_in_shader (func, shader) {
      pco_foreach_block_in_func (block, func) {
         pco_foreach_igrp_in_block (igrp, block) {
            if (igrp->origin)
               fprintf(fp, " %u", igrp->origin - 1);
            else
               fputs(" -", fp);
         }
      }
   }

   fputc('\n', fp);
}
