/* Credits, and the probes by which an initiator learns that all it sent has arrived. */
#ifndef FABMARK_ENGINE_CREDITS_H
#define FABMARK_ENGINE_CREDITS_H

#include "engine/thread.h"

/* Asks the target to acknowledge all that was sent to it. */
void fm_peer_probe(struct fm_thread *thread, struct fm_peer *peer, enum fm_control_type probe);
/* The same, once all that is queued for the peer has been posted. */
void fm_peer_probe_when_posted(struct fm_thread *thread, struct fm_peer *peer,
			       enum fm_control_type probe);
/* Takes any control message but a CHECK. `report` is read only where messages can be lost. */
void fm_control_hear(struct fm_thread *thread, struct fm_peer *peer,
		     const struct fm_control *control, const struct fm_loss_report *report);
/* Sends what the peers are owed. */
void fm_controls_flush(struct fm_thread *thread);

/* At the target, after the position has moved. */
FM_HOT void fm_peer_consider_credit(struct fm_thread *thread, struct fm_peer *peer)
{
	if (FM_UNLIKELY(peer->position >= peer->receiver.credit_due)) {
		peer->receiver.credit_due = UINT64_MAX;
		fm_peer_owe(thread, peer, 1U << FM_CONTROL_CREDIT);
	}
}

#endif
