/* The event loop, with deadlines on fm_monotonic() and signals as events. */
#ifndef FABMARK_CONTROL_LOOP_H
#define FABMARK_CONTROL_LOOP_H

#include <event2/event.h>
#include <signal.h>

#include "fabmark/clock.h"

/* How a parent ends its child. SIGTERM cannot say that, as it often goes to a whole job. */
#define FM_SIGNAL_DISMISS (SIGRTMIN + 1)

struct fm_loop {
	struct event_base *base;
	struct event *alarm, *signal_event;
	int signals;
	sigset_t mask_before;
	struct sigaction on_pipe_before;
	int interrupt;	     /* The last of SIGINT, SIGTERM and SIGHUP to arrive. */
	unsigned interrupts; /* How many have come, for a reader that counts them off. */
	int last_signal;
	uint64_t last_signal_at;
	bool dismissed;
};

/* While it is open, those signals and SIGCHLD only end a turn, and SIGPIPE is ignored. */
int fm_loop_open(struct fm_loop *loop, struct fm_error *error);
/* After an interrupt the signals stay blocked, so that a second one cannot cost the results. */
void fm_loop_close(struct fm_loop *loop);

/* Waits until something happens or the deadline passes, and runs the callbacks that are due. */
void fm_loop_turn(struct fm_loop *loop, uint64_t deadline);

/* Brings `interrupt` up to date without a turn. */
void fm_loop_check_signals(struct fm_loop *loop);

void fm_timer_set(struct event *timer, uint64_t deadline);

/* Frees the event, if there is one, and closes its descriptor. */
void fm_event_close(struct event **event);

#endif
