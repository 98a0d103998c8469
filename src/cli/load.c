#include "load/load.h"
#include "cli/commands.h"

enum fm_exit fm_command_load(struct fm_options *options, struct fm_error *error)
{
	const struct fm_session_spec spec = fm_session_spec_for(options);
	struct fm_objective objective = {0};

	if (options->slo && fm_objective_parse(options->slo, &objective, error) < 0)
		return fm_exit_for(error);
	return fm_lead(&spec, fm_lead_load, &objective, error);
}
