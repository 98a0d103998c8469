/* One function per command. Each returns an exit status, and main prints any error it set. */
#ifndef FABMARK_CLI_COMMANDS_H
#define FABMARK_CLI_COMMANDS_H

#include "fabmark/result.h"

typedef enum fm_exit fm_command_fn(struct fm_options *options, struct fm_error *error);

fm_command_fn fm_command_compare, fm_command_measure, fm_command_info, fm_command_serve,
	fm_command_run, fm_command_scan, fm_command_load, fm_command_diff, fm_command_report,
	fm_command_doctor, fm_command_agent;

/* Calls the function of the options' command. */
fm_command_fn fm_command_dispatch;

/* Names on standard error the flags that have no effect. */
void fm_command_tell_unused(const struct fm_options *options);

#endif
