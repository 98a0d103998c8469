/* What to measure: points run one after another, and the entries of a point run at once. */
#ifndef FABMARK_PLAN_H
#define FABMARK_PLAN_H

#include <stdio.h>

#include "fabmark/distribution.h"
#include "fabmark/settings.h"

enum {
	FM_MAX_PARTS = 16,
	FM_MAX_AGENTS = 4096,
};

#define FM_NO_FLOW UINT32_MAX

/*
 * One operation and size of a mix, or one class of a size distribution with its largest size. Any
 * other entry has one part.
 */
struct fm_part {
	enum fm_op op;
	uint64_t size;
	double weight;
	uint64_t reply_size; /* As in the settings. */
};

struct fm_agent_list {
	uint32_t *agents;
	size_t count;
};

/* `from` initiates, whichever way the data moves. */
struct fm_flow {
	uint32_t from, to;
	uint32_t endpoints;
	uint64_t bytes; /* Per iteration, in a matrix. */
};

/* One case: it becomes one row of the result. */
struct fm_entry {
	char *name;
	char *key; /* The row's `case`: made of what was asked for, and unique in its plan. */
	struct fm_settings settings;
	struct fm_part parts[FM_MAX_PARTS];
	struct fm_agent_list initiators[FM_MAX_PARTS]; /* Of each part; empty for all. */
	size_t part_count;
	struct fm_flow *flows; /* With both directions spelt out. None in an sst entry. */
	size_t flow_count;
	struct fm_agent_list members; /* A table's members, an incast's sinks, or the ranks. */
	char *refusal;		      /* Why it cannot run, so that its row is skipped; or NULL. */
	struct fm_notices *notices;   /* For its row, about what was asked for; or NULL. */
};

struct fm_point {
	struct fm_entry *entries;
	size_t entry_count;
	json_t *sweep;	      /* This point's value of each swept key, as in a row; or NULL. */
	json_t *sweep_labels; /* The same as numbers and texts that read like the file's. */
};

struct fm_plan_distribution {
	struct fm_distribution *distribution;
	const json_t *contents; /* In the options' `files`. */
	struct fm_plan_distribution *next;
};

struct fm_plan {
	uint32_t agent_count;
	char **aliases; /* NULL, or one per agent. */
	struct fm_point *points;
	size_t point_count;
	double precision; /* As in the options, but a file may set these two as well. */
	uint64_t time_limit_ns;
	bool rails_alone;			    /* Each rail is also measured on its own. */
	struct fm_plan_distribution *distributions; /* Those that its entries use. */
	json_t *settings; /* The result's `settings`: enough to make this plan again. */
	char *origin; /* "FILE:LINE" of its traffic, for errors that are found later; or NULL. */
};

/* A point per provider, operation and size that the command line lists, in that order. */
int fm_plan_from_options(const struct fm_options *options, uint32_t agent_count,
			 struct fm_plan *plan, struct fm_error *error);

/* An experiment file in memory: a plan may be made twice, and a pipe can be read only once. */
struct fm_file_text {
	const char *path;
	char *text; /* Ends with a null byte, and stops one byte past the limit on size. */
	size_t size;
	FILE *rest; /* Of a file that exceeds the limit, as a saved result may; otherwise NULL. */
};

/* "-" is standard input. Free the text even if this fails. */
int fm_file_text_read(const char *path, struct fm_file_text *source, struct fm_error *error);
void fm_file_text_free(struct fm_file_text *source);

/* Flags override the file. With an agent_count of 0, the file decides. */
int fm_plan_from_text(const struct fm_file_text *source, const struct fm_options *options,
		      uint32_t agent_count, struct fm_plan *plan, struct fm_error *error);

/* Likewise, from the `settings` of a saved `run`, after fm_options_replay. */
int fm_plan_from_saved(const json_t *settings, const struct fm_options *options,
		       uint32_t agent_count, struct fm_plan *plan, struct fm_error *error);

