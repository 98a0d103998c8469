/* A job: its records, and how it failed. */
#ifndef FABMARK_LEADER_JOB_H
#define FABMARK_LEADER_JOB_H

#include "leader/job_rails.h"
#include "leader/path_fields.h"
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

/* What an agent told of itself when a job failed. */
struct fm_agent_facts {
	uint32_t agent;
	struct fm_host_resources resources; /* Absent if its worker was gone, or silent. */
	bool silent;
};

/* The circumstances of a job's error. */
struct fm_job_failure {
	enum fm_repeat_phase phase;
	size_t entry;
	int64_t rail;	     /* Among those of the entry's record, or FM_UNKNOWN. */
	int64_t agent, peer; /* Whose error it is, and whom that suspects; or FM_UNKNOWN. */
	bool stalled;	     /* Something stopped, and no call said why. */
	bool lost;	     /* A worker died or fell silent. */
	struct fm_error_message message; /* Absent if there was none. */
	struct fm_agent_facts *agents;
	size_t agent_count;
};

struct fm_job {
	struct fm_point point;
	const struct fm_offer *const *beside;
	/* NULL, or by agent the very offers to use. They must outlive the job. */
	const struct fm_offer *const *pinned;
	bool is_probe;	/* Of a path: it is not shown, and its failure is not diagnosed. */
	bool no_probes; /* Placement goes by the routes, and a dead path fails the job. */
	struct fm_record *records;	 /* One to each entry. */
	struct fm_path_end **path_ends;	 /* By entry and end, once it has been placed. */
	struct fm_entry_rails *rails;	 /* One per entry. */
	const struct fm_job *rates_like; /* See fm_job_share_rate_like; or NULL. */
	/* NULL, or the job of which this one measures `only_rail` alone. */
	const struct fm_job *all_rails;
	size_t only_rail;
	struct fm_error error;
	size_t failed_entry; /* The only entry that failed, or SIZE_MAX for all. */
	uint64_t repeats_run;
	bool hung, crashed; /* How it failed. */
	bool unconnected;   /* It failed before a first message had passed between all peers. */
	bool retired;	    /* Its figures stand, but it is not repeated. */
	struct fm_row_precision precision;
	struct fm_job_failure failure;
	struct fm_failure_facts *diagnosis; /* The row's; NULL unless it ran and failed. */
	char *cause; /* The diagnosis in words, which ends the error too; or NULL. */
};

/* Marks the job as failed, skipped or interrupted, unless it is already. */
void fm_job_halt(struct fm_job *job, const struct fm_error *error);

/* Forgets its figures and its failure. It keeps the notices that it had before it first ran. */
void fm_job_restart(struct fm_job *job);

/* An agent's, made empty on first use. It is valid until the next call. */
struct fm_agent_facts *fm_job_agent_facts(struct fm_job *job, uint32_t agent);

/* Takes all of a job's requests, each with the tasks of its placements. */
int fm_job_check_memory(const struct fm_session *session, const struct fm_place_request *requests,
			struct fm_task *const *tasks, size_t count, struct fm_error *error);

/*
 * Sets the `diagnosis` of jobs that have just failed together, and adds the cause to their errors.
 * It costs at most three exchanges for all of them, and none after Ctrl-C.
 */
void fm_jobs_diagnose(struct fm_session *session, struct fm_job *const *jobs, size_t count);

#endif
