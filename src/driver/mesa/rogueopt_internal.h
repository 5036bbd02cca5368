/* SPDX-License-Identifier: MIT */

#ifndef ROGUEOPT_INTERNAL_H
#define ROGUEOPT_INTERNAL_H

#include "pco/pco.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/** A connection to `rogueopt run`, which serves one shader. */
struct rogueopt_socket {
   int fd; /** Negative if there is no connection. */
   int64_t deadline_ns; /** No call waits past this time. */
};

bool rogueopt_connect(struct rogueopt_socket *sock,
                      const char *name,
                      unsigned wait_ms);
bool rogueopt_send(struct rogueopt_socket *sock, const void *data, size_t size);
bool rogueopt_receive(struct rogueopt_socket *sock, void *data, size_t size);
void rogueopt_disconnect(struct rogueopt_socket *sock);

bool rogueopt_is_internal(const pco_shader *shader);
unsigned rogueopt_temp_limit(const pco_shader *shader);
bool rogueopt_print_input(pco_shader *shader, unsigned shared_limit, FILE *fp);
void rogueopt_print_result(pco_shader *shader, FILE *fp);

void rogueopt_print_plain_nir(nir_shader *nir, FILE *fp);
void rogueopt_number_origins(pco_shader *shader);
void rogueopt_print_origins(pco_shader *shader, FILE *fp);

#endif /* ROGUEOPT_INTERNAL_H */
