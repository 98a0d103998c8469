/* Several peers on one endpoint, of which one may stall, in virtual time. */
#include <stdlib.h>

#include "engine_rig.h"
#include "fake_root.h"
#include "unit.h"

#define MS FM_MILLISECOND
#define RUN(...) rig_run(&(struct rig_script){.further_targets = 2, __VA_ARGS__})
#define PROMPTLY (500 * RIG_TICK)

enum { STALLED, HEALTHY, FLOWS = 3 };

static void check_flows_are_exact(const struct rig_outcome *run)
{
	ck_assert_msg(run->state == FM_THREAD_DONE, "%s", run->failure.error.text);
	for (size_t i = 0; i < FLOWS; i++) {
		struct fm_tally flow = rig_flow_tally(run, i);

		ck_assert(fm_tally_balances(&flow));
		ck_assert_uint_eq(flow.completed, flow.offered - flow.dropped);
		ck_assert_uint_eq(flow.delivered, flow.completed);
	}
}

static const char *const closed_loops[] = {
	"",
	"choice=random",
	"verify=true batch=4",
	"choice=random batch=4 op=write verify=true",
	"choice=random window=batch",
	"op=read time-ops=true",
	"choice=random endpoint-per=flow",
};

START_TEST(no_peer_of_a_closed_loop_starves)
{
	char *settings = fm_format("duration=10ms depth=8 %s", closed_loops[_i]);

	fm_test_load_double("strict");

	const struct rig_outcome *run = RUN(.provider = "strict", .settings = settings);

	check_flows_are_exact(run);
	ck_assert_uint_gt(run->tally.offered, 1000);
	for (size_t i = 0; i < FLOWS; i++)
		ck_assert_uint_gt(rig_flow_tally(run, i).offered, run->tally.offered / (FLOWS + 1));
	free(settings);
}
END_TEST

START_TEST(a_closed_loop_goes_on_past_a_stalled_peer)
{
	char *settings = fm_format("duration=10ms depth=8 %s", closed_loops[_i]);

	fm_test_load_double("strict");

	const struct rig_outcome *run = RUN(.provider = "strict", .settings = settings);
	uint64_t usual = rig_flow_tally(run, HEALTHY).delivered;

	run = RUN(.provider = "strict", .settings = settings, .stall_from = MS,
		  .stall_until = 20 * MS);
	check_flows_are_exact(run);
	ck_assert_uint_gt(rig_flow_tally(run, HEALTHY).delivered, usual * 9 / 10);
	ck_assert_uint_lt(rig_flow_tally(run, STALLED).delivered, usual / 4);
	ck_assert_uint_lt(rig_flow_end(run, HEALTHY), 10 * MS + PROMPTLY);
	ck_assert_uint_ge(rig_flow_end(run, STALLED), 20 * MS);
	free(settings);
}
END_TEST

START_TEST(the_seed_alone_divides_a_count_between_random_peers)
{
	const char *settings = "iterations=900 depth=4 choice=random";
	const struct rig_outcome *run = RUN(.provider = "shm", .settings = settings);
	uint64_t shares[FLOWS];

	for (size_t i = 0; i < FLOWS; i++)
		shares[i] = rig_flow_tally(run, i).offered;
	run = RUN(.provider = "shm", .settings = settings, .stall_from = 1, .stall_until = 20 * MS);
	check_flows_are_exact(run);
	ck_assert_uint_eq(run->tally.offered, 900);
	for (size_t i = 0; i < FLOWS; i++)
		ck_assert_uint_eq(rig_flow_tally(run, i).offered, shares[i]);
	ck_assert_uint_lt(rig_flow_end(run, HEALTHY), 5 * MS);
	ck_assert_uint_ge(rig_flow_end(run, STALLED), 20 * MS);
}
END_TEST

