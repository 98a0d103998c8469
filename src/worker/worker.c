/* A worker answers the leader's requests, one case at a time. */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "control/process.h"
#include "worker/threading.h"
#include "worker/worker.h"

/* Between looks at the connections, or for a thread's failure. */
#define PAUSE (200 * FM_MICROSECOND)

static void report_failure(struct fm_worker *worker, const struct fm_error *error)
{
	fm_line_send(worker->line, fm_failure_message(worker->open, error));
}

/* A new worker would get the same provider's threads again, and cannot help having its own. */
static bool new_worker_is_faster(const struct fm_worker *worker)
{
	return worker->open->thread_count == 1 && worker->received > 1 &&
	       fm_process_has_had_threads() &&
	       strcmp(worker->sole_provider, worker->open->tasks->offer.provider) != 0;
}

/* An earlier case may have started CUDA, if only through libfabric, and that forbids a fork. */
static bool is_too_late_to_fork(const struct fm_worker *worker)
{
	const struct fm_case *open = worker->open;

	for (size_t i = 0; worker->has_opened && i < open->task_count; i++)
		if (fm_counter_reader_would_fork(worker->counter_reader, &open->tasks[i].offer))
			return true;
	return false;
}

static void drop_case(struct fm_worker *worker)
{
	if (worker->open)
		fm_case_close(worker->open);
	free(worker->open);
	worker->open = NULL;
	worker->stage = FM_WORKER_IDLE;
}

static int read_case(struct fm_case *open, const json_t *request, struct fm_error *error)
{
	struct fm_open_request asked;

	FM_READ(fm_open_request, &asked, request);

	int status = fm_case_read(open, &asked, error);

	FM_CLEAR(fm_open_request, &asked);
	return status;
}

static int open_case(struct fm_worker *worker, const json_t *request, struct fm_error *error)
{
	if (fm_worker_load_topology(worker, error))
		return -1;
	if (!worker->clock.source)
		fm_clock_init(&worker->clock);
	worker->open = fm_alloc(1, sizeof(*worker->open));
	worker->open->line = worker->line;
	worker->open->topology = worker->topology;
	worker->open->counter_reader = worker->counter_reader;
	worker->open->clock = &worker->clock;
	worker->stage = FM_WORKER_OPENED;
	if (read_case(worker->open, request, error))
		return -1;
	if (new_worker_is_faster(worker) || is_too_late_to_fork(worker)) {
		drop_case(worker);
		fm_line_hand_back(worker->line, request);
		return 0;
	}
	worker->has_opened = true;
	fm_copy(worker->sole_provider, sizeof(worker->sole_provider),
		worker->open->thread_count == 1 ? worker->open->tasks->offer.provider : "");
	for (size_t i = 0; i < worker->open->task_count; i++)
		fm_counter_reader_prepare(worker->counter_reader, &worker->open->tasks[i].offer);

	struct fm_address_message opened = {0};
	int status = fm_case_open(worker->open, &opened, error);

	if (status == 0)
		fm_worker_reply(worker, FM_MESSAGE(FM_MESSAGE_OPENED, fm_address_message, &opened));
	FM_CLEAR(fm_address_message, &opened);
	return status;
}

static int connect_case(struct fm_worker *worker, const json_t *request, struct fm_error *error)
{
	struct fm_address_message addresses;

	FM_READ(fm_address_message, &addresses, request);

	int status = fm_case_deliver(worker->open, &addresses, error);

	FM_CLEAR(fm_address_message, &addresses);
	if (status != 0)
		return -1;
	worker->stage = FM_WORKER_CONNECTING;
	return 0;
}

static int hear_progress(struct fm_worker *worker, const json_t *request, struct fm_error *error)
{
	(void)request;
	(void)error;
	fm_case_hear_progress(worker->open);
	return 0;
}

static int ping(struct fm_worker *worker, const json_t *request, struct fm_error *error)
{
	(void)request;
	(void)error;
	fm_line_send(worker->line, fm_pong());
	return 0;
}

/* The agent takes these itself while the threads may run. */
static int ignore(struct fm_worker *worker, const json_t *request, struct fm_error *error)
{
	(void)worker;
	(void)request;
	(void)error;
	return 0;
}

static int collect(struct fm_worker *worker, const json_t *request, struct fm_error *error)
{
	bool failure_told = worker->stage == FM_WORKER_FAULTY;

	(void)request;
	worker->stage = FM_WORKER_COLLECTED;
	if (fm_case_halt_threads(worker->open, error))
		return -1;
	/* A thread may have failed since the last look at it. Its figures are still wanted. */
	if (!failure_told && fm_case_check_threads(worker->open, error))
		report_failure(worker, error);
	return fm_worker_reply(worker, fm_case_report(worker->open));
}

