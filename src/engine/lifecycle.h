/* The phases of a measuring thread, and the rules that end them, for traffic and tables alike. */
#ifndef FABMARK_ENGINE_LIFECYCLE_H
#define FABMARK_ENGINE_LIFECYCLE_H

#include "fabmark/task.h"

enum fm_thread_phase {
	FM_PHASE_NEW,
	FM_PHASE_PROBE,
	FM_PHASE_WAIT,
	FM_PHASE_WARM,
	FM_PHASE_SETTLE, /* Until the target has all of the warm-up. */
	FM_PHASE_MEASURE,
	FM_PHASE_PACE,	 /* A warm-up, window and cool-down that the generator times itself. */
	FM_PHASE_ROUNDS, /* Likewise, in rounds of steps. */
	FM_PHASE_CLOSE,	 /* Until the target has all of the window. */
	FM_PHASE_LINGER, /* For late datagrams. */
	FM_PHASE_RECOUNT,
	FM_PHASE_COOL,
	FM_PHASE_FINISH,
	FM_PHASE_SERVE,
	FM_PHASE_FAILED,
};

static inline enum fm_thread_state fm_phase_state(enum fm_thread_phase phase)
{
	if (phase == FM_PHASE_FAILED)
		return FM_THREAD_FAILED;
	if (phase == FM_PHASE_SERVE)
		return FM_THREAD_DONE;
	return phase <= FM_PHASE_PROBE ? FM_THREAD_PROBING : FM_THREAD_READY;
}

/* The wait for a first message from each peer. Starts zeroed. */
struct fm_probe_wait {
	uint32_t unprobed;	/* Peers whose first message has yet to pass. */
	uint64_t seen_progress; /* signals->progress at the last look. */
	uint64_t ends;
};

/*
 * Gives the time at which to give up. Any agent's progress renews it, because some providers
 * connect on the first message, and a peer may be busy connecting others.
 */
uint64_t fm_probe_deadline(struct fm_probe_wait *wait, const struct fm_task_setup *setup,
			   uint32_t unprobed, uint64_t now);
/* Says that nothing at all has come from an agent. */
struct fm_failure fm_probe_failure(const struct fm_task_setup *setup, uint32_t agent);

/* When the warm-up begins, or FM_NEVER until the leader has said. */
static inline uint64_t fm_warmup_start(const struct fm_task_setup *setup)
{
	uint64_t start_at = atomic_load(&setup->signals->start_at);

	return start_at ? start_at + setup->task->settings.delay_ns : FM_NEVER;
}

static inline bool fm_stop_requested(const struct fm_task_setup *setup)
{
	return atomic_load_explicit(&setup->signals->stop, memory_order_relaxed);
}

/* A window ends after this many operations, or at this time. Either may be UINT64_MAX. */
uint64_t fm_window_quota(const struct fm_settings *settings);
uint64_t fm_window_end(const struct fm_settings *settings, uint64_t begin);

#endif
