/* What is in a payload: a stamp that names it, and bytes that follow from the stamp. */
#ifndef FABMARK_ENGINE_PAYLOAD_H
#define FABMARK_ENGINE_PAYLOAD_H

#include "fabmark/base.h"

#define FM_HOT static inline __attribute__((always_inline))

enum {
	FM_STAMP_BYTES = 8,
	FM_STAMP_SEQUENCE_BITS = 39,
	FM_MAX_HANDLES = 1 << 16,
	FM_SEQUENCE_WINDOW = 4096, /* How far back a target remembers what has arrived. */
};

/* A payload shorter than a stamp carries just the low bits of its sequence number. */
struct fm_stamp {
	uint64_t sequence;
	uint32_t handle; /* The receiver's number for the sender. */
	uint32_t part;
	bool measured; /* Set only where messages can be lost. */
	uint8_t type;  /* 0, except in the header of a control message. */
};

static inline uint64_t fm_low_bits(uint64_t value, unsigned count)
{
	return value & ((UINT64_C(1) << count) - 1);
}

/* The number nearest to `near` that ends in these `count` bits. */
static inline uint64_t fm_sequence_widen(uint64_t bits, unsigned count, uint64_t near)
{
	uint64_t half = UINT64_C(1) << (count - 1);
	uint64_t lowest = near > half ? near - half : 0;

	return lowest + fm_low_bits(bits - lowest, count);
}

/* How many messages of this size may be on their way without two bearing the same stamp. */
uint32_t fm_stamp_reach(size_t size);

void fm_stamp_write(char *payload, size_t size, const struct fm_stamp *stamp);
/* Takes the missing high bits of the sequence number from `near`. */
struct fm_stamp fm_stamp_read(const char *payload, size_t size, uint64_t near);

/* The same in the 32 bits of data that go with a write. */
uint32_t fm_stamp_to_data(const struct fm_stamp *stamp);
struct fm_stamp fm_stamp_from_data(uint32_t data, uint64_t near);

static inline uint32_t fm_data_handle(uint64_t data)
{
	return (uint16_t)data;
}

/* In host memory, writes the stamp and every byte after it. `secret` differs from peer to peer. */
void fm_payload_fill(char *payload, size_t size, const struct fm_stamp *stamp, uint64_t secret);

/* How many bytes at the start are as fm_payload_fill would have written them. */
size_t fm_payload_check(const char *payload, size_t size, const struct fm_stamp *stamp,
			uint64_t secret);

/* The same for the piece of a payload that starts `offset` bytes in, a multiple of 8. */
void fm_payload_fill_piece(char *piece, size_t offset, size_t size, const struct fm_stamp *stamp,
			   uint64_t secret);
size_t fm_payload_check_piece(const char *piece, size_t offset, size_t size,
			      const struct fm_stamp *stamp, uint64_t secret);

/* Which sequence numbers have arrived. Starts zeroed. */
struct fm_sequencer {
	uint64_t frontier; /* One past the highest. */
	uint64_t arrived[FM_SEQUENCE_WINDOW / 64];
};

enum fm_order { FM_IN_ORDER, FM_REORDERED, FM_DUPLICATE };

enum fm_order fm_sequencer_take(struct fm_sequencer *sequencer, uint64_t sequence);
/* The sender has said that it got this far. */
void fm_sequencer_skip_to(struct fm_sequencer *sequencer, uint64_t frontier);
/* The first number from `from` on that has not arrived. */
uint64_t fm_sequencer_first_gap(const struct fm_sequencer *sequencer, uint64_t from);

#endif
