/* The only PMI-1 request that fabmark makes. */
#ifndef FABMARK_CONTROL_PMI_H
#define FABMARK_CONTROL_PMI_H

#include <stdint.h>

/*
 * For rank 0 of Hydra's -pmi-port, which puts the size in no variable. `address` is PMI_PORT's
 * "host:port", on this machine, or NULL. Gives the number of ranks, or 0 if there is no answer.
 */
uint32_t fm_pmi_ask_size(const char *address);

#endif
