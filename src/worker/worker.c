/* A worker answers the leader's requests, one case at a time. */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "control/process.h"
#include "fabmark/checkup.h"
#include "fabmark/diagnosis.h"
#include "fabmark/json.h"
#include "fabmark/lookup.h"
#include "fabmark/protocol.h"
#include "fabmark/route.h"
#include "worker/case.h"
#include "worker/threading.h"

/* Between looks at the connections, or for a thread's failure. */
#define PAUSE (200 * FM_MICROSECOND)

/* In the order that a case goes through them. */
enum stage { IDLE, OPENED, CONNECTING, PROBING, READY, FAULTY, COLLECTED };

struct worker {
	struct fm_line *line;
	struct fm_topology *topology;
	struct fm_clock clock;
	enum stage stage;
	struct fm_case *open;
	struct fm_responder *responder;
	uint64_t received; /* Messages. */
	/* The provider of the last case, if that had one thread. Other threads were its doing. */
	char sole_provider[sizeof(((struct fm_offer *)NULL)->provider)];
	struct fm_counter_reader *counter_reader;
};

/* If the agent is gone, the next receive says so. */
static int say(struct worker *worker, json_t *message)
{
	fm_line_send(worker->line, message);
	return 0;
}

static void report_failure(struct worker *worker, const struct fm_error *error)
{
	fm_line_send(worker->line, fm_failure_message(worker->open, error));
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
	struct fm_survey_summary summary;

	(void)request;
	if (load_topology(worker, error) ||
	    fm_survey_watched(worker->topology, &watch, &offers, error))
		return -1;

	json_t *list = json_array();

	for (size_t i = 0; i < offers.count; i++)
		json_array_append_new(list, fm_offer_to_json(&offers.items[i]));
	fm_survey_summarise(&offers, &summary);

	json_t *reply = FM_MESSAGE(FM_MESSAGE_SURVEY, fm_survey_summary, &summary);

	json_object_update_new(reply, json_pack("{so so so}", "topology",
						fm_topology_describe(worker->topology), "offers",
						list, "speeds", interface_speeds()));
	fm_line_send(worker->line, reply);
	FM_CLEAR(fm_survey_summary, &summary);
	free(offers.items);
	return 0;
}

static int routes(struct worker *worker, const json_t *request, struct fm_error *error)
{
	struct fm_routes_message asked;

	(void)error;
	FM_READ(fm_routes_message, &asked, request);

	struct fm_routes_message reply = {.routes = fm_routes_answer(asked.queries)};

	say(worker, FM_MESSAGE(FM_MESSAGE_ROUTES, fm_routes_message, &reply));
	FM_CLEAR(fm_routes_message, &asked);
	FM_CLEAR(fm_routes_message, &reply);
	return 0;
}

static int checkup(struct worker *worker, const json_t *request, struct fm_error *error)
{
	struct fm_checkup_request asked;
	struct fm_checkup_reply reply;

	FM_READ(fm_checkup_request, &asked, request);
	FM_INIT(fm_checkup_reply, &reply);

	int status = fm_checkup_answer(asked.survey, &reply, error);

	if (status == 0)
		fm_line_send(worker->line,
			     FM_MESSAGE(FM_MESSAGE_CHECKUP, fm_checkup_reply, &reply));
	FM_CLEAR(fm_checkup_request, &asked);
	FM_CLEAR(fm_checkup_reply, &reply);
	return status;
}

static int facts(struct worker *worker, const json_t *request, struct fm_error *error)
{
	/* The time that the answer takes must not end up in a sample. */
	if (worker->stage == READY && worker->open->signals->start_at != 0)
		worker->open->halt = true;

	struct fm_facts_request asked;
	struct fm_facts_reply reply;

	(void)error;
	FM_READ(fm_facts_request, &asked, request);
	FM_INIT(fm_facts_reply, &reply);
	fm_host_resources_read(&reply.resources);
	if (*asked.listen && !worker->responder)
		worker->responder = fm_responder_open(asked.listen);
	if (worker->responder)
		reply.ports = fm_responder_ports(worker->responder);
	say(worker, FM_MESSAGE(FM_MESSAGE_FACTS, fm_facts_reply, &reply));
	FM_CLEAR(fm_facts_request, &asked);
	FM_CLEAR(fm_facts_reply, &reply);
	return 0;
}

