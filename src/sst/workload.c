/* What a member does in each of the engine's phases, whatever its workload. */
#include "sst/workload.h"

#include "engine/payload.h"

#define SLICE (5 * FM_MILLISECOND)
/* A slice ends this long before the window opens, to read the CPU time outside of it. */
#define LEAD (50 * FM_MICROSECOND)

/* The values of the field `stage`. Its first put is the member's probe. */
enum { STAGE_PROBED = 1, STAGE_FINISHED };

static void fail(struct fm_sst_member *member, int64_t peer)
{
	member->phase = FM_PHASE_FAILED;
	member->failure.peer = peer;
}

/* Never 0, so that bytes that were never written are not a valid payload. */
static uint64_t secret_of(uint32_t row)
{
	return ~(uint64_t)row;
}

void fm_sst_member_fill(struct fm_sst_member *member, struct fm_sst_range payload, uint64_t version)
{
	fm_payload_fill(fm_sst_at(member->view, member->view->self, payload.offset), payload.length,
			&(struct fm_stamp){.sequence = version}, secret_of(member->view->self));
}

void fm_sst_member_verify(struct fm_sst_member *member, uint32_t row, struct fm_sst_range payload,
			  uint64_t least_version, uint64_t most_version)
{
	const char *bytes = fm_sst_at(member->view, row, payload.offset);
	struct fm_stamp stamp = fm_stamp_read(bytes, payload.length, least_version);
	bool whole =
		fm_payload_check(bytes, payload.length, &stamp, secret_of(row)) == payload.length;

	if (whole && stamp.sequence >= least_version && stamp.sequence <= most_version) {
		member->verified_bytes += payload.length;
		return;
	}
	fm_error_set(&member->failure.error, FM_FAILED, "verification failed: a put from %s was %s",
		     fm_sst_member_name(member, row), whole ? "out of order" : "torn");
	member->spoilt = true;
	fail(member, fm_sst_member_agent(member, row));
}

/* Reads every row, as a real predicate would, and is never true. */
static bool idle_test(void *argument)
{
	const struct fm_sst_member *member = argument;

	FM_EACH_LIVE_ROW(row, member->view)
		if (*fm_sst_member_words(member, row, member->stage) > STAGE_FINISHED)
			return true;
	return false;
}

static void idle_trigger(void *argument)
{
	(void)argument;
}

void fm_sst_member_list_predicates(struct fm_sst_member *member)
{
	const struct fm_sst_predicate *own = member->workload->predicates;

	member->predicates =
		fm_alloc(member->settings->predicates + FM_SST_MOST_PREDICATES, sizeof(*own));
	for (uint64_t i = 1; i < member->settings->predicates; i++)
		member->predicates[member->predicate_count++] =
			(struct fm_sst_predicate){idle_test, idle_trigger};
	for (size_t i = 0; i < FM_SST_MOST_PREDICATES && own[i].test; i++)
		member->predicates[member->predicate_count++] = own[i];
}

static void announce(struct fm_sst_member *member, uint64_t stage, enum fm_thread_phase next)
{
	member->phase = next;
	*fm_sst_member_words(member, member->view->self, member->stage) = stage;
	fm_sst_put(member->table, fm_sst_whole_field(member->stage));
}

/* How many live members have yet to reach a stage, and the lowest of them. */
static uint32_t count_behind(const struct fm_sst_member *member, uint64_t stage, uint32_t *lowest)
{
	uint32_t count = 0;

	FM_EACH_LIVE_ROW(row, member->view)
		if (*fm_sst_member_words(member, row, member->stage) < stage && count++ == 0)
			*lowest = row;
	return count;
}

static void end_window(struct fm_sst_member *member, enum fm_thread_phase next)
{
	if (member->phase == FM_PHASE_ROUNDS && member->rounds.opened)
		fm_meter_usage_end(member->rounds.meter, fm_clock_now(member->clock));
	fm_rounds_settle(&member->rounds);
	member->phase = next;
	if (next == FM_PHASE_SERVE)
		fm_sst_set_predicates(member->table, NULL, 0);
}

static void choose_leader(struct fm_sst_member *member)
{
	uint32_t before = member->leader;

	while (member->view->frozen[member->leader])
		member->leader++;
	if (member->leader != before && member->phase != FM_PHASE_WAIT &&
	    member->workload->follow_leader)
		member->workload->follow_leader(member);
}

void fm_sst_member_upcall(const struct fm_sst_failure *failure, void *argument)
{
	struct fm_sst_member *member = argument;

	/* Once all have finished, members are halted one by one, which is no failure. */
	if (member->phase == FM_PHASE_SERVE || member->phase == FM_PHASE_FAILED)
		return;
	if (member->starts_at == FM_NEVER) {
		fm_error_set(&member->failure.error, FM_FAILED, "%s was lost before the start: %s",
			     fm_sst_member_name(member, failure->row), failure->cause);
		fail(member, fm_sst_member_agent(member, failure->row));
		return;
	}
	if (failure->excluded) {
		member->excluded = member->silent = true;
		end_window(member, FM_PHASE_SERVE);
		return;
	}
	member->upcalls[member->upcall_count++] = *failure;
	member->live--;
	/* Further rounds of a member on its own would say nothing about the fabric. */
	if (member->live == 1 && member->workload->shares_rounds)
		member->rounds.closed = true;
	choose_leader(member);
}

