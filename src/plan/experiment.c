/* From a document and the flags to layers and axes. Each setting is checked here, at its line. */
#include "experiment.h"

#include <stdlib.h>
#include <string.h>

static const char *const top_keys[] = {"traffic", "sweep", NULL};
static const char *const label_keys[] = {"name", "description", NULL};

/* Where the keys of one mapping go. */
struct level {
	json_t *layer;
	const char *entry; /* The name of the entry that it applies to, or NULL for all. */
	bool is_top, is_sweep;
};

static bool in_files(const struct fm_setting *row)
{
	return row->scope == FM_SCOPE_CASE ||
	       (row->scope == FM_SCOPE_RUN && fm_setting_taken(row, FM_COMMAND_RUN));
}

static int refuse_key(const char *key, const struct level *level, struct fm_error *error)
{
	const struct fm_setting *known = fm_setting_find(key);
	struct fm_guess guess = {.word = key};

	if (known && known->scope == FM_SCOPE_INVOCATION)
		return fm_fail(error, FM_BAD_INPUT,
			       "%s comes only from the command line; give --%s there", known->name,
			       known->name);
	if (known)
		return fm_setting_check_taken(known, FM_COMMAND_RUN, error);
	if (fm_key_among(top_keys, key))
		return fm_fail(error, FM_BAD_INPUT, "%s belongs at the top; do not indent it", key);
	if (fm_key_among((const char *const[]){"from", "to", NULL}, key))
		return fm_fail(error, FM_BAD_INPUT,
			       "%s belongs in a flow, as in flows: [{from: 0, to: 1}]", key);
	for (const struct fm_setting *row = fm_setting_table; row->name; row++)
		if (in_files(row))
			fm_guess_offer(&guess, row->name);
	fm_guess_offer_all(&guess, fm_shape_keys);
	if (!level->is_sweep)
		fm_guess_offer_all(&guess, label_keys);
	if (level->is_top)
		fm_guess_offer_all(&guess, top_keys);
	fm_error_set(error, FM_BAD_INPUT, "unknown key '%.64s'", key);
	fm_guess_advise(&guess, "", "see fabmark-experiment(5)", error);
	return -1;
}

static bool overridden(const struct fm_options *options, const char *key)
{
	static const char *const lengths[] = {"iterations", "duration", NULL};

	return fm_options_given(options, key) ||
	       (fm_key_among(lengths, key) &&
		(fm_options_given(options, lengths[0]) || fm_options_given(options, lengths[1])));
}

/* Puts the first value into the layer; where there are more, or in a sweep, adds an axis. */
static void add_values(struct fm_experiment *experiment, const struct level *level, const char *key,
		       json_t *values, const json_t *source)
{
	bool is_flag = level->layer == experiment->flags;

	json_object_set(level->layer, key, json_array_get(values, 0));
	if ((json_array_size(values) == 1 && !level->is_sweep) ||
	    (!is_flag && overridden(experiment->options, key)))
		return;
	experiment->axes =
		fm_resize(experiment->axes, experiment->axis_count + 1, sizeof(*experiment->axes));
	experiment->axes[experiment->axis_count++] = (struct fm_sweep_axis){
		.label =
			level->entry ? fm_format("%s.%s", level->entry, key) : fm_format("%s", key),
		.key = key,
		.layer = level->layer,
		.values = json_incref(values),
		.source = source,
		.must_matter = level->is_sweep,
	};
}

static int expand_item(const struct fm_setting *row, const json_t *item, json_t *values,
		       struct fm_error *error)
{
	char joined[512] = "";

	if (json_is_string(item))
		return fm_setting_expand(row, json_string_value(item), values, error);
	if (!row->has_commas || !json_is_array(item))
		return fm_fail(error, FM_BAD_INPUT, "give a value, or a list of values to try");
	for (size_t i = 0; i < json_array_size(item); i++) {
		const char *word = json_string_value(json_array_get(item, i));

		fm_print(joined + strlen(joined), sizeof(joined) - strlen(joined), "%s%s",
			 i ? "," : "", word ? word : "");
	}
	return fm_setting_expand(row, joined, values, error);
}