static int probe(struct worker *worker, const json_t *request, struct fm_error *error)
{
	struct fm_probe_request asked;
	struct fm_probe_result reach;

	(void)error;
	FM_READ(fm_probe_request, &asked, request);

	const struct fm_reach_spec spec = {
		.from = asked.from,
		.to = asked.to,
		.ports = asked.ports,
		.prefer_tcp = asked.prefer_tcp,
		.patience_ns = fm_or_zero(asked.patience_ns),
		.beat = beat,
		.beat_context = worker->line,
	};

	fm_reach_probe(&spec, &reach);
	say(worker, FM_MESSAGE(FM_MESSAGE_PROBE, fm_probe_result, &reach));
	FM_CLEAR(fm_probe_request, &asked);
	FM_CLEAR(fm_probe_result, &reach);
	return 0;
}

/* A new worker would get the same provider's threads again, and cannot help having its own. */
static bool new_worker_is_faster(const struct worker *worker)
{
	return worker->open->thread_count == 1 && worker->received > 1 &&
	       fm_process_has_had_threads() &&
	       strcmp(worker->sole_provider, worker->open->tasks->offer.provider) != 0;
}

static void drop_case(struct worker *worker)
{
	if (worker->open)
		fm_case_close(worker->open);
	free(worker->open);
	worker->open = NULL;
	worker->stage = IDLE;
}

static int read_case(struct fm_case *open, const json_t *request, struct fm_error *error)
{
	struct fm_open_request asked;

	FM_READ(fm_open_request, &asked, request);

	int status = fm_case_read(open, &asked, error);

	FM_CLEAR(fm_open_request, &asked);
	return status;
}

static int open_case(struct worker *worker, const json_t *request, struct fm_error *error)
{
	if (load_topology(worker, error))
		return -1;
	if (!worker->clock.source)
		fm_clock_init(&worker->clock);
	worker->open = fm_alloc(1, sizeof(*worker->open));
	worker->open->line = worker->line;
	worker->open->topology = worker->topology;
	worker->open->counter_reader = worker->counter_reader;
	worker->open->clock = &worker->clock;
	worker->stage = OPENED;
	if (read_case(worker->open, request, error))
		return -1;
	if (new_worker_is_faster(worker)) {
		drop_case(worker);
		fm_line_hand_back(worker->line, request);
		return 0;
	}
	fm_copy(worker->sole_provider, sizeof(worker->sole_provider),
		worker->open->thread_count == 1 ? worker->open->tasks->offer.provider : "");
	for (size_t i = 0; i < worker->open->task_count; i++)
		fm_counter_reader_prepare(worker->counter_reader, &worker->open->tasks[i].offer);

	struct fm_address_message opened = {0};
	int status = fm_case_open(worker->open, &opened, error);

	if (status == 0)
		say(worker, FM_MESSAGE(FM_MESSAGE_OPENED, fm_address_message, &opened));
	FM_CLEAR(fm_address_message, &opened);
	return status;
}

static int connect_case(struct worker *worker, const json_t *request, struct fm_error *error)
{
	struct fm_address_message addresses;

	FM_READ(fm_address_message, &addresses, request);

	int status = fm_case_deliver(worker->open, &addresses, error);

	FM_CLEAR(fm_address_message, &addresses);
	if (status != 0)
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
	fm_line_send(worker->line, fm_pong());
	return 0;
}

/* The agent takes these itself while the threads may run. */
static int ignore(struct worker *worker, const json_t *request, struct fm_error *error)
{
	(void)worker;
	(void)request;
	(void)error;
	return 0;
}

static int collect(struct worker *worker, const json_t *request, struct fm_error *error)
{
	bool failure_told = worker->stage == FAULTY;

	(void)request;
	worker->stage = COLLECTED;
	if (fm_case_halt_threads(worker->open, error))
		return -1;
	/* A thread may have failed since the last look at it. Its figures are still wanted. */
	if (!failure_told && fm_case_check_threads(worker->open, error))
		report_failure(worker, error);
	return say(worker, fm_case_report(worker->open));
}

static int close_case(struct worker *worker, const json_t *request, struct fm_error *error)
{
	(void)request;
	if (worker->open && fm_case_halt_threads(worker->open, error))
		return -1;
	drop_case(worker);
	return say(worker, fm_message_new(FM_MESSAGE_CLOSED));
}

