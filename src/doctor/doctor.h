/* The checks of `fabmark doctor`; fabmark-providers(7) lists them. */
#ifndef FABMARK_DOCTOR_DOCTOR_H
#define FABMARK_DOCTOR_DOCTOR_H

#include "fabmark/checkup.h"
#include "fabmark/leader.h"

/* Adds a finding that all is well, unless the check has made another about this host. */
void fm_checkup_pass(struct fm_checkup *checkup, const char *check, const char *text);
/* Adds a finding that the host itself has made. */
void fm_checkup_adopt(struct fm_checkup *checkup, const json_t *finding);
size_t fm_checkup_count(const json_t *findings, enum fm_severity severity);

/* All that a host's survey shows, so these serve for any host. */
void fm_check_survey(struct fm_checkup *checkup);

void fm_check_limits(struct fm_checkup *checkup, const struct fm_host_resources *resources);
/* The kernel's settings, and the profiles' own checks. */
void fm_check_machine(struct fm_checkup *checkup);

/* That of the device that a run on this machine would use. Without offers, the topology's own. */
int fm_check_distance(struct fm_checkup *checkup, const struct fm_topology *topology,
		      const struct fm_settings *settings, struct fm_error *error);
/* That of the device that an item of a row's ends[] did use. */
void fm_check_end_distance(struct fm_checkup *checkup, const struct fm_row_end *end);

/* Has the other hosts examine themselves. Gives each agent's {INTERFACE: MTU}. */
json_t *fm_check_hosts(const struct fm_checkup *checkup, struct fm_session *session);
/* Runs traffic from the first agent to each other one and back. */
void fm_check_paths(const struct fm_checkup *checkup, struct fm_session *session,
		    const struct fm_options *options);
/* Judges one row of that traffic; against its link's speed too, if it is `meant_to_fill` that. */
void fm_check_row(struct fm_checkup *checkup, const char *path, const struct fm_row *row,
		  bool meant_to_fill);

/* Everything for this machine. Does not call libfabric, so agents may be started afterwards. */
int fm_doctor_examine(struct fm_checkup *checkup, const struct fm_options *options,
		      struct fm_error *error);

void fm_doctor_show(FILE *out, const json_t *document);

#endif
