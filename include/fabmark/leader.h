/* The leader: what commands use to run points on agents and to get rows back. */
#ifndef FABMARK_LEADER_H
#define FABMARK_LEADER_H

#include "fabmark/placement.h"
#include "fabmark/plan.h"
#include "fabmark/protocol.h"
#include "fabmark/result.h"

/* A fleet whose agents have been surveyed. */
struct fm_session;

struct fm_session_spec {
	const struct fm_options *options;
	const char *host;      /* A command's HOST operand, or NULL: agent 1, after a local one. */
	uint32_t local_agents; /* How many to start if no host is named and there is no launcher. */
	uint64_t timeout_ns;   /* 0 for that of the options. */
	json_t *settings;      /* For fm_lead's result; NULL for fm_options_echo's. */
	bool tolerate_absent;  /* Agents that cannot be reached or surveyed start out lost. */
};

/* Returns 1, and no session, on a launcher's follower that has served its leader to the end. */
int fm_session_open(const struct fm_session_spec *spec, struct fm_session **session,
		    struct fm_error *error);
void fm_session_close(struct fm_session *session);

const struct fm_options *fm_session_options(const struct fm_session *session);
uint32_t fm_session_size(const struct fm_session *session);
/* As the user typed it. */
const char *fm_session_name(const struct fm_session *session, uint32_t agent);
/* Why the agent is lost, or NULL if it is not. */
const char *fm_session_loss(const struct fm_session *session, uint32_t agent);
/* The survey message of protocol.h, as it came and parsed. NULL if the agent never gave one. */
const json_t *fm_session_survey(const struct fm_session *session, uint32_t agent);
const struct fm_site *fm_session_site(const struct fm_session *session, uint32_t agent);
/* All absent if it gave none. */
const struct fm_survey_summary *fm_session_summary(const struct fm_session *session,
						   uint32_t agent);
/* Gives each site its GPUs, unless that has been done. No job may be running. */
void fm_session_list_gpus(struct fm_session *session);

/* After Ctrl-C, jobs return at once and their rows are skipped. */
bool fm_session_interrupted(const struct fm_session *session);

/*
 * Refuses a provider of the options, or of a plan unless that is NULL, that no agent has or knows
 * to be absent. fm_lead does so for the options.
 */
int fm_session_check_providers(const struct fm_session *session, const struct fm_plan *plan,
			       struct fm_error *error);

/* Likewise refuses a share of line rate if no link between the agents has a known speed. */
int fm_session_check_line_rate(const struct fm_session *session, const struct fm_plan *plan,
			       struct fm_error *error);

/*
 * The median speed of the links that the agents would use, in bits per second; 0 if none is known.
 * With a rail, those are its ports. Otherwise each agent is placed beside the next.
 */
struct fm_rail_ports;
double fm_session_link_speed(const struct fm_session *session, const struct fm_settings *settings,
			     const struct fm_rail_ports *rail);

/* The offers that agents 0 and 1 would use for these settings. `beside` is as for a job. */
int fm_session_place_pair(const struct fm_session *session, const struct fm_settings *settings,
			  const struct fm_offer *const *beside, const struct fm_offer *offers[2],
			  struct fm_error *error);

/* Keeps the first bad input that placement finds. It ends a command that measures nothing. */
void fm_session_refuse(struct fm_session *session, const struct fm_error *why);

/* Says on standard error what runs next. `done` is the fraction of the command that is behind. */
void fm_session_progress(struct fm_session *session, double done, const char *format, ...)
	FM_PRINTF(3, 4);

struct fm_request {
	uint32_t agent;
	json_t *message; /* It is taken over. */

	json_t *reply; /* NULL after an error, a loss or silence. The caller releases it. */
	bool awaited;  /* No answer came, and its worker has been ended. */
};

/*
 * Sends requests of protocol.h, at most one per agent, and waits for all replies or Ctrl-C. No job
 * may be running, since other agents' messages are dropped.
 */
void fm_session_request(struct fm_session *session, struct fm_request *requests, size_t count,
			uint64_t patience_ns);

/* A point, and all that its repeats have measured so far. */
struct fm_job;

/* The point's entries must outlive the job. Their settings may be changed between repeats. */
struct fm_job *fm_job_new(const struct fm_point *point);
void fm_job_free(struct fm_job *job);

/* By agent, the offers whose ports to stay on (see fm_place_request). They must outlive the job. */
void fm_job_stay_beside(struct fm_job *job, const struct fm_offer *const *offers);

