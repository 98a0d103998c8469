/* One repeat of a job, from `open` to `closed`, and what is done when any of it goes wrong. */
#include <string.h>

#include "fabmark/clock.h"
#include "leader/job.h"

enum { PINGS = 3 };

/* The waits for a stop or a close, for a failed case's figures, and for its suspect. */
#define WIND_DOWN (2 * FM_SECOND)
#define SALVAGE FM_SECOND
#define SUSPECT_GRACE (400 * FM_MILLISECOND)

static void send(struct fm_player *player, const char *type)
{
	fm_fleet_send(player->repeat->session->fleet, player->agent,
		      json_pack("{ss}", "type", type));
}

static void set_awaited(struct fm_player *player, bool awaited)
{
	player->repeat->awaited -= player->awaited;
	player->repeat->awaited += awaited;
	player->awaited = awaited;
}

static void set_owes_facts(struct fm_player *player, bool owes)
{
	player->repeat->owing_facts -= player->owes_facts;
	player->repeat->owing_facts += owes;
	player->owes_facts = owes;
}

static void dismiss(struct fm_player *player)
{
	if (player->owes_facts)
		fm_job_testimony(player->repeat->job, player->agent)->silent = true;
	set_owes_facts(player, false);
	set_awaited(player, false);
	player->gone = true;
	fm_fleet_reset(player->repeat->session->fleet, player->agent);
}

static void end_now(struct fm_repeat *repeat)
{
	for (size_t i = 0; i < repeat->player_count; i++)
		dismiss(&repeat->players[i]);
	repeat->phase = FM_REPEAT_OVER;
}

static void order_open(struct fm_player *player)
{
	fm_fleet_send(player->repeat->session->fleet, player->agent, player->order);
	player->order = json_pack("{ss s[]}", "type", "connect", "addresses");
}

static void order_connect(struct fm_player *player)
{
	fm_fleet_send(player->repeat->session->fleet, player->agent, player->order);
	player->order = NULL;
}

static void order_ping(struct fm_player *player)
{
	player->ping_sent_at = fm_monotonic();
	send(player, "ping");
}

static void order_start(struct fm_player *player)
{
	uint64_t at_ns = player->repeat->start_at + player->clock_ahead;

	fm_fleet_send(player->repeat->session->fleet, player->agent,
		      json_pack("{ss sI}", "type", "start", "at_ns", (json_int_t)at_ns));
}

static void order_collect(struct fm_player *player)
{
	send(player, "collect");
}

static void order_close(struct fm_player *player)
{
	send(player, "close");
}

static int take_ready(struct fm_player *player, const json_t *message)
{
	(void)message;
	player->ready = true;
	return 0;
}

/* The worker read its clock within the round trip, so taking the middle is off by half at most. */
static int take_pong(struct fm_player *player, const json_t *message)
{
	uint64_t round_trip_ns = fm_monotonic() - player->ping_sent_at;

	if (player->pings++ == 0 || round_trip_ns < player->round_trip_ns) {
		player->round_trip_ns = round_trip_ns;
		player->clock_ahead = fm_json_unsigned(message, "now_ns") -
				      (player->ping_sent_at + round_trip_ns / 2);
	}
	if (player->pings < PINGS) {
		set_awaited(player, true);
		order_ping(player);
	}
	return 0;
}

static const struct phase {
	void (*order)(struct fm_player *player);
	const char *answer;
	int (*take)(struct fm_player *player, const json_t *message);
	const char *activity;
} phases[] = {
	[FM_REPEAT_OPEN] = {order_open, "opened", fm_repeat_forward_addresses,
			    "opening its endpoints"},
	[FM_REPEAT_CONNECT] = {order_connect, "ready", take_ready, "connecting to its peers"},
	[FM_REPEAT_PING] = {order_ping, "pong", take_pong, "agreeing on the start"},
	[FM_REPEAT_RUN] = {order_start, "done", NULL, "measuring"},
	[FM_REPEAT_COLLECT] = {order_collect, "report", fm_repeat_take_report, "reporting"},
	[FM_REPEAT_CLOSE] = {order_close, "closed", NULL, "closing"},
	[FM_REPEAT_ABORT] = {NULL, "report", fm_repeat_take_report, "stopping"},
};

