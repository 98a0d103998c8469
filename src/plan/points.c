/* Makes one point per combination of an experiment's axes. */
#include <stdlib.h>
#include <string.h>

#include "experiment.h"
#include "fabmark/row.h"

struct sweeper {
	struct fm_experiment *experiment;
	struct fm_plan *plan;
	size_t *at;	/* The index of each axis's current value. */
	bool *mattered; /* Whether each axis has affected an entry so far. */
	json_t *layers; /* Each entry's stacked layers at this point. */
	json_t *keys;	/* How often each case key has been used. */
	uint64_t streams;
	struct fm_usage usage;
};

static json_t *value_now(const struct sweeper *sweeper, size_t axis)
{
	return json_array_get(sweeper->experiment->axes[axis].values, sweeper->at[axis]);
}

/*
 * Old defaults belong to the file's top level, so they do not replace another pattern's defaults.
 */
static void add_old_defaults(const struct fm_experiment *experiment, json_t *layer)
{
	const char *pattern = json_string_value(json_object_get(layer, "pattern"));
	bool as_top =
		json_object_get(layer, "pattern") == json_object_get(experiment->top, "pattern");
	const char *key = NULL;
	json_t *value = NULL;

	json_object_foreach(experiment->options->old_defaults, key, value)
		if (!json_object_get(layer, key) && fm_pattern_takes(layer, key) &&
		    (as_top || !experiment->document.path || !fm_pattern_default(pattern, key)))
			json_object_set(layer, key, value);
}

/* An old default is in the layer too, but must stay out of the case's key, as it did then. */
static bool is_given(const struct fm_experiment *experiment, const json_t *layer, const char *key)
{
	const json_t *value = json_object_get(layer, key);

	return value && value != json_object_get(experiment->options->old_defaults, key) &&
	       fm_pattern_takes(layer, key);
}

json_t *fm_traffic_layer(const struct fm_experiment *experiment, const struct fm_traffic *traffic)
{
	const json_t *upward[] = {experiment->top, traffic->own, experiment->swept, traffic->swept,
				  experiment->flags};
	json_t *layer = json_object();

	for (size_t i = 0; i < FM_COUNT(upward); i++)
		fm_layer_stack(layer, upward[i]);

	const char *workload = json_string_value(json_object_get(layer, "workload"));

	/* `sst -s` sizes whatever its workload moves. */
	if (experiment->options->command == FM_COMMAND_SST && !json_object_get(layer, "row-size") &&
	    !(workload && fm_same_key(workload, "multicast")))
		json_object_set(layer, "row-size", json_object_get(layer, "size"));
	add_old_defaults(experiment, layer);
	return layer;
}

static bool swept_pattern_takes(const struct fm_sweep_axis *axis, const char *key)
{
	json_t *layer = json_object();
	bool takes = false;

	for (size_t i = 0; !takes && i < json_array_size(axis->values); i++) {
		json_object_set(layer, "pattern", json_array_get(axis->values, i));
		takes = fm_pattern_takes(layer, key);
	}
	json_decref(layer);
	return takes;
}

/* Whether an entry at this point, or a swept pattern at another, takes the key. */
static bool any_takes(const struct sweeper *sweeper, const char *key)
{
	const struct fm_experiment *experiment = sweeper->experiment;

	for (size_t i = 0; i < json_array_size(sweeper->layers); i++)
		if (fm_pattern_takes(json_array_get(sweeper->layers, i), key))
			return true;
	for (size_t i = 0; i < experiment->axis_count; i++)
		if (strcmp(experiment->axes[i].key, "pattern") == 0 &&
		    swept_pattern_takes(&experiment->axes[i], key))
			return true;
	return false;
}

