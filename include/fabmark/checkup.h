/* What `fabmark doctor` looks at and what it finds. */
#ifndef FABMARK_CHECKUP_H
#define FABMARK_CHECKUP_H

#include "fabmark/offer.h"

enum fm_severity {
	FM_SEVERITY_OK,
	FM_SEVERITY_NOTE,
	FM_SEVERITY_WARNING, /* Figures will be worse than they could be. */
	FM_SEVERITY_PROBLEM, /* Something will not run. */
};

struct fm_checkup {
	const char *root; /* Where /sys, /proc and /dev are; "" for this machine. */
	unsigned libfabric_major, libfabric_minor;
	const struct fm_offers *offers;
	const json_t *absent;	 /* As fm_survey_absent gives it. */
	const json_t *variables; /* The FI_* variables, by name. */
	const char
		*host; /* Whom findings are about; NULL for this machine, if it is the only one. */
	const char *peer; /* Unless NULL, they are about the path from the host to this one. */
	json_t *findings; /* [{check, host, hosts, status, finding, advice}] */
};

/* `advice` says what to change, and may be NULL. */
void fm_checkup_add(struct fm_checkup *checkup, const char *check, enum fm_severity severity,
		    const char *advice, const char *format, ...) FM_PRINTF(5, 6);

/* A worker's part: adds `checks` and `mtus` of its own machine to a reply. */
int fm_checkup_answer(const json_t *survey, json_t *reply, struct fm_error *error);

/* The first offer of a stack, as users name it, or NULL. */
const struct fm_offer *fm_checkup_offer(const struct fm_checkup *checkup, const char *stack);

/* The checks that only a provider's profile can make. Does not call libfabric. */
void fm_providers_examine(struct fm_checkup *checkup);
/* The variables that hide or slow a provider. Reads nothing of this machine. */
void fm_providers_examine_variables(struct fm_checkup *checkup);

#endif
