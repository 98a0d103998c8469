/* The inside of a fleet, shared by fleet.c and the ways of starting one. */
#ifndef FABMARK_CONTROL_MEMBER_H
#define FABMARK_CONTROL_MEMBER_H

#include <pthread.h>
#include <sys/queue.h>

#include "control/agent.h"
#include "control/handshake.h"
#include "fabmark/hosts.h"

/* How long a process whose connection has closed may take to exit. */
#define FM_EXIT_GRACE_NS (500 * FM_MILLISECOND)
#define FM_DID_NOT_JOIN "did not join within --timeout (%g s)"

struct fm_member {
	struct fm_fleet *fleet;
	char *name;
	char address[FM_ADDRESS_SIZE], named_address[FM_ADDRESS_SIZE];
	struct fm_channel *channel; /* NULL until it has joined, and once it is lost. */
	char *loss;
	bool loss_told;
	uint64_t resets_sent, resets_done;

	/* Ends the process or connection behind the channel, if any, and adds to the cause. */
	void (*release)(struct fm_member *member, uint64_t deadline, struct fm_error *cause);
	void *carrier;
};

struct fm_fleet {
	struct fm_fleet_spec spec;
	struct fm_loop loop;
	struct fm_key key;
	struct fm_member *members;
	uint32_t size;
	uint32_t awaited;   /* Members yet to join or be lost. */
	uint32_t connected; /* Members with a channel. */
	STAILQ_HEAD(, fm_queued_event) events;
	/* A limit of this machine kept a member from joining. It is no host's fault. */
	struct fm_error shortage;

	/* The pacemaker sends heartbeats while the leader is busy. The lock guards the channels. */
	pthread_t pacemaker;
	pthread_mutex_t lock;
	pthread_cond_t closing;
	bool paced;
};

int fm_fleet_create(const struct fm_fleet_spec *spec, struct fm_fleet **fleet,
		    struct fm_error *error);
/* Makes room for the members, each of which must then be named, and join or be lost. */
void fm_fleet_enrol(struct fm_fleet *fleet, uint32_t size);
/* After an interrupt or a shortage. */
bool fm_fleet_must_give_up(const struct fm_fleet *fleet);
/* Waits up to the timeout for all members. Fails and names the missing, unless that is allowed. */
int fm_fleet_await_quorum(struct fm_fleet *fleet, struct fm_error *error);
/* Makes a gathered fleet ready for use. No process may be forked after this. */
int fm_fleet_commission(struct fm_fleet *fleet, struct fm_error *error);

void fm_member_join(struct fm_member *member, struct fm_channel *channel);
/* Marks the member as lost, once. Its process has until the deadline to exit by itself. */
void fm_member_end(struct fm_member *member, uint64_t deadline, struct fm_error *cause);
/* The same, at once. */
void fm_member_lose(struct fm_member *member, const char *format, ...) FM_PRINTF(2, 3);
/* Forks an agent on this machine. */
int fm_member_start_here(struct fm_member *member, struct fm_error *error);
/* Admits an agent on another host, and gives a local agent 0 the leader's own address. */
void fm_member_welcome(struct fm_member *member, struct fm_channel *channel,
		       const struct fm_introduction *agent);
/* Names the member without the number that has turned out to be a count. */
void fm_member_drop_port(struct fm_member *member, struct fm_host *host);

#endif
