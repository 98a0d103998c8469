/* An experiment as layers of settings and the axes that vary them. Flags alone make one too. */
#ifndef FABMARK_PLAN_EXPERIMENT_H
#define FABMARK_PLAN_EXPERIMENT_H

#include "document.h"
#include "entry.h"

enum {
	FM_MAX_ENTRIES = 256,
	FM_MAX_CASES = 16384,	       /* Entries, over all points. */
	FM_MAX_PLAN_STREAMS = 1 << 22, /* Streams plus agents, over all cases. */
	FM_MAX_NAME = 200,
};

/*
 * Besides settings, these layers hold the keys that say who takes part and in what mix. From
 * weakest to strongest they are: the file's top level, the entry, the sweep, the entry's sweep, and
 * the flags.
 */
struct fm_traffic {
	char *name;
	const json_t *source; /* For the line of an error. */
	json_t *own, *swept;
};

/* One key of one layer that takes several values in turn. */
struct fm_sweep_axis {
	char *label; /* "size", or "burst.size" for one entry's. */
	const char *key;
	json_t *layer; /* Borrowed. */
	json_t *values;
	const json_t *source;
	bool must_matter; /* It is an error if no entry ever takes its value. */
};

struct fm_experiment {
	struct fm_document document;
	const struct fm_options *options;
	json_t *top, *swept, *flags;
	struct fm_traffic *traffic;
	size_t traffic_count;
	struct fm_sweep_axis *axes; /* The first varies slowest. */
	size_t axis_count;
	json_t *aliases; /* From name to number, in order. */
};

/* Takes over the document. Free the experiment even if this fails. */
int fm_experiment_read(struct fm_experiment *experiment, struct fm_document *document,
		       const struct fm_options *options, struct fm_error *error);
void fm_experiment_free(struct fm_experiment *experiment);
int fm_experiment_plan(struct fm_experiment *experiment, struct fm_plan *plan,
		       struct fm_error *error);
/* A new layer with all that applies to an entry at the current point. */
json_t *fm_traffic_layer(const struct fm_experiment *experiment, const struct fm_traffic *traffic);
/* Takes over the document. */
int fm_plan_from_document(struct fm_document *document, const struct fm_options *options,
			  uint32_t agent_count, struct fm_plan *plan, struct fm_error *error);

/* A kind of file that a setting names. `parse` gives what is to be saved of it, or NULL. */
struct fm_file_kind {
	const char *key;
	size_t limit;
	json_t *(*parse)(const char *path, const char *text, struct fm_error *error);
};

/* What the file says, or NULL. It is read once, and not at all for a saved result. */
const json_t *fm_setting_file(const struct fm_experiment *experiment,
			      const struct fm_file_kind *kind, const char *path,
			      struct fm_error *error);
/* Finds the size distribution that an entry's layer names, or NULL if it names none. */
int fm_plan_distribution(struct fm_plan *plan, const struct fm_experiment *experiment,
			 const json_t *layer, const struct fm_distribution **found,
			 struct fm_error *error);

/* Likewise for its matrix. */
int fm_layer_matrix(const struct fm_experiment *experiment, const json_t *layer,
		    const json_t **found, struct fm_error *error);

/* The keys of an entry that are not settings. */
extern const char *const fm_shape_keys[];

/* What the reading of one entry needs to know. */
struct fm_agent_scope {
	const struct fm_document *document;
	const json_t *aliases;
	uint32_t agent_count;
	const struct fm_distribution *distribution; /* Of the entry, or NULL. */
	const json_t *matrix;			    /* Likewise, as fm_matrix_parse gives it. */
};

/* The fewest agents that include all those that the document names by number. */
uint32_t fm_agents_named(const struct fm_document *document);
/* Leaves the list empty if the value is NULL. Free its agents even if this fails. */
int fm_agents_read(const struct fm_agent_scope *scope, const char *key, const json_t *value,
		   struct fm_agent_list *list, struct fm_error *error);
int fm_aliases_read(const struct fm_document *document, const json_t *names, json_t *aliases,
		    struct fm_error *error);

/* Free the entry even if this fails. */
int fm_entry_read(const struct fm_agent_scope *scope, const struct fm_traffic *traffic,
		  const json_t *layer, struct fm_entry *entry, struct fm_error *error);
/* Whether the pattern that a layer names has any use for a key. */
bool fm_pattern_takes(const json_t *layer, const char *key);
/* Whether the layer's value for a key made a difference to the entry read from it. */
bool fm_entry_uses(const struct fm_entry *entry, const json_t *layer, const char *key);

/*
 * Finds the values that no entry of a plan has a use for. A value that applies to several entries
 * or points counts as used if any of them uses it.
 */
struct fm_usage {
	struct fm_options options; /* With the file's own precision. */
	json_t *used;
	struct fm_disuse *disuses;
	size_t count;
};

/* The entry and the layer's values must stay valid until fm_usage_conclude. */
void fm_usage_add(struct fm_usage *usage, struct fm_entry *entry, const json_t *layer);
/* Gives the entries their notices, and frees the usage. Fails for a limit that none can judge. */
int fm_usage_conclude(struct fm_usage *usage, struct fm_error *error);

/* Adds a notice where entries share an agent's domain but ask for different settings of it. */
void fm_point_notice_merging(struct fm_point *point);

#endif
