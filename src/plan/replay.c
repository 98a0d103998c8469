/* From a saved result's settings to the options that measure the same again. */
#include "fabmark/plan.h"
#include "table.h"

static json_t *saved_files(const json_t *saved)
{
	const json_t *files = json_object_get(saved, "files");

	return json_is_object(files) ? json_deep_copy(files) : json_object();
}

/* The settings that this version would save for the same flags and file, or NULL. */
static json_t *settings_today(enum fm_command command, const json_t *saved)
{
	struct fm_options options = {.command = command,
				     .given = json_deep_copy(json_object_get(saved, "given")),
				     .files = saved_files(saved)};
	json_int_t agents = json_integer_value(json_object_get(saved, "agents"));
	struct fm_plan plan = {0};
	struct fm_error later; /* The replay itself will report it. */
	json_t *today = NULL;

	for (const struct fm_setting *row = fm_setting_table; row->name; row++)
		if (row->scope == FM_SCOPE_RUN && row->initial)
			fm_setting_read(row, &options, row->initial, &later);
	if (fm_options_settle(&options, &later) == 0) {
		if (command != FM_COMMAND_RUN)
			today = fm_options_echo(&options);
		else if (fm_plan_from_saved(saved, &options, (uint32_t)agents, &plan, &later) == 0)
			today = json_incref(plan.settings);
	}
	fm_plan_free(&plan);
	fm_options_free(&options);
	return today;
}

/* Where the same request now gives another value, a default has changed. */
static int find_old_defaults(enum fm_command command, const json_t *saved, json_t *layer,
			     struct fm_error *error)
{
	json_t *today = settings_today(command, saved);
	int status = 0;

	for (const struct fm_setting *row = fm_setting_table; status == 0 && row->name; row++) {
		const json_t *then = row->initial ? json_object_get(saved, row->field) : NULL;
		const json_t *now = then ? json_object_get(today, row->field) : NULL;
		struct fm_options scratch = {0};
		char buffer[48];
		const char *text = fm_setting_as_typed(row, then, buffer, sizeof(buffer));

		if (!then && row->before && json_object_get(today, row->field))
			json_object_set_new(layer, row->name, json_string(row->before));
		if (!now || !*text || json_equal(then, now))
			continue;
		status = fm_setting_read(
			row, row->scope == FM_SCOPE_CASE ? (void *)&scratch.settings : &scratch,
			text, error);
		if (status)
			fm_error_locate(error, "settings.%s", row->field);
		else
			json_object_set_new(layer, row->name, json_string(text));
	}
	json_decref(today);
	return status;
}

int fm_options_replay(struct fm_options *options, const char *command, const json_t *settings,
		      struct fm_error *error)
{
	const json_t *saved = json_object_get(settings, "given");
	int index = fm_name_index(fm_command_names, command);

	if (index < 0 || !fm_setting_taken(fm_setting_find("repeat"), (enum fm_command)index))
		return fm_fail(error, FM_BAD_INPUT,
			       "'%.64s' is not a measurement, so it cannot be run again",
			       command ? command : "");
	if (!json_is_object(saved))
		return fm_fail(error, FM_BAD_INPUT,
			       "the result has no settings.given, so it cannot be run again");

	enum fm_command replayed = (enum fm_command)index;

	if (fm_options_check_given(saved, replayed, error) ||
	    fm_options_check_given(options->given, replayed, error))
		return -1;
	if (options->dry_run && fm_setting_check_taken(fm_setting_find("dry-run"), replayed, error))
		return -1;

	json_decref(options->old_defaults);
	options->old_defaults = json_object();
	if (find_old_defaults(replayed, settings, options->old_defaults, error))
		return -1;

	json_t *given = json_deep_copy(saved);

	const char *key = NULL;
	json_t *value = NULL;

	/* A file that a flag names is read afresh. */
	json_decref(options->files);
	options->files = saved_files(settings);
	json_object_foreach(options->given, key, value)
		json_object_del(options->files, key);
	/* New hosts decide how many agents there are. */
	if (options->hosts)
		json_object_del(given, "agents");
	fm_layer_stack(given, options->given);
	json_decref(options->given);
	options->given = given;
	options->command = replayed;
	options->operand_count = 0;
	return fm_options_settle(options, error);
}
