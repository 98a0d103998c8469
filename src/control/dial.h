/* Reaching a listener without blocking: look-up, connection and handshake. */
#ifndef FABMARK_CONTROL_DIAL_H
#define FABMARK_CONTROL_DIAL_H

#include "control/handshake.h"

struct fm_dial;

struct fm_dial_spec {
	const char *names; /* One host's name, or its numeric addresses with blanks between. */
	uint16_t port;
	uint16_t spare_port; /* Tried if `port` accepts no connection; or 0. */
	const struct fm_key *key;
	uint64_t timeout_ns; /* Only sent to the peer. The owner enforces the deadline. */
	uint32_t rank;
	fm_handshake_fn *done; /* Called from the loop. It may close the dial. */
	void *owner;
};

struct fm_dial *fm_dial_open(struct event_base *base, const struct fm_dial_spec *spec);
void fm_dial_close(struct fm_dial *dial);

/* After success, the address and port that answered. */
const union fm_address *fm_dial_reached(const struct fm_dial *dial);
/* After success, hands the channel over. */
struct fm_channel *fm_dial_take_channel(struct fm_dial *dial);

/* After a failure. */
bool fm_dial_lacked_descriptors(const struct fm_dial *dial);

bool fm_dial_is_done(const struct fm_dial *dial);
/* For one that is not done: adds what it is still waiting for, and what to try. */
void fm_dial_explain_wait(const struct fm_dial *dial, struct fm_error *cause);

#endif
