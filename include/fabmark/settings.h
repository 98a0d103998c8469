/* The one table of settings: it drives flags, file keys, sweeps, help, results and the wire. */
#ifndef FABMARK_SETTINGS_H
#define FABMARK_SETTINGS_H

#include <jansson.h>

#include "fabmark/terms.h"
#include "fabmark/units.h"

/* --min-bandwidth. At most one of these is not 0. */
struct fm_least_bandwidth {
	double bits_per_second, link_share;
};

/* On a link of that many bits per second. It is 0 without a limit. */
static inline double fm_least_bytes_per_second(const struct fm_least_bandwidth *least,
					       double link_speed)
{
	return (least->link_share > 0 ? least->link_share * link_speed : least->bits_per_second) /
	       8;
}

/*
 * The measurement settings of one case. A field is named after its flag, with _ns for times.
 * Zero means "not asked for" where the comment gives no default.
 */
struct fm_settings {
	char provider[64]; /* A stack such as "verbs+rxm"; "" for the best usable one. */
	enum fm_endpoint_type endpoint;
	char device[256];     /* As typed; placement.h reads it. */
	char cpus[256];	      /* Likewise. */
	char rails[512];      /* rails.h reads it. */
	bool first_rail_only; /* No setting: a command times its ping-pong on one rail. */
	enum fm_pattern pattern;
	enum fm_op op;
	uint64_t size;
	uint64_t reply_size;	     /* 0: as large as the request. */
	char size_distribution[512]; /* The file's name as typed. */
	/* No setting: what that file said, or NULL. The plan or a worker's task owns it. */
	const struct fm_distribution *distribution;
	uint64_t seed;
	bool verify;

	/* Phases. The window ends at the first of iterations and duration that is set. */
	uint64_t delay_ns, warmup_ns, duration_ns, cooldown_ns;
	uint64_t iterations;	  /* Per initiator; in incast, rounds per sink. */
	uint64_t max_ops;	  /* Also ends the window, per initiator. */
	uint64_t min_completions; /* Fewer, over the whole entry, fail the case. */
	uint64_t drain_ns;	  /* 0: as long as operations keep completing. */
	bool allow_unfinished;
	uint64_t timeout_ns; /* 10 s */
	uint64_t repeat;     /* 1 */

	/* Load. */
	uint64_t depth; /* 64 */
	uint64_t total_depth;
	enum fm_window window;
	struct fm_rate rate; /* Per initiator. */
	enum fm_arrival arrival;
	uint64_t backlog;      /* 65536 operations per thread */
	uint64_t batch;	       /* 1; in incast, a source's operations in one round */
	uint64_t signal_every; /* 1 */
	uint64_t inject;       /* FM_AUTO; 0 is off */
	enum fm_level completion;
	enum fm_choice choice;
	bool bidirectional;
	uint64_t degree; /* Sources in an incast round, or servers per call; 0 for all. */
	uint64_t rest_ns;

	/* Resources. */
	uint64_t endpoints; /* 1 per flow */
	enum fm_endpoint_scope endpoint_per;
	bool endpoint_per_given; /* As a flag. It is no setting, but decides the key of a case. */
	uint64_t threads;	 /* 1 */
	uint64_t contexts;	 /* Of a scalable endpoint; sets endpoints and threads. */
	uint64_t tx_size, rx_size, cq_size, iov;
	uint64_t receives; /* Preposted per endpoint. */
	bool shared_rx, multi_recv;
	enum fm_cq_scope cq;
	enum fm_wait wait;
	bool eager_poll; /* Accepted, and read by nothing. */
	enum fm_domain_scope domain;
	uint64_t regions;     /* 1 per endpoint */
	uint64_t working_set; /* Bytes per endpoint. */
	bool scatter, fresh_payload, huge_pages;
	char memory[256]; /* As typed; gpu.h reads it. "" is host memory. */
	enum fm_dmabuf dmabuf;
	bool staged;
	char traffic_class[32]; /* A name, or "dscp:N"; "" for the provider's own. */

	/* Statistics. */
	bool time_ops;
	uint64_t interval_ns; /* 1 s */
	uint64_t trace;	      /* Operations to record per thread. */

	/* Collectives and matrices. */
	enum fm_collective collective;
	enum fm_algorithm algorithm; /* An entry's is never FM_ALGORITHM_AUTO. */
	bool reduce;
	char matrix[512]; /* The file's name as typed. An entry's flows hold what it said. */

