/* A job that has just failed, while its diagnosis is under way. */
#ifndef FABMARK_LEADER_FAILED_CASE_H
#define FABMARK_LEADER_FAILED_CASE_H

#include "leader/job.h"

/* An agent of the entry that failed. */
struct fm_failed_side {
	const struct fm_end *end;
	struct fm_failed_end *facts;
	struct fm_responder_ports ports; /* Absent unless it listens. */
	bool reachable, asked;
};

struct fm_failed_case {
	struct fm_job *job;
	const struct fm_record *record;
	struct fm_failed_side pair[2]; /* The end that failed, and the one that it failed with. */
	size_t pair_size;
	bool wants_probe;
	uint64_t patience_ns; /* The probe's. */
};

static inline const char *fm_data_interface(const struct fm_offer *offer)
{
	return offer->device.interface[0] ? offer->device.interface : offer->device.name;
}

void fm_failed_end_set_resources(struct fm_failed_end *facts, const struct fm_offer *offer,
				 const struct fm_host_resources *resources);

/* Adds to the facts of each case what its two ends can still find out. */
void fm_failed_cases_probe(struct fm_session *session, struct fm_failed_case *cases, size_t count);

#endif
