/*
 * An entry with rails. Each rail is one more task on each of the entry's agents, and the entry's
 * record adds them up. A rail that fails is dropped, and the job starts again without it.
 */
#ifndef FABMARK_LEADER_JOB_RAILS_H
#define FABMARK_LEADER_JOB_RAILS_H

#include "fabmark/leader.h"
#include "fabmark/rails.h"

/* The notice for a rail that ran with the others, and then failed on its own. */
#define FM_RAIL_ALONE_FAILED "rail-alone-failed"

struct fm_entry_rails {
	bool chosen;
	struct fm_rail_list list; /* Empty if the entry runs without rails. */
	struct fm_rail_figures {
		double weight; /* For its share of an offered rate. */
		double alone;  /* Bytes per second; NAN until measured. */
	} * figures;
	size_t notice_count; /* The record's notices that outlast a restart. */
};

/* A rail that did not connect two agents, which later jobs need not wait for. */
struct fm_dead_rail {
	uint32_t peer;
	const struct fm_offer *offer; /* That of the agent that did not hear from `peer`. */
	char *reason;
};

void fm_entry_rails_free(struct fm_entry_rails *rails);

/* Before an entry's first repeat. `request` is its own, without rails. */
void fm_job_choose_rails(const struct fm_session *session, struct fm_job *job, size_t entry,
			 struct fm_place_request *request);

/* The rails of an entry, which for a job that measures one alone are another job's. */
const struct fm_entry_rails *fm_job_rails(const struct fm_job *job, size_t entry);
bool fm_job_runs_rail(const struct fm_job *job, size_t entry, size_t rail);
size_t fm_job_running_rails(const struct fm_job *job, size_t entry);

/* Cuts the entry's totals, such as its rate, down to the share of one rail. */
void fm_job_share_out(struct fm_job *job, size_t entry, size_t rail, struct fm_settings *settings);

/* For a job that has just failed: sets its failure's rail if the figures point to one. */
void fm_job_find_failed_rail(struct fm_job *job);

/* If one of several rails made the job fail, drops it, restarts the job and returns true. */
bool fm_job_drop_failed_rail(struct fm_session *session, struct fm_job *job);

/* rail_fields.c. Adds the rails to a row that is otherwise complete. */
void fm_job_describe_rails(const struct fm_job *job, size_t entry, struct fm_row *row);

/* rails_alone.c. Measures each rail of jobs that have run, and says if they share a limit. */
void fm_session_run_rails_alone(struct fm_session *session, struct fm_job *const *jobs,
				size_t count, double done_before);

#endif
