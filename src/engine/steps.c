#include "engine/steps.h"

static void post(struct fm_thread *thread, const struct fm_step *step, bool measured)
{
	struct fm_peer_counts *counts = &step->peer->counts;

	step->peer->sender.allowance += step->count;
	counts->tally = measured && !thread->window.closed ? counts->window : counts->unmeasured;
	if (measured && thread->meter->begin == 0)
		thread->meter->begin = thread->now;
	fm_peer_wake(thread, step->peer);
}

/* A sender probes once its plain writes have landed. The receiver counts anything else itself. */
static bool counts_probes(const struct fm_thread *thread)
{
	return fm_op_in(FM_OP_WRITE, thread->shape.ops);
}

static uint64_t arrivals(const struct fm_thread *thread, const struct fm_peer *peer)
{
	return counts_probes(thread) ? peer->receiver.probes : peer->position;
}

static void invite(struct fm_thread *thread, const struct fm_step *step, bool measured)
{
	struct fm_peer *peer = step->peer;

	peer->receiver.goal = arrivals(thread, peer) + (counts_probes(thread) ? 1 : step->count);
	peer->receiver.expecting = true;
	peer->argument = measured;
	fm_peer_owe(thread, peer, 1U << FM_CONTROL_GO);
}

/* Returns whether the step is over. */
static bool take_step(struct fm_thread *thread, const struct fm_step *step, bool measured)
{
	struct fm_peer *peer = step->peer;

	switch (step->kind) {
	case FM_STEP_POST:
		post(thread, step, measured);
		return true;
	case FM_STEP_DRAIN:
		return peer->sender.allowance == 0 && peer->tx.in_flight == 0;
	case FM_STEP_INVITE:
		invite(thread, step, measured);
		return true;
	default:
		peer->receiver.expecting = arrivals(thread, peer) < peer->receiver.goal;
		return !peer->receiver.expecting;
	}
}

bool fm_steps_advance(struct fm_thread *thread, struct fm_steps *steps)
{
	while (steps->next < steps->end && take_step(thread, steps->next, steps->measured))
		steps->next++;
	return steps->next == steps->end;
}
