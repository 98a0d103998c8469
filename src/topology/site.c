#include "topology/site.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fabmark/json.h"
#include "topology/pci_tree.h"

bool fm_offers_share_port(const struct fm_offer *a, const struct fm_offer *b)
{
	const struct fm_device_id *one = &a->device, *other = &b->device;
	bool same_name = strcmp(one->name, other->name) == 0;

	/* An RDMA port has an interface per VLAN or partition. */
	if (same_name && a->medium == FM_MEDIUM_RDMA && b->medium == FM_MEDIUM_RDMA)
		return one->port == other->port || !one->port || !other->port;
	if (one->interface[0] && other->interface[0])
		return strcmp(one->interface, other->interface) == 0;
	return same_name;
}

struct fm_device_label fm_offer_label(const struct fm_offer *offer)
{
	struct fm_device_label label;

	if (offer->device.port > 1)
		fm_print(label.text, sizeof(label.text), "%s:%d", offer->device.name,
			 offer->device.port);
	else
		fm_copy(label.text, sizeof(label.text), offer->device.name);
	return label;
}

/* IPv4 first, and of those the one on the port's own interface. */
static int fitness_to_lend(const struct fm_port *lender, const struct fm_port *port)
{
	return 1 + 2 * (lender->address.family == AF_INET) +
	       (strcmp(lender->offer->device.interface, port->offer->device.interface) == 0);
}

static void relate_port(const struct fm_site *site, struct fm_port *port)
{
	int fittest = 0;

	for (const struct fm_port *other = site->ports; other < site->ports + site->offers.count;
	     other++) {
		if (!other->offer->address[0] || !fm_offers_share_port(port->offer, other->offer))
			continue;
		port->carries_control |= fm_ips_equal(&other->address, &site->control);
		port->named |= fm_ips_equal(&other->address, &site->named);
		if (!port->offer->address[0] && fitness_to_lend(other, port) > fittest) {
			fittest = fitness_to_lend(other, port);
			port->address = other->address;
		}
	}
	for (const struct fm_port *other = site->ports; other < port; other++)
		port->repeats_address |=
			fm_ips_equal(&other->address, &port->address) &&
			other->offer->medium == port->offer->medium &&
			strcmp(other->offer->device.interface, port->offer->device.interface) == 0;
}

static void relate_ports(struct fm_site *site)
{
	for (size_t i = 0; i < site->offers.count; i++)
		relate_port(site, &site->ports[i]);
}

/* "node7", "me@node7.example.com" and "node7:7000" all are node7. */
static bool is_host_name(const char *name, const char *host)
{
	const char *bare = strchr(name, '@') ? strrchr(name, '@') + 1 : name;
	size_t length = strcspn(host, ".");

	return strspn(host, "0123456789") < length && strcspn(bare, ".:") == length &&
	       strncasecmp(bare, host, length) == 0;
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
		site->ports[i].address = fm_ip_parse(offer->address, offer->prefix_length);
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
	made->speeds = json_incref(json_object_get(survey, "speeds"));
	made->bridges =
		json_incref(json_object_get(json_object_get(survey, "topology"), "bridges"));
	FM_DECODE(fm_memory_limits, &made->memory,
		  json_object_get(json_object_get(survey, "topology"), "memory"));
	made->has_own_name = is_host_name(name, fm_text_of(json_object_get(survey, "host")));
	made->control = fm_ip_parse(control_address, 0);
	made->local = made->control.family == AF_UNSPEC || fm_ip_is_loopback(&made->control);
	if (fm_layout_from_json(json_object_get(survey, "topology"), &made->layout, error) ||
	    read_offers(json_object_get(survey, "offers"), made, error)) {
		fm_error_locate(error, "%s", name);
		fm_site_free(made);
		return -1;
	}
	fm_pairing_read(json_object_get(json_object_get(survey, "topology"), "pci"), &made->layout,
			&made->offers, &made->pairing);
	*site = made;
	return 0;
}

void fm_site_set_gpus(struct fm_site *site, const json_t *gpu_host, json_t *ranks)
{
	json_int_t rank = json_integer_value(json_object_get(ranks, site->layout.machine));

	json_object_set_new_nocheck(ranks, site->layout.machine, json_integer(rank + 1));
	site->local_rank = (size_t)rank;
	fm_gpu_host_free(site->gpu_host);
	site->gpu_host = fm_gpu_host_from_json(gpu_host);
}

const struct fm_gpu_host *fm_site_gpu_host(const struct fm_site *site)
{
	return site->gpu_host;
}

