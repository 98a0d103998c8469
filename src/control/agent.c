#include "control/agent.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/monitor.h"
#include "fabmark/limit.h"
#include "fabmark/protocol.h"

/* How long a worker has to leave by itself once its line is closed. */
#define RESET_GRACE_NS (100 * FM_MILLISECOND)
#define FINAL_GRACE_NS FM_SECOND
/* After SIGTERM, which the leader has most likely had too, so that it can collect the results. */
#define NOTICE_NS (3 * FM_SECOND)

/* Timeouts, for a worker that is silent because it gets no CPU. */
enum { MAX_STARVED_SILENCE = 6 };

struct fm_vitals {
	_Atomic uint64_t deadline;
	_Atomic pid_t worker;
	_Atomic bool left;
	char farewell[FM_FATE_SIZE]; /* Why it left. */
};

/* A slow call that the worker has announced. Its next frame ends the excuse. */
struct excuse {
	uint64_t heard_at, patience_ns;
	char activity[64];
};

struct relay {
	struct fm_loop loop;
	struct fm_channel *leader, *worker;
	struct fm_vitals *vitals;
	uint64_t timeout_ns;
	fm_worker_main_fn *worker_main;
	struct excuse excuse;
	struct fm_monitor monitor;
	uint64_t passed;	     /* Messages, to this worker. */
	struct fm_cpu_demand demand; /* The worker's, when it missed a heartbeat. */
	bool awaiting_reset;	     /* Messages still on their way were meant for a lost worker. */
	bool done;
};

static void end_worker(struct relay *relay, uint64_t grace_ns, char *fate)
{
	if (!relay->worker)
		return;
	/* One that has missed its heartbeats is not going to leave by itself. */
	if (fm_channel_silence(relay->worker) > 2 * fm_beat_interval(relay->timeout_ns))
		grace_ns = 0;
	fm_channel_close(relay->worker);
	relay->worker = NULL;
	relay->passed = 0;
	fm_monitor_close(&relay->monitor);
	relay->vitals->deadline = fm_monotonic() + relay->timeout_ns + 2 * FINAL_GRACE_NS;
	fm_process_end(relay->vitals->worker, fm_monotonic() + grace_ns, relay->leader, fate);
	relay->vitals->worker = 0;
}

static void report_loss(struct relay *relay, char *cause)
{
	fm_channel_send_text(relay->leader, FM_FRAME_WORKER_LOST, cause);
	relay->awaiting_reset = true;
	free(cause);
}

static void take_excuse(struct relay *relay, const char *text)
{
	char *activity = NULL;

	relay->excuse.heard_at = fm_channel_last_heard(relay->worker);
	relay->excuse.patience_ns = strtoull(text, &activity, 10);
	fm_copy(relay->excuse.activity, sizeof(relay->excuse.activity),
		activity + strspn(activity, " "));
}

static void follow_case(struct relay *relay, int segment)
{
	struct fm_error error;

	fm_monitor_close(&relay->monitor);
	relay->monitor.leader = relay->leader;
	relay->monitor.worker = relay->vitals->worker;
	if (fm_monitor_open(&relay->monitor, segment, relay->timeout_ns) == 0) {
		fm_monitor_announce(&relay->monitor, relay->passed);
		return;
	}
	/* The segment has gone with the worker, whose end will tell more. */
	if (errno == EINVAL || errno == EIDRM)
		return;
	fm_limit_explain(&error, "attach to its worker's System V shared memory", errno);
	report_loss(relay, fm_format("%s", error.text));
	end_worker(relay, 0, NULL);
}

static void pass_to_worker(struct relay *relay, const struct fm_frame *frame);

