#include <stdio.h>
#include <stdlib.h>

#include "fabmark/random.h"
#include "scan/rounds.h"
#include "scan/verdict.h"
#include "unit.h"

#define ANY UINT32_MAX
#define LATENCY FM_SCAN_LATENCY
#define BANDWIDTH FM_SCAN_BANDWIDTH

static const double healthy[FM_SCAN_METRICS] = {2000, 1e10};

START_TEST(rounds_hold_each_pair_once_and_no_host_twice)
{
	enum { MOST = 33 };
	uint32_t hosts = (uint32_t)_i, met[MOST][MOST] = {{0}};
	struct fm_host_pair pairs[MOST / 2] = {{0}};

	ck_assert_uint_le(fm_round_count(hosts), hosts);
	for (uint32_t round = 0; round < fm_round_count(hosts); round++) {
		bool busy[MOST] = {false};

		fm_round_pairs(hosts, round, pairs);
		for (const struct fm_host_pair *pair = pairs; pair < pairs + hosts / 2; pair++) {
			ck_assert(pair->a < pair->b && pair->b < hosts);
			ck_assert(!busy[pair->a] && !busy[pair->b]);
			busy[pair->a] = busy[pair->b] = true;
			met[pair->a][pair->b]++;
		}
	}
	for (uint32_t a = 0; a < hosts; a++)
		for (uint32_t b = a + 1; b < hosts; b++)
			ck_assert_uint_eq(met[a][b], 1);
}

/* The last host's peer is the number of the round. */
START_TEST(retries_take_each_round_once_and_begin_far_apart)
{
	uint32_t hosts = (uint32_t)_i, rounds = fm_round_count(hosts);
	uint64_t taken = 0;

	for (uint32_t turn = 0; turn < rounds; turn++)
		taken |= UINT64_C(1) << fm_round_scattered(hosts, turn);
	ck_assert_uint_eq(taken, (UINT64_C(1) << rounds) - 1);
	ck_assert_uint_eq(fm_round_scattered(hosts, 0), rounds - 1);
	for (uint32_t turn = 1; turn < FM_MIN(3U, rounds); turn++)
		ck_assert_uint_ge(fm_round_scattered(hosts, turn - 1),
				  fm_round_scattered(hosts, turn) + rounds / 3);
}

/* A change to the links from one host, or ANY, to another. */
struct fault {
	uint32_t from, to;
	enum fm_scan_metric metric;
	double factor;
	enum fm_cell_state state; /* In place of a factor. */
	unsigned oddities;
};

#define SCALE(from, to, metric, times) \
	{ \
		from, to, metric, .factor = (times) \
	}
#define BECOME(from, to, metric, outcome) \
	{ \
		from, to, metric, .state = (outcome) \
	}
#define ODD(from, to, times, kind) \
	{ \
		from, to, BANDWIDTH, .factor = (times), .oddities = (kind) \
	}

static const struct fleet {
	const char *verdict;
	uint32_t hosts;
	unsigned lost; /* A bit to each host. */
	double asked[FM_SCAN_METRICS];
	struct fault faults[6];
} fleets[] = {
	{"", .hosts = 8},
	{"", 8, .faults = {SCALE(2, ANY, BANDWIDTH, 0.85), SCALE(ANY, 3, LATENCY, 1.6)}},
	{"2:slow", 8, .faults = {SCALE(2, ANY, BANDWIDTH, 0.5)}},
	{"2:slow", 8, .faults = {SCALE(ANY, 2, BANDWIDTH, 0.5)}},
	{"2:slow", 8, .faults = {SCALE(2, ANY, LATENCY, 3), SCALE(ANY, 2, LATENCY, 3)}},
	{"2:slow", 3, .faults = {SCALE(2, ANY, BANDWIDTH, 0.1), SCALE(ANY, 2, BANDWIDTH, 0.1)}},
	{"1>0:slow", 2, .faults = {SCALE(1, 0, BANDWIDTH, 0.5)}},
	{"4>1:slow 4>5:slow", 8,
	 .faults = {SCALE(4, 1, BANDWIDTH, 0.5), SCALE(4, 5, BANDWIDTH, 0.5)}},
	{"1>4:slow 4>1:slow", 8, .faults = {SCALE(4, 1, LATENCY, 9), SCALE(1, 4, LATENCY, 9)}},
	/* A throttle one way delays the round trips that start at either end. */
	{"2:slow 4>1:slow 6:dead", 8, 1U << 6,
	 .faults = {SCALE(2, ANY, BANDWIDTH, 0.1), SCALE(4, 1, BANDWIDTH, 0.1),
		    SCALE(4, 1, LATENCY, 9), SCALE(1, 4, LATENCY, 9),
		    BECOME(6, ANY, LATENCY, FM_CELL_FAILED)}},
	{"0:dead 1:dead", 3, 3, .faults = {BECOME(ANY, ANY, LATENCY, FM_CELL_FAILED)}},
	{"5:dead", 8, .faults = {BECOME(5, ANY, LATENCY, FM_CELL_FAILED)}},
	{"5:dead", 8, .faults = {BECOME(ANY, 5, LATENCY, FM_CELL_REFUSED)}},
	/* All three have trouble with both peers. */
	{"0>1:slow 2:dead", 3,
	 .faults = {BECOME(2, ANY, LATENCY, FM_CELL_FAILED), SCALE(0, 1, BANDWIDTH, 0.5)}},
	{"0>1:dead", 4, .faults = {BECOME(0, 1, BANDWIDTH, FM_CELL_FAILED)}},
	/* What no pair can do is nobody's fault. */
	{"", 4, .faults = {BECOME(ANY, ANY, BANDWIDTH, FM_CELL_REFUSED)}},
	/* Good hosts whose peers are mostly bad. */
	{"0:slow 1:slow 2:slow 3:slow 4:slow", 7, .asked = {0, 8e9},
	 .faults = {SCALE(0, ANY, BANDWIDTH, 0.5), SCALE(1, ANY, BANDWIDTH, 0.5),
		    SCALE(2, ANY, BANDWIDTH, 0.5), SCALE(3, ANY, BANDWIDTH, 0.5),
		    SCALE(4, ANY, BANDWIDTH, 0.5)}},
	/* A limit replaces the median. */
	{"0:slow 1:slow 2:slow", 3, .asked = {1000, 0}},
	{"0>1:slow 1>0:slow", 2, .asked = {0, 2e10}},
	{"", 8, .asked = {0, 1e9}, .faults = {SCALE(2, ANY, BANDWIDTH, 0.5)}},
	/* Pairs that are unlike the rest neither set the median nor are held to it. */
	{"", 4, .faults = {ODD(0, 1, 0.01, FM_PAIR_CROWDED), ODD(1, 0, 0.01, FM_PAIR_CROWDED)}},
	{"", 3, .faults = {ODD(0, 1, 9, FM_PAIR_ON_ONE_HOST), ODD(1, 0, 9, FM_PAIR_ON_ONE_HOST)}},
};