static int expand(const struct fm_experiment *experiment, const struct fm_setting *row,
		  const json_t *value, bool is_sweep, json_t *values, struct fm_error *error)
{
	bool several = json_array_size(value) > 0 && (is_sweep || !row->has_commas);

	for (size_t i = 0; i < (several ? json_array_size(value) : 1); i++) {
		const json_t *item = several ? json_array_get(value, i) : value;

		if (json_is_array(item) && json_array_size(item) == 0)
			fm_error_set(error, FM_BAD_INPUT, "the list is empty; give a value");
		else if (expand_item(row, item, values, error) == 0)
			continue;
		fm_error_locate(error, "%s", row->name);
		fm_document_locate(&experiment->document, item, error);
		return -1;
	}
	return 0;
}

static int read_all_sizes(const struct fm_experiment *experiment, const json_t *value,
			  json_t *values, struct fm_error *error)
{
	bool on = false;

	if (!json_is_string(value) || fm_parse_switch(json_string_value(value), &on, error))
		return fm_fail_at(&experiment->document, value, error,
				  "all-sizes must be true or false");
	return on ? fm_setting_expand(fm_setting_find("size"), FM_ALL_SIZES, values, error) : 0;
}

static int read_values(const struct fm_experiment *experiment, const struct level *level,
		       const struct fm_setting *row, json_t *value, json_t *values,
		       struct fm_error *error)
{
	const struct fm_document *document = &experiment->document;

	if (!row && !level->is_sweep)
		return json_array_append(values, value);
	if (!row && json_array_size(value) == 0)
		return fm_fail_at(document, value, error, "a sweep needs a list of values to try");
	if (!row)
		return json_array_extend(values, value);
	if (row->type == FM_TYPE_SHORTHAND)
		return read_all_sizes(experiment, value, values, error);
	if (expand(experiment, row, value, level->is_sweep, values, error))
		return -1;
	if (row->scope == FM_SCOPE_CASE || (level->is_top && json_array_size(values) == 1) ||
	    (level->is_sweep && !level->entry && strcmp(row->name, "agents") == 0))
		return 0;
	return fm_fail_at(document, value, error,
			  "%s is for the whole experiment; give one value at the top", row->name);
}

static int read_key(struct fm_experiment *experiment, const struct level *level, const char *key,
		    json_t *value, struct fm_error *error)
{
	const struct fm_setting *row = fm_setting_find(key);
	const char *name = row && in_files(row) ? row->name : fm_key_among(fm_shape_keys, key);

	if (!name) {
		refuse_key(key, level, error);
		fm_document_locate(&experiment->document, value, error);
		return -1;
	}
	if (row && row->type == FM_TYPE_SHORTHAND)
		name = "size";

	json_t *values = json_array();
	int status = read_values(experiment, level, row, value, values, error);

	if (status == 0 && json_array_size(values) > 0) {
		if (json_object_get(level->layer, name))
			status = fm_fail_at(&experiment->document, value, error,
					    "'%s' is given twice; keep one", name);
		else
			add_values(experiment, level, name, values, value);
	}
	json_decref(values);
	if (status == 0 && fm_layer_check(level->layer, error)) {
		fm_document_locate(&experiment->document, value, error);
		return -1;
	}
	return status;
}

