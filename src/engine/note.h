/*
 * Notes are the engine's own small messages, on the same endpoints as the traffic.
 *
 * A note's kind is told by its length, which no payload of the entry has. Its content is read only
 * where each receive has a buffer of its own: towards a target, data usually shares one buffer.
 */
#ifndef FABMARK_ENGINE_NOTE_H
#define FABMARK_ENGINE_NOTE_H

#include "fabmark/plan.h"

/* When several are owed, they go in this order. */
enum fm_note_kind {
	/* From the target. */
	FM_NOTE_ANSWER,
	FM_NOTE_CREDIT,
	FM_NOTE_GO,   /* Incast: send one round. */
	FM_NOTE_STOP, /* Incast: no more rounds. */
	/* From the initiator. All but the last are questions, which get an answer. */
	FM_NOTE_SYNC,
	FM_NOTE_OPEN,  /* The window opens on the answer. */
	FM_NOTE_CLOSE, /* The window closes on the answer. */
	FM_NOTE_TURN,  /* Incast: the next round is yours. */
	FM_NOTE_CHECK, /* A plain write has landed: verify it. */
	FM_NOTE_KINDS,
};

struct fm_note {
	uint64_t handle;   /* The link, as its receiver numbers it. */
	uint64_t position; /* How many the initiator has sent, or the target has accounted for. */
	uint64_t asked;	   /* In an answer: the position that the question gave. */
	/*
	 * GO: whether measured. TURN: sinks finished. CHECK: the part. Where messages can be lost:
	 * the number of the latest question that its sender knows of.
	 */
	uint64_t detail;

	/* Sent only where messages can be lost, and counting only the window. */
	uint64_t duplicates, reordered;
	uint64_t received[FM_MAX_PARTS];
};

#endif