/* For example, a top-level rate applies to a stream but not to the ping-pong beside it. */
static void drop_what_is_for_others(const struct sweeper *sweeper, size_t index)
{
	const struct fm_traffic *traffic = &sweeper->experiment->traffic[index];
	json_t *layer = json_array_get(sweeper->layers, index);
	const char *key = NULL;
	json_t *value = NULL;
	void *next = NULL;

	json_object_foreach_safe(layer, next, key, value)
		if (!fm_pattern_takes(layer, key) && !json_object_get(traffic->own, key) &&
		    !json_object_get(traffic->swept, key) && any_takes(sweeper, key))
			json_object_del(layer, key);
}

static void move_to_point(struct sweeper *sweeper)
{
	const struct fm_experiment *experiment = sweeper->experiment;

	for (size_t i = 0; i < experiment->axis_count; i++)
		json_object_set(experiment->axes[i].layer, experiment->axes[i].key,
				value_now(sweeper, i));
	json_array_clear(sweeper->layers);
	for (size_t i = 0; i < experiment->traffic_count; i++)
		json_array_append_new(sweeper->layers,
				      fm_traffic_layer(experiment, &experiment->traffic[i]));
	for (size_t i = 0; i < experiment->traffic_count; i++)
		drop_what_is_for_others(sweeper, i);
}

static bool advance(struct sweeper *sweeper)
{
	for (size_t i = sweeper->experiment->axis_count; i-- > 0;) {
		if (++sweeper->at[i] < json_array_size(sweeper->experiment->axes[i].values))
			return true;
		sweeper->at[i] = 0;
	}
	return false;
}

static bool uses_axis(const struct sweeper *sweeper, const struct fm_point *point, size_t entry,
		      size_t axis)
{
	const json_t *layer = json_array_get(sweeper->layers, entry);
	const char *key = sweeper->experiment->axes[axis].key;

	return json_object_get(layer, key) == value_now(sweeper, axis) &&
	       fm_entry_uses(&point->entries[entry], layer, key);
}

static json_t *in_base_units(const struct fm_setting *row, const json_t *value)
{
	struct fm_options scratch = {0};
	void *base = row->scope == FM_SCOPE_CASE ? (void *)&scratch.settings : &scratch;
	struct fm_error never;

	fm_setting_read(row, base, json_string_value(value), &never);
	return fm_setting_to_json(row, base);
}

/* Counts and sizes are numbers, and other settings text; a mix or a list is its position from 1. */
static json_t *shown_value(const struct sweeper *sweeper, size_t axis)
{
	const struct fm_setting *row = fm_setting_find(sweeper->experiment->axes[axis].key);
	json_t *value = value_now(sweeper, axis);

	if (!json_is_string(value))
		return json_integer((json_int_t)sweeper->at[axis] + 1);
	if (!row || (row->type != FM_TYPE_COUNT && row->type != FM_TYPE_SIZE))
		return json_incref(value);
	return in_base_units(row, value);
}

static void add_to_sweep(struct fm_point *point, const struct fm_sweep_axis *axis, json_t *shown)
{
	const struct fm_setting *row = fm_setting_find(axis->key);
	bool convert = row && row->type != FM_TYPE_TEXT && json_is_string(shown);
	char *name = fm_format("%s%s", axis->label, row && row->type == FM_TYPE_TIME ? "_ns" : "");

	if (!point->sweep) {
		point->sweep = json_object();
		point->sweep_labels = json_object();
	}
	json_object_set_new(point->sweep, name,
			    convert ? in_base_units(row, shown) : json_incref(shown));
	json_object_set(point->sweep_labels, axis->label, shown);
	free(name);
}

static void append_to_key(struct fm_entry *entry, const char *label, const json_t *value)
{
	char *key = json_is_string(value)
			    ? fm_format("%s %s=%s", entry->key, label, json_string_value(value))
			    : fm_format("%s %s=%" JSON_INTEGER_FORMAT, entry->key, label,
					json_integer_value(value));

	free(entry->key);
	entry->key = key;
}

