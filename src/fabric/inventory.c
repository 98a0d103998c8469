#include "fabric/inventory.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/line_code.h"
#include "fabmark/route.h"
#include "fabric/hints.h"
#include "providers/rdma.h"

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

static bool same_domain(const struct fm_offer *a, const struct fm_offer *b)
{
	return a->endpoint == b->endpoint && strcmp(a->provider, b->provider) == 0 &&
	       strcmp(a->domain, b->domain) == 0;
}

static struct fm_offer *find(const struct fm_offers *offers, const struct fm_offer *offer)
{
	for (size_t i = 0; i < offers->count; i++)
		if (same_domain(&offers->items[i], offer) &&
		    strcmp(offers->items[i].address, offer->address) == 0 &&
		    fm_offers_share_partition(&offers->items[i], offer))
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

static bool is_loopback(const char *address)
{
	return strncmp(address, "127.", strlen("127.")) == 0 || strcmp(address, "::1") == 0;
}

/* A link-local address means nothing to a peer without its own interface's number. */
static bool is_link_local(const char *address)
{
	return strncmp(address, "fe80:", strlen("fe80:")) == 0;
}

static void add_address(const struct ifaddrs *entry, struct fm_offers *addresses)
{
	struct fm_offer offer = {.up = entry->ifa_flags & IFF_RUNNING};
	char *name = offer.device.interface;

	if (!entry->ifa_addr || !entry->ifa_netmask ||
	    getnameinfo(entry->ifa_addr, sizeof(struct sockaddr_in6), offer.address,
			sizeof(offer.address), NULL, 0, NI_NUMERICHOST) ||
	    is_link_local(offer.address))
		return;
	/* "eth0:1" is a label of an address on eth0. */
	fm_print(name, sizeof(offer.device.interface), "%.*s", (int)strcspn(entry->ifa_name, ":"),
		 entry->ifa_name);
	if (strchr(entry->ifa_name, ':'))
		fm_copy(offer.alias, sizeof(offer.alias), entry->ifa_name);
	offer.prefix_length = count_bits(entry->ifa_netmask);
	offer.loopback = is_loopback(offer.address);
	offer.link_speed = fm_interface_speed(name);
	fm_offers_add(addresses, &offer);
}

static void list_addresses(struct fm_offers *addresses)
{
	struct ifaddrs *entries = NULL;

	if (getifaddrs(&entries))
		return;
	for (const struct ifaddrs *each = entries; each; each = each->ifa_next)
		add_address(each, addresses);
	freeifaddrs(entries);
}

static void take_address(struct fm_offer *offer, const struct fm_offer *from)
{
	fm_copy(offer->address, sizeof(offer->address), from->address);
	fm_copy(offer->alias, sizeof(offer->alias), from->alias);
	fm_copy(offer->device.interface, sizeof(offer->device.interface), from->device.interface);
	offer->prefix_length = from->prefix_length;
	offer->loopback = from->loopback;
	offer->up = from->up;
}

struct fm_offer fm_offer_at(const struct fm_offer *offer, const struct fm_offer *address)
{
	struct fm_offer moved = *offer;

	take_address(&moved, address);
	moved.subnet[0] = '\0';
	moved.limited = false;
	return moved;
}

static void describe_interface(struct fm_offer *offer, const struct fm_offers *addresses)
{
	for (size_t i = 0; i < addresses->count; i++)
		if (strcmp(addresses->items[i].address, offer->address) == 0) {
			take_address(offer, &addresses->items[i]);
			offer->link_speed = addresses->items[i].link_speed;
			return;
		}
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
		     const struct fm_offers *addresses)
{
	struct fm_layers stack = fm_layers_of(offer->provider);
	struct fm_subject subject = fm_subject_here(offer);

	offer->medium =
		stack.core == &fm_profile_generic ? guess_medium(offer, info) : stack.core->medium;
	offer->preference = stack.core->preference + (offer->layered ? stack.top->preference : 0) +
			    (int)offer->endpoint;
	offer->max_message = fm_info_max_message(info);
	offer->memory = fm_stack_memory(&subject);
	fm_copy(offer->device.name, sizeof(offer->device.name), offer->domain);
	describe_interface(offer, addresses);
	if (info->nic)
		describe_card(offer, info->nic, stack.core->speed_unit);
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

	return !is_link_local(offer->address) && !(layer && fm_provider_unfit(layer + 1));
}

static void ask_for(const char *provider, unsigned ops, const struct fm_offers *addresses,
		    struct fm_offers *offers)
{
	struct fi_info *hints = fm_hints_new(provider, ops);
	struct fi_info *list = fm_info_list(hints, NULL);

