/* One repeat of a job, through its phases from `open` to `closed`. */

#include "leader/repeat.h"
#include "fabmark/clock.h"

enum { PINGS = 3 };

/* The waits for a stop or a close, for a failed case's figures, and for its suspect. */
#define WIND_DOWN (2 * FM_SECOND)
#define ABORT_WAIT FM_SECOND
#define SUSPECT_GRACE (400 * FM_MILLISECOND)

static void end_now(struct fm_repeat *repeat)
{
	for (size_t i = 0; i < repeat->participant_count; i++)
		fm_participant_dismiss(&repeat->participants[i]);
	repeat->phase = FM_REPEAT_OVER;
}

static void send_open(struct fm_participant *participant)
{
	fm_participant_send(participant,
			    FM_MESSAGE(FM_MESSAGE_OPEN, fm_open_request, &participant->open));
	FM_CLEAR(fm_open_request, &participant->open);
}

static void send_connect(struct fm_participant *participant)
{
	fm_participant_send(participant, fm_participant_connect_request(participant));
}

static void send_ping(struct fm_participant *participant)
{
	participant->ping_sent_at = fm_monotonic();
	fm_participant_signal(participant, FM_MESSAGE_PING);
}

static void send_start(struct fm_participant *participant)
{
	struct fm_time_message start = {
		(int64_t)(participant->repeat->start_at + participant->clock_ahead)};

	fm_participant_send(participant, FM_MESSAGE(FM_MESSAGE_START, fm_time_message, &start));
}

static void send_collect(struct fm_participant *participant)
{
	fm_participant_signal(participant, FM_MESSAGE_COLLECT);
}

static void send_close(struct fm_participant *participant)
{
	fm_participant_signal(participant, FM_MESSAGE_CLOSE);
}

static int take_ready(struct fm_participant *participant, const json_t *message)
{
	(void)message;
	participant->ready = true;
	return 0;
}

/* The worker read its clock within the round trip, so taking the middle is off by half at most. */
static int take_pong(struct fm_participant *participant, const json_t *message)
{
	uint64_t round_trip_ns = fm_monotonic() - participant->ping_sent_at;
	struct fm_time_message pong;

	FM_READ(fm_time_message, &pong, message);
	if (pong.at_ns == FM_NO_COUNT)
		return -1;
	if (participant->pings++ == 0 || round_trip_ns < participant->round_trip_ns) {
		participant->round_trip_ns = round_trip_ns;
		participant->clock_ahead =
			(uint64_t)pong.at_ns - (participant->ping_sent_at + round_trip_ns / 2);
	}
	if (participant->pings < PINGS) {
		fm_participant_await(participant, true);
		send_ping(participant);
	}
	return 0;
}

static const struct phase {
	void (*send)(struct fm_participant *participant);
	enum fm_message_type reply;
	int (*take)(struct fm_participant *participant, const json_t *message);
	const char *activity;
} phases[] = {
	[FM_REPEAT_OPEN] = {send_open, FM_MESSAGE_OPENED, fm_repeat_take_addresses,
			    "opening its endpoints"},
	[FM_REPEAT_CONNECT] = {send_connect, FM_MESSAGE_READY, take_ready,
			       "connecting to its peers"},
	[FM_REPEAT_PING] = {send_ping, FM_MESSAGE_PONG, take_pong, "agreeing on the start"},
	[FM_REPEAT_RUN] = {send_start, FM_MESSAGE_DONE, NULL, "measuring"},
	[FM_REPEAT_COLLECT] = {send_collect, FM_MESSAGE_REPORT, fm_repeat_take_report, "reporting"},
	[FM_REPEAT_CLOSE] = {send_close, FM_MESSAGE_CLOSED, NULL, "closing"},
	[FM_REPEAT_ABORT] = {NULL, FM_MESSAGE_REPORT, fm_repeat_take_report, "stopping"},
};