static void on_worker_frame(void *owner, struct fm_frame *frame)
{
	struct relay *relay = owner;

	if (frame->kind == FM_FRAME_EXCUSE) {
		take_excuse(relay, frame->bytes);
	} else if (frame->kind == FM_FRAME_SEGMENT) {
		follow_case(relay, (int)strtol(frame->bytes, NULL, 10));
	} else if (frame->kind == FM_FRAME_HAND_BACK) {
		end_worker(relay, RESET_GRACE_NS, NULL);
		pass_to_worker(relay, frame);
	} else {
		fm_channel_send(relay->leader, FM_FRAME_MESSAGE, frame->bytes, frame->length);
	}
}

/* Returns whether that has shortened the worker's silence. */
static bool look_at_case(struct relay *relay)
{
	uint64_t alive_at = fm_monitor_look(&relay->monitor);

	if (!relay->worker || alive_at <= fm_channel_last_heard(relay->worker))
		return false;
	fm_channel_hear(relay->worker, alive_at);
	return true;
}

static bool has_excuse(const struct relay *relay)
{
	return relay->excuse.heard_at == fm_channel_last_heard(relay->worker) &&
	       !fm_process_is_stopped(relay->vitals->worker);
}

static bool knows_demand_in_silence(const struct relay *relay)
{
	return relay->demand.at + fm_channel_silence(relay->worker) > fm_monotonic();
}

/* Only what happens during a silence can excuse it. Looking sooner would disturb a measurement. */
static void watch_silent_worker(struct relay *relay)
{
	if (relay->worker && !knows_demand_in_silence(relay) &&
	    fm_channel_silence(relay->worker) > fm_beat_interval(relay->timeout_ns) * 3 / 2)
		relay->demand = fm_process_demand(relay->vitals->worker);
}

/* With a hundred workers to a CPU, one call into a provider can outlast the timeout. */
static bool worker_may_be_starving(const struct relay *relay)
{
	struct fm_cpu_demand now = fm_process_demand(relay->vitals->worker);

	if (fm_channel_silence(relay->worker) >= MAX_STARVED_SILENCE * relay->timeout_ns)
		return false;
	/* An agent that was held up as well has not watched for long enough to tell. */
	return !knows_demand_in_silence(relay) ||
	       now.at - relay->demand.at < fm_beat_interval(relay->timeout_ns) / 2 ||
	       fm_demand_is_starved(&relay->demand, &now);
}

static bool may_stay_silent(const struct relay *relay)
{
	if (has_excuse(relay) && fm_channel_silence(relay->worker) < relay->excuse.patience_ns)
		return true;
	return worker_may_be_starving(relay);
}

/* NULL unless something outside the worker has kept it from running. */
static const char *describe_hindrance(const struct relay *relay, const struct fm_cpu_demand *now)
{
	if (fm_process_is_stopped(relay->vitals->worker))
		return "a signal or a debugger had stopped it";
	if (knows_demand_in_silence(relay) && fm_demand_is_starved(&relay->demand, now))
		return "it was waiting for a CPU or the kernel, so try fewer agents on that "
		       "machine or a longer --timeout";
	return NULL;
}

static char *explain_silence(const struct relay *relay)
{
	const struct fm_thread_status *slowest = fm_monitor_slowest(&relay->monitor);
	struct fm_cpu_demand now = fm_process_demand(relay->vitals->worker);
	const char *cause = describe_hindrance(relay, &now);

	if (has_excuse(relay))
		return fm_format("its worker had not finished %s after %g s, and was ended",
				 relay->excuse.activity,
				 (double)FM_MAX(relay->excuse.patience_ns, relay->timeout_ns) /
					 FM_SECOND);
	if (!cause && slowest)
		return fm_format(FM_PROVIDER_HUNG, slowest->provider);
	if (!cause)
		cause = now.busy ? "it was still running, so if it was only slow, try a longer "
				   "--timeout"
				 : "it was asleep in a call, and the cause is not known";
	return fm_format("its worker did not respond within the timeout of %g s, and was ended; %s",
			 (double)relay->timeout_ns / FM_SECOND, cause);
}