/* Names an axis in the point and in its keys. Returns false if no entry uses it here. */
static bool label_axis(const struct sweeper *sweeper, struct fm_point *point, size_t index)
{
	static const char *const in_rows[] = {"provider",  "op",	 "size", "collective",
					      "algorithm", "reply-size", NULL};
	static const char *const in_keys[] = {
		"provider",  "op",	   "size",	   "endpoint", "workload",
		"row-size",  "predicates", "endpoint-per", "rails",    "collective",
		"algorithm", "reply-size", NULL,
	};
	const struct fm_sweep_axis *axis = &sweeper->experiment->axes[index];
	bool used = false;

	for (size_t i = 0; i < point->entry_count; i++)
		used = used || uses_axis(sweeper, point, i, index);
	if (!used)
		return false;

	json_t *shown = shown_value(sweeper, index);
	bool is_limit = fm_key_among(fm_limit_flag_names, axis->key) != NULL;

	for (size_t i = 0; !is_limit && i < point->entry_count; i++)
		if (!fm_key_among(in_keys, axis->key) || !uses_axis(sweeper, point, i, index))
			append_to_key(&point->entries[i], axis->label, shown);
	if (sweeper->experiment->document.path || !fm_key_among(in_rows, axis->key))
		add_to_sweep(point, axis, shown);
	json_decref(shown);
	return true;
}

/* Gives false for a point that only repeats an earlier one, such as an atomic's second size. */
static bool label_point(struct sweeper *sweeper, struct fm_point *point)
{
	for (size_t i = 0; i < sweeper->experiment->axis_count; i++) {
		if (label_axis(sweeper, point, i))
			sweeper->mattered[i] = true;
		else if (sweeper->at[i] > 0)
			return false;
	}
	for (size_t i = 0; i < point->entry_count; i++) {
		struct fm_entry *entry = &point->entries[i];
		json_t *uses = json_integer(
			json_integer_value(json_object_get(sweeper->keys, entry->key)) + 1);

		json_object_set(sweeper->keys, entry->key, uses);
		if (json_integer_value(uses) > 1)
			append_to_key(entry, "run", uses);
		json_decref(uses);
	}
	return true;
}

static uint32_t agents_now(const struct sweeper *sweeper)
{
	const struct fm_experiment *experiment = sweeper->experiment;
	const char *text = json_string_value(json_object_get(experiment->swept, "agents"));
	uint64_t count = sweeper->plan->agent_count;
	struct fm_error never;

	if (text && !fm_options_given(experiment->options, "agents"))
		fm_parse_count(text, &count, &never);
	return (uint32_t)count;
}

static int read_entries(struct sweeper *sweeper, struct fm_point *point, struct fm_error *error)
{
	const struct fm_experiment *experiment = sweeper->experiment;
	const struct fm_document *document = &experiment->document;
	struct fm_agent_scope scope = {document, experiment->aliases,
				       .agent_count = agents_now(sweeper)};

	for (size_t i = 0; i < point->entry_count; i++) {
		const struct fm_traffic *traffic = &experiment->traffic[i];
		struct fm_entry *entry = &point->entries[i];

		if (fm_plan_distribution(sweeper->plan, experiment,
					 json_array_get(sweeper->layers, i), &scope.distribution,
					 error) ||
		    fm_layer_matrix(experiment, json_array_get(sweeper->layers, i), &scope.matrix,
				    error) ||
		    fm_entry_read(&scope, traffic, json_array_get(sweeper->layers, i), entry,
				  error))
			return -1;
		if (is_given(experiment, json_array_get(sweeper->layers, i), "endpoint-per"))
			fm_entry_key_endpoint_per(entry);
		if (entry->settings.repeat != point->entries[0].settings.repeat)
			return fm_fail_at(document, traffic->source, error,
					  "all entries must have the same repeat, because they run "
					  "at the same time; give repeat at the top level");
		sweeper->streams += fm_entry_streams(entry) + sweeper->plan->agent_count;
		if (sweeper->streams > FM_MAX_PLAN_STREAMS)
			return fm_fail_at(document, traffic->source, error,
					  "the flows times endpoints of all cases together exceed "
					  "the limit of %d; split the sweep",
					  FM_MAX_PLAN_STREAMS);
	}
	return 0;
}

