/* SPDX-License-Identifier: MIT */

/**
 * \file rogueopt_hoisted.h
 *
 * \brief What must happen before a shader whose uniform work is hoisted.
 *
 * This is part of a reply, and then of the shader's pco_data.
 */

#ifndef ROGUEOPT_HOISTED_H
#define ROGUEOPT_HOISTED_H

#include <stdint.h>

#define ROGUEOPT_MAX_UPLOADS 8
#define ROGUEOPT_MAX_LITERALS 64

/** In place of a descriptor. */
#define ROGUEOPT_LITERALS UINT32_MAX

struct rogueopt_upload {
   uint32_t destination; /** The first shared register that is filled. */
   uint32_t dwords;
   uint32_t descriptor; /** The first shared register of the buffer's. */
   uint32_t offset; /** In bytes, from the start of the bound range. */
};

struct rogueopt_hoisted {
   uint32_t shareds; /** With the driver's own. Zero if nothing is hoisted. */
   uint32_t preamble_offset; /** In the binary. Zero if there is none. */
   uint32_t preamble_temps;
   uint32_t upload_count;
   struct rogueopt_upload uploads[ROGUEOPT_MAX_UPLOADS];
   uint32_t literals[ROGUEOPT_MAX_LITERALS];
};

#endif /* ROGUEOPT_HOISTED_H */