static void probe(struct fm_sst_member *member)
{
	uint32_t row = 0;
	uint32_t unprobed = count_behind(member, STAGE_PROBED, &row);
	uint64_t deadline =
		fm_probe_deadline(&member->probe_wait, member->setup, unprobed, member->stuck_ns);

	if (unprobed == 0) {
		member->phase = FM_PHASE_WAIT;
	} else if (member->stuck_ns >= deadline) {
		member->failure = fm_probe_failure(member->setup, fm_sst_member_agent(member, row));
		member->phase = FM_PHASE_FAILED;
	}
}

static void wait_for_start(struct fm_sst_member *member, bool stop)
{
	if (member->starts_at == FM_NEVER) {
		member->starts_at = fm_warmup_start(member->setup);
		if (member->starts_at == FM_NEVER) {
			if (stop)
				member->phase = FM_PHASE_SERVE;
			return;
		}
		fm_rounds_init(&member->rounds, member->settings, member->setup->meters,
			       member->starts_at);
		if (fm_sst_watch(member->table, &member->failure.error)) {
			fail(member, FM_UNKNOWN);
			return;
		}
	}
	if (stop || member->view->now >= member->starts_at) {
		member->phase = FM_PHASE_ROUNDS;
		member->stuck_ns = 0;
		fm_sst_set_predicates(member->table, member->predicates, member->predicate_count);
	}
}

static void run_rounds(struct fm_sst_member *member, bool stop)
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
		end_window(member, FM_PHASE_COOL);
}

/* Heartbeats can go on while data is stuck, as when a device damages what it carries. */
static void check_progress(struct fm_sst_member *member)
{
	const struct fm_rounds *rounds = &member->rounds;
	uint64_t progress = rounds->ended + member->upcall_count;
	bool may_rest = member->view->now < rounds->opens_at || member->phase == FM_PHASE_COOL;

	if (progress != member->progress || (rounds->begun == rounds->ended && may_rest))
		member->stuck_ns = 0;
	member->progress = progress;
	if (member->stuck_ns < member->settings->timeout_ns)
		return;
	fm_error_set(&member->failure.error, FM_FAILED,
		     "no round has ended for %s although heartbeats arrive, so puts of %s are "
		     "being lost or damaged",
		     fm_show_time((double)member->settings->timeout_ns).text,
		     fm_show_size(member->put_bytes).text);
	fail(member, FM_UNKNOWN);
	member->failure.stalled = true;
}

/* After its own window a member goes on with the rounds, which the others' windows still need. */
static void advance(struct fm_sst_member *member)
{
	bool stop = fm_stop_requested(member->setup);
	uint32_t row = 0;

	if (member->phase == FM_PHASE_NEW)
		announce(member, STAGE_PROBED, FM_PHASE_PROBE);
	else if (member->phase == FM_PHASE_PROBE)
		probe(member);
	if (member->phase == FM_PHASE_WAIT)
		wait_for_start(member, stop);
	if (member->phase == FM_PHASE_ROUNDS)
		run_rounds(member, stop);
	if (member->phase == FM_PHASE_COOL &&
	    (stop ||
	     member->view->now >= member->rounds.meter->end + member->settings->cooldown_ns))
		announce(member, STAGE_FINISHED, FM_PHASE_FINISH);
	/* If all others are frozen, the upcall may yet say that this member is the excluded one. */
	if (member->phase == FM_PHASE_FINISH && !member->view->upcalls_due &&
	    count_behind(member, STAGE_FINISHED, &row) == 0)
		end_window(member, FM_PHASE_SERVE);
	if (member->phase != FM_PHASE_WAIT && fm_phase_state(member->phase) == FM_THREAD_READY)
		check_progress(member);
}

static uint64_t end_of_slice(const struct fm_sst_member *member, uint64_t now)
{
	uint64_t next_event = FM_NEVER;

	if (member->phase == FM_PHASE_WAIT && member->starts_at != FM_NEVER)
		next_event = member->starts_at;
	else if (member->phase != FM_PHASE_ROUNDS)
		next_event = now + SLICE / 10;
	else if (now + LEAD < member->rounds.opens_at)
		next_event = member->rounds.opens_at - LEAD;
	return FM_MIN(now + SLICE, next_event);
}

static void poll_for_a_slice(struct fm_sst_member *member)
{
	const struct fm_sst_view *view = member->view;
	enum fm_thread_phase phase = member->phase;
	uint64_t began = view->now;
	uint64_t until = end_of_slice(member, began);

	do
		fm_sst_poll(member->table);
	while (view->now < until && member->phase == phase &&
	       !(phase == FM_PHASE_ROUNDS && fm_rounds_over(&member->rounds)));
	/* Time in which this thread was stopped is not held against the others. */
	member->stuck_ns += FM_MIN(view->now - began, member->failure_timeout_ns);
}

enum fm_thread_state fm_sst_member_step(void *state, uint32_t thread, struct fm_failure *failure)
{
	struct fm_sst_member *member = state;

	(void)thread;
	advance(member);
	if (member->silent)
		fm_sleep(SLICE);
	else if (member->phase != FM_PHASE_FAILED)
		poll_for_a_slice(member);
	if (member->phase == FM_PHASE_FAILED)
		*failure = member->failure;
	return fm_phase_state(member->phase);
}
