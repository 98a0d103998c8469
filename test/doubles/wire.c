/* Packets between endpoints of one machine: over loopback UDP, or reliably over local sockets. */
#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "device.h"

enum { FRAGMENT = 32768, SOCKET_FLAGS = SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC };

union address {
	struct sockaddr any;
	struct sockaddr_in udp;
	struct sockaddr_un local;
};

uint64_t wire_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Only the port of a name counts, so that no address can lead off this machine. */
static socklen_t address_of(const union name *name, union address *address)
{
	memset(address, 0, sizeof(*address));
	if (model.datagrams) {
		address->udp.sin_family = AF_INET;
		address->udp.sin_port = name->udp.sin_port;
		address->udp.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		return sizeof(address->udp);
	}
	address->local.sun_family = AF_UNIX;
	snprintf(address->local.sun_path + 1, sizeof(address->local.sun_path) - 1,
		 "strict-double-%d-%d-%ju", name->local.process, name->local.descriptor,
		 (uintmax_t)name->local.endpoint);
	return sizeof(address->local);
}

static int socket_new(void)
{
	return socket(model.datagrams ? AF_INET : AF_UNIX, SOCKET_FLAGS, 0);
}

int wire_open(struct endpoint *endpoint)
{
	const int room = 16 << 20;
	union address address;

	TAILQ_INIT(&endpoint->partial);
	TAILQ_INIT(&endpoint->arrived);
	endpoint->socket = socket_new();
	if (endpoint->socket < 0)
		return -errno;
	if (!model.datagrams)
		endpoint->name = (union name){.local = {getpid(), endpoint->socket, wire_now_ns()}};

	socklen_t length = address_of(&endpoint->name, &address);

	if (bind(endpoint->socket, &address.any, length) != 0) {
		close(endpoint->socket);
		return -FI_EADDRNOTAVAIL;
	}
	if (model.datagrams) {
		/* The kernel grants less, but some hundred datagrams fit between two polls. */
		setsockopt(endpoint->socket, SOL_SOCKET, SO_RCVBUF, &room, sizeof(room));
		getsockname(endpoint->socket, &address.any, &length);
		endpoint->name.udp = address.udp;
	}
	return 0;
}

static void packets_free(struct packets *list)
{
	for (struct packet *next = TAILQ_FIRST(list); next;) {
		struct packet *packet = next;

		next = TAILQ_NEXT(packet, entry);
		free(packet);
	}
}

void wire_close(struct endpoint *endpoint)
{
	for (struct link *next = LIST_FIRST(&endpoint->links); next;) {
		struct link *link = next;

		next = LIST_NEXT(link, entry);
		operations_free(&link->unsent);
		close(link->socket);
		free(link);
	}
	packets_free(&endpoint->partial);
	packets_free(&endpoint->arrived);
	close(endpoint->socket);
}

static bool same_name(const union name *a, const union name *b)
{
	return memcmp(&a->local, &b->local, sizeof(a->local)) == 0;
}

struct link *wire_link(struct endpoint *endpoint, const union name *peer)
{
	struct link *link = LIST_FIRST(&endpoint->links);

	while (link && !same_name(&link->peer, peer))
		link = LIST_NEXT(link, entry);
	if (link)
		return link;
	link = zeroed(sizeof(*link));
	link->peer = *peer;
	link->socket = model.datagrams ? dup(endpoint->socket) : socket_new();
	TAILQ_INIT(&link->unsent);
	LIST_INSERT_HEAD(&endpoint->links, link, entry);
	return link;
}

/* Each fragment repeats the header. Gives 0 once all have gone, or an error number. */
static int send_packet(const struct link *link, struct packet *packet)
{
	union address address;
	struct iovec parts[2] = {{&packet->header, sizeof(packet->header)}};
	struct msghdr message = {&address, address_of(&link->peer, &address), parts,
				 .msg_iovlen = 2};

	if (packet->moved == 0)
		packet->header.due_ns = wire_now_ns() + packet->header.delay_ns;
	do {
		size_t left = packet->header.length - packet->moved;

		parts[1] = (struct iovec){packet->payload + packet->moved,
					  left < FRAGMENT ? left : FRAGMENT};
		if (sendmsg(link->socket, &message, MSG_NOSIGNAL) < 0)
			return errno;
		packet->moved += parts[1].iov_len;
	} while (packet->moved < packet->header.length);
	return 0;
}

