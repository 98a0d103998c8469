/*
 * Incast in rounds. A round is a list of steps: the sink invites some sources to send, or reads
 * from them, and then waits for each. It times that on its own clock. Several sinks take turns,
 * which they pass round a ring.
 */
#ifndef FABMARK_ENGINE_INCAST_H
#define FABMARK_ENGINE_INCAST_H

#include "engine/steps.h"

struct fm_source {
	struct fm_peer **peers;
	uint32_t peer_count;
};

struct fm_incast {
	struct fm_source *sources; /* Of this agent as a sink; a round's come first. */
	struct fm_peer **peers;
	uint32_t source_count, degree;
	struct fm_step *list;
	struct fm_steps steps;
	struct fm_peer *next_sink;
	uint64_t finished_sinks; /* In a row, before the turn came here. */
	bool is_sink, has_turn, owes_turn, in_round, finished;
	uint64_t round, measured_rounds, most_rounds, began_at, rest_until;
	uint32_t sinks_to_stop; /* Peers from which this agent, as a source, still awaits a STOP. */
};

void fm_incast_prepare(struct fm_thread *thread);
void fm_incast_attend(struct fm_thread *thread);
bool fm_incast_is_over(const struct fm_thread *thread);
/* Takes NULL. */
void fm_incast_free(struct fm_incast *incast);

#endif
