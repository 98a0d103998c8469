/* The rows behind settings.h, and the reading of their values. */
#ifndef FABMARK_PLAN_TABLE_H
#define FABMARK_PLAN_TABLE_H

#include "fabmark/guess.h"
#include "fabmark/settings.h"

enum { FM_MAX_POINTS = 4096 };

enum fm_type {
	FM_TYPE_SWITCH,
	FM_TYPE_COUNT,
	FM_TYPE_SIZE,
	FM_TYPE_TIME,
	FM_TYPE_INJECT, /* A size, auto or off. */
	FM_TYPE_RATE,
	FM_TYPE_BANDWIDTH, /* Bits, bytes or a share of line rate. */
	FM_TYPE_FRACTION,
	FM_TYPE_CHOICE,
	FM_TYPE_TEXT,	   /* An array in the settings. */
	FM_TYPE_POINTER,   /* A pointer in the options. */
	FM_TYPE_SHORTHAND, /* A switch with no field: it stands for another setting's value. */
};

enum fm_scope {
	FM_SCOPE_CASE,	     /* In struct fm_settings. */
	FM_SCOPE_RUN,	     /* In struct fm_options, and saved in results. */
	FM_SCOPE_INVOCATION, /* In struct fm_options, and only from the command line. */
};

/* What a run must have for a setting to have any effect. */
enum fm_need {
	FM_NEED_OPEN_LOOP,
	FM_NEED_LATENCY, /* Operations that are timed. */
	FM_NEED_BANDWIDTH,
	FM_NEED_QUEUE,	 /* More than one operation in flight. */
	FM_NEED_PAYLOAD, /* An operation that sends one. */
	FM_NEED_MULTICAST,
	FM_NEED_ROWS, /* A workload that puts whole rows. */
	FM_NEED_ROUNDS,
	FM_NEED_FLOWS,
	FM_NEED_TRAFFIC,
	FM_NEED_THIS_MACHINE,
	FM_NEED_PRECISION,
	FM_NEED_SERVERS,
	FM_NEED_LISTENER,
	FM_NEED_SSH,
	FM_NEED_GPU,
	FM_NEED_UNSTAGED,
	FM_NEED_SUMS,
	FM_NEED_WORKING_SET,
	FM_NEED_COUNT,
};

#define FM_PATTERN_BIT(name) (1U << FM_PATTERN_##name)
#define FM_PATTERNS_STREAMING \
	(FM_PATTERN_BIT(FLOWS) | FM_PATTERN_BIT(UNIFORM) | FM_PATTERN_BIT(ALL_TO_ALL) | \
	 FM_PATTERN_BIT(OUTCAST) | FM_PATTERN_BIT(RING) | FM_PATTERN_BIT(PERMUTATION) | \
	 FM_PATTERN_BIT(BISECTION) | FM_PATTERN_BIT(RPC))

struct fm_setting {
	const char *name;
	const char *value; /* What help calls it. A choice lists its names instead. */
	const char *help;
	const char *initial; /* The default, as a user would type it. */
	const char *before;  /* The value for results that predate this setting. */
	const char *heading; /* Help starts a new group here. */
	const char *field;
	size_t offset, size;
	enum fm_scope scope;
	enum fm_type type;
	uint64_t min, max; /* Of a fraction, in millionths. */
	const char *const *choices;
	/* Instead of the type's own reading. `base` is the structure that holds the field. */
	int (*read)(void *base, const char *text, struct fm_error *error);
	unsigned commands; /* The commands that take it, as bits. */
	unsigned lists;	   /* The commands that take a list of values. */
	unsigned patterns; /* The patterns that take it, as bits; 0 for all. */
	unsigned needs;	   /* As bits. Where one is not met, the setting gets a notice. */
	char letter;
	bool has_commas; /* Commas are part of one value, not list separators. */
	bool needs_unit; /* A bare number of seconds would too often be a mistake. */
};

/* In the order of help. It ends with a row that has no name. */
extern const struct fm_setting fm_setting_table[];

struct fm_command_row {
	const char *operands, *summary;
	size_t min_operands, max_operands;
	const char *defaults[12]; /* Names and values in turn, where they are not the table's. */
};

extern const struct fm_command_row fm_command_table[FM_COMMAND_COUNT];

#define FM_ALL_SIZES "1..4MiB"
#define FM_COLLECTIVE_SIZES "8..32MiB"

static inline bool fm_setting_taken(const struct fm_setting *row, enum fm_command command)
{
	return (row->commands >> command & 1) != 0;
}

