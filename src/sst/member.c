/* A member's thread, from its first barrier until all have finished. */
#include "sst/member.h"

#include "sst/payload.h"

#define SLICE (5 * FM_MILLISECOND)
/* A slice ends this long before the window opens, to read the CPU time outside of it. */
#define LEAD (50 * FM_MICROSECOND)

static void fail(struct fm_sst_member *member, int64_t peer)
{
	member->phase = FM_MEMBER_FAILED;
	member->failure.peer = peer;
}

static void fail_stalled(struct fm_sst_member *member, int64_t peer)
{
	fail(member, peer);
	member->failure.stalled = true;
}

void fm_sst_member_await(struct fm_sst_member *member, uint32_t row)
{
	struct fm_signals *signals = member->setup->signals;

	if (row != member->awaited_row)
		signals->progress++;
	member->awaited_row = row;

	uint64_t progress = signals->progress;

	if (progress != member->seen_progress)
		member->stuck_ns = 0;
	member->seen_progress = progress;
}

void fm_sst_member_verify(struct fm_sst_member *member, uint32_t row, struct fm_sst_range payload,
			  uint64_t least_version, uint64_t most_version)
{
	const char *bytes = member->view->rows + row * member->view->stride + payload.offset;
	const char *fault =
		fm_sst_payload_check(bytes, payload.length, row, least_version, most_version);

	if (!fault) {
		member->verified_bytes += payload.length;
		return;
	}
	fm_error_set(&member->failure.error, FM_FAILED, "verification failed: a put from %s was %s",
		     fm_sst_member_name(member, row), fault);
	member->spoilt = true;
	fail(member, fm_sst_member_agent(member, row));
}

static void finish(struct fm_sst_member *member, enum fm_sst_member_phase phase)
{
	if (member->phase == FM_MEMBER_WORKING && member->rounds.opened)
		fm_meter_usage_end(member->rounds.meter, fm_clock_now(member->clock));
	fm_rounds_settle(&member->rounds);
	member->phase = phase;
	if (phase != FM_MEMBER_HELPING)
		fm_sst_stop_predicates(fm_sst_predicates(member->table));
}

static void choose_leader(struct fm_sst_member *member)
{
	uint32_t before = member->leader;

	while (member->view->frozen[member->leader])
		member->leader++;
	if (member->leader != before && member->phase >= FM_MEMBER_WORKING &&
	    member->workload->follow_leader)
		member->workload->follow_leader(member);
}

void fm_sst_member_upcall(const struct fm_sst_failure *failure, void *argument)
{
	struct fm_sst_member *member = argument;

	/* Once all have finished, members are halted one by one, which is no failure. */
	if (member->phase >= FM_MEMBER_DONE)
		return;
	if (member->phase < FM_MEMBER_DELAYED) {
		fm_error_set(&member->failure.error, FM_FAILED, "lost %s before the start: %s",
			     fm_sst_member_name(member, failure->row), failure->cause);
		fail(member, fm_sst_member_agent(member, failure->row));
		return;
	}
	if (failure->excluded) {
		member->excluded = true;
		finish(member, FM_MEMBER_SILENT);
		return;
	}
	member->upcalls[member->upcall_count++] =
		(struct fm_upcall){failure->row, failure->silence_ns, failure->cause};
	member->live--;
	/* Further rounds of a member on its own would say nothing about the fabric. */
	if (member->live == 1 && member->workload->shares_rounds)
		member->rounds.closed = true;
	choose_leader(member);
}

/* Reads every row, as a real predicate would, and is never true. */
static bool idle_test(void *argument)
{
	const struct fm_sst_member *member = argument;

	FM_EACH_LIVE_ROW(row, member->view)
		if (*fm_sst_member_words(member, row, member->finished) > 1)
			return true;
	return false;
}

static void idle_trigger(void *argument)
{
	(void)argument;
}

static void get_ready(struct fm_sst_member *member)
{
	for (uint64_t i = 1; i < member->settings->predicates; i++)
		fm_sst_member_whenever(member, idle_test, idle_trigger);
	member->stuck_ns = 0;
	member->phase = FM_MEMBER_READY;
}

static void probe(struct fm_sst_member *member)
{
	uint32_t silent = 0;

	if (member->phase == FM_MEMBER_NEW) {
		member->phase = FM_MEMBER_PROBING;
		fm_sst_barrier(member->table, NULL, 0);
	}
	if (fm_sst_barrier_passed(member->table, NULL, &silent)) {
		get_ready(member);
		return;
	}
	fm_sst_member_await(member, silent);
	if (member->stuck_ns < member->settings->timeout_ns)
		return;
	fm_error_set(&member->failure.error, FM_FAILED, "no data passed to and from %s in %g s",
		     fm_sst_member_name(member, silent),
		     (double)member->settings->timeout_ns / 1e9);
	fail_stalled(member, fm_sst_member_agent(member, silent));
}

static void await_start(struct fm_sst_member *member, bool stop)
{
	member->start_at = member->setup->signals->start_at;
	if (member->start_at == 0) {
		if (stop)
			finish(member, FM_MEMBER_DONE);
		return;
	}
	fm_rounds_init(&member->rounds, member->settings, member->setup->meters, member->start_at);
	member->phase = FM_MEMBER_DELAYED;
	if (fm_sst_watch(member->table, &member->failure.error) < 0)
		fail(member, FM_UNKNOWN);
}

