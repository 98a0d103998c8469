/* Records that land in any order, and frames on a path that loses, repeats and reorders. */
#include <stdlib.h>

#include "sst/frames.h"
#include "sst/ring.h"
#include "unit.h"

enum { RING = 512, ROW = 300, UNIT = 4 };

struct twins {
	struct fm_ring out, in;
	char own[ROW], copy[ROW];
	uint64_t position;
	struct fm_random random;
};

/* Lands a record in half words, in a random order. Only the last can make a difference. */
static void land_in_pieces(struct twins *twins, const struct fm_ring_record *sent)
{
	uint32_t pieces[RING / UNIT];
	uint32_t count = 0;
	char before[ROW];
	struct fm_ring_record seen;

	for (uint64_t at = 0; at < fm_ring_record_size(sent->length); at += UNIT) {
		uint32_t offset = (uint32_t)fm_ring_offset(&twins->in, twins->position + at);

		if (memcmp(twins->in.bytes + offset, twins->out.bytes + offset, UNIT) != 0)
			pieces[count++] = offset;
	}
	/* What an earlier lap left must not stand in for the payload, even an unchanged one. */
	if (count + 8 < sent->length / UNIT)
		ck_abort_msg("only %u pieces of %u bytes were new", count, sent->length);
	memcpy(before, twins->copy, ROW);
	for (; count > 0; count--) {
		uint32_t *piece = &pieces[fm_random_below(&twins->random, count)];

		if (fm_ring_publish(&twins->in, twins->position, twins->copy, ROW, &seen) ||
		    memcmp(before, twins->copy, ROW) != 0)
			ck_abort_msg("a record showed with %u pieces missing", count);
		memcpy(twins->in.bytes + *piece, twins->out.bytes + *piece, UNIT);
		*piece = pieces[count - 1];
	}
	memcpy(before + sent->offset, twins->own + sent->offset, sent->length);
	ck_assert(fm_ring_publish(&twins->in, twins->position, twins->copy, ROW, &seen) &&
		  memcmp(&seen, sent, sizeof(seen)) == 0 && memcmp(before, twins->copy, ROW) == 0);
}

START_TEST(a_record_shows_only_once_it_is_whole)
{
	/* The second run crosses the point where the low half of a position wraps. */
	struct twins twins = {
		.out = {fm_alloc(1, RING), RING},
		.in = {fm_alloc(1, RING), RING},
		.position = _i ? (UINT64_C(1) << 32) - 20 * RING : 0,
		.random = fm_random_stream(3, (uint64_t)_i),
	};

	for (int put = 0; put < 1500; put++) {
		struct fm_ring_record record = {
			.length = fm_random_below(&twins.random, put % 2 ? ROW + 1 : 12),
			.credit = (uint32_t)fm_random_next(&twins.random),
		};

		record.offset = fm_random_below(&twins.random, ROW - record.length + 1);
		for (size_t i = 0; put > 500 && i < ROW; i++)
			twins.own[i] = (char)fm_random_next(&twins.random);
		fm_ring_stage(&twins.out, twins.position, &record, twins.own);
		land_in_pieces(&twins, &record);
		twins.position += fm_ring_record_size(record.length);
	}
	free(twins.out.bytes);
	free(twins.in.bytes);
}
END_TEST

START_TEST(a_record_outside_the_row_never_shows)
{
	struct fm_ring ring = {fm_alloc(1, RING), RING};
	char row[ROW] = {0};
	struct fm_ring_record seen;

	fm_ring_stage(&ring, 0, &(struct fm_ring_record){.offset = 96, .length = 8}, row);
	ck_assert(!fm_ring_publish(&ring, 0, row, 103, &seen));
	ck_assert(fm_ring_publish(&ring, 0, row, 104, &seen));
	free(ring.bytes);
}
END_TEST

enum { FRAMES = 3000, MOST_PACKETS = 4096 };

#define TICK (10 * FM_MICROSECOND)

static const struct fault {
	double loss, repeats;
	uint32_t most_delay; /* In ticks; each packet has its own, which reorders them. */
	uint32_t window;
} faults[] = {
	{0, 0, 1, 32},	   {0.02, 0, 1, 32},	{0.3, 0, 1, 4},
	{0, 0.2, 200, 32}, {0.3, 0.2, 200, 32}, {0.6, 0.1, 20, 7},
};

