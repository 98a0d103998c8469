/*
 * What a sender does when its entry has several flows. Their rates are taken over the time in which
 * all of them ran, so it records when its bytes arrived, and does not let a slow drain of the
 * warm-up hold back its window.
 */
#ifndef FABMARK_ENGINE_OVERLAP_H
#define FABMARK_ENGINE_OVERLAP_H

#include "engine/thread.h"

void fm_peer_prepare_progress(const struct fm_thread *thread, struct fm_peer *peer);
/* Just before the window opens, if the warm-up has not drained. */
void fm_peer_open_loaded(struct fm_thread *thread, struct fm_peer *peer);
void fm_peer_open_progress(const struct fm_thread *thread, struct fm_peer *peer);
/* These two do nothing in an entry with a single flow. */
void fm_peer_sample_progress(const struct fm_thread *thread, struct fm_peer *peer);
void fm_peer_end_progress(const struct fm_thread *thread, struct fm_peer *peer);
/* Bytes of the plain writes that have been posted to it. */
uint64_t fm_peer_written_bytes(const struct fm_shape *shape, const struct fm_peer *peer);
/* Operations from one chance of a marker to the next. It serves as the peers' allowance. */
uint64_t fm_marker_stride(const struct fm_shape *shape);
void fm_peer_post_marker(struct fm_thread *thread, struct fm_peer *peer);
void fm_peer_marker_landed(const struct fm_thread *thread, struct fm_slot *slot);

#endif
