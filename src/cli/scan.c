#include "scan/scan.h"

#include "cli/commands.h"

enum { LOCAL_AGENTS = 4 };

enum fm_exit fm_command_scan(struct fm_options *options, struct fm_error *error)
{
	const struct fm_session_spec spec = {
		.options = options,
		.local_agents = options->agents ? (uint32_t)options->agents : LOCAL_AGENTS,
		.tolerate_absent = true,
	};

	if (options->all_devices && options->settings.device[0]) {
		fm_error_set(error, FM_BAD_INPUT,
			     "--all-devices and --device contradict each other; leave out one");
		return FM_EXIT_USAGE;
	}
	return fm_lead(&spec, fm_scan, options, error);
}