	/* Limits, which objective.h holds a row to. They are never part of its key. */
	struct fm_least_bandwidth min_bandwidth;
	uint64_t max_latency_ns;
	char slo[64];

	/* The shared state table. */
	enum fm_workload workload;
	uint64_t row_size, predicates, slots;
	enum fm_senders senders;
};

/* The table's defaults. */
void fm_settings_init(struct fm_settings *settings);

/* Sets one key from text, as its flag would. */
int fm_settings_set(struct fm_settings *settings, const char *key, const char *text,
		    struct fm_error *error);

/* Refuses combinations that cannot run. */
int fm_settings_check(const struct fm_settings *settings, struct fm_error *error);

/*
 * Keys are the fields' names, values are in base units, and what was not asked for is null.
 * Reading checks each value against the table's bounds; keys left out get their defaults.
 */
json_t *fm_settings_to_json(const struct fm_settings *settings);
int fm_settings_from_json(const json_t *json, struct fm_settings *settings, struct fm_error *error);

enum fm_command {
	FM_COMMAND_COMPARE,
	FM_COMMAND_LATENCY,
	FM_COMMAND_BANDWIDTH,
	FM_COMMAND_INFO,
	FM_COMMAND_SERVE,
	FM_COMMAND_RUN,
	FM_COMMAND_SCAN,
	FM_COMMAND_SST,
	FM_COMMAND_LOAD,
	FM_COMMAND_COLLECTIVE,
	FM_COMMAND_DIFF,
	FM_COMMAND_REPORT,
	FM_COMMAND_DOCTOR,
	FM_COMMAND_AGENT, /* What --ssh starts on the remote host. */
	FM_COMMAND_COUNT,
};

extern const char *const fm_command_names[];

#define FM_DEFAULT_PORT 18517

/* A parsed command line. Texts are NULL and numbers zero unless given or a default is named. */
struct fm_options {
	enum fm_command command;
	char **operands;
	size_t operand_count;

	/*
	 * Measurement settings and the options below that steer one: from the long flag without its
	 * dashes to the text as typed, such as {"tx-size": "4k", "size": "8..64", "verify":
	 * "true"}. -a is there as a range of sizes.
	 */
	json_t *given;
	/* Likewise, the defaults of a replayed result that are no longer today's; or NULL. */
	json_t *old_defaults;
	/* What the files that settings name have said, by setting and path. Plans add to it. */
	json_t *files;
	const struct fm_result *replayed; /* The saved result that runs again, or NULL. */
	/* The command's defaults with `given` on top; of a list, the first value. */
	struct fm_settings settings;

	/* Options that steer a whole measurement. They are saved in results and replayed. */
	uint64_t agents;
	const char *baseline;
	double precision;	/* A fraction. */
	uint64_t time_limit_ns; /* For precision: 60 s. */
	bool tune;
	bool all_devices;
	bool quick;
	bool background;
	uint64_t steps;

	/* Invocation settings, which come only from the command line. */
	const char *hosts, *listen, *key_file;
	uint64_t port; /* FM_DEFAULT_PORT */
	bool ssh;
	const char *ssh_command, *remote_program;
	const char *json, *csv, *json_lines, *output;
	const char *switches, *bad_hosts, *good_hosts;
	const char *prometheus;
	json_t *tags; /* From key to text, in the order given. */
	bool dry_run, quiet;
	enum fm_units units;
	const char *topology;
	const char *metric;
	double tolerance; /* A fraction: 0.05. */
	bool allow_different;
};

/* Returns 1 if it printed help, the version or the completion script, and nothing is left to do. */
int fm_options_parse(int argc, char **argv, struct fm_options *options, struct fm_error *error);
void fm_options_free(struct fm_options *options);

/*
 * The options' settings once for each value that a flag such as "provider", "op" or "size" lists,
 * or just once if it was not given. The caller frees them.
 */
struct fm_settings *fm_options_each(const struct fm_options *options, const char *key,
				    size_t *count);

/* The flags that have no effect, other than those that the entries of a plan report. */
void fm_options_notice_unused(const struct fm_options *options, struct fm_notices *notices);

static inline bool fm_options_given(const struct fm_options *options, const char *key)
{
	return json_object_get(options->given, key) != NULL;
}

#endif
