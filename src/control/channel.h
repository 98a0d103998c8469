/* A connection that carries frames without ever blocking, and notices a silent peer. */
#ifndef FABMARK_CONTROL_CHANNEL_H
#define FABMARK_CONTROL_CHANNEL_H

#include "control/frame.h"
#include "control/loop.h"

struct fm_channel;

enum fm_channel_loss { FM_CHANNEL_CLOSED, FM_CHANNEL_SILENT, FM_CHANNEL_GARBLED };

/* Either call may close the channel. */
struct fm_channel_handler {
	/* Heartbeats are left out. To keep the frame's bytes, set them to NULL. */
	void (*frame)(void *owner, struct fm_frame *frame);
	/* Must close the channel, or excuse a silence with fm_channel_excuse. */
	void (*lost)(void *owner, enum fm_channel_loss loss);
};

/* Takes over the descriptors, which may be one and the same. It reads nothing until handled. */
struct fm_channel *fm_channel_open(struct event_base *base, int input, int output);
void fm_channel_close(struct fm_channel *channel);

int fm_channel_input(const struct fm_channel *channel);
int fm_channel_output(const struct fm_channel *channel);

/* Sets who hears of the channel from now on; with NULL, it stops reading. */
void fm_channel_handle(struct fm_channel *channel, const struct fm_channel_handler *handler,
		       void *owner);

/* Raises the limit on frames from FM_FRAME_LIMIT_STRANGER to FM_FRAME_LIMIT. */
void fm_channel_trust(struct fm_channel *channel);

/* Trusts the peer, and from now on loses it within the timeout of its last sign of life. */
void fm_channel_watch(struct fm_channel *channel, uint64_t timeout_ns, bool send_beats);
/* Gives a silent peer the time of one more heartbeat. */
void fm_channel_excuse(struct fm_channel *channel);
/* Counts a sign of life at that time, which came by another way. */
void fm_channel_hear(struct fm_channel *channel, uint64_t at);
uint64_t fm_channel_last_heard(const struct fm_channel *channel);
uint64_t fm_channel_silence(const struct fm_channel *channel);

/* Writes at once what the descriptor takes, and the rest as the loop turns. */
void fm_channel_send(struct fm_channel *channel, enum fm_frame_kind kind, const void *bytes,
		     size_t length);
void fm_channel_send_text(struct fm_channel *channel, enum fm_frame_kind kind, const char *text);
/* Takes over the message. */
void fm_channel_send_json(struct fm_channel *channel, enum fm_frame_kind kind, json_t *message);

/* Sends a heartbeat if one is due. The loop does so too; this is for times away from it. */
void fm_channel_beat(struct fm_channel *channel);

#endif
