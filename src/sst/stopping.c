/*
 * The failure workload. The last member goes silent as the window opens, and each survivor has one
 * round, which ends with the upcall about it.
 */
#include "sst/member.h"

static uint32_t stopped_row(const struct fm_sst_member *member)
{
	return member->view->members - 1;
}

static void lay_out(struct fm_sst_member *member, struct fm_sst_layout *layout)
{
	(void)member;
	(void)layout;
}

static bool is_time(void *argument)
{
	const struct fm_sst_member *member = argument;

	return member->view->now >= member->rounds.opens_at;
}

static void go_silent(void *argument)
{
	struct fm_sst_member *member = argument;

	member->phase = FM_MEMBER_SILENT;
}

static const struct fm_upcall *upcall_about_it(const struct fm_sst_member *member)
{
	for (uint32_t i = 0; i < member->upcall_count; i++)
		if (member->upcalls[i].row == stopped_row(member))
			return &member->upcalls[i];
	return NULL;
}

static bool was_noticed(void *argument)
{
	return upcall_about_it(argument) != NULL;
}

static void end_round(void *argument)
{
	struct fm_sst_member *member = argument;
	const struct fm_upcall *upcall = upcall_about_it(member);

	uint64_t now = fm_clock_now(member->clock);

	fm_rounds_end(&member->rounds, now - upcall->silence_ns, now, 0);
}

static void begin_round(void *argument)
{
	struct fm_sst_member *member = argument;

	member->rounds.limit = 1;
	member->rounds.duration_ns = FM_NEVER;
	fm_rounds_begin(&member->rounds, member->view->now);
	fm_sst_when(fm_sst_predicates(member->table), FM_SST_ONCE, was_noticed, end_round, member);
}

static void start(struct fm_sst_member *member)
{
	fm_sst_when(fm_sst_predicates(member->table), FM_SST_ONCE, is_time,
		    member->view->self == stopped_row(member) ? go_silent : begin_round, member);
}

static void describe(const struct fm_sst_member *member, json_t *details)
{
	json_object_set_new(details, "stopped",
			    json_integer(fm_sst_member_agent(member, stopped_row(member))));
}

const struct fm_sst_workload fm_sst_stopping = {
	.kind = FM_LATENCY_RESPONSE,
	.timed = "at each survivor, from the stopped member's last heartbeat to the upcall",
	.lay_out = lay_out,
	.start = start,
	.describe = describe,
};
