/* A worker answers the leader's requests, one case at a time. The threads do the measuring. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fabmark/checkup.h"
#include "fabmark/diagnosis.h"
#include "fabmark/json.h"
#include "fabmark/lookup.h"
#include "fabmark/protocol.h"
#include "fabmark/route.h"
#include "worker/case.h"

#define LONGEST_NAP (500 * FM_MILLISECOND)
#define CONNECT_PAUSE (200 * FM_MICROSECOND)

/* In the order that a case goes through them. */
enum stage { IDLE, OPENED, CONNECTING, PROBING, READY, RUNNING, DONE, FAULTY, COLLECTED };

struct worker {
	struct fm_line *line;
	struct fm_topology *topology;
	struct fm_clock clock;
	enum stage stage;
	struct fm_case *open;
	struct fm_responder *responder;
};

static int say(struct worker *worker, const char *type, const char *key, json_t *value)
{
	json_t *message = json_pack("{ss}", "type", type);

	if (key)
		json_object_set_new(message, key, value);
	/* If the agent is gone, the next receive says so. */
	fm_line_send(worker->line, message);
	return 0;
}

static void complain(struct worker *worker, const struct fm_error *error)
{
	fm_line_send(worker->line, fm_complaint(worker->open, error));
}

static void beat(void *line)
{
	fm_line_beat(line);
}

static int load_topology(struct worker *worker, struct fm_error *error)
{
	if (worker->topology)
		return 0;
	fm_line_excuse(worker->line, FM_LOADING_PATIENCE, "reading the machine's topology");

	int status = fm_topology_load(NULL, &worker->topology, error);

	fm_line_beat(worker->line);
	return status;
}

static json_t *interface_speeds(void)
{
	struct fm_interfaces list = fm_interfaces_list();
	json_t *speeds = json_object();

	for (size_t i = 0; i < list.count; i++)
		json_object_set_new(
			speeds, list.items[i].name,
			json_integer((json_int_t)fm_interface_speed(list.items[i].name)));
	free(list.items);
	return speeds;
}

static int survey(struct worker *worker, const json_t *request, struct fm_error *error)
{
	struct fm_survey_watch watch = {FM_SURVEY_PATIENCE, beat, worker->line};
	struct fm_offers offers = {0};
	char host[256] = "";
	char version[32];

	(void)request;
	if (load_topology(worker, error) ||
	    fm_survey_watched(worker->topology, &watch, &offers, error))
		return -1;

	json_t *list = json_array();

	for (size_t i = 0; i < offers.count; i++)
		json_array_append_new(list, fm_offer_to_json(&offers.items[i]));
	gethostname(host, sizeof(host) - 1);
	fm_libfabric_version(version, sizeof(version));
	fm_line_send(worker->line,
		     json_pack("{ss so ss so so so so so}", "type", "survey", "host",
			       fm_json_string(host), "libfabric", version, "variables",
			       fm_libfabric_variables(), "topology",
			       fm_topology_describe(worker->topology), "offers", list, "absent",
			       fm_survey_absent(&offers), "speeds", interface_speeds()));
	free(offers.items);
	return 0;
}

static int routes(struct worker *worker, const json_t *request, struct fm_error *error)
{
	(void)error;
	return say(worker, "routes", "routes",
		   fm_routes_answer(json_object_get(request, "queries")));
}

static int checkup(struct worker *worker, const json_t *request, struct fm_error *error)
{
	json_t *reply = json_pack("{ss}", "type", "checkup");
	int status = fm_checkup_answer(fm_at(request, "survey"), reply, error);

	if (status == 0)
		fm_line_send(worker->line, json_incref(reply));
	json_decref(reply);
	return status;
}

