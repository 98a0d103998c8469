#include "load/load.h"
#include "cli/commands.h"

enum fm_exit fm_command_load(struct fm_options *options, struct fm_error *error)
{
	const struct fm_session_spec spec = fm_session_spec_for(options);

	return fm_lead(&spec, fm_lead_load, NULL, error);
}
