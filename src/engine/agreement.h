/*
 * How ranks that share no clock keep to one schedule. After each batch of iterations they take the
 * maximum of what each has seen, and from that all work out the same next batch.
 */
#ifndef FABMARK_ENGINE_AGREEMENT_H
#define FABMARK_ENGINE_AGREEMENT_H

#include "fabmark/task.h"

enum { FM_LONGEST_BATCH = 1024 };

struct fm_agreement {
	struct fm_batch_outcome outcome;
	uint64_t durations[FM_LONGEST_BATCH];
};

enum fm_batch_kind { FM_BATCH_WARM, FM_BATCH_MEASURED, FM_BATCH_COOL, FM_BATCH_NONE };

/* Starts zeroed. */
struct fm_batch_plan {
	enum fm_batch_kind kind;
	uint32_t count;	   /* Of the batch's iterations. */
	uint64_t ends_ns;  /* When batches of this kind do, as an elapsed time. */
	uint64_t measured; /* Iterations before this batch. */
};

/* Moves on to the batch after the one that had this outcome. */
void fm_batch_plan_next(struct fm_batch_plan *plan, const struct fm_settings *settings,
			const struct fm_batch_outcome *outcome);

#endif
