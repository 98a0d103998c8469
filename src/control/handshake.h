/*
 * How two ends prove that they hold one key, and then introduce themselves.
 *
 *   answerer: CHALLENGE     its nonce
 *   caller:   PROOF         HMAC(key, 'C', both nonces), and its own nonce
 *   answerer: PROOF         HMAC(key, 'A', both nonces); or REFUSAL
 *   caller:   INTRODUCTION  the first thing that either end parses
 *   answerer: INTRODUCTION  or BYE, with the reason
 */
#ifndef FABMARK_CONTROL_HANDSHAKE_H
#define FABMARK_CONTROL_HANDSHAKE_H

#include "control/address.h"
#include "control/channel.h"
#include "control/key.h"

enum { FM_NONCE_SIZE = 32 };

struct fm_introduction {
	char address[FM_ADDRESS_SIZE];	    /* Of the sender's end of the connection. */
	char peer_address[FM_ADDRESS_SIZE]; /* Of the other end, as the sender sees it. */
	uint64_t timeout_ns;		    /* The run's, from a leader. */
	uint32_t rank;			    /* From a launcher's follower. */
};

/*
 * Called once. The channel is the owner's from here on and is no longer read. The introduction is
 * NULL if there is an error: FM_UNSUPPORTED when a key or version differs.
 */
typedef void fm_handshake_fn(void *owner, const struct fm_introduction *introduction,
			     const struct fm_error *error);

/* The owner fills in the first fields, keeps the deadline, and gives up by closing the channel. */
struct fm_handshake {
	struct fm_channel *channel;
	const struct fm_key *key;
	fm_handshake_fn *done;
	void *owner;
	struct fm_introduction own; /* Of a caller. */

	enum fm_frame_kind expected;
	bool calling;
	unsigned char nonces[2][FM_NONCE_SIZE]; /* The answerer's, then the caller's. */
};

void fm_handshake_call(struct fm_handshake *handshake);
/* When it is done, the owner sends its own introduction or a BYE. */
void fm_handshake_answer(struct fm_handshake *handshake);

void fm_introduce(struct fm_channel *channel, const struct fm_introduction *own);
/* One with the addresses of the channel's socket. */
struct fm_introduction fm_introduction_for(const struct fm_channel *channel);

#endif