static int facts(struct worker *worker, const json_t *request, struct fm_error *error)
{
	json_t *reply = json_pack("{ss so}", "type", "facts", "resources", fm_resources_read());

	(void)error;
	if (fm_at(request, "listen") && !worker->responder)
		worker->responder = fm_responder_open(fm_text_at(request, "listen"));
	if (worker->responder)
		json_object_set_new(reply, "ports", fm_responder_ports(worker->responder));
	fm_line_send(worker->line, reply);
	return 0;
}

static int probe(struct worker *worker, const json_t *request, struct fm_error *error)
{
	const struct fm_reach_spec spec = {
		.from = fm_text_at(request, "from"),
		.to = fm_text_at(request, "to"),
		.ports = fm_at(request, "ports"),
		.prefer_tcp = json_is_true(fm_at(request, "prefer_tcp")),
		.patience_ns = (uint64_t)json_integer_value(fm_at(request, "patience_ns")),
		.beat = beat,
		.beat_context = worker->line,
	};

	(void)error;
	return say(worker, "probe", "probe", fm_reach_probe(&spec));
}

static int open_case(struct worker *worker, const json_t *request, struct fm_error *error)
{
	if (load_topology(worker, error))
		return -1;

	json_t *addresses = json_array();

	if (!worker->clock.source)
		fm_clock_init(&worker->clock);
	worker->open = fm_alloc(1, sizeof(*worker->open));
	worker->open->line = worker->line;
	worker->open->topology = worker->topology;
	worker->open->clock = &worker->clock;
	worker->stage = OPENED;
	if (fm_case_open(worker->open, request, addresses, error) == 0)
		return say(worker, "opened", "addresses", addresses);
	json_decref(addresses);
	return -1;
}

static int connect_case(struct worker *worker, const json_t *request, struct fm_error *error)
{
	if (fm_case_deliver(worker->open, json_object_get(request, "addresses"), error))
		return -1;
	worker->stage = CONNECTING;
	return 0;
}

static int hear_progress(struct worker *worker, const json_t *request, struct fm_error *error)
{
	(void)request;
	(void)error;
	fm_case_hear_progress(worker->open);
	return 0;
}

static int ping(struct worker *worker, const json_t *request, struct fm_error *error)
{
	(void)request;
	(void)error;
	return say(worker, "pong", "now_ns", json_integer((json_int_t)fm_monotonic()));
}

static int start(struct worker *worker, const json_t *request, struct fm_error *error)
{
	(void)error;
	/* Every peer has found this process's shared files by now, so no kill can strand them. */
	fm_fabric_clean_up_after(getpid());
	worker->open->signals.start_at =
		(uint64_t)json_integer_value(json_object_get(request, "at_ns"));
	if (worker->stage == READY)
		worker->stage = RUNNING;
	return 0;
}

static int stop(struct worker *worker, const json_t *request, struct fm_error *error)
{
	(void)request;
	(void)error;
	worker->open->signals.stop = true;
	return 0;
}

static int collect(struct worker *worker, const json_t *request, struct fm_error *error)
{
	enum fm_thread_state state;

	(void)request;
	if (fm_case_halt_threads(worker->open, error))
		return -1;
	/* A thread may have failed since the last look at it. Its figures are still wanted. */
	if (worker->stage != FAULTY && fm_case_check_threads(worker->open, &state, error))
		complain(worker, error);
	worker->stage = COLLECTED;
	return say(worker, "report", "tasks", fm_case_report(worker->open));
}

static int close_case(struct worker *worker, const json_t *request, struct fm_error *error)
{
	(void)request;
	if (worker->open) {
		if (fm_case_halt_threads(worker->open, error))
			return -1;
		fm_case_close(worker->open);
		free(worker->open);
	}
	worker->open = NULL;
	worker->stage = IDLE;
	return say(worker, "closed", NULL, NULL);
}

