/* All that the agents have reported about one entry, and the row that it makes. */
#ifndef FABMARK_LEADER_RECORD_H
#define FABMARK_LEADER_RECORD_H

#include "fabmark/counters.h"
#include "fabmark/placement.h"
#include "fabmark/plan.h"
#include "fabmark/progress.h"
#include "leader/timeline.h"

/* Of a collective or a matrix, over all repeats. They are as in struct fm_report_exchange. */
struct fm_end_exchange {
	uint64_t iterations, timed_ns, reducing_ns, paused_ns;
};

struct fm_inflow {
	uint64_t busy_ns, bytes;
};

/* What is known of one end of the row. */
struct fm_end {
	uint32_t agent;
	struct fm_offer offer;
	const char *host; /* It outlives the record. */
	const char *name; /* The agent's, as the user gave it, or NULL. Likewise. */
	size_t host_id;	  /* The first end in the same network namespace of the same machine. */
	struct fm_counts cpus;
	int node, distance;
	bool crowded;
	unsigned thread_rails; /* As in its placement. */
	char *placement;
	char gpu_path[sizeof(((struct fm_placement *)NULL)->gpu_path)];
	struct fm_end_path path;
	struct fm_row_end told; /* The `end` of its latest report. */

	bool initiates;
	bool silent;		 /* A report of its flows is missing. */
	double received;	 /* Of the running repeat's operations. */
	uint32_t fan_out;	 /* Flows that each of its operations crosses. */
	double asked_per_second; /* Operations, in an open loop. */
	struct fm_figures figures;
	double user_seconds, system_seconds, cpu_seconds, preempted_seconds;
	struct fm_counters counters;
	struct fm_end_exchange exchange;

	/* Of the repeat that is running. */
	struct fm_figures streamed; /* Its intervals, which stand in if its report never comes. */
	uint64_t next_interval;
	struct fm_amount delivered[FM_MAX_PARTS];
	bool reported;
};

/*
 * One account of the repeat that is running. The agents of an entry add up to a single one, but
 * each member of a table counts all of its rounds: there each has its own, and the best is taken.
 */
struct fm_account {
	struct fm_figures figures;
	uint64_t begin_ns, end_ns; /* From the common start. */
	uint64_t timed_ns; /* Of an exchange: its iterations, without the pauses between batches. */
	int64_t priority;  /* The highest is the best. */
	struct fm_row_details details;
	struct fm_timeline timeline;
};

struct fm_record {
	const struct fm_entry *entry;
	const struct fm_offer *expected; /* Names the stack if it is never placed; or NULL. */
	struct fm_reading reading;
	/* Each rail that runs has its own ends and flows. Without --rails there is one. */
	size_t rail_count;
	struct fm_end *ends; /* By rail, and then in the order of their agents. */
	size_t end_count;
	struct fm_account *accounts;
	size_t account_count;
	struct fm_flow_run *runs; /* One per flow in the running repeat; NULL unless concurrent. */

	uint64_t window_ns, span_ns; /* Of all repeats together. Rates are taken over the span. */
	double span_doubt;	     /* The highest of the repeats. */
	struct fm_figures total, *parts;
	struct fm_figures *flows;  /* By rail, and then as in the entry. */
	struct fm_inflow *inflows; /* Likewise, or NULL. */
	struct fm_samples service, rounds;
	uint64_t verified_bytes, idle_intervals, skew_ns;
	/* The parts of its row that build up: notices, errors, repeats, intervals and the like. */
	struct fm_row row;
	bool spoilt;	/* Operations did the wrong thing, so it shows no figure for them. */
	bool cut_short; /* Interrupted, or a member was lost: it cannot be held to its plan. */
};

void fm_record_init(struct fm_record *record, const struct fm_entry *entry);
void fm_record_free(struct fm_record *record);

void fm_record_add_notices(struct fm_record *record, const struct fm_notices *notices);

/* Before the first repeat, if several rails are to run. */
void fm_record_set_rails(struct fm_record *record, size_t count);

/* Starts a repeat. Then each of its agents is placed, in order. */
void fm_record_begin(struct fm_record *record, size_t end_count);
void fm_record_placement(struct fm_record *record, size_t end, const struct fm_placement *placement,
			 const struct fm_task *task, const char *host);

/* The end of an agent that was placed. */
const struct fm_end *fm_record_end(const struct fm_record *record, size_t rail, uint32_t agent);

/* Of one of the record's flows. */
struct fm_flow_ends {
	const struct fm_end *from, *to;
} fm_record_flow_ends(const struct fm_record *record, size_t flow);

/* What a part delivered over all flows: in messages, and in bytes towards the targets and back. */
struct fm_part_traffic {
	double messages, forth, back;
} fm_record_part_traffic(const struct fm_record *record, size_t part);

/* What one rail carried per second. */
struct fm_amount fm_record_rail_rate(const struct fm_record *record, size_t rail);

/* Both return -1 if the message is malformed. */
int fm_record_add_interval(struct fm_record *record, size_t end,
			   const struct fm_interval_message *message);
int fm_record_add_report(struct fm_record *record, size_t end, const struct fm_report *report);

/* Appends to `settled` the whole intervals before `limit` that it has not given out yet. */
void fm_record_settle(struct fm_record *record, uint64_t limit, struct fm_row_intervals *settled);

/* Ends the repeat, and appends its last intervals to `settled`. */
void fm_record_finish(struct fm_record *record, struct fm_row_intervals *settled);

/* common_span.c. Keeps a flow's progress, or returns -1 if that is malformed. */
int fm_record_add_run(struct fm_record *record, size_t index, const struct fm_report_flow *flow);
void fm_end_set_delivered(struct fm_end *end, const struct fm_report *report);
/* Leaves out of the repeat's rates what did not arrive while all flows ran. Returns that time. */
uint64_t fm_record_take_span(struct fm_record *record, struct fm_account *account);

/* Fails if the figures so far do not make a good measurement. */
int fm_record_check(const struct fm_record *record, struct fm_error *error);

/* Appends to a row's notices what is doubtful about its figures. */
void fm_record_add_figure_notices(const struct fm_record *record, struct fm_row_notices *notices);

/* Starts `row`. `error` is why the case failed or was skipped, if it has a fault. */
void fm_record_row(const struct fm_record *record, const struct fm_error *error,
		   struct fm_row *row);
/* Sets only the fields that say which case a row is. */
void fm_record_identify(const struct fm_record *record, struct fm_row *row);

static inline const char *fm_end_name(const struct fm_end *end)
{
	return end->name ? end->name : end->host;
}

static inline bool fm_record_measured(const struct fm_record *record)
{
	return record->row.repeats.count > 0;
}

static inline size_t fm_record_agent_count(const struct fm_record *record)
{
	return record->end_count / record->rail_count;
}

static inline size_t fm_record_flow_count(const struct fm_record *record)
{
	return record->rail_count * record->entry->flow_count;
}

/* Where the grid of intervals starts, counted from the common start. */
static inline uint64_t fm_record_origin(const struct fm_record *record)
{
	return record->entry->settings.delay_ns + record->entry->settings.warmup_ns;
}

static inline unsigned fm_entry_ops(const struct fm_entry *entry)
{
	unsigned ops = 0;

	for (size_t i = 0; i < entry->part_count; i++)
		ops |= FM_OP_BIT(entry->parts[i].op);
	return ops;
}

#endif
