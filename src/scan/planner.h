/*
 * The scan of one rail: what to measure next, and what that shows. It knows the network only
 * through a measurer, behind which is the session, or in tests a simulated fabric.
 */
#ifndef FABMARK_SCAN_PLANNER_H
#define FABMARK_SCAN_PLANNER_H

#include "scan/store.h"
#include "scan/verdict.h"

enum fm_try_kind {
	FM_TRY_FIRST,
	FM_TRY_AGAIN,
	FM_TRY_TRIAL, /* It leaves no evidence. */
};

struct fm_scan_try {
	struct fm_way way;
	double pace; /* For loss: the bytes per second to send. */
	enum fm_try_kind kind;
	uint32_t pair;
	struct fm_scan_reading reading; /* Set by the measurer. */
};

struct fm_planner;

/* Each function takes the planner's `context`. */
struct fm_measurer {
	/* Runs cases that share no host, at once if the CPUs allow. Hands each to fm_planner_take.
	 */
	void (*run)(void *context, struct fm_scan_try *tries, size_t count);
	/* How many of these, from the first, `run` would run at once. */
	size_t (*room)(void *context, const struct fm_scan_try *tries, size_t count);
	/* Runs streams of several flows each in one window, and only sets their readings. */
	void (*load)(void *context, struct fm_scan_try *tries, size_t count);
	/* Hands fm_planner_take the row of a case that is not run. */
	void (*skip)(void *context, struct fm_scan_try *skipped, const char *reason);
	/* Why a host is lost, or NULL. */
	const char *(*loss)(void *context, uint32_t host);
	/* What agents on one host have in common, and others do not. */
	const char *(*host_of)(void *context, uint32_t agent);
	bool (*interrupted)(void *context);
	/* `done` is the fraction of the rail's scan that is behind. */
	void (*progress)(void *context, double done, const char *step);
};

/* What the first ping-pongs have shown of a host. */
struct fm_contact {
	uint32_t failures; /* Peers that work, and with which no data passed. */
	bool answered;	   /* With some peer it did. */
};

struct fm_planner {
	/* The caller sets these, and zeroes the rest. */
	const struct fm_measurer *measurer;
	void *context;
	struct fm_result *result; /* With its agents and a verdict. */
	struct fm_scan_store *store;
	const char *rail; /* "" for the only one. */
	bool quick;
	double max_latency_ns, min_bytes_per_second; /* The user's limits, or 0. */
	double link_speed;			     /* In bits per second; 0 if it is not known. */

	struct fm_evidence evidence;
	struct fm_causes causes;
	struct fm_contact *contacts;
	uint32_t *order;    /* The hosts by switch, and then as they were listed. */
	uint32_t *shuffled; /* The same for every scan of so many hosts. */
	size_t width;	    /* How many streams can run at once without slowing each other. */
	json_t *failures;   /* The reasons of failed cases. */
};

/* Scans the rail, and adds its cases to the store and its findings to the result's verdict. */
void fm_planner_scan(struct fm_planner *planner);

/* Takes a try once its reading is set. `row` may be NULL, and may get a notice. */
void fm_planner_take(struct fm_planner *planner, const struct fm_scan_try *tried,
		     struct fm_row *row);

/* An estimate of what the leader and two workers take to open, start and close a case. */
#define FM_SCAN_SET_UP_NS 50000000

/* A quick scan cuts its ping-pongs to this, and their warm-up to a fifth of it. */
#define FM_QUICK_PINGPONG_NS 50000000

/* How many rounds of disjoint pairs a scan starts with. */
uint32_t fm_planner_rounds(uint32_t hosts, bool quick);

/* The rest is for the planner's own files. */

static inline bool fm_planner_interrupted(const struct fm_planner *planner)
{
	return planner->measurer->interrupted(planner->context);
}

static inline const char *fm_planner_name(const struct fm_planner *planner, uint32_t host)
{
	return planner->result->agents.items[host].name;
}

/* Brings the causes up to date. */
void fm_planner_review(struct fm_planner *planner);

/* A try of one of a pair's cells. */
struct fm_scan_try fm_planner_try(const struct fm_planner *planner, uint32_t pair, unsigned cell,
				  enum fm_try_kind kind);

/* Measures the four cases of pairs that share no host. With `insist`, even of hopeless hosts. */
void fm_planner_run_pairs(struct fm_planner *planner, const uint32_t *pairs, size_t count,
			  bool insist);

/* Why a case failed. */
const char *fm_planner_failure(const struct fm_planner *planner, uint32_t pair, unsigned cell);

/* Runs one round between parts that have not met, if any; and between single hosts if asked. */
bool fm_planner_meet(struct fm_planner *planner, bool with_singles);

/* Measures suspects with each other and then again, until the causes are settled. */
void fm_planner_follow_suspects(struct fm_planner *planner);

/* Loads the sides of the cuts. Returns whether another side proves to be the healthy one. */
bool fm_planner_weigh_sides(struct fm_planner *planner);

/* Adds the causes to the verdict. Sets `unfit`, by host, for those that cannot carry a load. */
void fm_planner_report_causes(struct fm_planner *planner, bool *unfit);

/* Part of that: the busy hosts, and the notices. */
void fm_planner_report_doubts(const struct fm_planner *planner, bool *unfit);

/* Adds the groups, the bisection and the cuts that show only under load. */
void fm_planner_load_uplinks(struct fm_planner *planner, const bool *unfit,
			     struct fm_bisection *bisection);

/* Fills in the hosts with a mark above 0, and their switch (see fm_switch_above), if any. */
void fm_planner_describe_group(const struct fm_planner *planner, const int8_t *marks,
			       struct fm_host_group *group);
/* Sets the reason: the cut's hosts, the evidence, and what of theirs to suspect. */
void fm_bad_cut_explain(struct fm_bad_cut *cut, const char *evidence, const char *suspect);

/* Adds a notice that names the rail. */
void fm_planner_notice(const struct fm_planner *planner, const char *code, const char *format, ...)
	FM_PRINTF(3, 4);

#endif
