/* Plans from flags, files and saved results: all three are experiments. */
#include <stdlib.h>
#include <string.h>

#include "experiment.h"
#include "matrix_file.h"

static uint32_t count_in(const json_t *text)
{
	uint64_t count = 0;
	struct fm_error never; /* It was checked when it entered its layer. */

	if (text)
		fm_parse_count(json_string_value(text), &count, &never);
	return (uint32_t)count;
}

/* 0 without one. A file that cannot be read is reported when its entry is. */
static uint32_t agents_of_matrices(const struct fm_experiment *experiment)
{
	json_int_t most = 0;

	for (const struct fm_traffic *traffic = experiment->traffic;
	     traffic < experiment->traffic + experiment->traffic_count; traffic++) {
		json_t *layer = fm_traffic_layer(experiment, traffic);
		const json_t *matrix = NULL;
		struct fm_error later;

		fm_layer_matrix(experiment, layer, &matrix, &later);
		most = FM_MAX(most, json_integer_value(json_object_get(
					    matrix, FM_KEY(fm_traffic_matrix, agents))));
		json_decref(layer);
	}
	return (uint32_t)FM_MIN(most, FM_MAX_AGENTS);
}

static int count_agents(const struct fm_experiment *experiment, uint32_t *count,
			struct fm_error *error)
{
	uint32_t present = *count;
	uint32_t swept = 0;

	if (present == 1 || present > FM_MAX_AGENTS)
		return fm_fail(error, FM_BAD_INPUT, "a run needs from 2 to %d agents, not %u",
			       FM_MAX_AGENTS, present);
	for (size_t i = 0; i < experiment->axis_count; i++) {
		const struct fm_sweep_axis *axis = &experiment->axes[i];

		if (strcmp(axis->key, "agents") != 0)
			continue;
		for (size_t j = 0; j < json_array_size(axis->values); j++)
			swept = FM_MAX(swept, count_in(json_array_get(axis->values, j)));
		if (present && swept > present)
			return fm_fail_at(&experiment->document, axis->source, error,
					  "the sweep needs %u agents, and there are %u; add hosts",
					  swept, present);
	}

	const uint32_t by_rank[] = {
		present,
		(uint32_t)experiment->options->agents,
		swept,
		count_in(json_object_get(experiment->top, "agents")),
		(uint32_t)json_object_size(experiment->aliases),
	};

	for (size_t i = 0; i < FM_COUNT(by_rank) && *count == 0; i++)
		*count = by_rank[i];
	if (*count == 0)
		*count = (uint32_t)fmax(fm_agents_named(&experiment->document),
					agents_of_matrices(experiment));
	*count = FM_MAX(*count, 2U);
	return 0;
}

static void keep_aliases(const struct fm_experiment *experiment, struct fm_plan *plan)
{
	void *alias = json_object_iter(experiment->aliases);

	if (!alias)
		return;
	plan->aliases = (char **)fm_alloc(plan->agent_count, sizeof(char *));
	for (uint32_t agent = 0; agent < plan->agent_count; agent++) {
		plan->aliases[agent] = alias ? fm_format("%s", json_object_iter_key(alias))
					     : fm_format("agent %u", agent);
		alias = json_object_iter_next(experiment->aliases, alias);
	}
}

/* Saves the defaults of all entries: the file's top level, overridden by the flags. */
static void keep_settings(const struct fm_experiment *experiment, struct fm_plan *plan)
{
	const json_t *root = experiment->document.root;
	struct fm_options general = *experiment->options;
	json_t *layer = json_object();
	struct fm_error never;

	if (experiment->document.path) {
		fm_layer_stack(layer, general.old_defaults);
		fm_layer_stack(layer, experiment->top);
		fm_layer_stack(layer, experiment->swept);
		fm_layer_stack(layer, experiment->flags);
		fm_layer_settings(layer, &general.settings, &never);
		fm_layer_steering(layer, &general, &never);
	}
	fm_settings_time_for_slo(&general.settings);
	general.agents = plan->agent_count;
	plan->rails_alone = general.command == FM_COMMAND_BANDWIDTH && *general.settings.rails;
	plan->precision = general.precision;
	plan->time_limit_ns = general.time_limit_ns;
	plan->settings = fm_options_echo(&general);
	json_decref(layer);
	if (!experiment->document.path)
		return;
	json_object_set(plan->settings, "name", (json_t *)fm_member(root, "name"));
	json_object_set(plan->settings, "description", (json_t *)fm_member(root, "description"));
	json_object_set_new(plan->settings, "experiment", json_deep_copy(root));
}

