#include "topology/address.h"

#include <arpa/inet.h>
#include <string.h>

struct fm_ip fm_ip_parse(const char *text, int prefix_length)
{
	struct fm_ip ip = {.prefix_length = prefix_length};
	struct in6_addr six;
	char bare[INET6_ADDRSTRLEN];

	fm_print(bare, sizeof(bare), "%.*s", (int)strcspn(text, "%"), text);
	if (inet_pton(AF_INET, bare, ip.bytes) == 1) {
		ip.family = AF_INET;
	} else if (inet_pton(AF_INET6, bare, &six) == 1) {
		/* A listener on both families sees its IPv4 peers in this form. */
		size_t skipped = IN6_IS_ADDR_V4MAPPED(&six) ? sizeof(six) - sizeof(in_addr_t) : 0;

		ip.family = skipped ? AF_INET : AF_INET6;
		memcpy(ip.bytes, six.s6_addr + skipped, sizeof(six) - skipped);
	}
	return ip;
}

/* How many leading bits two addresses have in common; -1 if there is nothing to compare. */
static int overlap(const struct fm_ip *a, const struct fm_ip *b)
{
	if (a->family != b->family || a->family == AF_UNSPEC)
		return -1;
	for (size_t i = 0; i < sizeof(a->bytes); i++)
		if (a->bytes[i] != b->bytes[i])
			return (int)i * 8 + __builtin_clz((unsigned)(a->bytes[i] ^ b->bytes[i])) -
			       24;
	return FM_IP_BITS;
}

bool fm_ips_equal(const struct fm_ip *a, const struct fm_ip *b)
{
	return overlap(a, b) == FM_IP_BITS;
}

bool fm_ips_share_subnet(const struct fm_ip *a, const struct fm_ip *b)
{
	int length = FM_MAX(a->prefix_length, b->prefix_length);

	/* An address whose prefix is unknown still reaches itself. */
	return overlap(a, b) >= (length > 0 ? length : FM_IP_BITS);
}

bool fm_ip_is_link_local(const struct fm_ip *ip)
{
	return ip->family == AF_INET6 && ip->bytes[0] == 0xfe && (ip->bytes[1] & 0xc0) == 0x80;
}

bool fm_ip_is_loopback(const struct fm_ip *ip)
{
	struct fm_ip six = fm_ip_parse("::1", 0);

	return (ip->family == AF_INET && ip->bytes[0] == IN_LOOPBACKNET) || fm_ips_equal(ip, &six);
}
