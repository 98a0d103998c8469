/* An initiator and its targets over a real provider, in one thread and in virtual time. */
#ifndef FABMARK_TEST_ENGINE_RIG_H
#define FABMARK_TEST_ENGINE_RIG_H

#include "fabmark/task.h"

/* Time moves on by this much whenever the initiator reads the clock. */
#define RIG_TICK (2 * FM_MICROSECOND)
/* The start, which leaves the probe time to finish. */
#define RIG_START (2 * FM_MILLISECOND)

struct rig_script {
	const char *provider;
	const char *settings; /* "depth=4 duration=10ms" */
	const struct fm_part *mix;
	size_t mix_count;
	const struct fm_distribution *sizes; /* Or NULL. */
	bool concurrent;		     /* As if its entry had other flows too. */
	uint32_t further_targets;	     /* Each has a flow of its own, and never stalls. */
	const struct fm_memory_kind *memory; /* Or NULL. */
	/* These count from the start; 0 for never. */
	uint64_t stall_from, stall_until; /* The first target does nothing. */
	uint64_t stop_at;		  /* As by Ctrl-C. */
	uint64_t halt_at;		  /* As when the case is aborted. */
};

struct rig_outcome {
	enum fm_thread_state state;
	struct fm_failure failure;
	uint64_t ended_at, begin, end; /* From the start. */
	struct fm_tally tally;
	struct fm_histogram latency;
	struct fm_tally intervals[64];
	struct fm_notices notices;
	json_t *report;
};

/* What the report says of one flow. */
struct fm_tally rig_flow_tally(const struct rig_outcome *outcome, size_t flow);
uint64_t rig_flow_end(const struct rig_outcome *outcome, size_t flow);

/* Valid until the next run. */
const struct rig_outcome *rig_run(const struct rig_script *script);

#endif
