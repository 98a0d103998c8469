/* The checks of `fabmark doctor`; fabmark-providers(7) lists them. */
#ifndef FABMARK_DOCTOR_DOCTOR_H
#define FABMARK_DOCTOR_DOCTOR_H

#include "fabmark/checkup.h"
#include "fabmark/leader.h"

/* Adds a finding that all is well, unless the check has made another about this host. */
void fm_checkup_pass(struct fm_checkup *checkup, const char *check, const char *text);
size_t fm_checkup_count(const json_t *findings, enum fm_severity severity);

/* All that a host's survey shows, so these serve for any host. */
void fm_check_survey(struct fm_checkup *checkup);
/* The kernel's limits and settings, and the profiles' own checks. */
void fm_check_machine(struct fm_checkup *checkup);

/* Runs traffic from the first agent to each other one and back. */
void fm_check_paths(struct fm_checkup *checkup, struct fm_session *session,
		    const struct fm_options *options);
/* Judges one row of that traffic; against its link's speed too, if it is `meant_to_fill` that. */
void fm_check_row(struct fm_checkup *checkup, const char *path, const json_t *row,
		  bool meant_to_fill);

/* Everything for this machine. Does not call libfabric, so agents may be started afterwards. */
int fm_doctor_examine(const struct fm_options *options, json_t *findings, struct fm_error *error);

fm_render_fn fm_doctor_show;

#endif
