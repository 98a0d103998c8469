/* A repeat that goes wrong: which error it keeps, and what it still collects from the workers. */
#include <string.h>

#include "fabmark/clock.h"
#include "leader/repeat.h"

/* Gets what facts and figures there are, and gives the suspect a moment to turn out dead. */
static void abort_repeat(struct fm_repeat *repeat)
{
	bool collecting = repeat->phase == FM_REPEAT_COLLECT;
	uint64_t waited_ns = fm_monotonic() - repeat->phase_began_at;
	/* A worker that lives to refuse a case may only have been slow to load libfabric. */
	bool refused = repeat->phase == FM_REPEAT_OPEN && repeat->origin < FM_ORIGIN_HANG;

	repeat->job->hung = !refused && waited_ns > repeat->timeout_ns - repeat->timeout_ns / 8;
	repeat->job->unconnected = repeat->phase == FM_REPEAT_CONNECT;
	repeat->job->failure.phase = repeat->phase;
	repeat->phase = FM_REPEAT_ABORT;
	for (size_t i = 0; i < repeat->participant_count; i++) {
		struct fm_participant *participant = &repeat->participants[i];
		bool has_figures =
			participant->ready && !participant->gone && !participant->reported;

		fm_participant_await(participant, has_figures || (participant == repeat->suspect &&
								  !participant->gone));
		fm_participant_await_facts(participant, repeat->job->error.fault == FM_FAILED &&
								!participant->gone &&
								!participant->failed);
		if (participant->owes_facts)
			fm_participant_signal(participant, FM_MESSAGE_FACTS);
		if (has_figures && !collecting)
			fm_participant_signal(participant, FM_MESSAGE_COLLECT);
	}
}

static int64_t agent_of(const struct fm_participant *participant)
{
	return participant ? (int64_t)participant->agent : FM_UNKNOWN;
}

/* `message` is the participant's `error` message, or NULL. */
static void record_failure(const struct fm_participant *participant,
			   const struct fm_error_message *message)
{
	const struct fm_repeat *repeat = participant->repeat;
	struct fm_job_failure *failure = &repeat->job->failure;
	uint64_t ordinal = message ? fm_or_zero(message->task) : 0;

	/* A suspect that turns out to be the cause swaps places with the agent that named it. */
	failure->peer = participant == repeat->suspect ? failure->agent : agent_of(repeat->suspect);
	failure->agent = participant->agent;
	failure->entry = participant->tasks[ordinal < participant->task_count ? ordinal : 0].entry;
	failure->rail = message && message->task >= 0 && ordinal < participant->task_count
				? (int64_t)participant->tasks[ordinal].rail
				: FM_UNKNOWN;
	failure->stalled = message && message->stalled;
	failure->lost = repeat->origin >= FM_ORIGIN_HANG;
	FM_CLEAR(fm_error_message, &failure->message);
	if (message)
		FM_COPY(fm_error_message, &failure->message, message);
}

void fm_repeat_fail(const struct fm_participant *participant, enum fm_error_origin origin,
		    const struct fm_error *error, const struct fm_error_message *message)
{
	struct fm_repeat *repeat = participant->repeat;
	enum fm_fault fault = repeat->job->error.fault;

	if (origin > repeat->origin && (fault == FM_NO_FAULT || fault == FM_FAILED)) {
		repeat->origin = origin;
		repeat->job->error = *error;
		record_failure(participant, message);
	}
	if (repeat->phase != FM_REPEAT_ABORT)
		abort_repeat(repeat);
}

/* The first that a worker sends are the nearest to the failure. */
static void keep_resources(struct fm_participant *participant,
			   const struct fm_host_resources *resources)
{
	struct fm_agent_facts *told =
		fm_job_agent_facts(participant->repeat->job, participant->agent);

	if (!FM_PRESENT(fm_host_resources, &told->resources))
		FM_COPY(fm_host_resources, &told->resources, resources);
	fm_participant_await_facts(participant, false);
}

void fm_repeat_take_facts(struct fm_participant *participant, const json_t *message)
{
	struct fm_facts_reply facts;

	FM_READ(fm_facts_reply, &facts, message);
	keep_resources(participant, &facts.resources);
	FM_CLEAR(fm_facts_reply, &facts);
}

