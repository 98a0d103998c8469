/* IPv4 and IPv6 socket addresses. */
#ifndef FABMARK_CONTROL_ADDRESS_H
#define FABMARK_CONTROL_ADDRESS_H

#include <netinet/in.h>

#include "fabmark/base.h"

enum { FM_ADDRESS_SIZE = 64, FM_MAX_ADDRESSES = 16 };

union fm_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct fm_addresses {
	int failure;	    /* From getaddrinfo. */
	int system_failure; /* Its errno, if it was short of descriptors. */
	size_t count;
	union fm_address items[FM_MAX_ADDRESSES];
};

/* Adds the name's addresses, as far as there is room. Unless `numeric`, it may block for long. */
void fm_addresses_add(struct fm_addresses *addresses, const char *name, uint16_t port,
		      bool numeric);

/*
 * Looks the name up in a thread. Gives a descriptor that turns readable with the answer and may be
 * closed before that; or -1, with errno.
 */
int fm_lookup_start(const char *name);
void fm_lookup_read(int descriptor, struct fm_addresses *addresses);

/* Both are numeric, without the port, and "" for what is not an IP address. */
void fm_address_text(const union fm_address *address, char *text);
void fm_socket_address(int socket, bool peer, char *text);

uint16_t fm_address_port(const union fm_address *address);
void fm_address_set_port(union fm_address *address, uint16_t port);

/* Copies text that is a numeric address, and makes anything else "". */
void fm_address_copy(char *address, const char *text);

/* A non-blocking TCP socket that sends small frames at once; those it accepts do so too. */
int fm_socket_for(const union fm_address *address);

#endif
