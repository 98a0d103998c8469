/* A thread's samples and tallies. */
#ifndef FABMARK_ENGINE_ACCOUNT_H
#define FABMARK_ENGINE_ACCOUNT_H

#include "engine/thread.h"

/* How many of a part's operations are known to have arrived, the warm-up's included. */
uint64_t fm_peer_delivered(const struct fm_peer *peer, size_t part);
uint64_t fm_peer_delivered_bytes(const struct fm_peer *peer, size_t part);
void fm_peer_add_part(const struct fm_peer *peer, size_t part, struct fm_tally *total);
void fm_peer_add_parts(const struct fm_peer *peer, struct fm_tally *total);
/* Where calls fan out, it counts calls, and the bytes of all their messages. */
void fm_thread_add_part(const struct fm_thread *thread, size_t part, struct fm_tally *total);
struct fm_tally fm_thread_tally(const struct fm_thread *thread);
void fm_thread_count_cause(struct fm_thread *thread, const char *cause);

void fm_record_details(struct fm_thread *thread, const struct fm_peer *peer,
		       const struct fm_slot *slot, uint64_t ns);

/* `slot` is NULL for a ping. */
FM_HOT void fm_record(struct fm_thread *thread, const struct fm_peer *peer,
		      const struct fm_slot *slot, uint64_t ns)
{
	fm_histogram_add(thread->meter->latency, ns);
	if (FM_UNLIKELY(thread->detailed))
		fm_record_details(thread, peer, slot, ns);
}

#endif
