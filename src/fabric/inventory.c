#include "fabric/inventory.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/route.h"
#include "fabric/hints.h"

/* One question to each set, since providers leave out of an answer what was not asked for. */
static const unsigned op_sets[] = {
	FM_OP_BIT(FM_OP_SEND),	     FM_OP_BIT(FM_OP_SEND_DATA),
	FM_OP_BIT(FM_OP_TAGGED),     FM_OP_BIT(FM_OP_WRITE) | FM_OP_BIT(FM_OP_READ),
	FM_OP_BIT(FM_OP_WRITE_DATA), FM_OPS_ATOMIC,
};

void fm_offers_add(struct fm_offers *offers, const struct fm_offer *offer)
{
	offers->items = fm_resize(offers->items, offers->count + 1, sizeof(*offer));
	offers->items[offers->count++] = *offer;
}

static struct fm_offer identify(const struct fi_info *info)
{
	struct fm_offer offer = {
		.endpoint = fm_info_endpoint(info), .node = FM_UNKNOWN, .up = true};

	fm_copy(offer.provider, sizeof(offer.provider), info->fabric_attr->prov_name);
	fm_copy(offer.fabric, sizeof(offer.fabric), info->fabric_attr->name);
	fm_copy(offer.domain, sizeof(offer.domain), info->domain_attr->name);
	fm_info_address(info, offer.address, sizeof(offer.address));
	offer.layered = strchr(offer.provider, ';') != NULL;
	return offer;
}

static bool same_domain(const struct fm_offer *a, const struct fm_offer *b)
{
	return a->endpoint == b->endpoint && strcmp(a->provider, b->provider) == 0 &&
	       strcmp(a->domain, b->domain) == 0;
}

static struct fm_offer *find(const struct fm_offers *offers, const struct fm_offer *offer)
{
	for (size_t i = 0; i < offers->count; i++)
		if (same_domain(&offers->items[i], offer) &&
		    strcmp(offers->items[i].address, offer->address) == 0)
			return &offers->items[i];
	return NULL;
}

static int count_bits(const struct sockaddr *mask)
{
	const struct sockaddr_in *v4 = (const void *)mask;
	const struct sockaddr_in6 *v6 = (const void *)mask;
	int bits = 0;

	if (mask->sa_family == AF_INET)
		return __builtin_popcount(v4->sin_addr.s_addr);
	for (size_t i = 0; i < sizeof(v6->sin6_addr); i++)
		bits += __builtin_popcount(v6->sin6_addr.s6_addr[i]);
	return bits;
}

/* False for an entry that is not an IP address. */
static bool address_of(const struct ifaddrs *entry, char text[NI_MAXHOST])
{
	return entry->ifa_addr && entry->ifa_netmask &&
	       getnameinfo(entry->ifa_addr, sizeof(struct sockaddr_in6), text, NI_MAXHOST, NULL, 0,
			   NI_NUMERICHOST) == 0;
}

static const struct ifaddrs *interface_with(const struct ifaddrs *interfaces, const char *address)
{
	for (const struct ifaddrs *each = interfaces; each && *address; each = each->ifa_next) {
		char text[NI_MAXHOST];

		if (address_of(each, text) && strcmp(text, address) == 0)
			return each;
	}
	return NULL;
}

static bool is_loopback(const char *address)
{
	return strncmp(address, "127.", strlen("127.")) == 0 || strcmp(address, "::1") == 0;
}

static void describe_interface(struct fm_offer *offer, const struct ifaddrs *interface)
{
	char *name = offer->device.interface;

	/* "eth0:1" is a label of an address on eth0. */
	fm_print(name, sizeof(offer->device.interface), "%.*s",
		 (int)strcspn(interface->ifa_name, ":"), interface->ifa_name);
	fm_copy(offer->alias, sizeof(offer->alias),
		strchr(interface->ifa_name, ':') ? interface->ifa_name : "");
	offer->prefix_length = count_bits(interface->ifa_netmask);
	offer->loopback = is_loopback(offer->address);
	offer->up = interface->ifa_flags & IFF_RUNNING;
	offer->link_speed = fm_interface_speed(name);
}

static void describe_card(struct fm_offer *offer, const struct fid_nic *nic, uint64_t speed_unit)
{
	if (nic->device_attr && nic->device_attr->name)
		fm_copy(offer->device.name, sizeof(offer->device.name), nic->device_attr->name);
	if (nic->bus_attr && nic->bus_attr->bus_type == FI_BUS_PCI) {
		const struct fi_pci_attr *pci = &nic->bus_attr->attr.pci;

		fm_print(offer->device.pci, sizeof(offer->device.pci), "%04x:%02x:%02x.%x",
			 pci->domain_id, pci->bus_id, pci->device_id, pci->function_id);
	}
	if (nic->link_attr && nic->link_attr->speed)
		offer->link_speed = nic->link_attr->speed * (speed_unit ? speed_unit : 1);
	if (nic->link_attr && nic->link_attr->state == FI_LINK_DOWN)
		offer->up = false;
}

