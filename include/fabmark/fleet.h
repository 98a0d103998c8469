/*
 * The leader's line to its agents, however they were started.
 *
 * An agent is a small process that never calls libfabric. It relays messages to and from its
 * worker, a child that it starts when a message comes and none is running. So a provider that
 * crashes or hangs takes only a worker with it. The messages are in protocol.h.
 */
#ifndef FABMARK_FLEET_H
#define FABMARK_FLEET_H

#include "fabmark/settings.h"

struct fm_fleet;

enum fm_event_kind {
	FM_EVENT_MESSAGE,
	FM_EVENT_WORKER_LOST, /* It died, or fell silent and was ended. The agent lives on. */
	FM_EVENT_AGENT_LOST,  /* For good, and told once. */
	FM_EVENT_INTERRUPT,   /* SIGINT, SIGTERM or SIGHUP reached the leader. */
	FM_EVENT_DEADLINE,
};

struct fm_event {
	enum fm_event_kind kind;
	uint32_t agent;
	json_t *message;       /* The caller releases it. */
	struct fm_error error; /* For a loss: names the agent and the cause. */
};

/* A worker's whole life, on its end of a socket pair. Returns its exit status. */
typedef int fm_worker_main_fn(int socket);

struct fm_fleet_spec {
	const struct fm_options *options;
	const char *host;      /* A command's HOST operand, or NULL: agent 1, after a local one. */
	uint32_t local_agents; /* How many to start if no host is named and there is no launcher. */
	uint64_t timeout_ns;
	bool tolerate_absent; /* Agents that cannot be reached start out lost, with no event. */
	fm_worker_main_fn *worker_main;
};

/*
 * Starts or reaches all agents, in parallel and within the timeout. On a rank of a launcher other
 * than the first it serves as an agent instead, until the leader is done, and then returns 1.
 */
int fm_fleet_open(const struct fm_fleet_spec *spec, struct fm_fleet **fleet,
		  struct fm_error *error);

/* Whether this process is such a rank, and so must print and write nothing. */
bool fm_fleet_is_follower(void);

/* Ends every process that it started, and waits a bounded time for them. */
void fm_fleet_close(struct fm_fleet *fleet);

uint32_t fm_fleet_size(const struct fm_fleet *fleet);
/* As the user typed it; "agent 1" for a local one. */
const char *fm_fleet_name(const struct fm_fleet *fleet, uint32_t agent);
/* The numeric address of the agent's end of its connection, or "" if it has none. */
const char *fm_fleet_address(const struct fm_fleet *fleet, uint32_t agent);
/*
 * The numeric address that the user's name for the agent stood for, in HOST or --hosts: the one
 * that was typed, else the one that was dialled or that ssh reached. It is "" for an agent that was
 * started here or by a launcher, and where ssh does not tell. Behind NAT or a tunnel it is none of
 * the agent's own addresses.
 */
const char *fm_fleet_named_address(const struct fm_fleet *fleet, uint32_t agent);
/* "NAME: why it is lost", or NULL until that has been told. */
const char *fm_fleet_loss(const struct fm_fleet *fleet, uint32_t agent);

/* Takes over the message and never blocks. A message to a lost agent is dropped. */
void fm_fleet_send(struct fm_fleet *fleet, uint32_t agent, json_t *message);

/* Ends the agent's worker, if it has one. No event of that worker is given after this call. */
void fm_fleet_reset(struct fm_fleet *fleet, uint32_t agent);

/* The next event, by a deadline on fm_monotonic(). Between calls, a thread keeps up heartbeats. */
void fm_fleet_next(struct fm_fleet *fleet, uint64_t deadline, struct fm_event *event);

/* `fabmark serve`, and `fabmark agent` on standard input and output. Both run until ended. */
int fm_serve(const struct fm_options *options, fm_worker_main_fn *worker_main,
	     struct fm_error *error);
int fm_serve_stdio(fm_worker_main_fn *worker_main, struct fm_error *error);

/* A worker's line to its agent. */
struct fm_line;

struct fm_line *fm_line_open(int socket);
void fm_line_close(struct fm_line *line);

/* Takes over the message, and returns once it is written. Fails if the agent is gone. */
int fm_line_send(struct fm_line *line, json_t *message);

/*
 * Waits until a message comes (1), the deadline passes (0), or the agent is gone (-1). It sends the
 * worker's heartbeats. A worker is ended if, for the run's timeout, it stays away from this call
 * and from fm_line_beat, and a thread in its segment takes no step.
 */
int fm_line_receive(struct fm_line *line, uint64_t deadline, json_t **message);
/* Cheap: it sends a heartbeat only if one is due. */
void fm_line_beat(struct fm_line *line);
/*
 * Announces one slow call, such as "loading libfabric". Until its next fm_line_beat the worker may
 * be silent for `patience_ns`, if that is longer than the timeout and its process is not stopped.
 */
void fm_line_excuse(struct fm_line *line, uint64_t patience_ns, const char *activity);
/* Has the agent follow the case in that segment (see segment.h). */
void fm_line_share(struct fm_line *line, int segment);
/* Has the agent end this worker, and give the request to a new one. */
void fm_line_hand_back(struct fm_line *line, const json_t *request);
/* Has the agent look at the segment at once. It is the only call that other threads may make. */
void fm_line_wake_agent(const struct fm_line *line);

#endif