static void on_worker_lost(void *owner, enum fm_channel_loss loss)
{
	struct relay *relay = owner;
	char fate[FM_FATE_SIZE] = "";
	bool stepped = look_at_case(relay);

	if (loss == FM_CHANNEL_SILENT && (stepped || may_stay_silent(relay))) {
		fm_channel_excuse(relay->worker);
	} else if (loss == FM_CHANNEL_SILENT) {
		report_loss(relay, explain_silence(relay));
		end_worker(relay, 0, NULL);
	} else {
		end_worker(relay, FINAL_GRACE_NS, fate);
		report_loss(relay, fm_format("its worker %s", fate));
	}
}

static int start_worker(struct relay *relay, struct fm_error *error)
{
	static const struct fm_channel_handler handler = {on_worker_frame, on_worker_lost};
	char pace[24];
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fm_limit_fail(error, "start a worker", errno);

	pid_t worker = fm_process_fork(ends[1], ends[1]);

	if (worker == 0) {
		fm_process_yield_memory();
		exit(relay->worker_main(ends[1]));
	}
	if (worker < 0) {
		fm_limit_fail(error, "start a worker", errno);
		close(ends[0]);
		close(ends[1]);
		return -1;
	}
	close(ends[1]);
	relay->vitals->worker = worker;
	relay->worker = fm_channel_open(relay->loop.base, ends[0], ends[0]);
	fm_channel_handle(relay->worker, &handler, relay);
	fm_channel_watch(relay->worker, relay->timeout_ns, false);
	fm_print(pace, sizeof(pace), "%" PRIu64, fm_beat_interval(relay->timeout_ns));
	fm_channel_send_text(relay->worker, FM_FRAME_PACE, pace);
	return 0;
}

static void pass_to_worker(struct relay *relay, const struct fm_frame *frame)
{
	struct fm_error error;

	if (relay->awaiting_reset || fm_monitor_take(&relay->monitor, frame))
		return;
	if (!relay->worker && start_worker(relay, &error) < 0) {
		report_loss(relay, fm_format("%s", error.text));
		return;
	}
	fm_channel_send(relay->worker, FM_FRAME_MESSAGE, frame->bytes, frame->length);
	fm_monitor_announce(&relay->monitor, ++relay->passed);
}

static void leave(struct relay *relay, const char *reason)
{
	if (relay->done)
		return;
	relay->done = true;
	fm_copy(relay->vitals->farewell, sizeof(relay->vitals->farewell), reason);
	relay->vitals->left = true;
	if (*reason)
		fm_channel_send_text(relay->leader, FM_FRAME_BYE, reason);
	end_worker(relay, *reason ? 0 : FINAL_GRACE_NS, NULL);
}

static void on_leader_frame(void *owner, struct fm_frame *frame)
{
	struct relay *relay = owner;

	if (frame->kind == FM_FRAME_MESSAGE) {
		pass_to_worker(relay, frame);
	} else if (frame->kind == FM_FRAME_RESET) {
		end_worker(relay, RESET_GRACE_NS, NULL);
		relay->awaiting_reset = false;
		fm_channel_send_text(relay->leader, FM_FRAME_RESET, "");
	} else {
		leave(relay, frame->kind == FM_FRAME_BYE ? "" : "could not understand the leader");
	}
}

static void on_leader_lost(void *relay, enum fm_channel_loss loss)
{
	static const char *const reasons[] = {
		[FM_CHANNEL_CLOSED] = "lost its connection to the leader",
		[FM_CHANNEL_SILENT] = "left, as the leader was silent for the timeout",
		[FM_CHANNEL_GARBLED] = "could not understand the leader",
	};

	leave(relay, reasons[loss]);
}

