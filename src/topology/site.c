#include "topology/site.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static struct fm_address parse_address(const char *text, int prefix_length)
{
	struct fm_address address = {.prefix_length = prefix_length};
	struct in6_addr six;
	char bare[INET6_ADDRSTRLEN];

	fm_print(bare, sizeof(bare), "%.*s", (int)strcspn(text, "%"), text);
	if (inet_pton(AF_INET, bare, address.bytes) == 1) {
		address.family = AF_INET;
	} else if (inet_pton(AF_INET6, bare, &six) == 1) {
		/* A listener on both families sees its IPv4 peers in this form. */
		size_t skipped = IN6_IS_ADDR_V4MAPPED(&six) ? sizeof(six) - sizeof(in_addr_t) : 0;

		address.family = skipped ? AF_INET : AF_INET6;
		memcpy(address.bytes, six.s6_addr + skipped, sizeof(six) - skipped);
	}
	return address;
}

/* How many leading bits two addresses have in common; -1 if there is nothing to compare. */
static int overlap(const struct fm_address *a, const struct fm_address *b)
{
	if (a->family != b->family || a->family == AF_UNSPEC)
		return -1;
	for (size_t i = 0; i < sizeof(a->bytes); i++)
		if (a->bytes[i] != b->bytes[i])
			return (int)i * 8 + __builtin_clz((unsigned)(a->bytes[i] ^ b->bytes[i])) -
			       24;
	return FM_ADDRESS_BITS;
}

bool fm_addresses_share_subnet(const struct fm_address *a, const struct fm_address *b)
{
	int length = FM_MAX(a->prefix_length, b->prefix_length);

	/* An address whose prefix is unknown still reaches itself. */
	return overlap(a, b) >= (length > 0 ? length : FM_ADDRESS_BITS);
}

bool fm_address_is_link_local(const struct fm_address *address)
{
	return address->family == AF_INET6 && address->bytes[0] == 0xfe &&
	       (address->bytes[1] & 0xc0) == 0x80;
}

static bool same_address(const struct fm_address *a, const struct fm_address *b)
{
	return overlap(a, b) == FM_ADDRESS_BITS;
}

static bool is_loopback(const struct fm_address *address)
{
	struct fm_address six = parse_address("::1", 0);

	return (address->family == AF_INET && address->bytes[0] == IN_LOOPBACKNET) ||
	       same_address(address, &six);
}

bool fm_offers_share_port(const struct fm_offer *a, const struct fm_offer *b)
{
	if (a->device.interface[0] && b->device.interface[0])
		return strcmp(a->device.interface, b->device.interface) == 0;
	return strcmp(a->device.name, b->device.name) == 0;
}

static void relate_ports(struct fm_site *site)
{
	size_t count = site->offers.count;

	for (struct fm_port *port = site->ports; port < site->ports + count; port++) {
		for (const struct fm_port *other = site->ports; other < site->ports + count;
		     other++) {
			if (!other->offer->address[0] ||
			    !fm_offers_share_port(port->offer, other->offer))
				continue;
			port->carries_control |= same_address(&other->address, &site->control);
			if (port->address.family == AF_UNSPEC && other->address.family == AF_INET)
				port->address = other->address;
		}
	}
}

static int read_offers(const json_t *offers, struct fm_site *site, struct fm_error *error)
{
	site->offers.count = json_array_size(offers);
	site->offers.items = fm_alloc(site->offers.count, sizeof(struct fm_offer));
	site->ports = fm_alloc(site->offers.count, sizeof(struct fm_port));
	for (size_t i = 0; i < site->offers.count; i++) {
		struct fm_offer *offer = &site->offers.items[i];

		if (fm_offer_from_json(json_array_get(offers, i), offer, error))
			return -1;
		site->ports[i].offer = offer;
		site->ports[i].address = parse_address(offer->address, offer->prefix_length);
	}
	relate_ports(site);
	return 0;
}

int fm_site_from_survey(const json_t *survey, const char *name, const char *control_address,
			struct fm_site **site, struct fm_error *error)
{
	struct fm_site *made = fm_alloc(1, sizeof(*made));

	made->name = fm_format("%s", name);
	made->absent = json_incref(json_object_get(survey, "absent"));
	made->control = parse_address(control_address, 0);
	made->local = made->control.family == AF_UNSPEC || is_loopback(&made->control);
	if (fm_layout_from_json(json_object_get(survey, "topology"), &made->layout, error) ||
	    read_offers(json_object_get(survey, "offers"), made, error)) {
		fm_error_locate(error, "%s", name);
		fm_site_free(made);
		return -1;
	}
	*site = made;
	return 0;
}

void fm_site_free(struct fm_site *site)
{
	if (!site)
		return;
	fm_layout_free(&site->layout);
	json_decref(site->absent);
	free(site->offers.items);
	free(site->ports);
	free(site->name);
	free(site);
}

const struct fm_offers *fm_site_offers(const struct fm_site *site)
{
	return &site->offers;
}

bool fm_sites_share_host(const struct fm_site *a, const struct fm_site *b)
{
	return strcmp(a->layout.network, b->layout.network) == 0;
}

const struct fm_offer *fm_site_counterpart(const struct fm_site *site, const struct fm_offer *offer)
{
	struct fm_address subnet = parse_address(offer->address, offer->prefix_length);
	const struct fm_offer *best = NULL;
	int most = 0;

	for (size_t i = 0; i < site->offers.count; i++) {
		const struct fm_offer *own = &site->offers.items[i];
		int likeness = 2 * fm_addresses_share_subnet(&subnet, &site->ports[i].address) +
			       (strcmp(own->device.name, offer->device.name) == 0);

		if (likeness > most && own->endpoint == offer->endpoint &&
		    strcmp(own->provider, offer->provider) == 0) {
			best = own;
			most = likeness;
		}
	}
	return best;
}

static bool names_device(const struct fm_offer *offer, const char *name)
{
	return strcasecmp(name, offer->device.name) == 0 ||
	       strcasecmp(name, offer->device.interface) == 0 ||
	       strcasecmp(name, offer->device.pci) == 0 || strcasecmp(name, offer->domain) == 0;
}

bool fm_site_names_offer(const struct fm_site *site, const struct fm_offer *offer, const char *name)
{
	if (names_device(offer, name) || strcasecmp(name, offer->address) == 0)
		return true;
	for (size_t i = 0; i < site->offers.count; i++) {
		const struct fm_offer *other = &site->offers.items[i];
		/* Two RDMA devices on one interface do not stand for each other. */
		bool stands_in = other->medium != offer->medium && names_device(other, name);
		bool lends_address = !offer->address[0] && strcasecmp(name, other->address) == 0;

		if ((stands_in || lends_address) && fm_offers_share_port(offer, other))
			return true;
	}
	return false;
}

const char *fm_site_absence(const struct fm_site *site, const char *stack)
{
	size_t length = strcspn(stack, "+;");

	for (size_t i = 0; i < json_array_size(site->absent); i++) {
		const char *provider, *reason;

		if (json_unpack(json_array_get(site->absent, i), "{ss ss}", "provider", &provider,
				"reason", &reason) == 0 &&
		    strlen(provider) == length && strncasecmp(provider, stack, length) == 0)
			return reason;
	}
	return NULL;
}
