/* The file of --matrix: a square of sizes, or a list of pairs. fabmark-experiment(5) has both. */
#ifndef FABMARK_PLAN_MATRIX_FILE_H
#define FABMARK_PLAN_MATRIX_FILE_H

#include "fabmark/schema.h"

enum { FM_MAX_MATRIX_FILE = 16 << 20 };

struct fm_pair_bytes {
	int64_t from, to, bytes;
};

struct fm_traffic_matrix {
	int64_t agents; /* The side of a square, or one more than the highest number in a list. */
	bool square;
	FM_LIST(struct fm_pair_bytes) pairs; /* Those with any bytes, the diagonal included. */
};

FM_DECLARE_SCHEMA(fm_pair_bytes);
FM_DECLARE_SCHEMA(fm_traffic_matrix);

/* Takes text with plain line feeds. Gives a struct fm_traffic_matrix in JSON, or NULL. */
json_t *fm_matrix_parse(const char *path, const char *text, struct fm_error *error);

#endif