static void choose_start(struct fm_repeat *repeat)
{
	uint64_t longest = 0;
	uint64_t second = 0;

	for (size_t i = 0; i < repeat->participant_count; i++) {
		uint64_t round_trip_ns = repeat->participants[i].round_trip_ns;

		second = FM_MAX(second, FM_MIN(longest, round_trip_ns));
		longest = FM_MAX(longest, round_trip_ns);
	}
	for (size_t i = 0; i < repeat->job->point.entry_count; i++) {
		struct fm_record *record = &repeat->job->records[i];

		record->skew_ns = FM_MAX(record->skew_ns, (longest + second) / 2);
	}
	repeat->start_at = fm_monotonic() + 4 * FM_MILLISECOND + 2 * longest +
			   repeat->participant_count * 250 * FM_MICROSECOND;
}

/* The latest that a sound run may next be heard from, were the timeout nothing. */
static uint64_t next_message_at(const struct fm_repeat *repeat, uint64_t now)
{
	uint64_t latest = now;

	for (size_t i = 0; i < repeat->job->point.entry_count; i++) {
		const struct fm_settings *settings = &repeat->job->point.entries[i].settings;
		uint64_t opens_at = repeat->start_at + fm_record_origin(&repeat->job->records[i]);
		uint64_t closes_at = opens_at + (settings->iterations ? 0 : settings->duration_ns);

		latest = FM_MAX(latest, FM_MAX(now, closes_at) + settings->interval_ns +
						settings->cooldown_ns + settings->drain_ns +
						settings->rest_ns);
	}
	return latest;
}

/*
 * Each message from a participant renews the deadline, as many agents on few CPUs reply one by one.
 * It is later than the workers' and the fleet's own, which can tell more about the cause.
 */
static void renew_deadline(struct fm_repeat *repeat)
{
	uint64_t now = fm_monotonic();

	if (repeat->phase == FM_REPEAT_ABORT) {
		bool suspect_alone = repeat->awaited == 1 && repeat->owing_facts == 0 &&
				     repeat->suspect && repeat->suspect->awaited;

		repeat->deadline = now + (suspect_alone ? SUSPECT_GRACE : ABORT_WAIT);
	} else if (repeat->phase == FM_REPEAT_CLOSE || repeat->stopped) {
		repeat->deadline = now + WIND_DOWN;
	} else {
		repeat->deadline =
			(repeat->phase == FM_REPEAT_RUN ? next_message_at(repeat, now) : now) +
			(repeat->phase == FM_REPEAT_OPEN ? FM_LOADING_PATIENCE : 0) +
			2 * repeat->timeout_ns + FM_SECOND;
	}
}

static void enter(struct fm_repeat *repeat, enum fm_repeat_phase phase)
{
	repeat->phase = phase;
	repeat->phase_began_at = fm_monotonic();
	if (phase == FM_REPEAT_RUN)
		choose_start(repeat);
	for (size_t i = 0; i < repeat->participant_count; i++) {
		struct fm_participant *participant = &repeat->participants[i];

		fm_participant_await(participant, !participant->gone);
		if (!participant->gone)
			phases[phase].send(participant);
	}
	renew_deadline(repeat);
}

void fm_repeat_begin(struct fm_repeat *repeat)
{
	enter(repeat, FM_REPEAT_OPEN);
}

static void move_on(struct fm_repeat *repeat)
{
	while (repeat->awaited == 0 && repeat->phase < FM_REPEAT_CLOSE)
		enter(repeat, repeat->phase + 1);
	if (repeat->awaited > 0 || repeat->owing_facts > 0)
		renew_deadline(repeat);
	else if (repeat->phase == FM_REPEAT_ABORT)
		end_now(repeat);
	else
		repeat->phase = FM_REPEAT_OVER;
}

/* Those that are still connecting may be waiting for the one that gets on. */
static void pass_on_progress(struct fm_repeat *repeat)
{
	uint64_t now = fm_monotonic();

	if (repeat->phase != FM_REPEAT_CONNECT ||
	    now - repeat->passed_progress_at < repeat->timeout_ns / 8)
		return;
	repeat->passed_progress_at = now;
	for (size_t i = 0; i < repeat->participant_count; i++)
		if (repeat->participants[i].awaited)
			fm_participant_signal(&repeat->participants[i], FM_MESSAGE_PROGRESS);
}

