/* Turns the given flags into settings, and echoes them for the result. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/plan.h"
#include "table.h"

json_t *fm_command_defaults(const struct fm_options *options)
{
	const char *pattern = json_string_value(json_object_get(options->given, "pattern"));
	enum fm_command command = options->command;
	json_t *layer = json_object();

	for (const char *const *pair = fm_command_table[command].defaults; *pair; pair += 2)
		json_object_set_new(layer, pair[0], json_string(pair[1]));
	/* `latency` makes one call at a time. */
	if (command == FM_COMMAND_LATENCY && pattern && fm_same_key(pattern, "rpc"))
		json_object_set_new(layer, "depth", json_string("1"));
	return layer;
}

int fm_setting_check_taken(const struct fm_setting *row, enum fm_command command,
			   struct fm_error *error)
{
	const char *takers[FM_COMMAND_COUNT + 1] = {NULL};
	size_t count = 0;
	char joined[160];

	if (fm_setting_taken(row, command))
		return 0;
	for (enum fm_command each = 0; each < FM_COMMAND_COUNT; each++)
		if (fm_setting_taken(row, each))
			takers[count++] = fm_command_names[each];
	fm_join(takers, ", ", joined, sizeof(joined));
	return fm_fail(error, FM_BAD_INPUT, "%s does not take --%s; it is a flag of %s",
		       fm_command_names[command], row->name, joined);
}

static int check_list(const struct fm_setting *row, enum fm_command command, const char *text,
		      json_t *values, struct fm_error *error)
{
	if (fm_setting_expand(row, text, values, error))
		return -1;
	if (json_array_size(values) > 1 && !(row->lists >> command & 1))
		return fm_fail(
			error, FM_BAD_INPUT,
			"%s takes one value here, not '%.64s'; an experiment file can sweep it",
			fm_command_names[command], text);
	return 0;
}

/* The first value of each setting that was given. */
static int first_values(const struct fm_options *options, json_t *layer, struct fm_error *error)
{
	const char *name = NULL;
	json_t *text = NULL;

	json_object_foreach(options->given, name, text) {
		json_t *values = json_array();
		int status = check_list(fm_setting_find(name), options->command,
					json_string_value(text), values, error);

		json_object_set(layer, name, json_array_get(values, 0));
		json_decref(values);
		if (status) {
			fm_error_locate(error, "--%s", name);
			return -1;
		}
	}
	return fm_layer_check(layer, error);
}

int fm_layer_steering(const json_t *layer, struct fm_options *options, struct fm_error *error)
{
	for (const struct fm_setting *row = fm_setting_table; row->name; row++) {
		const char *text = json_string_value(json_object_get(layer, row->name));

		if (text && row->scope == FM_SCOPE_RUN &&
		    fm_setting_read(row, options, text, error)) {
			fm_error_locate(error, "--%s", row->name);
			return -1;
		}
	}
	return 0;
}

/* Whether it lists any collective that has a size. */
static bool moves_data(const struct fm_options *options)
{
	size_t count = 0;
	struct fm_settings *each = fm_options_each(options, "collective", &count);
	bool any = false;

	for (size_t i = 0; i < count; i++)
		any |= each[i].collective != FM_COLLECTIVE_BARRIER;
	free(each);
	return any;
}

void fm_options_add_implied(struct fm_options *options)
{
	if (options->command == FM_COMMAND_BANDWIDTH && fm_options_given(options, "matrix") &&
	    !fm_options_given(options, "pattern"))
		json_object_set_new(options->given, "pattern",
				    json_string(fm_pattern_names[FM_PATTERN_MATRIX]));
	if (options->command == FM_COMMAND_COLLECTIVE && !fm_options_given(options, "size") &&
	    moves_data(options))
		json_object_set_new(options->given, "size", json_string(FM_COLLECTIVE_SIZES));
}

static int check_command_pattern(const struct fm_options *options, struct fm_error *error)
{
	enum fm_pattern pattern = options->settings.pattern;
	bool latency = options->command == FM_COMMAND_LATENCY;
	enum fm_pattern own = latency ? FM_PATTERN_PINGPONG : FM_PATTERN_FLOWS;

	if ((!latency && options->command != FM_COMMAND_LOAD) || pattern == own ||
	    pattern == FM_PATTERN_RPC)
		return 0;
	return fm_fail(error, FM_BAD_INPUT,
		       "%s takes --pattern %s or rpc; for %s, use bandwidth or an experiment file",
		       fm_command_names[options->command], fm_pattern_names[own],
		       fm_pattern_names[pattern]);
}

