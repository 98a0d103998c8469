#include "engine/payload.h"

#include "fabmark/random.h"
#include "unit.h"

START_TEST(any_changed_bit_of_a_payload_is_found)
{
	struct fm_stamp stamp = {123456789, 7, 3, true};
	size_t size = (size_t)_i;
	char payload[40];

	fm_payload_fill(payload, size, &stamp, 99);
	ck_assert_uint_eq(fm_payload_check(payload, size, &stamp, 99), size);
	for (size_t bit = 0; bit < size * 8; bit++) {
		((unsigned char *)payload)[bit / 8] ^= (unsigned char)(1U << bit % 8);
		ck_assert_uint_eq(fm_payload_check(payload, size, &stamp, 99), bit / 8);
		((unsigned char *)payload)[bit / 8] ^= (unsigned char)(1U << bit % 8);
	}
	if (size >= 16)
		ck_assert_uint_lt(fm_payload_check(payload, size, &stamp, 98), size);
	stamp.sequence++;
	ck_assert_uint_eq(fm_payload_check(payload, size, &stamp, 99), 0);
}
END_TEST

START_TEST(a_short_stamp_gives_the_whole_sequence_within_its_reach)
{
	struct fm_random random = fm_random_stream(3, 0);
	char payload[FM_STAMP_BYTES];

	for (int i = 0; i < 2000; i++) {
		size_t size = 1 + fm_random_below(&random, FM_STAMP_BYTES);
		uint64_t position = fm_random_next(&random) >> (8 + fm_random_below(&random, 56));
		struct fm_stamp stamp = {position + fm_random_below(&random, fm_stamp_reach(size)),
					 65535, 15, false};

		fm_stamp_write(payload, size, &stamp);
		ck_assert_uint_eq(fm_stamp_read(payload, size, position).sequence, stamp.sequence);

		struct fm_stamp from_data = fm_stamp_from_data(fm_stamp_to_data(&stamp), position);

		ck_assert(from_data.sequence == stamp.sequence && from_data.handle == 65535 &&
			  from_data.part == 15);
	}
}
END_TEST

START_TEST(the_sequencer_agrees_with_a_full_record)
{
	static bool arrived[60000];
	static struct fm_sequencer sequencer;
	struct fm_random random = fm_random_stream(4, 0);
	uint64_t frontier = 0;

	for (uint64_t base = 0; base < 50000; base += fm_random_below(&random, 4)) {
		uint64_t sequence = base + fm_random_below(&random, 200);
		enum fm_order order = sequence >= frontier ? FM_IN_ORDER : FM_REORDERED;

		if (fm_sequencer_take(&sequencer, sequence) !=
		    (arrived[sequence] ? FM_DUPLICATE : order))
			ck_abort_msg("wrong about %ju", (uintmax_t)sequence);
		arrived[sequence] = true;
		frontier = FM_MAX(frontier, sequence + 1);
		if (arrived[fm_sequencer_first_gap(&sequencer, base)])
			ck_abort_msg("no gap after %ju", (uintmax_t)base);
	}
	ck_assert_uint_eq(sequencer.frontier, frontier);
}
END_TEST

FM_SUITE(payload)
{
	tcase_add_loop_test(tests, any_changed_bit_of_a_payload_is_found, 1, 20);
	tcase_add_test(tests, a_short_stamp_gives_the_whole_sequence_within_its_reach);
	tcase_add_test(tests, the_sequencer_agrees_with_a_full_record);
}
