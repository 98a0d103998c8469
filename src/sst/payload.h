/* What --verify puts: bytes that name their version, so that a stale or torn copy shows. */
#ifndef FABMARK_SST_PAYLOAD_H
#define FABMARK_SST_PAYLOAD_H

#include "fabmark/base.h"

enum { FM_SST_LEAST_PAYLOAD = 16 }; /* The version, and a word that must agree with it. */

void fm_sst_payload_fill(char *payload, size_t size, uint32_t row, uint64_t version);

/* NULL if it is wholly one of these versions; otherwise what is wrong with it. */
const char *fm_sst_payload_check(const char *payload, size_t size, uint32_t row,
				 uint64_t least_version, uint64_t most_version);

#endif
