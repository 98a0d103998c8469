/* `fabmark serve`: one run after another, each in a child. */
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config.h"
#include "control/agent.h"
#include "control/gate.h"
#include "fabmark/limit.h"

/* A run whose leader has just gone takes a moment to end, which is no reason to say "busy". */
#define QUEUE_NS FM_SECOND

struct caller {
	struct fm_channel *channel;
	uint64_t timeout_ns, deadline;
};

struct server {
	struct fm_loop loop;
	struct fm_key key;
	fm_worker_main_fn *worker_main;
	bool quiet;
	struct fm_agent agent;
	char leader[FM_ADDRESS_SIZE];
	struct caller next;
};

/* A log that nobody reads must not stop the server, so a line that would block is left out. */
static FM_PRINTF(2, 3) void log_line(const struct server *server, const char *format, ...)
{
	char line[sizeof(struct fm_error)];
	va_list arguments;

	if (server->quiet ||
	    poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) <= 0)
		return;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	fprintf(stderr, "%s\n", line);
}

static void say_busy(const struct server *server, struct fm_channel *channel)
{
	char reason[FM_ADDRESS_SIZE + 64];

	fm_print(reason, sizeof(reason), "it is busy with a run from %s; try again when that ends",
		 server->leader);
	fm_channel_send_text(channel, FM_FRAME_BYE, reason);
	fm_channel_close(channel);
}

static void start_run(struct server *server, const struct caller *caller)
{
	struct fm_introduction own = fm_introduction_for(caller->channel);
	struct fm_error error;

	fm_copy(server->leader, sizeof(server->leader), own.peer_address);
	fm_introduce(caller->channel, &own);
	if (fm_agent_start(&server->agent, fm_channel_input(caller->channel),
			   fm_channel_output(caller->channel), caller->timeout_ns,
			   server->worker_main, &error) < 0) {
		fm_channel_send_text(caller->channel, FM_FRAME_BYE, error.text);
		log_line(server, "run from %s: %s", server->leader, error.text);
	} else {
		log_line(server, "run from %s: started", server->leader);
	}
	fm_channel_close(caller->channel);
}

static void end_run(struct server *server)
{
	char fate[FM_FATE_SIZE];

	fm_agent_end(&server->agent, 0, fate);
	log_line(server, "run from %s: %s%s", server->leader, *fate ? "the agent " : "finished",
		 fate);
}

static void admit(void *owner, struct fm_channel *channel, const struct fm_introduction *leader)
{
	struct server *server = owner;

	if (server->next.channel)
		say_busy(server, channel);
	else
		server->next =
			(struct caller){channel, leader->timeout_ns,
					fm_monotonic() + FM_MIN(QUEUE_NS, leader->timeout_ns / 2)};
}

static void refused(void *server, const char *address, const char *reason)
{
	log_line(server, "refused %s: %s", address, reason);
}

static void attend(struct server *server)
{
	if (fm_agent_is_over(&server->agent))
		end_run(server);
	/* This process inherits the children of a killed worker. */
	while (!server->agent.pid && waitpid(-1, NULL, WNOHANG) > 0)
		continue;
	if (!server->next.channel || (server->agent.pid && fm_monotonic() < server->next.deadline))
		return;
	if (server->agent.pid)
		say_busy(server, server->next.channel);
	else
		start_run(server, &server->next);
	server->next = (struct caller){.deadline = FM_NEVER};
}

static void announce(const struct server *server, const struct fm_addresses *addresses)
{
	for (size_t i = 0; i < addresses->count; i++) {
		bool v6 = addresses->items[i].any.sa_family == AF_INET6;
		char address[FM_ADDRESS_SIZE];

		fm_address_text(&addresses->items[i], address);
		fprintf(stderr, "fabmark %s is listening on %s%s%s:%u with the key in %s\n",
			PACKAGE_VERSION, v6 ? "[" : "", address, v6 ? "]" : "",
			fm_address_port(&addresses->items[i]), server->key.path);
	}
}

static int serve(struct server *server, const struct fm_options *options, struct fm_error *error)
{
	struct fm_gate_spec spec = {.name = options->listen,
				    .port = (uint16_t)options->port,
				    .key = &server->key,
				    .admit = admit,
				    .refused = refused,
				    .owner = server};
	struct fm_gate *gate = fm_gate_open(server->loop.base, &spec, error);

	if (!gate)
		return -1;
	/* Otherwise callers would wait at a port that never answers. */
	if (fm_limit_check_descriptors(1, "take a connection", error) < 0) {
		fm_gate_close(gate);
		return -1;
	}
	announce(server, fm_gate_addresses(gate));
	while (!server->loop.interrupt) {
		attend(server);
		fm_loop_turn(&server->loop,
			     FM_MIN(server->next.deadline, fm_agent_deadline(&server->agent)));
	}
	fm_gate_close(gate);
	fm_channel_close(server->next.channel);
	if (server->agent.pid)
		end_run(server);
	return server->loop.interrupt == SIGINT ? fm_fail(error, FM_INTERRUPTED, "interrupted") : 0;
}

int fm_serve(const struct fm_options *options, fm_worker_main_fn *worker_main,
	     struct fm_error *error)
{
	struct server server = {
		.worker_main = worker_main, .quiet = options->quiet, .next.deadline = FM_NEVER};

	if (fm_key_load(options->key_file, true, &server.key, error) < 0 ||
	    fm_loop_open(&server.loop, error) < 0)
		return -1;

	int status = serve(&server, options, error);

	fm_loop_close(&server.loop);
	return status;
}