struct path {
	struct fault fault;
	struct fm_random random;
	uint64_t now;
	struct packet {
		uint64_t due;
		bool is_ack;
		uint32_t sequence;
		struct fm_frame_ack ack;
	} packets[MOST_PACKETS];
	size_t count;

	struct fm_frames frames;
	struct fm_frame_ack ack;
	uint32_t first, lost, resent;
	unsigned char deliveries[FRAMES];
};

static void transmit(struct path *path, struct packet packet)
{
	if (fm_random_unit(&path->random) < path->fault.loss) {
		path->lost += !packet.is_ack;
		return;
	}
	do {
		packet.due = path->now +
			     TICK * (1 + fm_random_below(&path->random, path->fault.most_delay));
		if (path->count < MOST_PACKETS)
			path->packets[path->count++] = packet;
	} while (fm_random_unit(&path->random) < path->fault.repeats);
}

static void arrive(struct path *path, struct packet packet)
{
	if (packet.is_ack) {
		uint32_t oldest = path->frames.oldest;

		fm_frames_take_ack(&path->frames, packet.ack, path->now);
		for (; oldest != path->frames.oldest; oldest++)
			if (!path->deliveries[oldest - path->first])
				ck_abort_msg("frame %u was retired before it arrived", oldest);
		return;
	}
	path->deliveries[packet.sequence - path->first] +=
		fm_frame_ack_add(&path->ack, packet.sequence);
	transmit(path, (struct packet){.is_ack = true, .ack = path->ack});
}

static void run_tick(struct path *path)
{
	struct fm_frames *frames = &path->frames;
	size_t waiting = path->count;
	size_t kept = 0;

	path->now += TICK;
	for (size_t i = 0; i < path->count; i++) {
		if (i < waiting && path->packets[i].due <= path->now)
			arrive(path, path->packets[i]);
		else
			path->packets[kept++] = path->packets[i];
	}
	path->count = kept;
	fm_frames_check_timer(frames, path->now);
	for (uint32_t sequence = 0; fm_frames_due(frames, &sequence); path->resent++) {
		if (fm_frames_at(frames, sequence)->position != sequence - path->first)
			ck_abort_msg("frame %u was overwritten while it was still needed",
				     sequence);
		transmit(path, (struct packet){.sequence = sequence});
		fm_frames_repeated(frames, sequence);
	}
	while (!fm_frames_full(frames) && frames->next - path->first < FRAMES) {
		transmit(path, (struct packet){.sequence = frames->next});
		fm_frames_sent(frames, (struct fm_sst_frame){frames->next - path->first, 1},
			       path->now);
	}
}

START_TEST(every_frame_is_delivered_exactly_once)
{
	struct path *path = fm_alloc(1, sizeof(*path));

	path->fault = faults[(size_t)_i % FM_COUNT(faults)];
	path->random = fm_random_stream(4, (uint64_t)_i);
	path->first = UINT32_MAX - FRAMES / 2;
	path->ack.expected = path->first;
	path->frames = (struct fm_frames){.oldest = path->first,
					  .next = path->first,
					  .limit = path->fault.window,
					  .longest_timeout = 5 * FM_MILLISECOND};
	while (path->frames.oldest - path->first < FRAMES && path->now < 100 * FM_SECOND)
		run_tick(path);
	ck_assert_uint_eq(path->frames.oldest - path->first, FRAMES);
	for (size_t i = 0; i < FRAMES; i++)
		if (path->deliveries[i] != 1)
			ck_abort_msg("frame %zu was delivered %d times", i, path->deliveries[i]);
	/* Recovery is selective: on a path that keeps order, a loss costs about one repeat. */
	if (path->fault.most_delay == 1)
		ck_assert_uint_le(path->resent, 2 * path->lost);
	free(path);
}
END_TEST

FM_SUITE(sst_transport)
{
	tcase_add_loop_test(tests, a_record_shows_only_once_it_is_whole, 0, 2);
	tcase_add_test(tests, a_record_outside_the_row_never_shows);
	tcase_add_loop_test(tests, every_frame_is_delivered_exactly_once, 0,
			    2 * (int)FM_COUNT(faults));
}
