/* A connection that carries frames without ever blocking, and notices a silent peer. */
#ifndef FABMARK_CONTROL_LINK_H
#define FABMARK_CONTROL_LINK_H

#include "control/frame.h"
#include "control/loop.h"

struct fm_link;

enum fm_link_loss { FM_LINK_CLOSED, FM_LINK_SILENT, FM_LINK_GARBLED };

/* Either call may close the link. */
struct fm_link_handler {
	/* Heartbeats are left out. To keep the frame's bytes, set them to NULL. */
	void (*frame)(void *owner, struct fm_frame *frame);
	/* Must close the link, or excuse a silence with fm_link_excuse. */
	void (*lost)(void *owner, enum fm_link_loss loss);
};

/* Takes over the descriptors, which may be one and the same. It reads nothing until handled. */
struct fm_link *fm_link_open(struct event_base *base, int input, int output);
void fm_link_close(struct fm_link *link);

int fm_link_input(const struct fm_link *link);
int fm_link_output(const struct fm_link *link);

/* Sets who hears of the link from now on; with NULL, it stops reading. */
void fm_link_handle(struct fm_link *link, const struct fm_link_handler *handler, void *owner);

/* Raises the limit on frames from FM_FRAME_LIMIT_STRANGER to FM_FRAME_LIMIT. */
void fm_link_trust(struct fm_link *link);

/* Trusts the peer, and from now on loses it within the timeout of its last sign of life. */
void fm_link_watch(struct fm_link *link, uint64_t timeout_ns, bool send_beats);
/* Gives a silent peer the time of one more heartbeat. */
void fm_link_excuse(struct fm_link *link);
uint64_t fm_link_silence(const struct fm_link *link);

/* Writes at once what the descriptor takes, and the rest as the loop turns. */
void fm_link_send(struct fm_link *link, enum fm_frame_kind kind, const void *bytes, size_t length);
void fm_link_send_text(struct fm_link *link, enum fm_frame_kind kind, const char *text);
/* Takes over the message. */
void fm_link_send_json(struct fm_link *link, enum fm_frame_kind kind, json_t *message);

/* Sends a heartbeat if one is due. The loop does so too; this is for times away from it. */
void fm_link_beat(struct fm_link *link);

#endif
