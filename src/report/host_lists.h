/* The files of --bad-hosts and --good-hosts: one host per line, as Slurm and mpirun take them. */
#ifndef FABMARK_REPORT_HOST_LISTS_H
#define FABMARK_REPORT_HOST_LISTS_H

#include "fabmark/result.h"

/* Fails if the options ask for either list, and `command` is not a scan. */
int fm_host_lists_check(const struct fm_options *options, const char *command,
			struct fm_error *error);

/* Both take a struct fm_result. */
fm_render_fn fm_render_bad_hosts, fm_render_good_hosts;

#endif