const struct fm_pairing *fm_site_pairing(const struct fm_site *site)
{
	return &site->pairing;
}

void fm_site_attach(struct fm_site *site, struct fm_paths *paths, uint32_t agent,
		    const char *named_address)
{
	struct fm_ip named = fm_ip_parse(named_address, 0);

	site->paths = paths;
	site->agent = agent;
	/* Behind NAT or a tunnel, the address is not the host's own. */
	for (size_t i = 0; !site->has_own_name && i < site->offers.count; i++)
		if (!site->offers.items[i].loopback &&
		    fm_ips_equal(&site->ports[i].address, &named))
			site->named = named;
	if (site->named.family != AF_UNSPEC)
		relate_ports(site);
}

const struct fm_memory_limits *fm_site_memory(const struct fm_site *site)
{
	return &site->memory;
}

void fm_site_free(struct fm_site *site)
{
	if (!site)
		return;
	fm_layout_free(&site->layout);
	FM_CLEAR(fm_memory_limits, &site->memory);
	FM_CLEAR(fm_pairing, &site->pairing);
	fm_gpu_host_free(site->gpu_host);
	json_decref(site->absent);
	json_decref(site->speeds);
	json_decref(site->bridges);
	free(site->offers.items);
	free(site->ports);
	free(site->name);
	free(site);
}

const char *fm_site_name(const struct fm_site *site)
{
	return site->name;
}

const struct fm_offers *fm_site_offers(const struct fm_site *site)
{
	return &site->offers;
}

uint64_t fm_site_speed(const struct fm_site *site, const char *interface)
{
	return (uint64_t)FM_MAX(json_integer_value(json_object_get(site->speeds, interface)), 0);
}

bool fm_site_has_interface(const struct fm_site *site, const char *name)
{
	return *name && json_object_get(site->speeds, name);
}

const char *fm_site_machine(const struct fm_site *site)
{
	return site->layout.machine;
}

const char *fm_site_network(const struct fm_site *site)
{
	return site->layout.network;
}

bool fm_sites_share_host(const struct fm_site *a, const struct fm_site *b)
{
	return strcmp(a->layout.network, b->layout.network) == 0;
}

static bool names_address(const struct fm_offer *offer, const char *name)
{
	return strcasecmp(name, offer->address) == 0 || strcasecmp(name, offer->alias) == 0;
}

static bool names_device(const struct fm_offer *offer, const char *name)
{
	return strcasecmp(name, offer->device.name) == 0 ||
	       strcasecmp(name, offer->device.interface) == 0 ||
	       strcasecmp(name, offer->device.pci) == 0 || strcasecmp(name, offer->domain) == 0;
}

/* "mlx4_0:2". A device that does not tell its port has only one. */
static bool names_port(const struct fm_offer *offer, const char *name)
{
	struct fm_device_label own;

	fm_print(own.text, sizeof(own.text), "%s:%d", offer->device.name,
		 FM_MAX(offer->device.port, 1));
	return offer->medium == FM_MEDIUM_RDMA && strcasecmp(name, own.text) == 0;
}

typedef bool names_fn(const struct fm_offer *offer, const char *name);

static bool names_any(const struct fm_site *site, names_fn *names, const char *name)
{
	for (size_t i = 0; i < site->offers.count; i++)
		if (names(&site->offers.items[i], name))
			return true;
	return false;
}

/* Whether what names `other` also means `offer`. */
static bool stands_for(const struct fm_offer *other, const struct fm_offer *offer, names_fn *names)
{
	if (!fm_offers_share_port(offer, other))
		return false;
	if (names == names_address)
		return !offer->address[0] || strcmp(offer->address, other->address) == 0;
	/* Two RDMA devices on one interface do not stand for each other. */
	return other->medium != offer->medium;
}

bool fm_site_names_offer(const struct fm_site *site, const struct fm_offer *offer, const char *name)
{
	struct fm_ip ip = fm_ip_parse(name, 0);
	char usual[INET6_ADDRSTRLEN];

	/* An IPv6 address has many spellings. */
	if (ip.family != AF_UNSPEC)
		name = inet_ntop(ip.family, ip.bytes, usual, sizeof(usual));

	names_fn *names = names_any(site, names_address, name)	? names_address
			  : names_any(site, names_device, name) ? names_device
								: names_port;

	for (const struct fm_offer *other = site->offers.items;
	     other < site->offers.items + site->offers.count; other++)
		if (names(other, name) && stands_for(other, offer, names))
			return true;
	return names(offer, name);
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