static void take_error(struct fm_participant *participant, const struct fm_error_message *message)
{
	struct fm_repeat *repeat = participant->repeat;
	struct fm_participant *suspect =
		message->peer >= 0 ? fm_repeat_participant(repeat, (uint64_t)message->peer) : NULL;
	struct fm_error error = {0};

	participant->failed = true;
	if (repeat->phase != FM_REPEAT_CLOSE)
		keep_resources(participant, &message->resources);
	fm_session_read_error(repeat->session, participant->agent, message, &error);
	if (repeat->phase == FM_REPEAT_CLOSE) {
		fm_participant_dismiss(participant);
	} else if (repeat->phase != FM_REPEAT_ABORT) {
		repeat->suspect =
			error.fault == FM_FAILED && suspect != participant ? suspect : NULL;
		fm_repeat_fail(participant, repeat->suspect ? FM_ORIGIN_PEER : FM_ORIGIN_SELF,
			       &error, message);
	} else if (participant == repeat->suspect && !suspect) {
		/* The others' errors are only the effects of the first, or of the abort. */
		fm_repeat_fail(participant, FM_ORIGIN_SELF, &error, message);
	}
	if (!participant->ready)
		fm_participant_await(participant, false);
}

void fm_repeat_take_error(struct fm_participant *participant, const json_t *message)
{
	struct fm_error_message error;

	FM_READ(fm_error_message, &error, message);
	take_error(participant, &error);
	FM_CLEAR(fm_error_message, &error);
}

/* A table is built to go on without a member, as long as it has one left. */
static bool can_spare(const struct fm_participant *participant)
{
	const struct fm_repeat *repeat = participant->repeat;

	if (repeat->phase != FM_REPEAT_RUN && repeat->phase != FM_REPEAT_COLLECT)
		return false;
	for (size_t i = 0; i < participant->task_count; i++) {
		const struct fm_record *record = &repeat->job->records[participant->tasks[i].entry];
		size_t left = 0;

		for (size_t end = 0; end < record->end_count; end++)
			left += !fm_repeat_participant(repeat, record->ends[end].agent)->gone;
		if (record->entry->settings.pattern != FM_PATTERN_SST || left == 0)
			return false;
	}
	return true;
}

static void go_on_without(const struct fm_participant *participant, const struct fm_error *why)
{
	for (size_t i = 0; i < participant->task_count; i++) {
		struct fm_record *record =
			&participant->repeat->job->records[participant->tasks[i].entry];

		record->cut_short = true;
		fm_counts_add(&record->row.lost_agents, participant->agent);
		fm_row_notices_add(&record->row.notices, "member-lost",
				   "the other members went on after this failure: %s", why->text);
	}
}

void fm_repeat_give_up(struct fm_participant *participant, const struct fm_error *why)
{
	struct fm_repeat *repeat = participant->repeat;
	struct fm_error error = *why;

	error.fault = FM_FAILED;
	/* A dead worker is not a silent one: its successor can be asked. */
	fm_participant_await_facts(participant, false);
	fm_participant_dismiss(participant);
	if (participant->reported || participant->failed || repeat->phase == FM_REPEAT_CLOSE)
		return;
	if (can_spare(participant)) {
		go_on_without(participant, &error);
	} else {
		bool hung = strstr(error.text, FM_HUNG_WORDS) != NULL;

		repeat->job->crashed = true;
		fm_repeat_fail(participant, hung ? FM_ORIGIN_HANG : FM_ORIGIN_LOSS, &error, NULL);
	}
}

/* A suspect that cannot even report is the cause, and not merely the other end of it. */
void fm_repeat_check_suspect(struct fm_repeat *repeat)
{
	const struct fm_participant *suspect = repeat->suspect;
	struct fm_error *error = &repeat->job->error;

	if (repeat->origin != FM_ORIGIN_PEER || !suspect->awaited || !suspect->ready)
		return;
	fm_error_locate(error, "%s does not answer, so it is frozen or cut off",
			fm_session_name(repeat->session, suspect->agent));
	repeat->job->failure.stalled = false;
	repeat->job->failure.lost = true;
}
