#include "control/handshake.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <string.h>

#include "config.h"

enum { MAC_SIZE = 32, CALLER = 'C', ANSWERER = 'A' };

#define STRANGE_PEER "the other end does not speak fabmark's protocol"

/* The role is signed too, so that a proof cannot be reflected to its sender. */
static bool sign(const struct fm_handshake *handshake, unsigned char role, unsigned char *mac)
{
	unsigned char message[1 + sizeof(handshake->nonces)] = {role};

	memcpy(message + 1, handshake->nonces, sizeof(handshake->nonces));
	return HMAC(EVP_sha256(), handshake->key->text, (int)strlen(handshake->key->text), message,
		    sizeof(message), mac, NULL) != NULL;
}

static bool is_signed(const struct fm_handshake *handshake, unsigned char role, const char *mac)
{
	unsigned char right[MAC_SIZE];

	return sign(handshake, role, right) && CRYPTO_memcmp(right, mac, MAC_SIZE) == 0;
}

struct fm_introduction fm_introduction_for(const struct fm_channel *channel)
{
	struct fm_introduction own = {0};

	fm_socket_address(fm_channel_input(channel), false, own.address);
	fm_socket_address(fm_channel_input(channel), true, own.peer_address);
	return own;
}

void fm_introduce(struct fm_channel *channel, const struct fm_introduction *own)
{
	fm_channel_send_json(channel, FM_FRAME_INTRODUCTION,
			     json_pack("{ss ss ss sI sI}", "version", PACKAGE_VERSION, "address",
				       own->address, "peer_address", own->peer_address,
				       "timeout_ns", (json_int_t)own->timeout_ns, "rank",
				       (json_int_t)own->rank));
}

static int read_introduction(json_t *json, struct fm_introduction *theirs, struct fm_error *error)
{
	const char *version = json_string_value(json_object_get(json, "version"));
	const char *address = NULL;
	const char *peer_address = NULL;
	json_int_t timeout_ns = 0;
	json_int_t rank = 0;

	if (version && strcmp(version, PACKAGE_VERSION) != 0) {
		char shown[32];

		fm_copy_printable(shown, sizeof(shown), version);
		return fm_fail(error, FM_UNSUPPORTED,
			       "it runs fabmark %s and this is fabmark %s; "
			       "install the same version on both",
			       shown, PACKAGE_VERSION);
	}
	if (!version ||
	    json_unpack(json, "{ss ss sI sI}", "address", &address, "peer_address", &peer_address,
			"timeout_ns", &timeout_ns, "rank", &rank) < 0 ||
	    timeout_ns < 0 || rank < 0 || rank > UINT32_MAX)
		return fm_fail(error, FM_FAILED, STRANGE_PEER);
	fm_address_copy(theirs->address, address);
	fm_address_copy(theirs->peer_address, peer_address);
	theirs->timeout_ns = (uint64_t)timeout_ns;
	theirs->rank = (uint32_t)rank;
	return 0;
}

static int take_introduction(struct fm_handshake *handshake, const struct fm_frame *frame,
			     struct fm_introduction *theirs, struct fm_error *error)
{
	json_t *json = fm_frame_to_json(frame);
	int status = read_introduction(json, theirs, error);

	json_decref(json);
	/* So that the caller can name both versions too. */
	if (status < 0 && !handshake->calling)
		fm_introduce(handshake->channel, &handshake->own);
	return status < 0 ? -1 : 1;
}

static int take_challenge(struct fm_handshake *handshake, const struct fm_frame *frame,
			  struct fm_error *error)
{
	unsigned char proof[MAC_SIZE + FM_NONCE_SIZE];

	if (frame->length != FM_NONCE_SIZE)
		return fm_fail(error, FM_FAILED, STRANGE_PEER);
	memcpy(handshake->nonces[0], frame->bytes, FM_NONCE_SIZE);
	if (RAND_bytes(handshake->nonces[1], FM_NONCE_SIZE) != 1 || !sign(handshake, CALLER, proof))
		return fm_fail(error, FM_FAILED, "libcrypto could not make a proof of the key");
	memcpy(proof + MAC_SIZE, handshake->nonces[1], FM_NONCE_SIZE);
	fm_channel_send(handshake->channel, FM_FRAME_PROOF, proof, sizeof(proof));
	handshake->expected = FM_FRAME_PROOF;
	return 0;
}

