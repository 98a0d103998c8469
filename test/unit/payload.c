#include "engine/payload.h"
#include "engine/control.h"

#include "fabmark/random.h"
#include "unit.h"

START_TEST(any_changed_bit_of_a_payload_is_found)
{
	struct fm_stamp stamp = {123456789, 7, 3, true, 0};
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
					 65535, 15, false, 0};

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

/* A credit may be a whole reach ahead of what is known, and an overtaken one as far behind. */
START_TEST(a_control_message_keeps_its_type_flow_and_sequence)
{
	const uint32_t flows = 1U << _i;
	const struct fm_control_bits bits = fm_control_bits_for(flows, FM_MAX_PARTS);
	const uint64_t near = (UINT64_C(1) << 39) - 3;
	const uint64_t sequences[] = {near - fm_control_reach(bits), near,
				      near + fm_control_reach(bits)};
	char header[FM_STAMP_BYTES];

	for (enum fm_control_type type = FM_CONTROL_ACK; type < FM_CONTROL_TYPES; type++) {
		for (size_t i = 0; i < FM_COUNT(sequences); i++) {
			struct fm_control sent = {
				.type = type,
				.flow = flows - 1,
				.sequence = sequences[i],
				.part = type == FM_CONTROL_CHECK ? FM_MAX_PARTS - 1 : 0};

			fm_control_to_header(&sent, header);

			/* Only the low half of CQ data is portable. */
			const struct fm_control got[] = {
				fm_control_from_data(
					fm_control_to_data(&sent, bits) | UINT64_MAX << 32, bits),
				fm_control_from_header(header)};

			for (const struct fm_control *each = got; each < got + FM_COUNT(got);
			     each++) {
				ck_assert(each->type == type && each->flow == sent.flow &&
					  each->part == sent.part);
				ck_assert_uint_eq(fm_sequence_widen(each->sequence,
								    each->sequence_bits, near),
						  sent.sequence);
			}
		}
	}
}
END_TEST

START_TEST(no_data_passes_for_a_control_message)
{
	const struct fm_stamp stamp = {UINT64_MAX, FM_MAX_HANDLES - 1, FM_MAX_PARTS - 1, true, 0};
	char head[FM_STAMP_BYTES];

	fm_stamp_write(head, sizeof(head), &stamp);
	ck_assert_int_eq(fm_control_from_header(head).type, FM_CONTROL_NONE);
	ck_assert_int_eq(
		fm_control_type_of(fm_stamp_to_data(&(struct fm_stamp){.handle = stamp.handle})),
		FM_CONTROL_NONE);
}
END_TEST

FM_SUITE(payload)
{
	tcase_add_loop_test(tests, a_control_message_keeps_its_type_flow_and_sequence, 0, 17);
	tcase_add_test(tests, no_data_passes_for_a_control_message);
	tcase_add_loop_test(tests, any_changed_bit_of_a_payload_is_found, 1, 20);
	tcase_add_test(tests, a_short_stamp_gives_the_whole_sequence_within_its_reach);
	tcase_add_test(tests, the_sequencer_agrees_with_a_full_record);
}
