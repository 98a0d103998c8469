#include "control/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Small segments get through a path that loses large packets, so its MTU can be diagnosed. */
enum { SEGMENT_BYTES = 1024 };

struct lookup {
	char *name;
	int answer;
};

static void add_unless_known(struct fm_addresses *addresses, const union fm_address *address)
{
	for (size_t i = 0; i < addresses->count; i++)
		if (memcmp(&addresses->items[i].v6, &address->v6, sizeof(address->v6)) == 0)
			return;
	if (addresses->count < FM_MAX_ADDRESSES)
		addresses->items[addresses->count++] = *address;
}

void fm_addresses_add(struct fm_addresses *addresses, const char *name, uint16_t port, bool numeric)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM,
				 .ai_flags = numeric ? AI_NUMERICHOST : 0};
	struct addrinfo *found = NULL;

	errno = 0;
	addresses->failure = getaddrinfo(name, NULL, &hints, &found);
	if (addresses->failure && (errno == EMFILE || errno == ENFILE))
		addresses->system_failure = errno;
	if (addresses->failure)
		return;
	for (const struct addrinfo *each = found; each; each = each->ai_next) {
		union fm_address address = {.v6 = {0}};

		memcpy(&address, each->ai_addr, FM_MIN(each->ai_addrlen, sizeof(address)));
		fm_address_set_port(&address, port);
		add_unless_known(addresses, &address);
	}
	freeaddrinfo(found);
}

/* The thread shares nothing with its caller, which may be gone long before a resolver answers. */
static void *look_up(void *context)
{
	struct lookup *lookup = context;
	struct fm_addresses found = {0};
	int answer = lookup->answer;

	fm_addresses_add(&found, lookup->name, 0, false);
	free(lookup->name);
	free(lookup);
	send(answer, &found, sizeof(found), MSG_NOSIGNAL);
	close(answer);
	return NULL;
}

int fm_lookup_start(const char *name)
{
	pthread_t thread;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;

	struct lookup *lookup = fm_alloc(1, sizeof(*lookup));

	*lookup = (struct lookup){fm_format("%s", name), ends[1]};
	if (pthread_create(&thread, NULL, look_up, lookup) == 0)
		pthread_detach(thread);
	else
		look_up(lookup);
	return ends[0];
}

void fm_lookup_read(int descriptor, struct fm_addresses *addresses)
{
	if (read(descriptor, addresses, sizeof(*addresses)) != sizeof(*addresses))
		*addresses = (struct fm_addresses){.failure = EAI_FAIL};
}

void fm_address_text(const union fm_address *address, char *text)
{
	const struct in6_addr *v6 = &address->v6.sin6_addr;

	*text = '\0';
	if (address->any.sa_family == AF_INET)
		inet_ntop(AF_INET, &address->v4.sin_addr, text, FM_ADDRESS_SIZE);
	else if (address->any.sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(v6))
		inet_ntop(AF_INET, &v6->s6_addr32[3], text, FM_ADDRESS_SIZE);
	else if (address->any.sa_family == AF_INET6)
		inet_ntop(AF_INET6, v6, text, FM_ADDRESS_SIZE);
}

void fm_socket_address(int socket, bool peer, char *text)
{
	union fm_address address = {.v6 = {0}};
	socklen_t length = sizeof(address);

	if (peer)
		getpeername(socket, &address.any, &length);
	else
		getsockname(socket, &address.any, &length);
	fm_address_text(&address, text);
}

uint16_t fm_address_port(const union fm_address *address)
{
	return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port
						       : address->v6.sin6_port);
}

void fm_address_set_port(union fm_address *address, uint16_t port)
{
	if (address->any.sa_family == AF_INET)
		address->v4.sin_port = htons(port);
	else
		address->v6.sin6_port = htons(port);
}

void fm_address_copy(char *address, const char *text)
{
	struct fm_addresses parsed = {0};

	*address = '\0';
	fm_addresses_add(&parsed, text, 0, true);
	if (parsed.count)
		fm_address_text(&parsed.items[0], address);
}

int fm_socket_for(const union fm_address *address)
{
	int made = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (made < 0)
		return -1;
	setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	setsockopt(made, IPPROTO_TCP, TCP_MAXSEG, &(int){SEGMENT_BYTES}, sizeof(int));
	return made;
}