/* Whether it is refused, instead of getting a notice, if it has no effect on any entry. */
static inline bool fm_setting_is_limit(const struct fm_setting *row)
{
	return (row->needs & (1U << FM_NEED_LATENCY | 1U << FM_NEED_BANDWIDTH)) != 0;
}

static inline bool fm_setting_has_value(const struct fm_setting *row)
{
	return row->type != FM_TYPE_SWITCH && row->type != FM_TYPE_SHORTHAND;
}

/* Letter case does not matter, and _ is as good as -. */
bool fm_same_key(const char *a, const char *b);
/* The spelling in `keys` of a key that is one of them, or NULL. */
const char *fm_key_among(const char *const *keys, const char *key);
const json_t *fm_member(const json_t *mapping, const char *name);
const struct fm_setting *fm_setting_find(const char *name);
/* By -x or --name. */
const struct fm_setting *fm_setting_of_flag(const char *flag);

/* What decides whether a setting has an effect. */
struct fm_situation {
	const struct fm_options *options;
	const struct fm_settings *settings;
	unsigned ops;
};

/* Why the setting has no effect there, or NULL. */
const char *fm_setting_why_unused(const struct fm_setting *row, const struct fm_situation *here);
/* Whether its value turns it off, so that it needs no notice. */
bool fm_setting_is_off(const struct fm_setting *row, const struct fm_settings *settings);
void fm_setting_notice_unused(const struct fm_setting *row, const char *why,
			      struct fm_notices *notices);

/* `base` is the structure that the row's scope names. Errors do not name the setting. */
int fm_setting_read(const struct fm_setting *row, void *base, const char *text,
		    struct fm_error *error);
json_t *fm_setting_to_json(const struct fm_setting *row, const void *base);
/* The reverse, as a user would type it. It may use the buffer. Returns "" for an unusable value. */
const char *fm_setting_as_typed(const struct fm_setting *row, const json_t *value, char *text,
				size_t size);
int fm_parse_switch(const char *text, bool *on, struct fm_error *error);
/* A copy without the white space around it. */
char *fm_trimmed(const char *text, size_t length);

/* Checks "a,b" and "8..64" and appends each value to an array of texts. */
int fm_setting_expand(const struct fm_setting *row, const char *text, json_t *values,
		      struct fm_error *error);

int fm_read_provider(void *base, const char *text, struct fm_error *error);
int fm_read_device(void *base, const char *text, struct fm_error *error);
int fm_read_rails(void *base, const char *text, struct fm_error *error);
int fm_read_min_bandwidth(void *base, const char *text, struct fm_error *error);
int fm_read_max_latency(void *base, const char *text, struct fm_error *error);
int fm_read_slo(void *base, const char *text, struct fm_error *error);
int fm_read_tag(void *base, const char *text, struct fm_error *error);
int fm_read_cpus(void *base, const char *text, struct fm_error *error);
int fm_read_memory(void *base, const char *text, struct fm_error *error);
int fm_read_traffic_class(void *base, const char *text, struct fm_error *error);

/*
 * A layer holds the settings of one level (a file's top, an entry, a sweep point, the flags), from
 * name to one value's text. Stacking replaces what the upper one names or rules out.
 */
void fm_layer_stack(json_t *layer, const json_t *upper);
int fm_layer_check(const json_t *layer, struct fm_error *error);
/* The layer on top of the table's defaults and those of its pattern. */
int fm_layer_settings(const json_t *layer, struct fm_settings *settings, struct fm_error *error);
/* Turns on --time-ops where --slo needs it. */
void fm_settings_time_for_slo(struct fm_settings *settings);
/* Whether it is a stream in a closed loop whose operations are not timed. */
bool fm_settings_untimed(const struct fm_settings *settings);
/* Whether a setting is given that configures each flow's own endpoint. */
bool fm_settings_imply_endpoint_per_flow(const struct fm_settings *settings);
/* Reads the layer's values that apply to a whole run. */
int fm_layer_steering(const json_t *layer, struct fm_options *options, struct fm_error *error);
json_t *fm_command_defaults(const struct fm_options *options);
const char *fm_pattern_default(const char *pattern, const char *name);

void fm_join(const char *const *names, const char *separator, char *text, size_t size);

/* Adds to `given` the flags that go without saying, so that a result keeps them too. */
void fm_options_add_implied(struct fm_options *options);
/* Makes the settings and the options that steer a run from `given`. */
int fm_options_settle(struct fm_options *options, struct fm_error *error);
int fm_options_check_given(const json_t *given, enum fm_command command, struct fm_error *error);
/* Fails if the command does not take the setting, and names the commands that do. */
int fm_setting_check_taken(const struct fm_setting *row, enum fm_command command,
			   struct fm_error *error);

#endif