/* Of a provider that nothing else is known of. */
static enum fm_offer_medium guess_medium(const struct fm_offer *offer, const struct fi_info *info)
{
	uint64_t reach = (info->caps | info->domain_attr->caps) & (FI_LOCAL_COMM | FI_REMOTE_COMM);

	if (reach == FI_LOCAL_COMM)
		return FM_MEDIUM_MEMORY;
	return offer->address[0] && !info->nic ? FM_MEDIUM_IP : FM_MEDIUM_RDMA;
}

static void describe(struct fm_offer *offer, const struct fi_info *info,
		     const struct ifaddrs *interfaces)
{
	struct fm_layers stack = fm_layers_of(offer->provider);
	const struct ifaddrs *interface = interface_with(interfaces, offer->address);

	offer->medium =
		stack.core == &fm_profile_generic ? guess_medium(offer, info) : stack.core->medium;
	offer->preference = stack.core->preference + (offer->layered ? stack.top->preference : 0) +
			    (int)offer->endpoint;
	offer->max_message = fm_info_max_message(info);
	fm_copy(offer->device.name, sizeof(offer->device.name), offer->domain);
	if (interface)
		describe_interface(offer, interface);
	if (info->nic)
		describe_card(offer, info->nic, stack.core->speed_unit);
	if (stack.core->locate)
		stack.core->locate("", offer);
}

static unsigned sound_ops(struct fm_offer *offer, unsigned ops)
{
	struct fm_subject subject = fm_subject_here(offer);

	for (enum fm_op op = 0; op < FM_OP_COUNT; op++) {
		const char *fault = fm_op_in(op, ops) ? fm_stack_fault(&subject, op) : NULL;

		if (fault) {
			ops &= ~FM_OP_BIT(op);
			offer->faulty_ops |= FM_OP_BIT(op);
			fm_copy(offer->fault, sizeof(offer->fault), fault);
		}
	}
	return ops;
}

static bool is_measurable(const struct fm_offer *offer)
{
	const char *layer = strrchr(offer->provider, ';');

	/* A link-local address means nothing to a peer without its own interface's number. */
	return strncmp(offer->address, "fe80:", strlen("fe80:")) != 0 &&
	       !(layer && fm_provider_unfit(layer + 1));
}

static void ask_for(const char *provider, unsigned ops, const struct ifaddrs *interfaces,
		    struct fm_offers *offers)
{
	struct fi_info *hints = fm_hints_new(provider, ops);
	struct fi_info *list = fm_info_list(hints, NULL);

	for (const struct fi_info *each = list; each; each = each->next) {
		struct fm_offer offer = identify(each);
		struct fm_offer *known = find(offers, &offer);

		if (!fm_info_answers(each, hints) || !is_measurable(&offer))
			continue;
		if (known) {
			known->ops |= sound_ops(known, ops);
		} else if (fm_op_in(FM_OP_SEND, ops)) {
			describe(&offer, each, interfaces);
			offer.ops = ops;
			fm_offers_add(offers, &offer);
		}
	}
	fi_freeinfo(list);
	fi_freeinfo(hints);
}

/* An IP address says which peers a domain can reach, so its other addresses add nothing. */
static bool is_redundant(const struct fm_offers *offers, const struct fm_offer *offer)
{
	for (size_t i = 0; i < offers->count && !offer->address[0]; i++)
		if (same_domain(&offers->items[i], offer) && offers->items[i].address[0])
			return true;
	return false;
}

/*
 * Routed hosts often keep their address on lo, of which libfabric lists only 127.0.0.1 and ::1.
 * A socket binds to the others just as well.
 */
static void add_addresses_on_loopback(const struct fm_offer *local,
				      const struct ifaddrs *interfaces, struct fm_offers *offers)
{
	for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
		struct fm_offer offer = *local;
		char text[NI_MAXHOST];

		if (!(each->ifa_flags & IFF_LOOPBACK) || !address_of(each, text) ||
		    is_loopback(text))
			continue;
		fm_copy(offer.address, sizeof(offer.address), text);
		describe_interface(&offer, each);
		if (is_measurable(&offer) && !find(offers, &offer))
			fm_offers_add(offers, &offer);
	}
}

void fm_inventory_take(const char *provider, struct fm_offers *offers)
{
	struct ifaddrs *interfaces = NULL;
	struct fm_offers found = {0};

	if (getifaddrs(&interfaces))
		interfaces = NULL;
	for (size_t i = 0; i < FM_COUNT(op_sets) && (i == 0 || found.count); i++)
		ask_for(provider, op_sets[i], interfaces, &found);
	for (size_t i = 0, listed = found.count; i < listed; i++) {
		struct fm_offer offer = found.items[i];

		if (offer.medium == FM_MEDIUM_IP && offer.loopback)
			add_addresses_on_loopback(&offer, interfaces, &found);
	}
	for (size_t i = 0; i < found.count; i++)
		if (!is_redundant(&found, &found.items[i]))
			fm_offers_add(offers, &found.items[i]);
	free(found.items);
	freeifaddrs(interfaces);
}
