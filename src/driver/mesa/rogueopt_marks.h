/* SPDX-License-Identifier: MIT */

/**
 * \file rogueopt_marks.h
 *
 * \brief Keeps the source lines in a NIR's debug information true.
 *
 * A new instruction takes the line of its neighbour, which would put the cost
 * of blending on the shader's last line. PCO calls these around such passes.
 * They are inline, since Mesa's build tools link PCO without the rest of us.
 *
 * Nothing in this driver uses nir_line, and no neighbour passes it on. So up to
 * the translation, it says that an instruction has been seen here.
 */

#ifndef ROGUEOPT_MARKS_H
#define ROGUEOPT_MARKS_H

#include "compiler/nir/nir.h"
#include "compiler/nir/nir_builder.h"

/* The SPIR-V offset of what the driver adds. Its file name says what for. */
#define ROGUEOPT_DRIVER_OFFSET UINT32_MAX

#define rogueopt_foreach_instr(instr, nir)                           \
   nir_foreach_block (instr##_block, nir_shader_get_entrypoint(nir)) \
      nir_foreach_instr (instr, instr##_block)

static inline void rogueopt_copy_origin(nir_instr_debug_info *to,
                                        const nir_instr_debug_info *from)
{
   to->filename = from->filename;
   to->line = from->line;
   to->spirv_offset = from->spirv_offset;
}

/**
 * \brief Marks the instructions that are new since the last call.
 *
 * \param[in,out] nir NIR shader.
 * \param[in] purpose Why the driver has added them, or NULL if it has not.
 */
static inline void rogueopt_mark(nir_shader *nir, const char *purpose)
{
   if (!nir->has_debug_info)
      return;

   const nir_instr_debug_info driver = {
      .filename = ralloc_strdup(nir, purpose),
      .spirv_offset = ROGUEOPT_DRIVER_OFFSET,
   };

   rogueopt_foreach_instr (instr, nir) {
      nir_instr_debug_info *info = nir_instr_get_debug_info(instr);

      if (purpose && !info->nir_line)
         rogueopt_copy_origin(info, &driver);

      info->nir_line = 1;
   }
}

/** \brief Returns the variable that an instruction stores to, if it does. */
static inline nir_variable *rogueopt_stored_variable(nir_instr *instr)
{
   if (instr->type != nir_instr_type_intrinsic)
      return NULL;

   nir_intrinsic_instr *intr = nir_instr_as_intrinsic(instr);

   if (intr->intrinsic != nir_intrinsic_store_deref &&
       intr->intrinsic != nir_intrinsic_copy_deref)
      return NULL;

   return nir_intrinsic_get_var(intr, 0);
}

/**
 * \brief Gives each output's write the line that last assigns its value.
 *
 * The shader's stores now go to temporaries, and the copies from those to the
 * outputs have no lines. What replaces a copy takes the line of the deref
 * just before it.
 */
static inline void rogueopt_find_output_lines(nir_shader *nir)
{
   if (!nir->has_debug_info)
      return;

   rogueopt_foreach_instr (copy, nir) {
      const nir_variable *output = rogueopt_stored_variable(copy);

      if (!output || output->data.mode != nir_var_shader_out)
         continue;

      nir_intrinsic_instr *intr = nir_instr_as_intrinsic(copy);

      if (intr->intrinsic != nir_intrinsic_copy_deref)
         continue;

      const nir_variable *temporary = nir_intrinsic_get_var(intr, 1);

      rogueopt_foreach_instr (store, nir) {
         if (rogueopt_stored_variable(store) != temporary)
            continue;

         const nir_instr_debug_info *info = nir_instr_get_debug_info(store);
         rogueopt_copy_origin(nir_instr_get_debug_info(copy), info);
         rogueopt_copy_origin(nir_instr_get_debug_info(nir_instr_prev(copy)),
                              info);
      }
   }
}

static inline bool rogueopt_pass_line_up(nir_src *src, void *user)
{
   nir_instr *source = nir_def_instr(src->ssa);
   nir_instr_debug_info *info = nir_instr_get_debug_info(source);

   if (source->type == nir_instr_type_alu &&
       nir_op_is_vec_or_mov(nir_instr_as_alu(source)->op))
      nir_foreach_src(source, rogueopt_pass_line_up, user);
   else if (source->type == nir_instr_type_intrinsic && !info->filename)
      rogueopt_copy_origin(info, user);

   return true;
}

/**
 * \brief Gives a varying that goes straight to a target the line of that store.
 *
 * Afterwards its only users are the driver's, which replaces the store.
 */
static inline void rogueopt_before_pixel_output(nir_shader *nir)
{
   if (!nir->has_debug_info)
      return;

   rogueopt_foreach_instr (instr, nir) {
      nir_instr_debug_info *info = nir_instr_get_debug_info(instr);

      if (instr->type == nir_instr_type_intrinsic && info->filename &&
          nir_instr_as_intrinsic(instr)->intrinsic ==
             nir_intrinsic_store_output)
         nir_foreach_src(instr, rogueopt_pass_line_up, info);
   }
}

/**
 * \brief Leaves the line of each barrier and atomic behind, in a nop before it.
 *
 * The driver replaces these with code from its library, which has no lines.
 */
static inline void rogueopt_before_inlining(nir_shader *nir)
{
   if (!nir->has_debug_info)
      return;

   rogueopt_foreach_instr (instr, nir) {
      if (instr->type != nir_instr_type_intrinsic)
         continue;

      nir_intrinsic_instr *intr = nir_instr_as_intrinsic(instr);
      nir_builder b = nir_builder_at(nir_before_instr(instr));

      if (intr->intrinsic == nir_intrinsic_barrier ||
          nir_intrinsic_has_atomic_op(intr))
         nir_nop(&b);
   }

   rogueopt_mark(nir, NULL);
}

/** \brief Gives the new code the lines of those nops, and removes them. */
static inline void rogueopt_after_inlining(nir_shader *nir)
{
   nir_instr_debug_info latest = { 0 };

   if (!nir->has_debug_info)
      return;

   nir_foreach_block (block, nir_shader_get_entrypoint(nir)) {
      nir_foreach_instr_safe (instr, block) {
         nir_instr_debug_info *info = nir_instr_get_debug_info(instr);

         if (instr->type == nir_instr_type_intrinsic &&
             nir_instr_as_intrinsic(instr)->intrinsic == nir_intrinsic_nop) {
            rogueopt_copy_origin(&latest, info);
            nir_instr_remove(instr);
         } else if (!info->nir_line && !info->filename) {
            rogueopt_copy_origin(info, &latest);
         }
      }
   }
}

/**
 * \brief Notes in nir_line how far the translation to PCO's IR has come.
 *
 * \param[in,out] instr The NIR instruction that has just been translated.
 * \param[in] count How many PCO instructions there are now.
 */
static inline void rogueopt_mark_translated(nir_instr *instr, unsigned count)
{
   if (instr->has_debug_info)
      nir_instr_get_debug_info(instr)->nir_line = count;
}

#endif /* ROGUEOPT_MARKS_H */