static void choose_start(struct fm_repeat *repeat)
{
	uint64_t longest = 0;
	uint64_t second = 0;

	for (size_t i = 0; i < repeat->player_count; i++) {
		uint64_t round_trip_ns = repeat->players[i].round_trip_ns;

		second = FM_MAX(second, FM_MIN(longest, round_trip_ns));
		longest = FM_MAX(longest, round_trip_ns);
	}
	for (size_t i = 0; i < repeat->job->point.entry_count; i++) {
		struct fm_record *record = &repeat->job->records[i];

		record->skew_ns = FM_MAX(record->skew_ns, (longest + second) / 2);
	}
	repeat->start_at = fm_monotonic() + 4 * FM_MILLISECOND + 2 * longest +
			   repeat->player_count * 250 * FM_MICROSECOND;
}

/* The latest that a sound run may next be heard from, were the timeout nothing. */
static uint64_t next_word_at(const struct fm_repeat *repeat, uint64_t now)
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
 * Each word from a player renews the deadline, as many agents on few CPUs answer one by one. It is
 * later than the workers' and the fleet's own, which can tell more about the cause.
 */
static void renew_deadline(struct fm_repeat *repeat)
{
	uint64_t now = fm_monotonic();

	if (repeat->phase == FM_REPEAT_ABORT) {
		bool suspect_alone = repeat->awaited == 1 && repeat->owing_facts == 0 &&
				     repeat->suspect && repeat->suspect->awaited;

		repeat->deadline = now + (suspect_alone ? SUSPECT_GRACE : SALVAGE);
	} else if (repeat->phase == FM_REPEAT_CLOSE || repeat->stopped) {
		repeat->deadline = now + WIND_DOWN;
	} else {
		repeat->deadline =
			(repeat->phase == FM_REPEAT_RUN ? next_word_at(repeat, now) : now) +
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
	for (size_t i = 0; i < repeat->player_count; i++) {
		struct fm_player *player = &repeat->players[i];

		set_awaited(player, !player->gone);
		if (!player->gone)
			phases[phase].order(player);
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

/* Gets what facts and figures there are, and gives the suspect a moment to turn out dead. */
static void abort_repeat(struct fm_repeat *repeat)
{
	bool collecting = repeat->phase == FM_REPEAT_COLLECT;
	uint64_t waited_ns = fm_monotonic() - repeat->phase_began_at;
	/* A worker that lives to refuse a case may only have been slow to load libfabric. */
	bool refused = repeat->phase == FM_REPEAT_OPEN && repeat->blame != FM_BLAME_LOSS;

	repeat->job->hung = !refused && waited_ns > repeat->timeout_ns - repeat->timeout_ns / 8;
	repeat->job->unconnected = repeat->phase == FM_REPEAT_CONNECT;
	repeat->job->mishap.phase = repeat->phase;
	repeat->phase = FM_REPEAT_ABORT;
	for (size_t i = 0; i < repeat->player_count; i++) {
		struct fm_player *player = &repeat->players[i];
		bool has_figures = player->ready && !player->gone && !player->reported;

		set_awaited(player, has_figures || (player == repeat->suspect && !player->gone));
		set_owes_facts(player, repeat->job->error.fault == FM_FAILED && !player->gone &&
					       !player->failed);
		if (player->owes_facts)
			send(player, "facts");
		if (has_figures && !collecting)
			order_collect(player);
	}
}

static int64_t agent_of(const struct fm_player *player)
{
	return player ? (int64_t)player->agent : FM_UNKNOWN;
}

/* `complaint` is the player's `error` message, or NULL. */
static void note_mishap(const struct fm_player *player, const json_t *complaint)
{
	const struct fm_repeat *repeat = player->repeat;
	struct fm_mishap *mishap = &repeat->job->mishap;
	uint64_t ordinal = fm_json_unsigned(complaint, "task");

	/* A suspect that turns out to be the cause takes the place of its accuser. */
	mishap->peer = player == repeat->suspect ? mishap->agent : agent_of(repeat->suspect);
	mishap->agent = player->agent;
	mishap->entry = player->roles[ordinal < player->role_count ? ordinal : 0].entry;
	mishap->stalled = json_is_true(fm_at(complaint, "stalled"));
	mishap->lost = repeat->blame == FM_BLAME_LOSS;
	json_decref(mishap->complaint);
	mishap->complaint = json_incref((json_t *)complaint);
}

static void fail(const struct fm_player *player, enum fm_blame blame, const struct fm_error *error,
		 const json_t *complaint)
{
	struct fm_repeat *repeat = player->repeat;
	enum fm_fault fault = repeat->job->error.fault;

	if (blame > repeat->blame && (fault == FM_NO_FAULT || fault == FM_FAILED)) {
		repeat->blame = blame;
		repeat->job->error = *error;
		note_mishap(player, complaint);
	}
	if (repeat->phase != FM_REPEAT_ABORT)
		abort_repeat(repeat);
}

/* The first that a worker tells are the nearest to the failure. */
static void take_facts(struct fm_player *player, const json_t *message)
{
	struct fm_testimony *testimony = fm_job_testimony(player->repeat->job, player->agent);

	if (!testimony->resources)
		testimony->resources = json_incref(json_object_get(message, "resources"));
	set_owes_facts(player, false);
}

static void take_error(struct fm_player *player, const json_t *message)
{
	struct fm_repeat *repeat = player->repeat;
	const json_t *peer = json_object_get(message, "peer");
	struct fm_player *suspect =
		json_is_integer(peer) ? fm_repeat_player(repeat, (uint64_t)json_integer_value(peer))
				      : NULL;
	struct fm_error error = {0};

	player->failed = true;
	if (repeat->phase != FM_REPEAT_CLOSE)
		take_facts(player, message);
	fm_session_read_error(repeat->session, player->agent, message, &error);
	if (repeat->phase == FM_REPEAT_CLOSE) {
		dismiss(player);
	} else if (repeat->phase != FM_REPEAT_ABORT) {
		repeat->suspect = error.fault == FM_FAILED && suspect != player ? suspect : NULL;
		fail(player, repeat->suspect ? FM_BLAME_PEER : FM_BLAME_SELF, &error, message);
	} else if (player == repeat->suspect && !suspect) {
		/* The others' errors are only the effects of the first, or of the abort. */
		fail(player, FM_BLAME_SELF, &error, message);
	}
	if (!player->ready)
		set_awaited(player, false);
}

/* Those that are still connecting may be waiting for the one that gets on. */
static void pass_on_progress(struct fm_repeat *repeat)
{
	uint64_t now = fm_monotonic();

	if (repeat->phase != FM_REPEAT_CONNECT ||
	    now - repeat->passed_progress_at < repeat->timeout_ns / 8)
		return;
	repeat->passed_progress_at = now;
	for (size_t i = 0; i < repeat->player_count; i++)
		if (repeat->players[i].awaited)
			send(&repeat->players[i], "progress");
}

static int take_answer(struct fm_player *player, const char *type, const json_t *message)
{
	struct fm_repeat *repeat = player->repeat;
	const struct phase *phase = &phases[repeat->phase];

	if (strcmp(type, "interval") == 0 && repeat->start_at != 0)
		return fm_repeat_take_interval(player, message);
	/* After a stop or an abort, answers to earlier orders are still on their way. */
	if (!player->awaited || strcmp(type, phase->answer) != 0)
		return repeat->stopped || repeat->phase == FM_REPEAT_ABORT ? 0 : -1;
	set_awaited(player, false);
	return phase->take ? phase->take(player, message) : 0;
}

void fm_repeat_hear(struct fm_player *player, const json_t *message)
{
	struct fm_repeat *repeat = player->repeat;
	const char *type = fm_text_at(message, "type");
	uint64_t deadline = repeat->deadline;
	bool winding_down = repeat->stopped || repeat->phase == FM_REPEAT_ABORT;

	if (strcmp(type, "error") == 0) {
		take_error(player, message);
	} else if (strcmp(type, "facts") == 0 && repeat->phase == FM_REPEAT_ABORT) {
		take_facts(player, message);
	} else if (strcmp(type, "progress") == 0) {
		pass_on_progress(repeat);
	} else if (take_answer(player, type, message) < 0) {
		struct fm_error error = {0};

		fm_error_set(&error, FM_FAILED, "%s sent a malformed or untimely \"%.32s\" message",
			     fm_session_name(repeat->session, player->agent), type);
		dismiss(player);
		if (repeat->phase != FM_REPEAT_CLOSE)
			fail(player, FM_BLAME_SELF, &error, NULL);
	}
	move_on(repeat);
	/* Work that goes on regardless must not put off the end. */
	if (winding_down && (strcmp(type, "interval") == 0 || strcmp(type, "progress") == 0))
		repeat->deadline = deadline;
}

/* A table is built to go on without a member, as long as it has one left. */
static bool can_spare(const struct fm_player *player)
{
	const struct fm_repeat *repeat = player->repeat;

	if (repeat->phase != FM_REPEAT_RUN && repeat->phase != FM_REPEAT_COLLECT)
		return false;
	for (size_t i = 0; i < player->role_count; i++) {
		const struct fm_record *record = &repeat->job->records[player->roles[i].entry];
		size_t left = 0;

		for (size_t end = 0; end < record->end_count; end++)
			left += !fm_repeat_player(repeat, record->ends[end].agent)->gone;
		if (record->entry->settings.pattern != FM_PATTERN_SST || left == 0)
			return false;
	}
	return true;
}

static void go_on_without(const struct fm_player *player, const struct fm_error *why)
{
	for (size_t i = 0; i < player->role_count; i++) {
		struct fm_record *record = &player->repeat->job->records[player->roles[i].entry];

		record->cut_short = true;
		json_array_append_new(record->lost_agents, json_integer(player->agent));
		fm_notices_add(record->notices, "member-lost", "the others went on after this: %s",
			       why->text);
	}
}

static void give_up(struct fm_player *player, const struct fm_error *why)
{
	struct fm_repeat *repeat = player->repeat;
	struct fm_error error = *why;

	error.fault = FM_FAILED;
	/* A dead worker is not a silent one: its successor can be asked. */
	set_owes_facts(player, false);
	dismiss(player);
	if (player->reported || player->failed || repeat->phase == FM_REPEAT_CLOSE)
		return;
	if (can_spare(player)) {
		go_on_without(player, &error);
	} else {
		repeat->job->crashed = true;
		fail(player, FM_BLAME_LOSS, &error, NULL);
	}
}

void fm_repeat_lose(struct fm_player *player, const struct fm_error *why)
{
	give_up(player, why);
	move_on(player->repeat);
}

void fm_repeat_interrupt(struct fm_repeat *repeat)
{
	struct fm_job *job = repeat->job;
	const struct fm_error error = {FM_INTERRUPTED, "interrupted before anything was measured"};

	if (repeat->phase <= FM_REPEAT_RUN || repeat->session->interrupts > 1)
		fm_job_halt(job, &error);
	if (repeat->phase < FM_REPEAT_RUN || repeat->session->interrupts > 1) {
		end_now(repeat);
		return;
	}
	repeat->stopped = true;
	for (size_t i = 0; repeat->phase == FM_REPEAT_RUN && i < repeat->player_count; i++)
		if (!repeat->players[i].gone)
			send(&repeat->players[i], "stop");
	renew_deadline(repeat);
}

/* A suspect that cannot even report is the cause, and not merely the other end of it. */
static void blame_silent_suspect(struct fm_repeat *repeat)
{
	const struct fm_player *suspect = repeat->suspect;
	struct fm_error *error = &repeat->job->error;

	if (repeat->blame != FM_BLAME_PEER || !suspect->awaited || !suspect->ready)
		return;
	fm_error_locate(error, "%s does not answer, so it is frozen or cut off",
			fm_session_name(repeat->session, suspect->agent));
	repeat->job->mishap.stalled = false;
	repeat->job->mishap.lost = true;
}

void fm_repeat_expire(struct fm_repeat *repeat)
{
	enum fm_repeat_phase phase = repeat->phase;

	if (phase == FM_REPEAT_ABORT) {
		blame_silent_suspect(repeat);
		end_now(repeat);
		return;
	}
	if (phase == FM_REPEAT_RUN && repeat->stopped) {
		enter(repeat, FM_REPEAT_COLLECT);
		return;
	}
	for (size_t i = 0; repeat->phase == phase && i < repeat->player_count; i++) {
		struct fm_player *player = &repeat->players[i];
		struct fm_error error = {0};

		if (!player->awaited)
			continue;
		fm_session_blame_silence(repeat->session, player->agent, phases[phase].activity,
					 &error);
		give_up(player, &error);
		repeat->job->mishap.stalled = repeat->phase == FM_REPEAT_ABORT;
	}
	move_on(repeat);
}
