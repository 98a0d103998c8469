/* The repeat of a job that is running, from `open` to `closed`. */
#ifndef FABMARK_LEADER_REPEAT_H
#define FABMARK_LEADER_REPEAT_H

#include "leader/job.h"

/* Where the figures of one of a worker's tasks go. */
struct fm_task_ref {
	size_t entry, end;
	size_t rail; /* Among those of the entry's record. */
};

/* An address that an agent is to get. */
struct fm_address_ref {
	uint32_t task, from;
	json_t *body; /* The repeat's. */
	json_t *detail;
};

/* An agent in a repeat. */
struct fm_participant {
	struct fm_repeat *repeat;
	uint32_t agent;
	struct fm_task_ref *tasks; /* In the order of their entries. */
	size_t task_count;
	struct fm_open_request open;	  /* The request, until it is sent. */
	struct fm_address_ref *addresses; /* Its peers', until `connect` is sent. */
	size_t address_count;

	bool awaited; /* The phase waits for its reply. */
	bool ready, reported;
	bool failed; /* It sent an error. */
	bool gone;   /* Its worker is. */
	bool owes_facts;

	unsigned pings;
	uint64_t ping_sent_at, round_trip_ns;
	uint64_t clock_ahead; /* Of the leader's, modulo 2^64. */
};

/* Where an error points. One that is later in this list replaces an earlier one. */
enum fm_error_origin {
	FM_ORIGIN_NONE,
	FM_ORIGIN_PEER,
	FM_ORIGIN_SELF,
	FM_ORIGIN_HANG, /* A provider's call can hang on a lock that a frozen peer holds. */
	FM_ORIGIN_LOSS,
};

struct fm_repeat {
	struct fm_session *session;
	struct fm_job *job;
	struct fm_participant *participants;
	size_t participant_count, awaited, owing_facts;
	json_t *addresses; /* The body of each, once. */

	enum fm_repeat_phase phase;
	uint64_t timeout_ns, phase_began_at, deadline;
	uint64_t start_at;  /* On the leader's clock; 0 until it is set. */
	uint64_t settle_at; /* When to show the intervals that have come, or FM_NEVER. */
	uint64_t passed_progress_at;
	bool stopped;

	enum fm_error_origin origin;
	struct fm_participant *suspect; /* The peer that the first error named. */
};

/*
 * assign.c. Places jobs, and sets up a repeat of each with its `open` requests. A job that cannot
 * run is halted, and its repeat is left without participants.
 */
void fm_repeats_assign(struct fm_session *session, struct fm_job *const *jobs, size_t count,
		       struct fm_repeat *repeats);
void fm_repeat_free(struct fm_repeat *repeat);
/* NULL if the agent takes no part in this repeat. */
struct fm_participant *fm_repeat_participant(const struct fm_repeat *repeat, uint64_t agent);

/* address_exchange.c. Takes in an `opened` message, or returns -1 if it is malformed. */
int fm_repeat_take_addresses(struct fm_participant *sender, const json_t *message);
/* Makes the `connect` request, and then drops the participant's addresses. */
json_t *fm_participant_connect_request(struct fm_participant *participant);
void fm_participant_drop_addresses(struct fm_participant *participant);

/* collect.c. Take in an `interval` or `report` message, or return -1 if it is malformed. */
int fm_repeat_take_interval(struct fm_participant *participant, const json_t *message);
int fm_repeat_take_report(struct fm_participant *participant, const json_t *message);
/* Shows the intervals that all initiators have reported. */
void fm_repeat_settle(struct fm_repeat *repeat);
/* Adds what was measured to the job's records, and checks them. */
void fm_repeat_finish(struct fm_repeat *repeat);

/* repeat.c. A repeat moves through its phases by these calls alone, until it is over. */
void fm_repeat_begin(struct fm_repeat *repeat);
void fm_repeat_receive(struct fm_participant *participant, const json_t *message);
void fm_repeat_lose(struct fm_participant *participant, const struct fm_error *why);
void fm_repeat_interrupt(struct fm_repeat *repeat);
void fm_repeat_expire(struct fm_repeat *repeat);

/* participant.c */
void fm_participant_send(struct fm_participant *participant, json_t *message);
/* Sends a message that has only a type. */
void fm_participant_signal(struct fm_participant *participant, enum fm_message_type type);
void fm_participant_await(struct fm_participant *participant, bool awaited);
void fm_participant_await_facts(struct fm_participant *participant, bool owes);
/* Ends its worker. */
void fm_participant_dismiss(struct fm_participant *participant);

/* abort.c. Gives the job this error unless it has a better one, and aborts the repeat. */
void fm_repeat_fail(const struct fm_participant *participant, enum fm_error_origin origin,
		    const struct fm_error *error, const struct fm_error_message *message);
void fm_repeat_take_error(struct fm_participant *participant, const json_t *message);
void fm_repeat_take_facts(struct fm_participant *participant, const json_t *message);
/* For a worker that died or fell silent. */
void fm_repeat_give_up(struct fm_participant *participant, const struct fm_error *why);
/* At the end of an abort: says so in the error if the suspect never replied. */
void fm_repeat_check_suspect(struct fm_repeat *repeat);

#endif
