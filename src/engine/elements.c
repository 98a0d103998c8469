#include "engine/elements.h"

#include <string.h>

#include "fabmark/random.h"

/* What is copied or made at a time, on the stack. */
enum { PIECE = 32 << 10 };

typedef uint32_t lanes __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint32_t element __attribute__((aligned(1), may_alias));
typedef uint64_t word __attribute__((aligned(1), may_alias));

void fm_elements_add(char *into, const char *from, size_t size)
{
	size_t at = 0;

#pragma GCC unroll 8
	for (; at < size / sizeof(lanes) * sizeof(lanes); at += sizeof(lanes))
		*(lanes *)(into + at) += *(const lanes *)(from + at);
	for (; at < size; at += sizeof(element))
		*(element *)(into + at) += *(const element *)(from + at);
}

void fm_elements_keep_larger(char *into, const char *from, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(word))
		if (*(const word *)(from + at) > *(word *)(into + at))
			*(word *)(into + at) = *(const word *)(from + at);
}

void fm_elements_copy(char *into, const char *from, size_t size)
{
	memcpy(into, from, size);
}

static void combine_copies(const struct fm_memory_kind *kind, fm_combine_fn *combine, char *into,
			   const char *from, size_t size)
{
	char own[PIECE], arrived[PIECE];

	for (size_t done = 0; done < size; done += PIECE) {
		size_t length = FM_MIN(size - done, sizeof(own));

		if (combine != fm_elements_copy)
			kind->copy_out(own, into + done, length);
		kind->copy_out(arrived, from + done, length);
		combine(own, arrived, length);
		kind->copy_in(into + done, own, length);
	}
}

void fm_elements_combine(const struct fm_memory_kind *kind, fm_combine_fn *combine, char *into,
			 const char *from, size_t size)
{
	if (kind->watchable)
		combine(into, from, size);
	else
		combine_copies(kind, combine, into, from, size);
}

uint32_t fm_rank_weight(uint32_t rank)
{
	struct fm_random random = fm_random_stream(0, rank);

	return (uint32_t)fm_random_next(&random) | 1;
}

struct piece {
	uint32_t elements[PIECE / sizeof(uint32_t) + 1];
};

/* Returns where in the piece the series' bytes start, since its offset need not be aligned. */
static const char *make_piece(struct piece *piece, struct fm_element_series series, size_t size)
{
	size_t skipped = series.offset % sizeof(uint32_t);
	uint32_t place = (uint32_t)(series.offset / sizeof(uint32_t));

	for (uint32_t i = 0; i * sizeof(uint32_t) < skipped + size; i++) {
		uint32_t mixed = (place + i) * 0x9e3779b1U + series.salt;

		piece->elements[i] = series.weight * ((mixed ^ mixed >> 15) | 1);
	}
	return (const char *)piece->elements + skipped;
}

void fm_elements_fill(const struct fm_memory_kind *kind, char *at, size_t size,
		      struct fm_element_series series)
{
	struct piece piece;

	for (size_t done = 0; done < size; done += PIECE, series.offset += PIECE) {
		size_t length = FM_MIN(size - done, (size_t)PIECE);

		kind->copy_in(at + done, make_piece(&piece, series, length), length);
	}
}

size_t fm_elements_check(const struct fm_memory_kind *kind, const char *at, size_t size,
			 struct fm_element_series series)
{
	struct piece piece;
	char found[PIECE];

	for (size_t done = 0; done < size; done += PIECE, series.offset += PIECE) {
		size_t length = FM_MIN(size - done, sizeof(found));
		const char *due = make_piece(&piece, series, length);

		kind->copy_out(found, at + done, length);
		if (memcmp(found, due, length) == 0)
			continue;
		for (size_t i = 0; i < length; i++)
			if (found[i] != due[i])
				return done + i;
	}
	return size;
}