/* A size is no error for atomics if it is swept, or if other operations use it. */
static int check_atomic_size(const struct fm_experiment *experiment, const struct fm_plan *plan,
			     struct fm_error *error)
{
	const json_t *layers[] = {experiment->flags, experiment->traffic[0].own, experiment->top};
	const json_t *size = NULL;
	uint64_t bytes = 0;

	for (size_t i = 0; i < FM_COUNT(layers) && !size; i++)
		size = json_object_get(layers[i], "size");
	for (size_t i = 0; i < experiment->axis_count; i++)
		if (strcmp(experiment->axes[i].key, "size") == 0)
			return 0;
	for (size_t i = 0; i < plan->point_count; i++) {
		const struct fm_entry *entry = plan->points[i].entries;

		if (experiment->traffic_count > 1 || entry->part_count > 1 ||
		    !fm_op_in(entry->settings.op, FM_OPS_ATOMIC))
			return 0;
	}
	if (!size ||
	    (fm_parse_size(json_string_value(size), &bytes, error) == 0 && bytes == FM_ATOMIC_SIZE))
		return 0;
	return fm_fail_at(&experiment->document, experiment->traffic[0].source, error,
			  "atomics are always 8 bytes, not %s; leave out the size",
			  fm_show_size(bytes).text);
}

/* Where only some points cannot run, their rows say why. */
static int check_any_can_run(const struct fm_experiment *experiment, const struct fm_plan *plan,
			     struct fm_error *error)
{
	for (size_t i = 0; i < experiment->traffic_count; i++) {
		size_t refused = 0;

		while (refused < plan->point_count && plan->points[refused].entries[i].refusal)
			refused++;
		if (refused == plan->point_count)
			return fm_fail_at(&experiment->document, experiment->traffic[i].source,
					  error, "%s", plan->points->entries[i].refusal);
	}
	return 0;
}

static int make_plan(struct fm_experiment *experiment, struct fm_plan *plan, struct fm_error *error)
{
	if (count_agents(experiment, &plan->agent_count, error))
		return -1;
	keep_aliases(experiment, plan);
	keep_settings(experiment, plan);
	plan->origin = fm_document_place(&experiment->document, experiment->traffic[0].source);
	if (fm_experiment_plan(experiment, plan, error) ||
	    check_any_can_run(experiment, plan, error))
		return -1;
	if (json_object_size(experiment->options->files) > 0)
		json_object_set(plan->settings, "files", experiment->options->files);
	return check_atomic_size(experiment, plan, error);
}

int fm_plan_from_document(struct fm_document *document, const struct fm_options *options,
			  uint32_t agent_count, struct fm_plan *plan, struct fm_error *error)
{
	struct fm_experiment experiment;
	int status = fm_experiment_read(&experiment, document, options, error);

	*plan = (struct fm_plan){.agent_count = agent_count};
	if (status == 0)
		status = fm_options_check_given(options->given, options->command, error);
	if (status == 0)
		status = make_plan(&experiment, plan, error);
	if (status)
		fm_plan_free(plan);
	fm_experiment_free(&experiment);
	return status;
}

int fm_plan_from_options(const struct fm_options *options, uint32_t agent_count,
			 struct fm_plan *plan, struct fm_error *error)
{
	enum fm_pattern pattern = options->settings.pattern;
	bool usual = pattern == FM_PATTERN_FLOWS ||
		     (pattern == FM_PATTERN_PINGPONG && options->command == FM_COMMAND_LATENCY) ||
		     !fm_options_given(options, "pattern");
	const char *name = usual ? fm_command_names[options->command] : fm_pattern_names[pattern];
	struct fm_document document = {.root = fm_command_defaults(options)};

	json_object_set_new(document.root, "name", json_string(name));
	return fm_plan_from_document(&document, options, agent_count, plan, error);
}

int fm_plan_from_text(const struct fm_file_text *source, const struct fm_options *options,
		      uint32_t agent_count, struct fm_plan *plan, struct fm_error *error)
{
	struct fm_document document;

	*plan = (struct fm_plan){0};
	if (source->size > FM_MAX_FILE_SIZE)
		return fm_fail(error, FM_BAD_INPUT,
			       "%s exceeds the limit of %d MiB; use patterns and ranges instead of "
			       "long lists",
			       source->path, FM_MAX_FILE_SIZE >> 20);
	if (fm_document_parse(source->path, source->text, source->size, &document, error) == 0)
		return fm_plan_from_document(&document, options, agent_count, plan, error);
	fm_document_free(&document);
	return -1;
}

int fm_plan_from_saved(const json_t *settings, const struct fm_options *options,
		       uint32_t agent_count, struct fm_plan *plan, struct fm_error *error)
{
	struct fm_document document = {
		.path = "the saved experiment",
		.root = json_deep_copy(json_object_get(settings, "experiment")),
	};

	return fm_plan_from_document(&document, options, agent_count, plan, error);
}
