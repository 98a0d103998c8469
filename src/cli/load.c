#include "cli/commands.h"
#include "fabmark/clock.h"
#include "fabmark/leader.h"

enum { STEPS = 10, SIZE = 8 };

/* Its many steps are each shorter than a single measurement. */
static void apply_defaults(struct fm_options *options)
{
	struct fm_settings *settings = &options->settings;

	if (options->steps == 0)
		options->steps = STEPS;
	if (!fm_options_given(options, "size"))
		settings->size = SIZE;
	if (!fm_options_given(options, "warmup"))
		settings->warmup_ns = 100 * FM_MILLISECOND;
	if (!fm_options_given(options, "duration") && !settings->iterations)
		settings->duration_ns = 500 * FM_MILLISECOND;
}

enum fm_exit fm_command_load(struct fm_options *options, struct fm_error *error)
{
	const struct fm_session_spec spec = fm_session_spec_for(options);
	struct fm_objective objective = {0};

	if (options->slo && fm_objective_parse(options->slo, &objective, error) < 0)
		return fm_exit_for(error);
	apply_defaults(options);
	return fm_lead(&spec, fm_lead_load, &objective, error);
}
