/* The elements of a collective's buffer, in any kind of memory: sums, inputs and checks. */
#ifndef FABMARK_ENGINE_ELEMENTS_H
#define FABMARK_ENGINE_ELEMENTS_H

#include "engine/buffer.h"

/* Changes `into` by `from`, both in host memory and of any alignment. */
typedef void fm_combine_fn(char *into, const char *from, size_t size);

/* Of 32-bit sums, of 64-bit maxima, and a plain copy. */
fm_combine_fn fm_elements_add, fm_elements_keep_larger, fm_elements_copy;

/* Memory that the CPU cannot reach is copied out and back. */
void fm_elements_combine(const struct fm_memory_kind *kind, fm_combine_fn *combine, char *into,
			 const char *from, size_t size);

/*
 * An element is its rank's weight times an odd number that follows from its place and the salt. A
 * sum then has the sum of the weights, and any contribution that is missing or doubled shows.
 */
struct fm_element_series {
	uint32_t weight, salt;
	uint64_t offset; /* In bytes, from the start of the series. */
};

uint32_t fm_rank_weight(uint32_t rank);

void fm_elements_fill(const struct fm_memory_kind *kind, char *at, size_t size,
		      struct fm_element_series series);
/* How many bytes at the start are as fm_elements_fill would have written them. */
size_t fm_elements_check(const struct fm_memory_kind *kind, const char *at, size_t size,
			 struct fm_element_series series);

#endif