static int send_operation(const struct link *link, struct operation *operation)
{
	struct strike *strike = &operation->strike;

	if (!operation->packet)
		transfer_pack(operation);
	if (strike->by[FAULT_ERROR] || strike->by[FAULT_LOSE])
		return (int)strike->value[FAULT_ERROR];

	int error = send_packet(link, operation->packet);

	if (error || !strike->by[FAULT_DUPLICATE])
		return error;
	strike->by[FAULT_DUPLICATE] = false;
	operation->packet->moved = 0;
	return send_packet(link, operation->packet);
}

void wire_send(struct endpoint *endpoint)
{
	for (struct link *link = LIST_FIRST(&endpoint->links); link;
	     link = LIST_NEXT(link, entry)) {
		struct operation *next = TAILQ_FIRST(&link->unsent);

		while (next && !next->held_for_batch) {
			struct operation *operation = next;
			int error = send_operation(link, operation);

			if (error == EAGAIN)
				break;
			next = TAILQ_NEXT(operation, entry);
			TAILQ_REMOVE(&link->unsent, operation, entry);
			transfer_sent(operation, error);
		}
	}
}

static void keep_until_due(struct endpoint *endpoint, struct packet *packet)
{
	struct packet *before = TAILQ_LAST(&endpoint->arrived, packets);

	while (before && before->header.due_ns > packet->header.due_ns)
		before = TAILQ_PREV(before, packets, entry);
	if (before)
		TAILQ_INSERT_AFTER(&endpoint->arrived, before, packet, entry);
	else
		TAILQ_INSERT_HEAD(&endpoint->arrived, packet, entry);
}

static bool receive_fragment(struct endpoint *endpoint)
{
	struct header header;
	struct packet *packet = TAILQ_FIRST(&endpoint->partial);

	if (recv(endpoint->socket, &header, sizeof(header), MSG_PEEK) < 0)
		return false;
	while (packet && !same_name(&packet->header.source, &header.source))
		packet = TAILQ_NEXT(packet, entry);
	if (!packet) {
		packet = zeroed(sizeof(*packet) + header.length);
		TAILQ_INSERT_HEAD(&endpoint->partial, packet, entry);
	}

	struct iovec parts[2] = {{&packet->header, sizeof(header)},
				 {packet->payload + packet->moved, header.length - packet->moved}};

	packet->moved += (size_t)readv(endpoint->socket, parts, 2) - sizeof(header);
	if (packet->moved == header.length) {
		TAILQ_REMOVE(&endpoint->partial, packet, entry);
		keep_until_due(endpoint, packet);
	}
	return true;
}

void wire_receive(struct endpoint *endpoint)
{
	/* Bounded, so that a fast sender cannot keep the consumer in here. */
	for (int i = 0; i < 4096 && receive_fragment(endpoint); i++)
		continue;

	struct packet *next = TAILQ_FIRST(&endpoint->arrived);
	uint64_t now = wire_now_ns();

	while (next && next->header.due_ns <= now) {
		struct packet *packet = next;

		next = TAILQ_NEXT(packet, entry);
		TAILQ_REMOVE(&endpoint->arrived, packet, entry);
		transfer_deliver(endpoint, packet);
		free(packet);
	}
}

bool wire_busy(const struct endpoint *endpoint)
{
	const struct link *link = LIST_FIRST(&endpoint->links);

	while (link && TAILQ_EMPTY(&link->unsent))
		link = LIST_NEXT(link, entry);
	return link || !TAILQ_EMPTY(&endpoint->arrived);
}
