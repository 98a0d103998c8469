/* An experiment file, or a saved result to measure again. */
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "fabmark/fleet.h"
#include "fabmark/footprint.h"
#include "fabmark/leader.h"

struct experiment {
	const struct fm_options *options;
	const struct fm_file_text *source;
	const json_t *saved; /* A result's settings, or NULL for a file. */
	struct fm_plan plan;
};

static bool has_key(const char *json, const char *quoted)
{
	for (const char *at = json; (at = strstr(at, quoted));) {
		at += strlen(quoted);
		if (at[strspn(at, " \t\r\n")] == ':')
			return true;
	}
	return false;
}

/*
 * An experiment may be written as JSON too, but only a result has these keys, in whatever order.
 * A result in UTF-16 counts, so that its reader can name the cause; YAML's reads that encoding.
 */
static bool looks_like_result(const struct fm_file_text *source)
{
	char *text = fm_alloc(source->size + 1, 1);
	size_t length = 0;

	for (size_t i = 0; i < source->size; i++)
		if (source->text[i] > 0 && source->text[i] < 0x7f)
			text[length++] = source->text[i];

	bool starts_json = text[strspn(text, " \t\r\n")] == '{';
	int keys = has_key(text, "\"format\"") + has_key(text, "\"libfabric\"") +
		   has_key(text, "\"command\"");
	/* Two of them also tell a result that has something in front, such as a login's banner. */
	bool is_result = keys >= (starts_json ? 1 : 2);

	free(text);
	return is_result;
}

static int make_plan(struct experiment *experiment, uint32_t agents, struct fm_error *error)
{
	struct fm_plan *plan = &experiment->plan;
	const struct fm_options *options = experiment->options;

	fm_plan_free(plan);
	if (experiment->saved ? fm_plan_from_saved(experiment->saved, options, agents, plan, error)
			      : fm_plan_from_text(experiment->source, options, agents, plan, error))
		return -1;
	return fm_plan_check_footprint(plan, error);
}

static int lead(struct fm_session *session, struct fm_result *result, void *context,
		struct fm_error *error)
{
	struct experiment *experiment = context;

	if (fm_session_size(session) != experiment->plan.agent_count &&
	    make_plan(experiment, fm_session_size(session), error) < 0)
		return -1;
	if (fm_session_check_providers(session, &experiment->plan, error) < 0 ||
	    fm_session_check_line_rate(session, &experiment->plan, error) < 0)
		return -1;
	fm_session_run_plan(session, &experiment->plan, result);
	return 0;
}

static uint64_t longest_timeout(const struct fm_plan *plan)
{
	uint64_t longest = 0;

	for (const struct fm_point *at = plan->points; at < plan->points + plan->point_count; at++)
		for (size_t i = 0; i < at->entry_count; i++)
			longest = FM_MAX(longest, at->entries[i].settings.timeout_ns);
	return longest;
}

static enum fm_exit run_experiment(struct experiment *experiment, struct fm_error *error)
{
	const struct fm_options *options = experiment->options;
	enum fm_exit status = FM_EXIT_OK;
	uint32_t agents = 0;

	if (fm_agents_asked_for(options, &agents, error) < 0 ||
	    make_plan(experiment, agents, error) < 0)
		return fm_exit_for(error);

	const struct fm_session_spec spec = {
		.options = options,
		.local_agents = experiment->plan.agent_count,
		.timeout_ns = longest_timeout(&experiment->plan),
		.settings = experiment->plan.settings,
	};

	fm_command_tell_unused(options);
	if (options->dry_run)
		fm_plan_print(stdout, &experiment->plan);
	else
		status = fm_lead(&spec, lead, experiment, error);
	fm_plan_free(&experiment->plan);
	return status;
}

/* The operand is taken by the file, so a lone host in --hosts stands for the command's HOST. */
static enum fm_exit repeat_command(struct fm_options options, struct fm_error *error)
{
	char *host = (char *)options.hosts;
	uint32_t count = 0;

	if (fm_agents_asked_for(&options, &count, error) < 0)
		return fm_exit_for(error);
	if (host && count == 1 && *host != '@') {
		options.operands = &host;
		options.operand_count = 1;
		options.hosts = NULL;
	}
	return fm_command_dispatch(&options, error);
}

static enum fm_exit replay(struct fm_options *options, const char *path,
			   const struct fm_result *result, struct fm_error *error)
{
	const json_t *settings = result->settings;

	if (fm_options_replay(options, result->command, settings, error) < 0) {
		fm_error_locate(error, "%s", path);
		return fm_exit_for(error);
	}
	options->replayed = result;
	if (options->command != FM_COMMAND_RUN)
		return repeat_command(*options, error);
	return run_experiment(&(struct experiment){options, NULL, settings, {0}}, error);
}

static enum fm_exit replay_file(struct fm_options *options, const struct fm_file_text *source,
				struct fm_error *error)
{
	struct fm_result result;

	if (fm_result_finish_reading(source, &result, error) < 0)
		return fm_exit_for(error);

	enum fm_exit status = replay(options, source->path, &result, error);

	options->replayed = NULL;
	FM_CLEAR(fm_result, &result);
	return status;
}

enum fm_exit fm_command_run(struct fm_options *options, struct fm_error *error)
{
	struct fm_file_text source;
	enum fm_exit status = FM_EXIT_OK;

	/* A follower is told what to do, so the file need not be on its host. */
	if (fm_fleet_is_follower())
		return options->dry_run ? FM_EXIT_OK
					: fm_lead(&(struct fm_session_spec){.options = options},
						  lead, NULL, error);
	if (fm_file_text_read(options->operands[0], &source, error) < 0)
		status = fm_exit_for(error);
	else if (looks_like_result(&source))
		status = replay_file(options, &source, error);
	else
		status = run_experiment(&(struct experiment){options, &source, NULL, {0}}, error);
	fm_file_text_free(&source);
	return status;
}
