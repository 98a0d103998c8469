/*
 * Puts travel as records in a ring, which the sender fills and copies to the receiver's ring. The
 * bytes may land in any order and in any pieces: a record counts only once its checksum, which
 * covers its position, is right, and the receiver looks only at the next position.
 *
 * A record is whole blocks. The first holds the checksum, the stamp and the credit, the offset and
 * the length, and 8 bytes of payload. A longer record also ends with its stamp, so that the
 * receiver does not sum it again and again while it is landing. The rest of its payload is masked
 * by its position, or what an earlier lap left could stand in for bytes that are still under way.
 */
#ifndef FABMARK_SST_RING_H
#define FABMARK_SST_RING_H

#include <string.h>

#include "fabmark/base.h"
#include "fabmark/random.h"

enum {
	FM_RING_BLOCK = 32,
	FM_RING_HEADER = 24,
	FM_RING_WORD = 8,
};

/* Positions count bytes from the start of the stream, and never wrap. */
struct fm_ring {
	char *bytes;
	uint64_t size; /* A power of two. */
};

struct fm_ring_record {
	uint32_t offset, length; /* In the row. */
	uint32_t credit;	 /* The low bits of how far its sender has read the other way. */
};

static inline uint64_t fm_ring_record_size(uint32_t length)
{
	if (length <= FM_RING_WORD)
		return FM_RING_BLOCK;
	return fm_round_up((uint64_t)FM_RING_HEADER + length + FM_RING_WORD, FM_RING_BLOCK);
}

static inline uint64_t fm_ring_offset(const struct fm_ring *ring, uint64_t position)
{
	return position & (ring->size - 1);
}

static inline uint64_t *fm_ring_words(const struct fm_ring *ring, uint64_t position)
{
	return (void *)(ring->bytes + fm_ring_offset(ring, position));
}

/* For a word that a device or another process may be writing. */
static inline uint64_t fm_landed(const uint64_t *word)
{
	return __atomic_load_n(word, __ATOMIC_RELAXED);
}

/* Never 0, which a fresh ring holds. */
static inline uint32_t fm_ring_stamp(uint64_t position)
{
	return (uint32_t)position | 1;
}

/* One to one in each argument, so a single wrong word always changes a sum. */
static inline uint64_t fm_ring_mix(uint64_t sum, uint64_t word)
{
	sum = (sum ^ word) * FM_RANDOM_STEP;
	return sum ^ (sum >> 32);
}

static inline uint64_t fm_ring_sum_first(uint64_t position, uint64_t a, uint64_t b, uint64_t c)
{
	return fm_ring_mix(fm_ring_mix(fm_ring_mix(~position * FM_RANDOM_STEP, a), b), c);
}

void fm_ring_copy_in(const struct fm_ring *ring, uint64_t position, const void *from, size_t size);
void fm_ring_copy_out(const struct fm_ring *ring, uint64_t position, void *to, size_t size);

/* For payloads of other than 8 bytes. `pack` gives the sum that `unpack` must be given. */
uint64_t fm_ring_pack(struct fm_ring ring, uint64_t position, const char *payload, uint32_t length);
bool fm_ring_unpack(struct fm_ring ring, uint64_t position, uint64_t sum, char *payload,
		    uint32_t length);

static inline void fm_ring_stage(const struct fm_ring *ring, uint64_t position,
				 const struct fm_ring_record *record, const char *row)
{
	uint64_t *words = fm_ring_words(ring, position);
	uint64_t rest = 0;

	if (record->length == FM_RING_WORD)
		memcpy(&words[3], row + record->offset, FM_RING_WORD);
	else
		rest = fm_ring_pack(*ring, position, row + record->offset, record->length);
	words[1] = fm_ring_stamp(position) | (uint64_t)record->credit << 32;
	words[2] = record->offset | (uint64_t)record->length << 32;
	words[0] = fm_ring_sum_first(position, words[1], words[2], words[3]) ^ rest;
}

/* If the record at this position is whole and lies within the row, copies it there. */
static inline bool fm_ring_publish(const struct fm_ring *ring, uint64_t position, char *row,
				   uint64_t row_size, struct fm_ring_record *record)
{
	const uint64_t *words = fm_ring_words(ring, position);
	uint64_t stamped = fm_landed(&words[1]);

	if ((uint32_t)stamped != fm_ring_stamp(position))
		return false;

	uint64_t place = fm_landed(&words[2]);
	uint64_t first = fm_landed(&words[3]);
	uint64_t rest = fm_ring_sum_first(position, stamped, place, first) ^ fm_landed(&words[0]);

	*record = (struct fm_ring_record){
		.offset = (uint32_t)place,
		.length = (uint32_t)(place >> 32),
		.credit = (uint32_t)(stamped >> 32),
	};
	if ((uint64_t)record->offset + record->length > row_size)
		return false;
	if (record->length != FM_RING_WORD)
		return fm_ring_unpack(*ring, position, rest, row + record->offset, record->length);
	if (rest != 0)
		return false;
	memcpy(row + record->offset, &first, FM_RING_WORD);
	return true;
}

#endif