static int take_reply(struct fm_participant *participant, enum fm_message_type type,
		      const json_t *message)
{
	struct fm_repeat *repeat = participant->repeat;
	const struct phase *phase = &phases[repeat->phase];

	if (type == FM_MESSAGE_INTERVAL && repeat->start_at != 0)
		return fm_repeat_take_interval(participant, message);
	/* After a stop or an abort, replies to earlier requests are still on their way. */
	if (!participant->awaited || type != phase->reply)
		return repeat->stopped || repeat->phase == FM_REPEAT_ABORT ? 0 : -1;
	fm_participant_await(participant, false);
	return phase->take ? phase->take(participant, message) : 0;
}

void fm_repeat_receive(struct fm_participant *participant, const json_t *message)
{
	struct fm_repeat *repeat = participant->repeat;
	enum fm_message_type type = fm_message_type_of(message);
	uint64_t deadline = repeat->deadline;
	bool winding_down = repeat->stopped || repeat->phase == FM_REPEAT_ABORT;

	if (type == FM_MESSAGE_ERROR) {
		fm_repeat_take_error(participant, message);
	} else if (type == FM_MESSAGE_FACTS && repeat->phase == FM_REPEAT_ABORT) {
		fm_repeat_take_facts(participant, message);
	} else if (type == FM_MESSAGE_PROGRESS) {
		pass_on_progress(repeat);
	} else if (take_reply(participant, type, message) < 0) {
		struct fm_error error = {0};

		fm_error_set(&error, FM_FAILED,
			     "%s sent a malformed or unexpected \"%.32s\" message",
			     fm_session_name(repeat->session, participant->agent),
			     fm_message_type_text(message));
		fm_participant_dismiss(participant);
		if (repeat->phase != FM_REPEAT_CLOSE)
			fm_repeat_fail(participant, FM_ORIGIN_SELF, &error, NULL);
	}
	move_on(repeat);
	/* Work that goes on regardless must not put off the end. */
	if (winding_down && (type == FM_MESSAGE_INTERVAL || type == FM_MESSAGE_PROGRESS))
		repeat->deadline = deadline;
}

void fm_repeat_lose(struct fm_participant *participant, const struct fm_error *why)
{
	fm_repeat_give_up(participant, why);
	move_on(participant->repeat);
}

void fm_repeat_interrupt(struct fm_repeat *repeat)
{
	struct fm_job *job = repeat->job;
	const struct fm_error error = {FM_INTERRUPTED,
				       "the command was interrupted before anything was measured"};

	if (repeat->phase <= FM_REPEAT_RUN || repeat->session->interrupts > 1)
		fm_job_halt(job, &error);
	if (repeat->phase < FM_REPEAT_RUN || repeat->session->interrupts > 1) {
		end_now(repeat);
		return;
	}
	repeat->stopped = true;
	for (size_t i = 0; repeat->phase == FM_REPEAT_RUN && i < repeat->participant_count; i++)
		if (!repeat->participants[i].gone)
			fm_participant_signal(&repeat->participants[i], FM_MESSAGE_STOP);
	renew_deadline(repeat);
}

void fm_repeat_expire(struct fm_repeat *repeat)
{
	enum fm_repeat_phase phase = repeat->phase;

	if (phase == FM_REPEAT_ABORT) {
		fm_repeat_check_suspect(repeat);
		end_now(repeat);
		return;
	}
	if (phase == FM_REPEAT_RUN && repeat->stopped) {
		enter(repeat, FM_REPEAT_COLLECT);
		return;
	}
	for (size_t i = 0; repeat->phase == phase && i < repeat->participant_count; i++) {
		struct fm_participant *participant = &repeat->participants[i];
		struct fm_error error = {0};

		if (!participant->awaited)
			continue;
		fm_session_timeout_error(repeat->session, participant->agent,
					 phases[phase].activity, &error);
		fm_repeat_give_up(participant, &error);
		repeat->job->failure.stalled = repeat->phase == FM_REPEAT_ABORT;
	}
	move_on(repeat);
}
