#include "sst/ring.h"

void fm_ring_copy_in(const struct fm_ring *ring, uint64_t position, const void *from, size_t size)
{
	uint64_t offset = fm_ring_offset(ring, position);
	size_t before_end = FM_MIN(size, ring->size - offset);

	memcpy(ring->bytes + offset, from, before_end);
	if (before_end < size)
		memcpy(ring->bytes, (const char *)from + before_end, size - before_end);
}

void fm_ring_copy_out(const struct fm_ring *ring, uint64_t position, void *to, size_t size)
{
	uint64_t offset = fm_ring_offset(ring, position);
	size_t before_end = FM_MIN(size, ring->size - offset);

	memcpy(to, ring->bytes + offset, before_end);
	if (before_end < size)
		memcpy((char *)to + before_end, ring->bytes, size - before_end);
}

/* A block's words are summed apart, so that no sum waits for another. */
struct block {
	uint64_t a, b, c, d;
};

static inline struct block add(struct block sums, struct block block)
{
	return (struct block){fm_ring_mix(sums.a, block.a), fm_ring_mix(sums.b, block.b),
			      fm_ring_mix(sums.c, block.c), fm_ring_mix(sums.d, block.d)};
}

static inline uint64_t total(struct block sums)
{
	return fm_ring_mix(fm_ring_mix(sums.a, sums.b) + sums.c * FM_RANDOM_STEP, sums.d);
}

static inline struct block masked(struct block block, uint64_t mask)
{
	return (struct block){block.a ^ mask, block.b ^ mask, block.c ^ mask, block.d ^ mask};
}

static inline struct block *block_at(const struct fm_ring *ring, uint64_t position)
{
	return (void *)fm_ring_words(ring, position);
}

/* Whole words are the common case, and cost less than a call to copy an unknown length. */
static inline uint64_t load_word(const char *payload, uint32_t at, uint32_t length)
{
	uint64_t word = 0;

	if (at + FM_RING_WORD <= length) {
		memcpy(&word, payload + at, FM_RING_WORD);
	} else if (at < length) {
		uint64_t part = 0;

		memcpy(&part, payload + at, length - at);
		word = part;
	}
	return word;
}

static inline void store_word(char *payload, uint32_t at, uint32_t length, uint64_t word)
{
	if (at + FM_RING_WORD <= length)
		memcpy(payload + at, &word, FM_RING_WORD);
	else if (at < length)
		memcpy(payload + at, &(uint64_t){word}, length - at);
}

uint64_t fm_ring_pack(struct fm_ring ring, uint64_t position, const char *payload, uint32_t length)
{
	uint64_t last = position + fm_ring_record_size(length) - FM_RING_BLOCK;
	uint64_t mask = fm_scramble(~position);
	struct block sums = {1, 2, 3, 4};
	struct block block;
	uint32_t done = FM_RING_WORD;

	block_at(&ring, position)->d = load_word(payload, 0, length);
	if (last == position)
		return 0;
	for (uint64_t at = position + FM_RING_BLOCK; at < last; at += FM_RING_BLOCK) {
		block = (struct block){load_word(payload, done, length),
				       load_word(payload, done + 8, length),
				       load_word(payload, done + 16, length),
				       load_word(payload, done + 24, length)};
		block = masked(block, mask);
		*block_at(&ring, at) = block;
		sums = add(sums, block);
		done += FM_RING_BLOCK;
	}
	block = (struct block){load_word(payload, done, length),
			       load_word(payload, done + 8, length),
			       load_word(payload, done + 16, length), 0};
	block = masked(block, mask);
	block.d = fm_ring_stamp(position);
	*block_at(&ring, last) = block;
	return total(add(sums, block));
}

static bool has_landed(const struct fm_ring *ring, uint64_t position, uint64_t last, uint64_t sum)
{
	struct block sums = {1, 2, 3, 4};

	if (last == position)
		return sum == 0;
	if (fm_landed(&block_at(ring, last)->d) != fm_ring_stamp(position))
		return false;
	for (uint64_t at = position + FM_RING_BLOCK; at <= last; at += FM_RING_BLOCK) {
		const struct block *block = block_at(ring, at);

		sums = add(sums, (struct block){fm_landed(&block->a), fm_landed(&block->b),
						fm_landed(&block->c), fm_landed(&block->d)});
	}
	return sum == total(sums);
}

bool fm_ring_unpack(struct fm_ring ring, uint64_t position, uint64_t sum, char *payload,
		    uint32_t length)
{
	uint64_t last = position + fm_ring_record_size(length) - FM_RING_BLOCK;
	uint64_t mask = fm_scramble(~position);
	uint32_t done = FM_RING_WORD;

	if (!has_landed(&ring, position, last, sum))
		return false;
	store_word(payload, 0, length, block_at(&ring, position)->d);
	for (uint64_t at = position + FM_RING_BLOCK; at <= last; at += FM_RING_BLOCK) {
		struct block block = masked(*block_at(&ring, at), mask);

		store_word(payload, done, length, block.a);
		store_word(payload, done + 8, length, block.b);
		store_word(payload, done + 16, length, block.c);
		store_word(payload, done + 24, length, block.d);
		done += FM_RING_BLOCK;
	}
	return true;
}