static int refuse_key(const struct fm_handshake *handshake, struct fm_error *error)
{
	if (!handshake->calling || !*handshake->key->path)
		return fm_fail(error, FM_UNSUPPORTED, "it holds a different key");
	return fm_fail(
		error, FM_UNSUPPORTED,
		"refused, because it holds a different key; copy the key file that `fabmark serve` "
		"names when it starts (`scp HOST:.config/fabmark/key %s`), or give --key-file",
		handshake->key->path);
}

static int take_proof(struct fm_handshake *handshake, const struct fm_frame *frame,
		      struct fm_error *error)
{
	unsigned char proof[MAC_SIZE];

	if (frame->length != (handshake->calling ? MAC_SIZE : MAC_SIZE + FM_NONCE_SIZE))
		return fm_fail(error, FM_FAILED, STRANGE_PEER);
	if (handshake->calling) {
		if (!is_signed(handshake, ANSWERER, frame->bytes))
			return refuse_key(handshake, error);
		fm_introduce(handshake->channel, &handshake->own);
	} else {
		memcpy(handshake->nonces[1], frame->bytes + MAC_SIZE, FM_NONCE_SIZE);
		if (!is_signed(handshake, CALLER, frame->bytes) ||
		    !sign(handshake, ANSWERER, proof)) {
			fm_channel_send_text(handshake->channel, FM_FRAME_REFUSAL, "");
			return refuse_key(handshake, error);
		}
		fm_channel_send(handshake->channel, FM_FRAME_PROOF, proof, sizeof(proof));
	}
	fm_channel_trust(handshake->channel);
	handshake->expected = FM_FRAME_INTRODUCTION;
	return 0;
}

/* Returns 1 once the peer has introduced itself. */
static int step(struct fm_handshake *handshake, const struct fm_frame *frame,
		struct fm_introduction *theirs, struct fm_error *error)
{
	if (frame->kind == FM_FRAME_REFUSAL)
		return refuse_key(handshake, error);
	if (frame->kind == FM_FRAME_BYE && handshake->expected == FM_FRAME_INTRODUCTION) {
		error->fault = FM_FAILED;
		fm_copy_printable(error->text, sizeof(error->text), frame->bytes);
		return -1;
	}
	if (frame->kind != handshake->expected)
		return fm_fail(error, FM_FAILED, STRANGE_PEER);
	if (frame->kind == FM_FRAME_CHALLENGE)
		return take_challenge(handshake, frame, error);
	if (frame->kind == FM_FRAME_PROOF)
		return take_proof(handshake, frame, error);
	return take_introduction(handshake, frame, theirs, error);
}

static void finish(struct fm_handshake *handshake, const struct fm_introduction *theirs,
		   const struct fm_error *error)
{
	fm_channel_handle(handshake->channel, NULL, NULL);
	handshake->done(handshake->owner, theirs, error);
}

static void on_frame(void *handshake, struct fm_frame *frame)
{
	struct fm_introduction theirs = {0};
	struct fm_error error = {0};
	int status = step(handshake, frame, &theirs, &error);

	if (status > 0)
		finish(handshake, &theirs, NULL);
	else if (status < 0)
		finish(handshake, NULL, &error);
}

static void on_lost(void *handshake, enum fm_channel_loss loss)
{
	static const struct fm_error closed = {FM_FAILED,
					       "the connection was closed during the handshake"};
	static const struct fm_error strange = {FM_FAILED, STRANGE_PEER};

	finish(handshake, NULL, loss == FM_CHANNEL_CLOSED ? &closed : &strange);
}

static const struct fm_channel_handler handler = {on_frame, on_lost};

void fm_handshake_call(struct fm_handshake *handshake)
{
	handshake->calling = true;
	handshake->expected = FM_FRAME_CHALLENGE;
	fm_channel_handle(handshake->channel, &handler, handshake);
}

void fm_handshake_answer(struct fm_handshake *handshake)
{
	static const struct fm_error no_nonce = {FM_FAILED, "libcrypto could not make a challenge"};

	if (RAND_bytes(handshake->nonces[0], FM_NONCE_SIZE) != 1) {
		finish(handshake, NULL, &no_nonce);
		return;
	}
	handshake->expected = FM_FRAME_PROOF;
	fm_channel_send(handshake->channel, FM_FRAME_CHALLENGE, handshake->nonces[0],
			FM_NONCE_SIZE);
	fm_channel_handle(handshake->channel, &handler, handshake);
}
