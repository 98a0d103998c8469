#include "engine/loop.h"

#include <sched.h>

#include "engine/arrive.h"
#include "engine/calls.h"
#include "engine/overlap.h"
#include "engine/retire.h"

#define REST (200 * FM_MICROSECOND)
#define CROWDED_REST FM_MILLISECOND
#define LONGEST_SLEEP (10 * FM_MILLISECOND)

void fm_thread_complete(struct fm_thread *thread, const struct fm_completion *completion)
{
	struct fm_slot *slot = completion->context;

	if (slot->kind == FM_SLOT_OP) {
		fm_complete_op(thread, slot);
	} else if (slot->kind == FM_SLOT_PING) {
		slot->peer->tx.in_flight--;
		fm_slot_release(slot);
	} else if (slot->kind < FM_SLOT_CONTROL) {
		fm_arrive_message(thread, completion);
	} else if (slot->kind == FM_SLOT_CONTROL) {
		fm_complete_control(thread, slot);
	} else if (slot->kind == FM_SLOT_MARKER) {
		fm_peer_marker_landed(thread, slot);
	} else if (slot->kind == FM_SLOT_CALL) {
		fm_call_retire(thread, slot);
	} else {
		fm_complete_warm_op(thread, slot);
	}
}

/* The next time at which the thread has something to do that no completion will announce. */
static uint64_t next_due(const struct fm_thread *thread)
{
	uint64_t due = thread->shape.lossy ? thread->timers.due_at : thread->now + LONGEST_SLEEP;

	due = FM_MIN(due, thread->generator.due_at);
	return FM_MIN(due, FM_MIN(thread->phase_ends, thread->meter->next_edge));
}

static void sleep_on_queues(struct fm_thread *thread)
{
	uint64_t due = next_due(thread);

	if (due <= thread->now)
		return;
	for (uint32_t i = 0; i < thread->queues.count; i++) {
		if (!fm_cq_may_sleep(thread->queues.cqs[i]))
			return;
		thread->queues.descriptors[i] =
			(struct pollfd){fm_cq_descriptor(thread->queues.cqs[i]), POLLIN, 0};
	}
	ppoll(thread->queues.descriptors, thread->queues.count,
	      &(struct timespec){0, (long)(due - thread->now)}, NULL);
}

void fm_thread_pause(struct fm_thread *thread, bool completed)
{
	bool wakeful = thread->busy;

	thread->busy = false;
	thread->queues.turn =
		thread->queues.turn + 1 == thread->queues.count ? 0 : thread->queues.turn + 1;
	thread->reader = thread->queues.readers[thread->queues.turn];
	thread->queues.idle_polls = completed ? 0 : thread->queues.idle_polls + 1;
	if (thread->queues.idle_polls < thread->queues.count)
		return;
	thread->queues.idle_polls = 0;
	/* The thread's other tasks may have work. */
	wakeful |= thread->setup->shares_thread;
	if (thread->resting && !wakeful)
		fm_sleep(thread->setup->crowded ? CROWDED_REST : REST);
	else if (thread->queues.descriptors && !wakeful && thread->phase > FM_PHASE_WAIT)
		sleep_on_queues(thread);
	else if (thread->setup->crowded || thread->phase == FM_PHASE_PROBE)
		sched_yield();
}
