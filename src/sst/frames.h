/*
 * A frame is the stretch of a ring that one transfer carries. The frames that a sender may have in
 * flight are its credit with one peer. Over messages, lost ones are repeated selectively.
 */
#ifndef FABMARK_SST_FRAMES_H
#define FABMARK_SST_FRAMES_H

#include "fabmark/clock.h"

enum { FM_MAX_FRAMES = 32 };

/* How long a receiver may wait for a frame of its own to carry an acknowledgement. */
#define FM_ACK_DELAY (200 * FM_MICROSECOND)
#define FM_LEAST_RETRANSMIT_TIMEOUT (3 * FM_ACK_DELAY)

/* What has arrived: all frames before `expected`, and frame expected + i for each bit i. */
struct fm_frame_ack {
	uint32_t expected, beyond;
};

/* Gives false for a frame that had arrived already, or that no sender could have sent yet. */
bool fm_frame_ack_add(struct fm_frame_ack *ack, uint32_t sequence);

struct fm_sst_frame {
	uint64_t position;
	uint32_t length;
};

/* Starts zeroed but for `limit` and `longest_timeout`. */
struct fm_frames {
	uint32_t oldest, next; /* Sequence numbers, which wrap. */
	uint32_t limit;
	uint32_t arrived, due, repeated; /* Bit i is about frame oldest + i. */
	uint64_t waiting_since;
	uint64_t round_trip, backed_off, longest_timeout;
	uint64_t timed_at; /* 0, or when frame `timed` left. */
	uint32_t timed;
	struct fm_sst_frame items[FM_MAX_FRAMES];
};

static inline bool fm_frames_full(const struct fm_frames *frames)
{
	return frames->next - frames->oldest >= frames->limit;
}

static inline const struct fm_sst_frame *fm_frames_at(const struct fm_frames *frames,
						      uint32_t sequence)
{
	return &frames->items[sequence % FM_MAX_FRAMES];
}

/* Where nothing is lost: adding a frame, and dropping those that end at or before a position. */
static inline void fm_frames_add(struct fm_frames *frames, struct fm_sst_frame frame)
{
	frames->items[frames->next++ % FM_MAX_FRAMES] = frame;
}

void fm_frames_retire(struct fm_frames *frames, uint64_t position);

/* Where frames can be lost. Acknowledgements may come late, twice and out of order. */
void fm_frames_sent(struct fm_frames *frames, struct fm_sst_frame frame, uint64_t now);
void fm_frames_take_ack(struct fm_frames *frames, struct fm_frame_ack ack, uint64_t now);
void fm_frames_check_timer(struct fm_frames *frames, uint64_t now);

/* The first frame that should be sent again, if any, and then saying that it was. */
bool fm_frames_due(const struct fm_frames *frames, uint32_t *sequence);
void fm_frames_repeated(struct fm_frames *frames, uint32_t sequence);

#endif