	for (const struct fi_info *each = list; each; each = each->next) {
		struct fm_offer offer = fm_info_identify(each);
		struct fm_offer *known = find(offers, &offer);

		if (!fm_info_answers(each, hints) || !is_measurable(&offer))
			continue;
		if (known) {
			known->ops |= sound_ops(known, ops);
		} else if (fm_op_in(FM_OP_SEND, ops)) {
			describe(&offer, each, addresses);
			offer.ops = ops;
			fm_offers_add(offers, &offer);
		}
	}
	fi_freeinfo(list);
	fi_freeinfo(hints);
}

/*
 * Routed hosts often keep their address on lo, of which libfabric lists only 127.0.0.1 and ::1.
 * A socket binds to the others just as well.
 */
static void add_addresses_on_loopback(const struct fm_offers *addresses, struct fm_offers *offers)
{
	for (size_t i = 0, listed = offers->count; i < listed; i++) {
		struct fm_offer local = offers->items[i];

		if (local.medium != FM_MEDIUM_IP || !local.loopback)
			continue;
		for (size_t j = 0; j < addresses->count; j++) {
			struct fm_offer offer = fm_offer_at(&local, &addresses->items[j]);

			if (!offer.loopback &&
			    strcmp(offer.device.interface, local.device.interface) == 0 &&
			    !find(offers, &offer))
				fm_offers_add(offers, &offer);
		}
	}
}

/*
 * An IP address says which peers a port can reach, so its other addresses add nothing. Nor does
 * limited membership of a partition beside full membership.
 */
static bool is_redundant(const struct fm_offers *offers, const struct fm_offer *offer)
{
	for (size_t i = 0; i < offers->count && !offer->address[0]; i++) {
		const struct fm_offer *other = &offers->items[i];
		bool apart = other->subnet[0] && strcmp(other->subnet, offer->subnet) != 0;

		if (same_domain(other, offer) && !apart &&
		    (!other->device.port || other->device.port == offer->device.port) &&
		    (other->address[0] || (offer->limited && !other->limited)))
			return true;
	}
	return false;
}

static void take_off_line_code(const char *root, struct fm_offer *offer)
{
	char *interface = fm_format("%s/sys/class/net/%s", root, offer->device.interface);

	offer->link_speed =
		(uint64_t)((double)offer->link_speed * fm_data_fraction_of_interface(interface));
	free(interface);
}

void fm_inventory_complete(const char *root, const struct fm_offers *addresses,
			   struct fm_offers *listed, struct fm_offers *offers)
{
	if (listed->count == 0)
		return;

	const struct fm_profile *core = fm_layers_of(listed->items[0].provider).core;

	if (core->revise)
		core->revise(root, addresses, listed);
	add_addresses_on_loopback(addresses, listed);
	for (size_t i = 0; i < listed->count; i++) {
		if (core->locate)
			core->locate(root, &listed->items[i]);
		if (listed->items[i].medium == FM_MEDIUM_RDMA)
			fm_rdma_describe_port(root, &listed->items[i]);
		else
			take_off_line_code(root, &listed->items[i]);
	}
	/* Full members first, since they reach more. */
	for (int limited = 0; limited <= 1; limited++)
		for (size_t i = 0; i < listed->count; i++) {
			const struct fm_offer *offer = &listed->items[i];

			if (offer->limited == limited && !is_redundant(listed, offer) &&
			    find(listed, offer) == offer)
				fm_offers_add(offers, offer);
		}
	free(listed->items);
}

void fm_inventory_take(const char *provider, struct fm_offers *offers)
{
	struct fm_offers addresses = {0}, listed = {0};

	list_addresses(&addresses);
	for (size_t i = 0; i < FM_COUNT(op_sets) && (i == 0 || listed.count); i++)
		ask_for(provider, op_sets[i], &addresses, &listed);
	fm_inventory_complete("", &addresses, &listed, offers);
	free(addresses.items);
}