int fm_options_settle(struct fm_options *options, struct fm_error *error)
{
	json_t *layer = fm_command_defaults(options);
	json_t *flags = json_object();
	bool failed = first_values(options, flags, error);

	fm_layer_stack(layer, options->old_defaults);
	fm_layer_stack(layer, flags);
	failed = failed || fm_layer_settings(layer, &options->settings, error) ||
		 fm_layer_steering(options->old_defaults, options, error) ||
		 fm_layer_steering(options->given, options, error);

	json_decref(flags);
	json_decref(layer);
	if (failed || check_command_pattern(options, error))
		return -1;
	if (options->command == FM_COMMAND_BANDWIDTH)
		fm_settings_time_for_slo(&options->settings);
	if (!options->files)
		options->files = json_object();
	options->settings.endpoint_per_given = fm_options_given(options, "endpoint-per");
	/* The file's settings are not known yet, so it is too early to check. */
	if (options->command == FM_COMMAND_RUN)
		return 0;
	return fm_settings_check(&options->settings, error);
}

struct fm_settings *fm_options_each(const struct fm_options *options, const char *key,
				    size_t *count)
{
	const char *text = json_string_value(json_object_get(options->given, key));
	const char *endpoint = json_string_value(json_object_get(options->given, "endpoint"));
	json_t *values = json_array();
	struct fm_error never; /* The values were checked when the options were settled. */

	if (text)
		fm_setting_expand(fm_setting_find(key), text, values, &never);
	*count = FM_MAX(json_array_size(values), 1U);

	struct fm_settings *each = fm_alloc(*count, sizeof(*each));

	each[0] = options->settings;
	for (size_t i = 0; i < json_array_size(values); i++) {
		each[i] = options->settings;
		if (strcmp(key, "provider") == 0)
			fm_settings_set(&each[i], "endpoint", endpoint ? endpoint : "auto", &never);
		fm_settings_set(&each[i], key, json_string_value(json_array_get(values, i)),
				&never);
	}
	json_decref(values);
	return each;
}

static json_t *echo_list(const struct fm_options *options, const struct fm_setting *row)
{
	size_t count = 0;
	struct fm_settings *each = fm_options_each(options, row->name, &count);
	json_t *values = count > 1 ? json_array() : fm_setting_to_json(row, each);

	for (size_t i = 0; count > 1 && i < count; i++)
		json_array_append_new(values, fm_setting_to_json(row, &each[i]));
	free(each);
	return values;
}

json_t *fm_options_echo(const struct fm_options *options)
{
	json_t *echo = json_object();

	for (const struct fm_setting *row = fm_setting_table; row->name; row++) {
		if (!fm_setting_taken(row, options->command) || row->type == FM_TYPE_SHORTHAND)
			continue;
		if (row->scope == FM_SCOPE_CASE)
			json_object_set_new(echo, row->field, echo_list(options, row));
		else if (row->scope == FM_SCOPE_RUN)
			json_object_set_new(echo, row->field, fm_setting_to_json(row, options));
	}
	json_object_set_new(echo, "given", json_deep_copy(options->given));
	return echo;
}

int fm_options_check_given(const json_t *given, enum fm_command command, struct fm_error *error)
{
	const char *name = NULL;
	json_t *text = NULL;

	json_object_foreach((json_t *)given, name, text) {
		const struct fm_setting *row = fm_setting_find(name);

		if (!row || strcmp(row->name, name) != 0 || !json_is_string(text))
			return fm_fail(error, FM_BAD_INPUT,
				       "this version cannot read the saved setting '%.64s'", name);
		if (row->scope == FM_SCOPE_INVOCATION)
			return fm_fail(error, FM_BAD_INPUT,
				       "--%s comes only from the command line, not from a result",
				       name);
		if (fm_setting_check_taken(row, command, error))
			return -1;
	}
	return 0;
}
