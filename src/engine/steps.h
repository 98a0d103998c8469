/* A generator that runs a list of steps in order. Each waits for the one before it. */
#ifndef FABMARK_ENGINE_STEPS_H
#define FABMARK_ENGINE_STEPS_H

#include "engine/thread.h"

enum fm_step_kind {
	FM_STEP_POST,	/* Lets `count` operations be posted to the peer, and does not wait. */
	FM_STEP_DRAIN,	/* Waits until all of those have completed. */
	FM_STEP_INVITE, /* Tells the peer to send `count` operations, and does not wait. */
	FM_STEP_AWAIT,	/* Waits until they have arrived. */
};

struct fm_step {
	enum fm_step_kind kind;
	struct fm_peer *peer;
	uint64_t count;
};

struct fm_steps {
	const struct fm_step *next, *end;
	bool measured;
};

/* Goes as far as it can without waiting, and returns whether that was to the end. */
bool fm_steps_advance(struct fm_thread *thread, struct fm_steps *steps);

#endif