static int read_level(struct fm_experiment *experiment, const struct level *level,
		      const json_t *mapping, struct fm_error *error)
{
	const char *key = NULL;
	json_t *value = NULL;

	json_object_foreach((json_t *)mapping, key, value) {
		const char *own = fm_key_among(label_keys, key);
		int status = 0;

		if (own && !json_is_string(value))
			return fm_fail_at(&experiment->document, value, error,
					  "%s must be text; put it in quotes", own);
		if (!own && level->is_top)
			own = fm_key_among(top_keys, key);
		if (own && fm_member(mapping, own) != value)
			return fm_fail_at(&experiment->document, value, error,
					  "'%s' is given twice; keep one", own);
		if (level->is_top && fm_same_key(key, "agents") && json_is_array(value))
			status = fm_aliases_read(&experiment->document, value, experiment->aliases,
						 error);
		else if (!own)
			status = read_key(experiment, level, key, value, error);
		if (status)
			return -1;
	}
	return 0;
}

static struct fm_traffic *find_traffic(const struct fm_experiment *experiment, const char *name,
				       size_t length)
{
	for (size_t i = 0; i < experiment->traffic_count; i++) {
		const char *other = experiment->traffic[i].name;

		if (strlen(other) == length && strncmp(other, name, length) == 0)
			return &experiment->traffic[i];
	}
	return NULL;
}

/* An entry without a name is named after its pattern. */
static char *choose_name(const struct fm_experiment *experiment, const json_t *source)
{
	const json_t *own = fm_member(source, "pattern");
	const char *text =
		json_string_value(own ? own : fm_member(experiment->document.root, "pattern"));
	const char *pattern = fm_key_among(fm_pattern_names, text ? text : "flows");
	char *name = fm_format("%s", pattern ? pattern : "traffic");

	if (!find_traffic(experiment, name, strlen(name)))
		return name;

	char *numbered = fm_format("%s-%zu", name, experiment->traffic_count + 1);

	free(name);
	return numbered;
}

static int add_traffic(struct fm_experiment *experiment, const json_t *source,
		       struct fm_error *error)
{
	const struct fm_document *document = &experiment->document;
	const json_t *named = fm_member(source, "name");
	const char *name = json_string_value(named);

	if (!json_is_object(source))
		return fm_fail_at(document, source, error,
				  "a traffic entry must be a mapping, such as {pattern: pingpong}");
	if (name && (!*name || strlen(name) > FM_MAX_NAME))
		return fm_fail_at(document, named, error, "a name must have from 1 to %d bytes",
				  FM_MAX_NAME);
	if (name && find_traffic(experiment, name, strlen(name)))
		return fm_fail_at(document, named, error,
				  "two entries are called '%.64s'; rename one", name);
	experiment->traffic[experiment->traffic_count] =
		(struct fm_traffic){name ? fm_format("%s", name) : choose_name(experiment, source),
				    source, json_object(), json_object()};
	experiment->traffic_count++;
	return 0;
}

/* Without `traffic`, the top of the file is the one entry. */
static int name_traffic(struct fm_experiment *experiment, struct fm_error *error)
{
	const json_t *list = fm_member(experiment->document.root, "traffic");

	experiment->traffic = fm_alloc(json_array_size(list), sizeof(*experiment->traffic));
	if (!list)
		return add_traffic(experiment, experiment->document.root, error);
	if (json_array_size(list) == 0 || json_array_size(list) > FM_MAX_ENTRIES)
		return fm_fail_at(
			&experiment->document, list, error,
			"traffic must be a list of 1 to %d entries; start each with a dash",
			FM_MAX_ENTRIES);
	for (size_t i = 0; i < json_array_size(list); i++)
		if (add_traffic(experiment, json_array_get(list, i), error))
			return -1;
	return 0;
}

static int unknown_traffic(const struct fm_experiment *experiment, const char *key, size_t length,
			   struct fm_error *error)
{
	char name[64];
	struct fm_guess guess = {.word = name};

	fm_print(name, sizeof(name), "%.*s", (int)length, key);
	for (size_t i = 0; i < experiment->traffic_count; i++)
		fm_guess_offer(&guess, experiment->traffic[i].name);
	fm_error_set(error, FM_BAD_INPUT, "no traffic entry is called '%s'", name);
	fm_guess_advise(&guess, "", "give an entry that name", error);
	return -1;
}

