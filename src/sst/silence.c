/*
 * The failure workload. The last member goes silent as the window opens, and each survivor has one
 * round, which ends with the upcall about it.
 */
#include "sst/workload.h"

static uint32_t stopped_row(const struct fm_sst_member *member)
{
	return member->view->members - 1;
}

static bool is_time(void *argument)
{
	const struct fm_sst_member *member = argument;

	return member->rounds.begun == 0 && member->view->now >= member->rounds.opens_at;
}

static void begin(void *argument)
{
	struct fm_sst_member *member = argument;

	if (member->view->self == stopped_row(member)) {
		member->silent = true;
		member->phase = FM_PHASE_SERVE;
		return;
	}
	member->rounds.limit = 1;
	fm_rounds_begin(&member->rounds, member->view->now);
}

static const struct fm_sst_failure *upcall_about_it(const struct fm_sst_member *member)
{
	for (uint32_t i = 0; i < member->upcall_count; i++)
		if (member->upcalls[i].row == stopped_row(member))
			return &member->upcalls[i];
	return NULL;
}

static bool was_noticed(void *argument)
{
	const struct fm_sst_member *member = argument;

	return member->rounds.ended < member->rounds.begun && upcall_about_it(member);
}

static void end_round(void *argument)
{
	struct fm_sst_member *member = argument;
	uint64_t now = fm_clock_now(member->clock);

	fm_rounds_end(&member->rounds, now - upcall_about_it(member)->silence_ns, now, 0);
}

static void describe(const struct fm_sst_member *member, struct fm_row_details *details)
{
	details->stopped = fm_sst_member_agent(member, stopped_row(member));
}

const struct fm_sst_workload fm_sst_silence = {
	.kind = FM_LATENCY_RESPONSE,
	.timed = "at each survivor, from the stopped member's last heartbeat to the upcall",
	.predicates = {{is_time, begin}, {was_noticed, end_round}},
	.describe = describe,
};
