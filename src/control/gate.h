/* Listening sockets that let through only those who prove that they hold the key. */
#ifndef FABMARK_CONTROL_GATE_H
#define FABMARK_CONTROL_GATE_H

#include "control/handshake.h"

enum { FM_MAX_STRANGERS = 64, FM_STRANGER_SECONDS = 5 };

struct fm_gate;

struct fm_gate_spec {
	const char *name; /* Where to listen; NULL for everywhere. */
	uint16_t port;	  /* 0 for any. */
	const struct fm_key *key;
	size_t expected; /* Callers that may come all at once, beyond FM_MAX_STRANGERS. */
	/* Takes over the channel, and must answer with an introduction or a BYE. */
	void (*admit)(void *owner, struct fm_channel *channel,
		      const struct fm_introduction *caller);
	/* For a caller whose key or version differs. */
	void (*refused)(void *owner, const char *address, const char *reason);
	void *owner;
};

struct fm_gate *fm_gate_open(struct event_base *base, const struct fm_gate_spec *spec,
			     struct fm_error *error);
void fm_gate_close(struct fm_gate *gate);

/* Where it listens, all on one port. */
const struct fm_addresses *fm_gate_addresses(const struct fm_gate *gate);

#endif