static int run_relay(struct relay *relay, int input, int output)
{
	static const struct fm_channel_handler handler = {on_leader_frame, on_leader_lost};
	struct fm_error error;
	uint64_t notice_ns = FM_MIN(NOTICE_NS, relay->timeout_ns / 2);
	uint64_t leave_at = FM_NEVER;

	if (fm_loop_open(&relay->loop, &error) < 0) {
		fm_copy(relay->vitals->farewell, sizeof(relay->vitals->farewell), error.text);
		relay->vitals->left = true;
		return 1;
	}
	relay->leader = fm_channel_open(relay->loop.base, input, output);
	fm_channel_handle(relay->leader, &handler, relay);
	fm_channel_watch(relay->leader, relay->timeout_ns, true);
	while (!relay->done) {
		fm_loop_turn(&relay->loop, FM_MIN(leave_at, fm_monitor_next_look(&relay->monitor)));
		relay->vitals->deadline = fm_monotonic() + relay->timeout_ns;
		look_at_case(relay);
		watch_silent_worker(relay);
		/* The terminal's signals are the leader's to act on: it still wants results. */
		if (relay->loop.interrupt == SIGTERM)
			leave_at = FM_MIN(leave_at, fm_monotonic() + notice_ns);
		if (relay->loop.dismissed || fm_monotonic() >= leave_at)
			leave(relay, "was told to stop");
	}
	return 0;
}

int fm_agent_start(struct fm_agent *agent, int input, int output, uint64_t timeout_ns,
		   fm_worker_main_fn *worker_main, struct fm_error *error)
{
	struct fm_vitals *vitals = mmap(NULL, sizeof(*vitals), PROT_READ | PROT_WRITE,
					MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (vitals == MAP_FAILED)
		return fm_limit_fail(error, "start an agent", errno);
	vitals->deadline = fm_monotonic() + timeout_ns;
	/* The worker of a dead agent then becomes our child, to end and to reap. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	pid_t pid = fm_process_fork(input, output);

	if (pid == 0) {
		struct relay relay = {
			.vitals = vitals, .timeout_ns = timeout_ns, .worker_main = worker_main};

		_exit(run_relay(&relay, input, output));
	}
	if (pid < 0) {
		fm_limit_fail(error, "start an agent", errno);
		munmap(vitals, sizeof(*vitals));
		return -1;
	}
	*agent = (struct fm_agent){pid, vitals};
	return 0;
}

uint64_t fm_agent_deadline(const struct fm_agent *agent)
{
	return agent->pid ? agent->vitals->deadline : FM_NEVER;
}

bool fm_agent_is_over(const struct fm_agent *agent)
{
	return agent->pid &&
	       (fm_process_await(agent->pid, 0, NULL) || fm_monotonic() >= agent->vitals->deadline);
}

void fm_agent_end(struct fm_agent *agent, uint64_t deadline, char *fate)
{
	struct fm_vitals *vitals = agent->vitals;
	bool was_leaving = vitals->left;
	bool by_itself = fm_process_end(agent->pid, deadline, NULL, fate);

	if (was_leaving || (by_itself && vitals->left))
		fm_copy(fate, FM_FATE_SIZE, vitals->farewell);
	else if (!by_itself)
		fm_copy(fate, FM_FATE_SIZE, "had to be ended");
	if (vitals->worker)
		fm_process_end(vitals->worker, 0, NULL, NULL);
	munmap(vitals, sizeof(*vitals));
	*agent = (struct fm_agent){0};
}

int fm_agent_run(struct fm_loop *loop, struct fm_channel *channel, uint64_t timeout_ns,
		 fm_worker_main_fn *worker_main, struct fm_error *error)
{
	struct fm_agent agent;
	char fate[FM_FATE_SIZE];
	int status = fm_agent_start(&agent, fm_channel_input(channel), fm_channel_output(channel),
				    timeout_ns, worker_main, error);

	fm_channel_close(channel);
	if (status < 0)
		return -1;
	while (!fm_agent_is_over(&agent)) {
		if (loop->interrupt == SIGTERM)
			kill(agent.pid, SIGTERM);
		loop->interrupt = 0;
		fm_loop_turn(loop, fm_agent_deadline(&agent));
	}
	fm_agent_end(&agent, 0, fate);
	return *fate ? fm_fail(error, FM_FAILED, "the agent %s", fate) : 0;
}
