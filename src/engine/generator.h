/*
 * A generator decides what a thread posts next, and when. The phases and the protocol call it only
 * through these hooks, which its `prepare` function sets. None of them is called on each poll:
 * that is for the loop in `thread->run`, which calls the generator's feed function directly.
 */
#ifndef FABMARK_ENGINE_GENERATOR_H
#define FABMARK_ENGINE_GENERATOR_H

#include "engine/peer.h"
#include "fabmark/random.h"

/* A hook that a generator has no use for is NULL. */
struct fm_generator_hooks {
	/* A message has arrived and has been checked. The generator answers it, not a credit. */
	void (*arrived)(struct fm_thread *thread, struct fm_peer *peer);
	/* A request or a reply has arrived. It has yet to be checked. */
	void (*called)(struct fm_thread *thread, struct fm_peer *peer, const char *payload,
		       struct fm_call_message message);
	/* Begins the next operation of the peer's batch, or returns false to be asked again. */
	bool (*post)(struct fm_thread *thread, struct fm_peer *peer);
	/* A later probe has been acknowledged, and the awaited reply has not come. */
	void (*lost)(struct fm_thread *thread, struct fm_peer *peer);
	/* It is time to post again what the provider refused. */
	void (*retry)(struct fm_thread *thread, struct fm_peer *peer);
	/* GO, STOP or TURN has come. */
	void (*told)(struct fm_thread *thread, struct fm_peer *peer, const struct fm_control *what);

	/*
	 * A generator that has these two times its own warm-up, window and cool-down. `advance` is
	 * called between runs of the loop from then on, and returns whether those three are over.
	 */
	void (*start)(struct fm_thread *thread, uint64_t at);
	bool (*advance)(struct fm_thread *thread);
	/* Counts what it has offered and not begun to post as dropped. */
	void (*abandon)(struct fm_thread *thread);
	void (*free)(void *state);
};

/* The choice of peers and of the parts of a mix. */
struct fm_draws {
	struct fm_random random;
	struct fm_random parts; /* Used instead where the order of the two draws is not fixed. */
	bool at_random;		/* Otherwise peers take turns. */
	uint32_t turn;
	/* A closed loop's draws that have not been offered yet. */
	bool has_part;
	uint8_t part;
	uint16_t place;
	uint32_t waiting_peers;
	uint64_t waiting_ops;
};

struct fm_generator {
	void *state;
	uint64_t due_at; /* When it has work that no completion will announce, or FM_NEVER. */
	bool ended;
	struct fm_peer **peers; /* To choose among: those that it initiates to, or the caller. */
	uint32_t peer_count;
	struct fm_peer *refused; /* Peers that sit out until the next poll. */
	uint64_t allowance;	 /* Of each peer, after each confirmation. */
	uint32_t rank, ranks;	 /* Among the task's threads that initiate. */
	struct fm_draws draws;
};

#endif
