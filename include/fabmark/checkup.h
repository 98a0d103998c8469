/* What `fabmark doctor` looks at and what it finds. */
#ifndef FABMARK_CHECKUP_H
#define FABMARK_CHECKUP_H

#include "fabmark/offer.h"
#include "fabmark/schema.h"

enum fm_severity {
	FM_SEVERITY_UNKNOWN,
	FM_SEVERITY_OK,
	FM_SEVERITY_NOTE,
	FM_SEVERITY_WARNING, /* Figures will be worse than they could be. */
	FM_SEVERITY_PROBLEM, /* Something will not run. */
};

extern const char *const fm_severity_names[];

struct fm_checkup_finding {
	char *check;
	char *host; /* Absent for a path, and if only this machine is checked. */
	struct fm_texts hosts;
	enum fm_severity status;
	char *finding, *advice;
};

struct fm_checkup_findings {
	FM_ITEMS(struct fm_checkup_finding);
};

struct fm_checkup {
	const char *root; /* Where /sys, /proc and /dev are; "" for this machine. */
	unsigned libfabric_major, libfabric_minor;
	const struct fm_offers *offers;
	const struct fm_survey_summary *survey;
	/* The host that findings are about; NULL for this machine, if it is the only one. */
	const char *host;
	const char *peer; /* Unless NULL, they are about the path from the host to this one. */
	struct fm_checkup_findings *findings;
};

struct fm_checkup_request {
	json_t *survey; /* The worker's own. */
};

struct fm_checkup_reply {
	struct fm_checkup_findings checks;
	json_t *mtus; /* By interface. */
};

FM_DECLARE_SCHEMA(fm_checkup_finding);
FM_DECLARE_SCHEMA(fm_checkup_request);
FM_DECLARE_SCHEMA(fm_checkup_reply);

/* `advice` says what to change, and may be NULL. */
void fm_checkup_add(struct fm_checkup *checkup, const char *check, enum fm_severity severity,
		    const char *advice, const char *format, ...) FM_PRINTF(5, 6);

/* A worker's part: checks its own machine. */
int fm_checkup_answer(const json_t *survey, struct fm_checkup_reply *reply, struct fm_error *error);

/* The first offer of a stack, as users name it, or NULL. */
const struct fm_offer *fm_checkup_offer(const struct fm_checkup *checkup, const char *stack);

/* The checks that only a provider's profile can make. Does not call libfabric. */
void fm_providers_examine(struct fm_checkup *checkup);
/* The variables that hide or slow a provider. Reads nothing of this machine. */
void fm_providers_examine_variables(struct fm_checkup *checkup);

#endif