START_TEST(an_open_loop_drops_only_what_is_for_a_stalled_peer)
{
	static const struct {
		const char *provider, *settings;
	} cases[] = {
		{"strict", ""},
		{"strict", "choice=random arrival=poisson"},
		{"strict", "op=write batch=2"},
		{"shm", ""},
		{"usnic", "receives=12 endpoint-per=thread"},
	};
	char *settings =
		fm_format("rate=30000/s duration=20ms depth=4 backlog=30 %s", cases[_i].settings);

	fm_test_load_double(cases[_i].provider);

	const struct rig_outcome *run = RUN(.provider = cases[_i].provider, .settings = settings,
					    .stall_from = 1, .stall_until = 40 * MS);
	struct fm_tally stalled = rig_flow_tally(run, STALLED);

	check_flows_are_exact(run);
	ck_assert_uint_eq(stalled.completed, 4 + 30 / FLOWS);
	ck_assert_uint_eq(run->tally.dropped, stalled.dropped);
	ck_assert_uint_gt(rig_flow_tally(run, HEALTHY).delivered, 150);
	ck_assert_uint_lt(rig_flow_end(run, HEALTHY), 20 * MS + PROMPTLY);
	free(settings);
}
END_TEST

/* The queue of a stalled target on shm fills up, whatever the depth is. */
START_TEST(a_peer_for_which_the_provider_refuses_stops_no_other)
{
	static const char *const loads[] = {"batch=3", "batch=3 choice=random", "rate=200000/s"};
	char *settings = fm_format("duration=10ms depth=6 op=write rx-size=8 receives=6 "
				   "endpoint-per=thread completion=inject %s",
				   loads[_i]);
	const struct rig_outcome *run = RUN(.provider = "shm", .settings = settings,
					    .stall_from = 1, .stall_until = 20 * MS);

	check_flows_are_exact(run);
	ck_assert_uint_gt(rig_flow_tally(run, STALLED).retries, 0);
	ck_assert_uint_gt(rig_flow_tally(run, HEALTHY).delivered, 600);
	ck_assert_uint_lt(rig_flow_end(run, HEALTHY), 10 * MS + PROMPTLY);
	free(settings);
}
END_TEST

/* Before libfabric 2.5, anything that waits there for the stalled peer's reply would. */
START_TEST(plain_writes_on_shm_go_on_past_a_stalled_peer)
{
	const struct rig_outcome *run =
		RUN(.provider = "shm", .settings = "op=write size=1k duration=10ms interval=2ms",
		    .stall_from = MS, .stall_until = 20 * MS);

	check_flows_are_exact(run);
	ck_assert_uint_gt(run->intervals[4].completed, run->intervals[0].completed / 4);
}
END_TEST

START_TEST(an_absurd_rate_is_counted_in_time_beside_a_stalled_peer)
{
	const struct rig_outcome *run =
		RUN(.provider = "shm", .stall_from = 1, .stall_until = 11 * MS,
		    .settings = "rate=10000000000/s duration=10ms backlog=64 choice=random");

	check_flows_are_exact(run);
	ck_assert_uint_eq(run->tally.offered, 100000000);
	ck_assert_uint_lt(run->ended_at, 15 * MS);
}
END_TEST

FM_SUITE(engine_peers)
{
	tcase_add_loop_test(tests, no_peer_of_a_closed_loop_starves, 0, FM_COUNT(closed_loops));
	tcase_add_loop_test(tests, a_closed_loop_goes_on_past_a_stalled_peer, 0,
			    FM_COUNT(closed_loops));
	tcase_add_test(tests, the_seed_alone_divides_a_count_between_random_peers);
	tcase_add_loop_test(tests, an_open_loop_drops_only_what_is_for_a_stalled_peer, 0, 5);
	tcase_add_loop_test(tests, a_peer_for_which_the_provider_refuses_stops_no_other, 0, 3);
	tcase_add_test(tests, plain_writes_on_shm_go_on_past_a_stalled_peer);
	tcase_add_test(tests, an_absurd_rate_is_counted_in_time_beside_a_stalled_peer);
}