static void apply(const struct fault *fault, uint32_t from, uint32_t to,
		  struct fm_scan_matrix *matrix)
{
	struct fm_scan_cell *cell = fm_matrix_cell(matrix, from, to, fault->metric);

	if ((fault->from != ANY && fault->from != from) || (fault->to != ANY && fault->to != to))
		return;
	if (fault->factor > 0)
		cell->value *= fault->factor;
	if (fault->state != FM_CELL_UNTRIED)
		cell->state = fault->state;
	cell->oddities |= fault->oddities;
}

/* With noise of 5% either way. */
static void measure(const struct fleet *fleet, struct fm_random *random,
		    struct fm_scan_matrix *matrix)
{
	fm_matrix_init(matrix, fleet->hosts);
	for (uint32_t from = 0; from < fleet->hosts; from++) {
		matrix->hosts[from].lost = fleet->lost >> from & 1;
		for (uint32_t to = 0; to < fleet->hosts; to++) {
			for (enum fm_scan_metric metric = 0; from != to && metric < FM_SCAN_METRICS;
			     metric++)
				*fm_matrix_cell(matrix, from, to, metric) = (struct fm_scan_cell){
					.state = FM_CELL_MEASURED,
					.value = healthy[metric] *
						 (double)(95 + fm_random_below(random, 11)) / 100};
			for (size_t i = 0; from != to && i < FM_COUNT(fleet->faults); i++)
				apply(&fleet->faults[i], from, to, matrix);
		}
	}
	for (enum fm_scan_metric metric = 0; metric < FM_SCAN_METRICS; metric++)
		matrix->asked[metric] = fleet->asked[metric];
}

static void show_verdict(const struct fm_scan_matrix *matrix, FILE *out)
{
	static const char *const words[] = {"none", "ok", "", "", "slow", "dead"};
	enum fm_scan_metric metric;

	for (uint32_t host = 0; host < matrix->size; host++) {
		if (matrix->hosts[host].finding != FM_FINDING_OK)
			fprintf(out, " %u:%s", host, words[matrix->hosts[host].finding]);
		for (uint32_t peer = 0; peer < matrix->size; peer++)
			if (fm_matrix_is_bad_link(matrix, host, peer, &metric))
				fprintf(out, " %u>%u:%s", host, peer,
					words[fm_matrix_cell(matrix, host, peer, metric)->finding]);
	}
}

START_TEST(the_verdict_names_exactly_the_culprits)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct fm_random random = fm_random_stream(seed, 0);
		struct fm_scan_matrix matrix;
		char verdict[512] = "";
		FILE *out = fmemopen(verdict, sizeof(verdict), "w");

		measure(&fleets[_i], &random, &matrix);
		fm_matrix_classify(&matrix);
		show_verdict(&matrix, out);
		fclose(out);
		ck_assert_str_eq(verdict + 1, fleets[_i].verdict);
		fm_matrix_free(&matrix);
	}
}

FM_SUITE(scan)
{
	tcase_add_loop_test(tests, rounds_hold_each_pair_once_and_no_host_twice, 2, 34);
	tcase_add_loop_test(tests, retries_take_each_round_once_and_begin_far_apart, 2, 12);
	tcase_add_loop_test(tests, the_verdict_names_exactly_the_culprits, 0, FM_COUNT(fleets));
}
