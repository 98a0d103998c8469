/* IP addresses, as they are compared. */
#ifndef FABMARK_TOPOLOGY_ADDRESS_H
#define FABMARK_TOPOLOGY_ADDRESS_H

#include "fabmark/base.h"

enum { FM_IP_BITS = 128 };

struct fm_ip {
	int family; /* AF_UNSPEC for none. */
	int prefix_length;
	uint8_t bytes[FM_IP_BITS / 8];
};

/* What is not a numeric address gives none. The prefix length is 0 if it is unknown. */
struct fm_ip fm_ip_parse(const char *text, int prefix_length);

/* Both are false if either is none. */
bool fm_ips_equal(const struct fm_ip *a, const struct fm_ip *b);
bool fm_ips_share_subnet(const struct fm_ip *a, const struct fm_ip *b);

bool fm_ip_is_link_local(const struct fm_ip *ip);
bool fm_ip_is_loopback(const struct fm_ip *ip);

#endif