/* Names the stack in its rows in case it is never placed. The offer must outlive the job. */
void fm_job_expect_offer(struct fm_job *job, const struct fm_offer *offer);

/* A path that is dead then fails the job, in place of being passed over (see fm_place_request). */
void fm_job_forbid_probes(struct fm_job *job);

/*
 * Divides an offered rate among the rails by what each carried in another job with the same rails,
 * which must outlive this one.
 */
void fm_job_share_rate_like(struct fm_job *job, const struct fm_job *other);

/* Adds a notice to each of the job's rows. */
void fm_job_notice(struct fm_job *job, const char *code, const char *format, ...) FM_PRINTF(3, 4);

/*
 * Runs one more repeat of each job, all at the same time; no two may share an agent. Each fails or
 * is skipped on its own, and is from then on left out.
 */
void fm_session_run(struct fm_session *session, struct fm_job *const *jobs, size_t count);

struct fm_series_rules {
	double done_before, done_after; /* For progress: the fractions of the command. */
	uint64_t budget_ns; /* Unless 0, no new pass of repeats starts once this is spent. */
	bool one_chance;    /* A stack that crashes or hangs once is not tried again. */
};

/* Runs jobs one by one, with their repeats interleaved, with progress, and with --precision. */
void fm_session_run_series(struct fm_session *session, struct fm_job *const *jobs, size_t count,
			   const struct fm_series_rules *rules);

/* Why the job failed or was skipped; the fault is FM_NO_FAULT if it did not. */
const struct fm_error *fm_job_error(const struct fm_job *job);

/* Whether a worker hung or crashed, so that another try may only cost the timeout again. */
bool fm_job_hung_or_crashed(const struct fm_job *job);

/* Starts `row` as that of one of the entries, over all repeats so far. The caller clears it. */
void fm_job_row(const struct fm_job *job, size_t entry, struct fm_row *row);
/* Appends the rows of all entries. */
void fm_job_add_rows(const struct fm_job *job, struct fm_rows *rows);

/* Runs a plan as a series, and puts its rows, settings and aliases in the result. */
void fm_session_run_plan(struct fm_session *session, struct fm_plan *plan,
			 struct fm_result *result);

/* How many agents --hosts or --agents stand for, before any is started; 0 without either. */
int fm_agents_asked_for(const struct fm_options *options, uint32_t *count, struct fm_error *error);

/* The spec of a command that takes [HOST], or else --agents or --hosts. */
struct fm_session_spec fm_session_spec_for(const struct fm_options *options);

/* Adds rows and whatever else to the result. Returns -1 with an error, 0, or FM_EXIT_VERDICT. */
typedef int fm_lead_fn(struct fm_session *session, struct fm_result *result, void *context,
		       struct fm_error *error);

/*
 * A measuring command from end to end: checks the output paths, opens a session, calls `lead`,
 * and publishes the result whatever happened, short of bad input. Failed rows give FM_EXIT_FAILED,
 * unless the spec tolerates absent agents and `lead` gave a verdict, which then accounts for them.
 */
enum fm_exit fm_lead(const struct fm_session_spec *spec, fm_lead_fn *lead, void *context,
		     struct fm_error *error);

/* A job between agents 0 and 1 that owns its entries, for commands that make their own points. */
struct fm_pair {
	struct fm_entry entries[2];
	size_t entry_count;
	struct fm_job *job;
};

/* These settings as a ping-pong, without what only a stream can have. */
struct fm_settings fm_as_pingpong(const struct fm_settings *settings);
/* Without replies, and at one size. */
struct fm_settings fm_as_stream(const struct fm_settings *settings);

/* Adds an entry. `detail`, unless NULL, tells its key from those of others with the same name. */
struct fm_entry *fm_pair_add(struct fm_pair *pair, const char *name, const char *detail,
			     const struct fm_settings *settings);

/* Makes the job, after which the pair must not move. */
struct fm_job *fm_pair_start(struct fm_pair *pair);

/* Lowers an entry's size to what both offers carry, with a notice. Its key stays as asked. */
void fm_pair_clamp(struct fm_pair *pair, size_t entry, const struct fm_offer *const offers[2]);

/* Runs pairs that have been started as a series. */
void fm_pairs_run(struct fm_session *session, const struct fm_pair *pairs, size_t count,
		  const struct fm_series_rules *rules);

/* Also takes a pair that is all zeros. */
void fm_pair_free(struct fm_pair *pair);

/* Fails unless the session has exactly two agents. */
int fm_pair_check_session(const struct fm_session *session, struct fm_error *error);

#endif
