#include "engine/payload.h"

#include <endian.h>
#include <string.h>

#include "fabmark/random.h"

/* A stamp, from its lowest bit: measured, sequence, type, part, handle. */
enum { TYPE_SHIFT = 40, TYPE_MASK = 15, PART_SHIFT = 44, HANDLE_SHIFT = 48, PART_MASK = 15 };
/* The data of a write: handle, part, sequence. */
enum { DATA_PART_SHIFT = 16, DATA_SEQUENCE_SHIFT = 20, DATA_SEQUENCE_BITS = 12 };

static unsigned sequence_bits(size_t size)
{
	return (unsigned)FM_MIN(size * 8 - 1, (size_t)FM_STAMP_SEQUENCE_BITS);
}

uint32_t fm_stamp_reach(size_t size)
{
	return 1U << (FM_MIN(sequence_bits(size), (unsigned)DATA_SEQUENCE_BITS) - 1);
}

static uint64_t pack(const struct fm_stamp *stamp)
{
	return stamp->measured | fm_low_bits(stamp->sequence, FM_STAMP_SEQUENCE_BITS) << 1 |
	       (uint64_t)stamp->type << TYPE_SHIFT | (uint64_t)stamp->part << PART_SHIFT |
	       (uint64_t)stamp->handle << HANDLE_SHIFT;
}

static void put_word(char *at, size_t room, uint64_t word)
{
	word = htole64(word);
	if (FM_LIKELY(room >= sizeof(word)))
		memcpy(at, &word, sizeof(word));
	else
		memcpy(at, &word, room);
}

static uint64_t get_word(const char *at, size_t room)
{
	uint64_t word = 0;

	if (FM_LIKELY(room >= sizeof(word)))
		memcpy(&word, at, sizeof(word));
	else
		memcpy(&word, at, room);
	return le64toh(word);
}

void fm_stamp_write(char *payload, size_t size, const struct fm_stamp *stamp)
{
	put_word(payload, size, pack(stamp));
}

struct fm_stamp fm_stamp_read(const char *payload, size_t size, uint64_t near)
{
	uint64_t word = get_word(payload, size);

	return (struct fm_stamp){
		.sequence = fm_sequence_widen(word >> 1, sequence_bits(size), near),
		.handle = (uint32_t)(word >> HANDLE_SHIFT),
		.part = word >> PART_SHIFT & PART_MASK,
		.measured = word & 1,
		.type = word >> TYPE_SHIFT & TYPE_MASK,
	};
}

uint32_t fm_stamp_to_data(const struct fm_stamp *stamp)
{
	return stamp->handle | stamp->part << DATA_PART_SHIFT |
	       (uint32_t)stamp->sequence << DATA_SEQUENCE_SHIFT;
}

struct fm_stamp fm_stamp_from_data(uint32_t data, uint64_t near)
{
	return (struct fm_stamp){
		.sequence =
			fm_sequence_widen(data >> DATA_SEQUENCE_SHIFT, DATA_SEQUENCE_BITS, near),
		.handle = fm_data_handle(data),
		.part = data >> DATA_PART_SHIFT & PART_MASK,
	};
}

/* The word at an offset of a payload, and what the later ones count on from. */
struct words {
	uint64_t word, next;
};

FM_HOT struct words words_at(size_t offset, const struct fm_stamp *stamp, uint64_t secret)
{
	uint64_t first = pack(stamp);
	uint64_t next = fm_scramble(first ^ secret) + offset / sizeof(first) * FM_RANDOM_STEP;

	return (struct words){offset ? next : first, next};
}

FM_HOT void fill(char *piece, size_t size, struct words w)
{
	for (size_t at = 0; at < size; at += sizeof(w.word), w.word = w.next += FM_RANDOM_STEP)
		put_word(piece + at, size - at, w.word);
}

FM_HOT size_t check(const char *piece, size_t size, struct words w)
{
	for (size_t at = 0; at < size; at += sizeof(w.word), w.word = w.next += FM_RANDOM_STEP) {
		uint64_t wrong = get_word(piece + at, size - at) ^ w.word;

		if (wrong != 0)
			return FM_MIN(at + (size_t)__builtin_ctzll(wrong) / 8, size);
	}
	return size;
}

void fm_payload_fill(char *payload, size_t size, const struct fm_stamp *stamp, uint64_t secret)
{
	fill(payload, size, words_at(0, stamp, secret));
}

size_t fm_payload_check(const char *payload, size_t size, const struct fm_stamp *stamp,
			uint64_t secret)
{
	return check(payload, size, words_at(0, stamp, secret));
}

void fm_payload_fill_piece(char *piece, size_t offset, size_t size, const struct fm_stamp *stamp,
			   uint64_t secret)
{
	fill(piece, size, words_at(offset, stamp, secret));
}

size_t fm_payload_check_piece(const char *piece, size_t offset, size_t size,
			      const struct fm_stamp *stamp, uint64_t secret)
{
	return check(piece, size, words_at(offset, stamp, secret));
}

static uint64_t bit_of(uint64_t sequence)
{
	return UINT64_C(1) << sequence % 64;
}

static size_t word_of(uint64_t sequence)
{
	return sequence % FM_SEQUENCE_WINDOW / 64;
}

void fm_sequencer_skip_to(struct fm_sequencer *sequencer, uint64_t frontier)
{
	if (frontier > sequencer->frontier + FM_SEQUENCE_WINDOW)
		sequencer->frontier = frontier - FM_SEQUENCE_WINDOW;
	for (; sequencer->frontier < frontier; sequencer->frontier++)
		sequencer->arrived[word_of(sequencer->frontier)] &= ~bit_of(sequencer->frontier);
}

enum fm_order fm_sequencer_take(struct fm_sequencer *sequencer, uint64_t sequence)
{
	enum fm_order order = FM_REORDERED;

	if (sequence >= sequencer->frontier) {
		fm_sequencer_skip_to(sequencer, sequence + 1);
		order = FM_IN_ORDER;
	} else if (sequencer->frontier - sequence > FM_SEQUENCE_WINDOW ||
		   (sequencer->arrived[word_of(sequence)] & bit_of(sequence))) {
		/* One too old to tell is not counted again: a rate must never be too high. */
		return FM_DUPLICATE;
	}
	sequencer->arrived[word_of(sequence)] |= bit_of(sequence);
	return order;
}

uint64_t fm_sequencer_first_gap(const struct fm_sequencer *sequencer, uint64_t from)
{
	while (from < sequencer->frontier && (sequencer->arrived[word_of(from)] & bit_of(from)))
		from++;
	return from;
}
