/* A job, and the state of the repeat of it that is running. */
#ifndef FABMARK_LEADER_JOB_H
#define FABMARK_LEADER_JOB_H

#include "leader/path.h"
#include "leader/session.h"

enum fm_repeat_phase {
	FM_REPEAT_OPEN,
	FM_REPEAT_CONNECT,
	FM_REPEAT_PING,
	FM_REPEAT_RUN,
	FM_REPEAT_COLLECT,
	FM_REPEAT_CLOSE,
	FM_REPEAT_ABORT, /* Takes the place of whichever one failed, and of those after it. */
	FM_REPEAT_OVER,
};

/* An agent's part in one entry, which is one task of its worker. */
struct fm_role {
	size_t entry, end;
};

/* An agent in a repeat. */
struct fm_player {
	struct fm_repeat *repeat;
	uint32_t agent;
	struct fm_role *roles; /* In the order of their entries. */
	size_t role_count;
	json_t *order; /* Its `open` and then its `connect`, while they are put together. */

	bool awaited; /* The phase waits for its answer. */
	bool ready, reported;
	bool failed; /* It sent an error. */
	bool gone;   /* Its worker is. */
	bool owes_facts;

	unsigned pings;
	uint64_t ping_sent_at, round_trip_ns;
	uint64_t clock_ahead; /* Of the leader's, modulo 2^64. */
};

/* Causes from least to most telling. */
enum fm_blame { FM_BLAME_NONE, FM_BLAME_PEER, FM_BLAME_SELF, FM_BLAME_LOSS };

struct fm_repeat {
	struct fm_session *session;
	struct fm_job *job;
	struct fm_player *players;
	size_t player_count, awaited, owing_facts;

	enum fm_repeat_phase phase;
	uint64_t timeout_ns, phase_began_at, deadline;
	uint64_t start_at;  /* On the leader's clock; 0 until it is set. */
	uint64_t settle_at; /* When to give out the intervals that have come, or FM_NEVER. */
	uint64_t passed_progress_at;
	bool stopped;

	enum fm_blame blame;
	struct fm_player *suspect;
};

/* What an agent told of itself when a job failed. */
struct fm_testimony {
	uint32_t agent;
	json_t *resources; /* NULL if its worker was gone, or silent. */
	bool silent;
};

/* The circumstances of a job's error. */
struct fm_mishap {
	enum fm_repeat_phase phase;
	size_t entry;
	int64_t agent, peer; /* Whose error it is, and whom that suspects; or FM_UNKNOWN. */
	bool stalled;	     /* Something stopped, and no call said why. */
	bool lost;	     /* A worker died or fell silent. */
	json_t *complaint;   /* The `error` message, if there was one. */
	struct fm_testimony *testimonies;
	size_t testimony_count;
};

struct fm_job {
	struct fm_point point;
	const struct fm_offer *const *beside;
	/* NULL, or by agent the very offers to use. They must outlive the job. */
	const struct fm_offer *const *pinned;
	bool is_probe;	/* A question of our own: it is not shown, and its failure is not diagnosed.
			 */
	bool no_probes; /* Placement keeps to what the kernel says, and a dead path fails the job.
			 */
	struct fm_record *records;     /* One to each entry. */
	struct fm_witness **witnesses; /* By entry and end, once it has been placed. */
	struct fm_error error;
	size_t culprit; /* The only entry that failed, or SIZE_MAX for all. */
	uint64_t repeats_run;
	bool hung, crashed; /* How it failed. */
	bool unconnected;   /* It failed before a first message had passed between all peers. */
	bool retired;	    /* Its figures stand, but it is not repeated. */
	json_t *precision;
	struct fm_mishap mishap;
	json_t *diagnosis; /* The row's; NULL unless it ran and failed. */
	char *cause;	   /* The diagnosis in words, which ends the error too; or NULL. */
};

/* Marks the job as failed, skipped or interrupted, unless it is already. */
void fm_job_halt(struct fm_job *job, const struct fm_error *error);

/* An agent's, made empty on first use. It is valid until the next call. */
struct fm_testimony *fm_job_testimony(struct fm_job *job, uint32_t agent);

/* Takes a request, and a list of tasks by agent, to each of the job's entries. */
int fm_job_check_memory(const struct fm_session *session, const struct fm_job *job,
			const struct fm_place_request *requests, struct fm_task *const *tasks,
			struct fm_error *error);

/*
 * Places jobs, and sets up a repeat of each with its players' `open` messages. One that cannot run
 * is halted, and its repeat left without players.
 */
void fm_repeats_cast(struct fm_session *session, struct fm_job *const *jobs, size_t count,
		     struct fm_repeat *repeats);
void fm_repeat_free(struct fm_repeat *repeat);

/* Puts the addresses of an `opened` message in its addressees' orders. Returns -1 if it is
 * malformed. */
int fm_repeat_forward_addresses(struct fm_player *sender, const json_t *message);

/* The player of this repeat that an agent is, or NULL. */
struct fm_player *fm_repeat_player(const struct fm_repeat *repeat, uint64_t agent);

/* Takes in an `interval` or `report` message. Both return -1 if it is malformed. */
int fm_repeat_take_interval(struct fm_player *player, const json_t *message);
int fm_repeat_take_report(struct fm_player *player, const json_t *message);
/* Gives out the intervals that all initiators have told of. */
void fm_repeat_settle(struct fm_repeat *repeat);
/* Adds what was measured to the job's records, and judges them. */
void fm_repeat_conclude(struct fm_repeat *repeat);

/* The phases. A repeat moves on by these calls alone, until it is over. */
void fm_repeat_begin(struct fm_repeat *repeat);
void fm_repeat_hear(struct fm_player *player, const json_t *message);
void fm_repeat_lose(struct fm_player *player, const struct fm_error *why);
void fm_repeat_interrupt(struct fm_repeat *repeat);
void fm_repeat_expire(struct fm_repeat *repeat);

#endif
