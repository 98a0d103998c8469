/* latency, bandwidth, collective and sst: one plan, made from flags. */
#include "cli/commands.h"
#include "fabmark/fleet.h"
#include "fabmark/footprint.h"
#include "tune/tune.h"

static int measure(struct fm_session *session, struct fm_result *result, void *options,
		   struct fm_error *error)
{
	struct fm_plan plan = {0};

	if (fm_plan_from_options(options, fm_session_size(session), &plan, error) < 0 ||
	    fm_plan_check_footprint(&plan, error) < 0)
		return -1;
	fm_session_run_plan(session, &plan, result);
	fm_plan_free(&plan);
	return 0;
}

static int check_tuning(const struct fm_options *options, struct fm_error *error)
{
	if (options->settings.rate.per_second > 0)
		return fm_fail(
			error, FM_BAD_INPUT,
			"--tune looks for the highest rate, so it cannot be used with --rate");
	if (*options->settings.size_distribution)
		return fm_fail(error, FM_BAD_INPUT,
			       "--tune searches at one size; leave out --size-distribution");
	if (options->settings.pattern != FM_PATTERN_FLOWS)
		return fm_fail(error, FM_BAD_INPUT, "--tune works only with --pattern flows");
	return 0;
}

static enum fm_exit show_plan(const struct fm_options *options, struct fm_error *error)
{
	struct fm_plan plan = {0};
	uint32_t agents = 0;

	if (fm_agents_asked_for(options, &agents, error) < 0 ||
	    fm_plan_from_options(options, agents, &plan, error) < 0 ||
	    fm_plan_check_footprint(&plan, error) < 0)
		return fm_exit_for(error);
	if (!fm_fleet_is_follower())
		fm_plan_print(stdout, &plan);
	if (!fm_fleet_is_follower() && options->tune)
		puts("--tune starts from these defaults. Its trials take additional time.");
	fm_plan_free(&plan);
	return FM_EXIT_OK;
}

/* A bad matrix is refused before any agent starts, and a good one says how many to start. */
static int read_matrix(const struct fm_options *options, struct fm_session_spec *spec,
		       struct fm_error *error)
{
	struct fm_plan plan = {0};
	uint32_t agents = 0;

	if (!*options->settings.matrix || fm_fleet_is_follower())
		return 0;
	if (fm_agents_asked_for(options, &agents, error) < 0 ||
	    fm_plan_from_options(options, spec->host ? 2 : agents, &plan, error) < 0)
		return -1;
	spec->local_agents = plan.agent_count;
	fm_plan_free(&plan);
	return 0;
}

enum fm_exit fm_command_measure(struct fm_options *options, struct fm_error *error)
{
	struct fm_session_spec spec = fm_session_spec_for(options);

	if (options->tune && check_tuning(options, error) < 0)
		return fm_exit_for(error);
	if (options->dry_run)
		return show_plan(options, error);
	if (read_matrix(options, &spec, error) < 0)
		return fm_exit_for(error);
	return fm_lead(&spec, options->tune ? fm_lead_tune : measure, options, error);
}