/* Pairs each bisection across switches. Each agent has a path as in switches.h, or "". */
void fm_plan_cross_switches(struct fm_plan *plan, const char *const *paths);

/* --dry-run, from src/report: each agent's task at each point, and the expected time and memory. */
void fm_plan_print(FILE *out, const struct fm_plan *plan);

/*
 * The result's `settings`, for a command that makes its own points: the values in effect, as in
 * fm_settings_to_json but with an array for a list, and the options' `given` under that name.
 */
json_t *fm_options_echo(const struct fm_options *options);

/* Turns options, and their command, into those that a saved result ran with. Their flags win. */
int fm_options_replay(struct fm_options *options, const char *command, const json_t *settings,
		      struct fm_error *error);

/* An entry of traffic from one agent to another, for commands that make their own points. */
void fm_entry_init_pair(struct fm_entry *entry, const char *name,
			const struct fm_settings *settings, uint32_t from, uint32_t to);
/* Refuses an entry whose settings conflict. */
int fm_entry_check(const struct fm_entry *entry, struct fm_error *error);
/* The flows of an incast, a collective or a matrix go in step. */
static inline bool fm_entry_is_concurrent(const struct fm_entry *entry, size_t rails)
{
	return rails * entry->flow_count > 1 && entry->settings.pattern != FM_PATTERN_INCAST &&
	       !fm_pattern_is_exchange(entry->settings.pattern);
}

/* What one iteration of a collective or a matrix moves, as its algbw counts it. */
uint64_t fm_entry_exchange_bytes(const struct fm_entry *entry);

void fm_entry_free(struct fm_entry *entry);
void fm_plan_free(struct fm_plan *plan);

/* One end of one stream of a flow, which has as many as its `endpoints`. */
struct fm_peer_plan {
	uint32_t id;   /* The same at both ends, and unique in the entry. */
	uint32_t flow; /* FM_NO_FLOW for the peer that passes the turn to an incast's next sink. */
	uint32_t peer;
	uint32_t ordinal; /* Among its flow's streams, which are adjacent in a task. */
	bool outgoing;
	uint64_t bytes; /* As in its flow. */
};

/* What one agent does in an entry. */
struct fm_task {
	uint32_t agent;
	struct fm_settings settings;
	struct fm_part parts[FM_MAX_PARTS]; /* All of them; weight 0 where it is no initiator. */
	size_t part_count;
	struct fm_peer_plan *peers;
	size_t peer_count;
	struct fm_agent_list members;
	/* The setting, capped by peer_count; 1 in incast and sst; 0 if the agent takes no part. */
	uint32_t threads;
	bool endpoint_per_thread; /* Unless the endpoints turn out to be connected. */
	bool concurrent;	  /* The entry has several flows, each at its own pace. */
	/* Of an exchange on several rails, whose tasks are adjacent at their agent; else 0. */
	uint32_t rail, rails;
	struct fm_distribution *own_distribution; /* That of its settings, if it came as JSON. */
};

/* How many servers each of the agent's calls goes to; 1 for any other traffic. */
uint32_t fm_task_fan_out(const struct fm_task *task);
/* What one of its operations moves on average. For a call, that is all requests and replies. */
double fm_task_mean_bytes(const struct fm_task *task);

/* One task per agent, in time linear in agents and peers. An idle agent's is all zero. */
struct fm_task *fm_entry_tasks(const struct fm_entry *entry, uint32_t agent_count);
/* The agents that take part, sorted and each once. The caller frees the list. */
struct fm_agent_list fm_entry_agents(const struct fm_entry *entry);
/* The tasks of only those, in that order. A pair's take the same time in a fleet of any size. */
struct fm_task *fm_entry_active_tasks(const struct fm_entry *entry, uint32_t agent_count,
				      size_t *count);
void fm_tasks_free(struct fm_task *tasks, uint32_t agent_count);

json_t *fm_task_to_json(const struct fm_task *task);
int fm_task_from_json(const json_t *json, struct fm_task *task, struct fm_error *error);
void fm_task_free(struct fm_task *task);

#endif