static const struct request {
	enum fm_message_type type;
	int (*answer)(struct worker *worker, const json_t *request, struct fm_error *error);
	enum stage earliest, latest;
} requests[] = {
	/* Outside a case. */
	{FM_MESSAGE_SURVEY, survey, IDLE, IDLE},
	{FM_MESSAGE_ROUTES, routes, IDLE, IDLE},
	{FM_MESSAGE_CHECKUP, checkup, IDLE, IDLE},
	{FM_MESSAGE_PROBE, probe, IDLE, IDLE},
	/* At any time. */
	{FM_MESSAGE_PING, ping, IDLE, COLLECTED},
	{FM_MESSAGE_FACTS, facts, IDLE, COLLECTED},
	/* A case. */
	{FM_MESSAGE_OPEN, open_case, IDLE, IDLE},
	{FM_MESSAGE_CONNECT, connect_case, OPENED, OPENED},
	{FM_MESSAGE_PROGRESS, hear_progress, OPENED, COLLECTED},
	{FM_MESSAGE_STOP, ignore, COLLECTED, COLLECTED},
	{FM_MESSAGE_COLLECT, collect, PROBING, FAULTY},
	{FM_MESSAGE_CLOSE, close_case, IDLE, COLLECTED},
};

static int answer(struct worker *worker, const json_t *message, struct fm_error *error)
{
	enum fm_message_type type = fm_message_type_of(message);

	for (const struct request *request = requests; request < requests + FM_COUNT(requests);
	     request++)
		if (request->type == type && worker->stage >= request->earliest &&
		    worker->stage <= request->latest)
			return request->answer(worker, message, error);
	return fm_fail(error, FM_FAILED, "the leader asked for \"%s\" out of turn",
		       fm_message_type_text(message));
}

static int follow_connections(struct worker *worker, struct fm_error *error)
{
	int state = fm_case_connect(worker->open, error);

	if (state != 0)
		worker->stage = state > 0 ? PROBING : OPENED;
	return state < 0 ? -1 : 0;
}

static bool is_measuring(const struct worker *worker)
{
	return (worker->stage == PROBING || worker->stage == READY) && !worker->open->halt;
}

static void probe_peers(struct worker *worker)
{
	fm_case_step(worker->open);
	fm_case_watch_progress(worker->open);

	enum fm_thread_state state = fm_segment_state(&worker->open->segment);

	if (state == FM_THREAD_PROBING || state == FM_THREAD_FAILED)
		return;
	worker->stage = READY;
	fm_case_read_counters(worker->open);
	say(worker, fm_message_new(FM_MESSAGE_READY));
}

/* Does what the stage asks for between two messages. */
static int work(struct worker *worker, struct fm_error *error)
{
	if (worker->stage == CONNECTING && follow_connections(worker, error))
		return -1;
	if (worker->stage == PROBING)
		probe_peers(worker);
	if (worker->stage == READY)
		fm_case_measure(worker->open, worker->received);
	if ((worker->stage != PROBING && worker->stage != READY) ||
	    fm_case_check_threads(worker->open, error) == 0)
		return 0;
	worker->stage = FAULTY;
	return -1;
}

/* Returns as fm_line_receive does. While the threads run, their steps are the heartbeat. */
static int receive(struct worker *worker, json_t **message)
{
	if (is_measuring(worker) && !fm_case_has_message(worker->open, worker->received))
		return 0;

	bool waits = worker->stage < CONNECTING || worker->stage > READY;
	int got = fm_line_receive(worker->line, waits ? FM_NEVER : fm_monotonic() + PAUSE, message);

	worker->received += got > 0;
	return got;
}

/* Peers may still be probing while the first reading is taken. */
static void await_counters(void *argument)
{
	struct worker *worker = argument;

	fm_line_beat(worker->line);
	if (is_measuring(worker))
		fm_case_step(worker->open);
}

static int serve(struct fm_line *line)
{
	struct worker worker = {.line = line};
	struct fm_error error;
	json_t *message = NULL;

	worker.counter_reader = fm_counter_reader_new("", await_counters, &worker);
	fm_fabric_prepare_process();
	for (int got; (got = receive(&worker, &message)) >= 0;) {
		if (got > 0 && answer(&worker, message, &error))
			report_failure(&worker, &error);
		if (got > 0)
			json_decref(message);
		if (work(&worker, &error))
			report_failure(&worker, &error);
	}
	fm_counter_reader_free(worker.counter_reader);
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

int fm_worker_main(int socket)
{
	struct fm_line *line = fm_line_open(socket);

	/* Under a launcher it descends from a process in which PMIx had threads. */
	if (fm_process_has_had_threads()) {
		fm_line_excuse(line, FM_LOADING_PATIENCE, "loading its libraries");
		fm_worker_start_afresh(socket);
	}
	return serve(line);
}

int fm_worker_resume(const char *socket)
{
	fm_process_block_interrupts();
	prctl(PR_SET_NAME, "fabmark");
	return serve(fm_line_open((int)strtol(socket, NULL, 10)));
}