static bool all_have_finished(const struct fm_sst_member *member)
{
	FM_EACH_LIVE_ROW(row, member->view)
		if (*fm_sst_member_words(member, row, member->finished) == 0)
			return false;
	return true;
}

static bool is_cooling(const struct fm_sst_member *member)
{
	return member->view->now < member->rounds.meter->end + member->settings->cooldown_ns;
}

static void help(struct fm_sst_member *member, bool stop)
{
	uint64_t *finished = fm_sst_member_words(member, member->view->self, member->finished);

	if (*finished == 0 && (stop || !is_cooling(member))) {
		*finished = 1;
		fm_sst_put(member->table, fm_sst_whole_field(member->finished), NULL);
	}
	if (all_have_finished(member))
		finish(member, FM_MEMBER_DONE);
}

/* Heartbeats can go on while data is stuck, as when a device damages what it carries. */
static void check_progress(struct fm_sst_member *member)
{
	const struct fm_rounds *rounds = &member->rounds;
	uint64_t progress = rounds->ended + member->upcall_count;
	bool may_rest = member->view->now < rounds->opens_at ||
			(member->phase == FM_MEMBER_HELPING && is_cooling(member));

	if (progress != member->progress || (rounds->begun == rounds->ended && may_rest))
		member->stuck_ns = 0;
	member->progress = progress;
	if (member->stuck_ns < member->settings->timeout_ns)
		return;
	fm_error_set(&member->failure.error, FM_FAILED,
		     "no round ended in %g s although heartbeats arrive, so puts of %s are being "
		     "lost or "
		     "damaged",
		     (double)member->settings->timeout_ns / 1e9,
		     fm_show_size(member->put_bytes).text);
	fail_stalled(member, FM_UNKNOWN);
}

static void work(struct fm_sst_member *member, bool stop)
{
	struct fm_rounds *rounds = &member->rounds;

	rounds->closed |= stop;
	if (!rounds->opened) {
		fm_meter_usage_begin(rounds->meter, fm_clock_now(member->clock));
		member->retries_before = member->view->retries;
	}
	rounds->tally.retries = member->view->retries - member->retries_before;
	fm_rounds_keep_time(rounds, member->view->now);
	if (fm_rounds_over(rounds))
		finish(member, FM_MEMBER_HELPING);
}

static void change_phase(struct fm_sst_member *member)
{
	bool stop = member->setup->signals->stop;

	if (member->phase <= FM_MEMBER_PROBING)
		probe(member);
	if (member->phase == FM_MEMBER_READY)
		await_start(member, stop);
	if (member->phase == FM_MEMBER_DELAYED &&
	    (stop || member->view->now >= member->start_at + member->settings->delay_ns)) {
		member->phase = FM_MEMBER_WORKING;
		member->stuck_ns = 0;
		member->workload->start(member);
		fm_sst_start_predicates(fm_sst_predicates(member->table));
	}
	if (member->phase == FM_MEMBER_WORKING)
		work(member, stop);
	if (member->phase == FM_MEMBER_HELPING)
		help(member, stop);
	if (member->phase == FM_MEMBER_WORKING || member->phase == FM_MEMBER_HELPING)
		check_progress(member);
}

static uint64_t end_of_slice(const struct fm_sst_member *member, uint64_t now)
{
	uint64_t next_event = FM_NEVER;

	if (member->phase == FM_MEMBER_DELAYED)
		next_event = member->start_at + member->settings->delay_ns;
	else if (member->phase == FM_MEMBER_WORKING && now + LEAD < member->rounds.opens_at)
		next_event = member->rounds.opens_at - LEAD;
	else if (member->phase != FM_MEMBER_WORKING)
		next_event = now + SLICE / 10;
	return FM_MIN(now + SLICE, next_event);
}

static void poll_for_a_slice(struct fm_sst_member *member)
{
	const struct fm_sst_view *view = member->view;
	enum fm_sst_member_phase phase = member->phase;
	uint64_t began = view->now;
	uint64_t until = end_of_slice(member, began);

	do
		fm_sst_poll(member->table);
	while (view->now < until && member->phase == phase &&
	       !(phase == FM_MEMBER_WORKING && fm_rounds_over(&member->rounds)));
	/* Time in which this thread was stopped is not held against the others. */
	member->stuck_ns += FM_MIN(view->now - began, member->failure_timeout_ns);
}

enum fm_thread_state fm_sst_member_step(void *state, uint32_t thread, struct fm_failure *failure)
{
	struct fm_sst_member *member = state;

	(void)thread;
	change_phase(member);
	if (member->phase < FM_MEMBER_SILENT)
		poll_for_a_slice(member);
	else if (member->phase == FM_MEMBER_SILENT)
		fm_sleep(SLICE);
	if (member->phase == FM_MEMBER_FAILED) {
		*failure = member->failure;
		return FM_THREAD_FAILED;
	}
	if (member->phase <= FM_MEMBER_PROBING)
		return FM_THREAD_PROBING;
	return member->phase < FM_MEMBER_DONE ? FM_THREAD_READY : FM_THREAD_DONE;
}