static void name_point(const struct sweeper *sweeper, struct fm_error *error)
{
	for (size_t i = 0; i < sweeper->experiment->axis_count; i++)
		if (json_is_string(value_now(sweeper, i)))
			fm_error_set(error, error->fault, "%s [%s=%s]", error->text,
				     sweeper->experiment->axes[i].label,
				     json_string_value(value_now(sweeper, i)));
}

static int add_point(struct sweeper *sweeper, struct fm_error *error)
{
	size_t count = sweeper->experiment->traffic_count;
	struct fm_point point = {.entries = fm_alloc(count, sizeof(*point.entries)),
				 .entry_count = count};

	move_to_point(sweeper);

	int status = read_entries(sweeper, &point, error);

	if (status)
		name_point(sweeper, error);
	if (status || !label_point(sweeper, &point)) {
		fm_point_free(&point);
		return status;
	}
	for (size_t i = 0; i < count; i++)
		fm_usage_add(&sweeper->usage, &point.entries[i],
			     json_array_get(sweeper->layers, i));
	fm_point_notice_merging(&point);
	sweeper->plan->points[sweeper->plan->point_count++] = point;
	return 0;
}

static int count_points(const struct fm_experiment *experiment, size_t *count,
			struct fm_error *error)
{
	*count = 1;
	for (size_t i = 0; i < experiment->axis_count; i++) {
		const struct fm_sweep_axis *axis = &experiment->axes[i];

		*count *= json_array_size(axis->values);
		if (*count > FM_MAX_POINTS || *count * experiment->traffic_count > FM_MAX_CASES)
			return fm_fail_at(&experiment->document, axis->source, error,
					  "with %s, the sweep exceeds the limit of %d points or %d "
					  "cases; split it",
					  axis->label, FM_MAX_POINTS, FM_MAX_CASES);
	}
	return 0;
}

static int check_axes_mattered(const struct sweeper *sweeper, struct fm_error *error)
{
	const struct fm_experiment *experiment = sweeper->experiment;

	for (size_t i = 0; i < experiment->axis_count; i++)
		if (experiment->axes[i].must_matter && !sweeper->mattered[i])
			return fm_fail_at(&experiment->document, experiment->axes[i].source, error,
					  "sweeping %s changes nothing, because no entry uses it; "
					  "leave it out, or take it out of the mix",
					  experiment->axes[i].label);
	return 0;
}

int fm_experiment_plan(struct fm_experiment *experiment, struct fm_plan *plan,
		       struct fm_error *error)
{
	size_t count = 0;

	if (count_points(experiment, &count, error))
		return -1;
	plan->points = fm_alloc(count, sizeof(*plan->points));

	struct sweeper sweeper = {
		.experiment = experiment,
		.plan = plan,
		.at = fm_alloc(experiment->axis_count, sizeof(size_t)),
		.mattered = fm_alloc(experiment->axis_count, sizeof(bool)),
		.layers = json_array(),
		.keys = json_object(),
		.usage = {*experiment->options, .used = json_object()},
	};
	struct fm_error unjudged;
	int status = 0;

	sweeper.usage.options.precision = plan->precision;
	do
		status = add_point(&sweeper, error);
	while (status == 0 && advance(&sweeper));
	if (status == 0)
		status = check_axes_mattered(&sweeper, error);
	if (fm_usage_conclude(&sweeper.usage, &unjudged) && status == 0)
		status = fm_fail(error, FM_BAD_INPUT, "%s", unjudged.text);
	free(sweeper.at);
	free(sweeper.mattered);
	json_decref(sweeper.layers);
	json_decref(sweeper.keys);
	return status;
}