static const struct request {
	const char *type;
	int (*answer)(struct worker *worker, const json_t *request, struct fm_error *error);
	enum stage earliest, latest;
} requests[] = {
	/* Outside a case. */
	{"survey", survey, IDLE, IDLE},
	{"routes", routes, IDLE, IDLE},
	{"checkup", checkup, IDLE, IDLE},
	{"probe", probe, IDLE, IDLE},
	/* At any time. */
	{"ping", ping, IDLE, COLLECTED},
	{"facts", facts, IDLE, COLLECTED},
	/* A case. */
	{"open", open_case, IDLE, IDLE},
	{"connect", connect_case, OPENED, OPENED},
	{"progress", hear_progress, OPENED, COLLECTED},
	{"start", start, READY, FAULTY},
	{"stop", stop, OPENED, COLLECTED},
	{"collect", collect, PROBING, FAULTY},
	{"close", close_case, IDLE, COLLECTED},
};

static int answer(struct worker *worker, const json_t *message, struct fm_error *error)
{
	const char *type = json_string_value(json_object_get(message, "type"));

	for (const struct request *request = requests;
	     type && request < requests + FM_COUNT(requests); request++)
		if (strcmp(request->type, type) == 0 && worker->stage >= request->earliest &&
		    worker->stage <= request->latest)
			return request->answer(worker, message, error);
	return fm_fail(error, FM_FAILED, "the leader asked for \"%s\" out of turn",
		       type ? type : "");
}

static int follow_connections(struct worker *worker, struct fm_error *error)
{
	int state = fm_case_connect(worker->open, error);

	if (state != 0)
		worker->stage = state > 0 ? PROBING : OPENED;
	return state < 0 ? -1 : 0;
}

static bool has_threads(const struct worker *worker)
{
	return worker->stage >= PROBING && worker->stage <= DONE;
}

static int follow_threads(struct worker *worker, struct fm_error *error)
{
	enum fm_thread_state state = FM_THREAD_PROBING;

	fm_case_send_intervals(worker->open);
	if (worker->stage == PROBING)
		fm_case_watch_progress(worker->open);
	if (fm_case_check_threads(worker->open, &state, error)) {
		worker->stage = FAULTY;
		return -1;
	}
	if (worker->stage == PROBING && state >= FM_THREAD_READY) {
		worker->stage = READY;
		fm_case_read_counters(worker->open);
		return say(worker, "ready", NULL, NULL);
	}
	if (worker->stage == RUNNING && state == FM_THREAD_DONE) {
		worker->stage = DONE;
		return say(worker, "done", NULL, NULL);
	}
	return 0;
}

/* As long as it can: where no core is spare, each wake-up takes time from a measuring thread. */
static uint64_t nap(const struct worker *worker)
{
	uint64_t length = worker->stage == CONNECTING ? CONNECT_PAUSE : LONGEST_NAP;

	for (size_t t = 0; has_threads(worker) && t < worker->open->task_count; t++) {
		const struct fm_settings *settings = &worker->open->tasks[t].plan.settings;

		length =
			FM_MIN(length, FM_MIN(settings->interval_ns / 2, settings->timeout_ns / 8));
	}
	return length;
}

int fm_worker_main(int socket)
{
	struct worker worker = {.line = fm_line_open(socket)};
	struct fm_error error;
	json_t *message = NULL;

	fm_fabric_prepare_process();
	for (int got;
	     (got = fm_line_receive(worker.line, fm_monotonic() + nap(&worker), &message)) >= 0;) {
		if (got > 0 && answer(&worker, message, &error))
			complain(&worker, &error);
		if (got > 0)
			json_decref(message);
		if (worker.stage == CONNECTING && follow_connections(&worker, &error))
			complain(&worker, &error);
		if (has_threads(&worker) && follow_threads(&worker, &error))
			complain(&worker, &error);
	}
	/* Closing with traffic in flight can hang, and nobody is left to notice. */
	if (worker.open) {
		fm_fabric_clean_up_after(getpid());
		_exit(1);
	}
	fm_responder_close(worker.responder);
	fm_topology_free(worker.topology);
	fm_line_close(worker.line);
	return 0;
}
