/* The share of a link's speed, for each way that flows can lie on links. */
#include "leader/link_share.h"

#include "unit.h"

enum { ENDS = 3 };

#define GIGABIT UINT64_C(1000000000)
#define TEN_EACH \
	{ \
		10, 10, 10 \
	}
#define THREE_HOSTS \
	{ \
		0, 1, 2 \
	}

static const struct layout {
	struct {
		int from, to;
		double gigabits;
	} flows[3];
	uint64_t speeds[ENDS]; /* Gb/s */
	size_t hosts[ENDS];
	double share, first_flow;
	int ports[ENDS];
	enum fm_offer_medium medium;
	enum { SENDS, READS, MIX, PINGPONG } work;
} layouts[] = {
	{{{0, 1, 9}}, TEN_EACH, THREE_HOSTS, 0.9, .first_flow = 0.9},
	{{{0, 1, 9}}, {100, 10, 0}, THREE_HOSTS, 0.9, .first_flow = 0.9},
	{{{0, 1, 9}}, {100, 0, 0}, THREE_HOSTS, NAN, .first_flow = NAN},
	/* Both ways; into one host; and between pairs that share no direction of a link. */
	{{{0, 1, 9}, {1, 0, 8}}, TEN_EACH, THREE_HOSTS, 0.9, .first_flow = 0.9},
	{{{1, 0, 4}, {2, 0, 5}}, TEN_EACH, THREE_HOSTS, 0.9, .first_flow = 0.4},
	{{{0, 1, 7}, {1, 2, 7}, {2, 0, 7}}, TEN_EACH, THREE_HOSTS, 0.7, .first_flow = 0.7},
	/* Two agents share a port, or have one each. */
	{{{0, 2, 4}, {1, 2, 4}}, {10, 10, 100}, {0, 0, 2}, 0.8, .first_flow = 0.4},
	{{{0, 2, 4}, {1, 2, 4}}, {10, 10, 100}, {0, 0, 2}, 0.4, 0.4, .ports = {1, 2, 1}},
	/* Within one host. */
	{{{0, 1, 9}}, TEN_EACH, {0}, NAN, .first_flow = NAN},
	{{{0, 1, 9}}, TEN_EACH, {0}, 0.9, 0.9, .ports = {1, 2}},
	{{{0, 1, 9}}, TEN_EACH, {0}, NAN, NAN, {1, 2}, .medium = FM_MEDIUM_IP},
	{{{0, 1, 9}}, TEN_EACH, {0}, NAN, NAN, .medium = FM_MEDIUM_MEMORY},
	{{{0, 1, 50}, {0, 2, 3}}, TEN_EACH, {0, 0, 2}, 0.3, NAN, .medium = FM_MEDIUM_IP},
	/* A quarter of the mix's bytes are read. */
	{{{0, 1, 9}}, TEN_EACH, THREE_HOSTS, 0.9, 0.9, .work = READS},
	{{{0, 1, 12}}, TEN_EACH, THREE_HOSTS, 0.9, 0.9, .work = MIX},
	{{{0, 1, 4}, {1, 0, 4}}, TEN_EACH, THREE_HOSTS, 0.8, 0.4, .work = PINGPONG},
};

static void assert_share(double share, double expected)
{
	if (isnan(expected))
		ck_assert_double_nan(share);
	else
		ck_assert_double_eq_tol(share, expected, 1e-9);
}

START_TEST(the_busiest_direction_of_the_busiest_link_counts)
{
	const struct layout *layout = &layouts[_i];
	struct fm_entry entry = {.parts = {{.op = layout->work == READS ? FM_OP_READ : FM_OP_SEND},
					   {.op = FM_OP_READ}},
				 .part_count = layout->work == MIX ? 2 : 1};
	struct fm_figures parts[] = {{.tally.bytes = 300}, {.tally.bytes = 100}};
	struct fm_end ends[ENDS];
	struct fm_record record = {.entry = &entry,
				   .rail_count = 1,
				   .ends = ends,
				   .end_count = ENDS,
				   .parts = parts,
				   .row.repeats.count = 1};
	struct fm_row row;

	FM_INIT(fm_row, &row);
	if (layout->work == PINGPONG)
		record.reading.kind = FM_LATENCY_HALF_ROUND_TRIP;
	for (uint32_t i = 0; i < ENDS; i++) {
		ends[i] = (struct fm_end){.agent = i,
					  .host = "a",
					  .host_id = layout->hosts[i],
					  .offer = {.medium = layout->medium,
						    .device.port = layout->ports[i],
						    .link_speed = layout->speeds[i] * GIGABIT}};
		FM_APPEND(fm_row_end, &row.ends)->agent = i;
	}
	for (size_t i = 0; i < FM_COUNT(layout->flows) && layout->flows[i].gigabits > 0; i++) {
		struct fm_row_flow *flow = FM_APPEND(fm_row_flow, &row.flows);

		flow->from = layout->flows[i].from;
		flow->to = layout->flows[i].to;
		flow->figures.bytes_per_second = layout->flows[i].gigabits * 1e9 / 8;
	}
	fm_record_set_link_shares(&record, &row);
	assert_share(row.link_share, layout->share);
	assert_share(row.flows.items[0].link_share, layout->first_flow);
	FM_CLEAR(fm_row, &row);
}

FM_SUITE(link_share)
{
	tcase_add_loop_test(tests, the_busiest_direction_of_the_busiest_link_counts, 0,
			    FM_COUNT(layouts));
}