static int read_sweep(struct fm_experiment *experiment, struct fm_error *error)
{
	const json_t *sweep = fm_member(experiment->document.root, "sweep");
	const char *key = NULL;
	json_t *value = NULL;

	if (sweep && !json_is_object(sweep))
		return fm_fail_at(
			&experiment->document, sweep, error,
			"sweep must be a mapping from settings to lists, such as {size: [8, 64]}");
	json_object_foreach((json_t *)sweep, key, value) {
		struct level level = {.layer = experiment->swept, .is_sweep = true};
		const char *dot = strrchr(key, '.');

		if (dot) {
			const struct fm_traffic *one =
				find_traffic(experiment, key, (size_t)(dot - key));

			if (!one) {
				unknown_traffic(experiment, key, (size_t)(dot - key), error);
				fm_document_locate(&experiment->document, value, error);
				return -1;
			}
			level.layer = one->swept;
			level.entry = one->name;
		}
		if (read_key(experiment, &level, dot ? dot + 1 : key, value, error))
			return -1;
	}
	return 0;
}

static void add_flags(struct fm_experiment *experiment)
{
	static const char *const slowest_first[] = {
		"provider", "collective", "algorithm", "workload",   "op",
		"row-size", "predicates", "size",      "reply-size",
	};
	const struct level level = {.layer = experiment->flags};
	struct fm_error never; /* The flags were checked when they were parsed. */

	json_object_update(experiment->flags, experiment->options->given);
	for (size_t i = 0; i < FM_COUNT(slowest_first); i++) {
		const char *key = slowest_first[i];
		const char *text = json_string_value(json_object_get(experiment->flags, key));
		json_t *values = json_array();

		if (text && fm_setting_expand(fm_setting_find(key), text, values, &never) == 0)
			add_values(experiment, &level, key, values, NULL);
		json_decref(values);
	}
}

int fm_experiment_read(struct fm_experiment *experiment, struct fm_document *document,
		       const struct fm_options *options, struct fm_error *error)
{
	*experiment = (struct fm_experiment){
		.document = *document,
		.options = options,
		.top = json_object(),
		.swept = json_object(),
		.flags = json_object(),
		.aliases = json_object(),
	};

	const json_t *root = document->root;
	const struct level top = {.layer = experiment->top, .is_top = true};

	if (json_object_size(root) == 0)
		return fm_fail_at(document, root, error,
				  "%s; an experiment is a mapping with keys such as agents and "
				  "traffic, see fabmark-experiment(5)",
				  root ? "this is not an experiment" : "the file is empty");
	if (name_traffic(experiment, error) || read_sweep(experiment, error) ||
	    read_level(experiment, &top, root, error))
		return -1;
	for (size_t i = 0; i < experiment->traffic_count; i++) {
		const struct fm_traffic *traffic = &experiment->traffic[i];
		const struct level level = {.layer = traffic->own, .entry = traffic->name};

		if (traffic->source != root &&
		    read_level(experiment, &level, traffic->source, error))
			return -1;
	}
	add_flags(experiment);
	return 0;
}

void fm_experiment_free(struct fm_experiment *experiment)
{
	for (size_t i = 0; i < experiment->traffic_count; i++) {
		free(experiment->traffic[i].name);
		json_decref(experiment->traffic[i].own);
		json_decref(experiment->traffic[i].swept);
	}
	for (size_t i = 0; i < experiment->axis_count; i++) {
		free(experiment->axes[i].label);
		json_decref(experiment->axes[i].values);
	}
	free(experiment->traffic);
	free(experiment->axes);
	json_decref(experiment->top);
	json_decref(experiment->swept);
	json_decref(experiment->flags);
	json_decref(experiment->aliases);
	fm_document_free(&experiment->document);
}
