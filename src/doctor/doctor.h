/* The checks of `fabmark doctor`; fabmark-providers(7) lists them. */
#ifndef FABMARK_DOCTOR_DOCTOR_H
#define FABMARK_DOCTOR_DOCTOR_H

#include "fabmark/leader.h"
#include "info/checks.h"
#include "info/document_header.h"

struct fm_doctor_document {
	struct fm_document_header header;
	struct fm_checkup_findings checks;
};

FM_DECLARE_SCHEMA(fm_doctor_document);

/* The checks that need only a host's survey. */
void fm_check_survey(struct fm_checkup *checkup);

void fm_check_limits(struct fm_checkup *checkup, const struct fm_host_resources *resources);
/* The kernel's settings, and the profiles' own checks. */
void fm_check_machine(struct fm_checkup *checkup);
void fm_check_pcie(struct fm_checkup *checkup);

/* Of the device that a run on this machine would use; without offers, of the topology's cards. */
int fm_check_distance(struct fm_checkup *checkup, const struct fm_topology *topology,
		      const struct fm_settings *settings, struct fm_error *error);
/* Of the device that an end did use. */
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

fm_render_fn fm_doctor_show;

#endif