static int close_case(struct fm_worker *worker, const json_t *request, struct fm_error *error)
{
	(void)request;
	if (worker->open && fm_case_halt_threads(worker->open, error))
		return -1;
	drop_case(worker);
	return fm_worker_reply(worker, fm_message_new(FM_MESSAGE_CLOSED));
}

static const struct request {
	enum fm_message_type type;
	int (*answer)(struct fm_worker *worker, const json_t *request, struct fm_error *error);
	enum fm_worker_stage earliest, latest;
} requests[] = {
	/* Outside a case. */
	{FM_MESSAGE_SURVEY, fm_worker_survey, FM_WORKER_IDLE, FM_WORKER_IDLE},
	{FM_MESSAGE_ROUTES, fm_worker_routes, FM_WORKER_IDLE, FM_WORKER_IDLE},
	{FM_MESSAGE_CHECKUP, fm_worker_checkup, FM_WORKER_IDLE, FM_WORKER_IDLE},
	{FM_MESSAGE_GPUS, fm_worker_gpus, FM_WORKER_IDLE, FM_WORKER_IDLE},
	{FM_MESSAGE_PROBE, fm_worker_probe, FM_WORKER_IDLE, FM_WORKER_IDLE},
	/* At any time. */
	{FM_MESSAGE_PING, ping, FM_WORKER_IDLE, FM_WORKER_COLLECTED},
	{FM_MESSAGE_FACTS, fm_worker_facts, FM_WORKER_IDLE, FM_WORKER_COLLECTED},
	/* A case. */
	{FM_MESSAGE_OPEN, open_case, FM_WORKER_IDLE, FM_WORKER_IDLE},
	{FM_MESSAGE_CONNECT, connect_case, FM_WORKER_OPENED, FM_WORKER_OPENED},
	{FM_MESSAGE_PROGRESS, hear_progress, FM_WORKER_OPENED, FM_WORKER_COLLECTED},
	{FM_MESSAGE_STOP, ignore, FM_WORKER_COLLECTED, FM_WORKER_COLLECTED},
	{FM_MESSAGE_COLLECT, collect, FM_WORKER_PROBING, FM_WORKER_FAULTY},
	{FM_MESSAGE_CLOSE, close_case, FM_WORKER_IDLE, FM_WORKER_COLLECTED},
};

static int answer(struct fm_worker *worker, const json_t *message, struct fm_error *error)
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

static int follow_connections(struct fm_worker *worker, struct fm_error *error)
{
	int state = fm_case_connect(worker->open, error);

	if (state != 0)
		worker->stage = state > 0 ? FM_WORKER_PROBING : FM_WORKER_OPENED;
	return state < 0 ? -1 : 0;
}

static bool is_measuring(const struct fm_worker *worker)
{
	return (worker->stage == FM_WORKER_PROBING || worker->stage == FM_WORKER_READY) &&
	       !worker->open->halt;
}

static void probe_peers(struct fm_worker *worker)
{
	fm_case_step(worker->open);
	fm_case_watch_progress(worker->open);

	enum fm_thread_state state = fm_segment_state(&worker->open->segment);

	if (state == FM_THREAD_PROBING || state == FM_THREAD_FAILED)
		return;
	worker->stage = FM_WORKER_READY;
	fm_case_read_counters(worker->open);
	fm_worker_reply(worker, fm_message_new(FM_MESSAGE_READY));
}

/* Does what the stage asks for between two messages. */
static int work(struct fm_worker *worker, struct fm_error *error)
{
	if (worker->stage == FM_WORKER_CONNECTING && follow_connections(worker, error))
		return -1;
	if (worker->stage == FM_WORKER_PROBING)
		probe_peers(worker);
	if (worker->stage == FM_WORKER_READY)
		fm_case_measure(worker->open, worker->received);
	if ((worker->stage != FM_WORKER_PROBING && worker->stage != FM_WORKER_READY) ||
	    fm_case_check_threads(worker->open, error) == 0)
		return 0;
	worker->stage = FM_WORKER_FAULTY;
	return -1;
}

/* Returns as fm_line_receive does. While the threads run, their steps are the heartbeat. */
static int receive(struct fm_worker *worker, json_t **message)
{
	if (is_measuring(worker) && !fm_case_has_message(worker->open, worker->received))
		return 0;

	bool waits = worker->stage < FM_WORKER_CONNECTING || worker->stage > FM_WORKER_READY;
	int got = fm_line_receive(worker->line, waits ? FM_NEVER : fm_monotonic() + PAUSE, message);

	worker->received += got > 0;
	return got;
}

/* Peers may still be probing while the first reading is taken. */
static void await_counters(void *argument)
{
	struct fm_worker *worker = argument;

	fm_line_beat(worker->line);
	if (is_measuring(worker))
		fm_case_step(worker->open);
}

static int serve(struct fm_line *line)
{
	struct fm_worker worker = {.line = line};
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
