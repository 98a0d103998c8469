/* The far end of a probe. The kernel acknowledges TCP by itself, and a thread answers UDP. */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "control/address.h"
#include "fabmark/diagnosis.h"

enum { POLL_MS = 50, BACKLOG = 256, RECEIVE_BUFFER = 1 << 20 };

struct fm_responder {
	int tcp, udp;
	pthread_t thread;
	bool started;
	atomic_bool closing;
};

/* The answer is the first byte alone, so it tests one direction and amplifies nothing. */
static void *answer_datagrams(void *argument)
{
	struct fm_responder *responder = argument;

	while (!responder->closing) {
		union fm_address sender;
		socklen_t length = sizeof(sender);
		char first = 0;

		if (recvfrom(responder->udp, &first, 1, 0, &sender.any, &length) == 1)
			sendto(responder->udp, &first, 1, 0, &sender.any, length);
		else
			poll(&(struct pollfd){.fd = responder->udp, .events = POLLIN}, 1, POLL_MS);
	}
	return NULL;
}

static bool listen_on(struct fm_responder *responder, const union fm_address *address)
{
	int family = address->any.sa_family;

	responder->tcp = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	responder->udp = socket(family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (responder->tcp < 0 || responder->udp < 0)
		return false;
	setsockopt(responder->udp, SOL_SOCKET, SO_RCVBUF, &(int){RECEIVE_BUFFER}, sizeof(int));
	return bind(responder->tcp, &address->any, sizeof(*address)) == 0 &&
	       listen(responder->tcp, BACKLOG) == 0 &&
	       bind(responder->udp, &address->any, sizeof(*address)) == 0;
}

struct fm_responder *fm_responder_open(const char *address)
{
	struct fm_addresses own = {0};

	fm_addresses_add(&own, address, 0, true);
	if (own.count == 0)
		return NULL;

	struct fm_responder *responder = fm_alloc(1, sizeof(*responder));

	responder->started =
		listen_on(responder, own.items) &&
		pthread_create(&responder->thread, NULL, answer_datagrams, responder) == 0;
	if (responder->started)
		return responder;
	fm_responder_close(responder);
	return NULL;
}

static int port_of(int socket)
{
	union fm_address address = {.v6 = {0}};

	getsockname(socket, &address.any, &(socklen_t){sizeof(address)});
	return fm_address_port(&address);
}

struct fm_responder_ports fm_responder_ports(const struct fm_responder *responder)
{
	return (struct fm_responder_ports){port_of(responder->tcp), port_of(responder->udp)};
}

void fm_responder_close(struct fm_responder *responder)
{
	if (!responder)
		return;
	responder->closing = true;
	if (responder->started)
		pthread_join(responder->thread, NULL);
	if (responder->tcp >= 0)
		close(responder->tcp);
	if (responder->udp >= 0)
		close(responder->udp);
	free(responder);
}
