#include "cli/commands.h"
#include "fabmark/fleet.h"
#include "fabmark/protocol.h"

enum fm_exit fm_command_serve(struct fm_options *options, struct fm_error *error)
{
	return fm_serve(options, fm_worker_main, error) < 0 ? fm_exit_for(error) : FM_EXIT_OK;
}
