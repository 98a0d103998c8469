/* Which port, partition and GID a verbs offer uses. libfabric says only which device. */
#include <arpa/inet.h>
#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/inventory.h"
#include "providers/verbs.h"

enum {
	DATAGRAM_PORT = 1,
	FULL_MEMBER = 0x8000,
	MAX_GIDS = 256,
	/* Tables fill from the start, and each entry takes three system calls to read. */
	MAX_GID_GAP = 64,
};

/* struct sockaddr_ib, whose header comes with librdmacm. All but the port is big-endian. */
struct ib_address {
	unsigned short family;
	uint16_t pkey;
	uint32_t flow;
	struct in6_addr gid;
	uint64_t service, service_mask, port;
};

/* A port's RoCE v2 GIDs by index, with zeros for all other entries. */
struct gid_table {
	struct in6_addr gids[MAX_GIDS];
	int count;
};

static struct in6_addr read_gid(const char *root, const struct fm_device_id *device, int index)
{
	struct fm_sysfs_line folder = fm_rdma_port_folder(device);
	struct in6_addr gid = {0};

	inet_pton(AF_INET6, fm_sysfs_read("%s%s/gids/%d", root, folder.text, index).text, &gid);
	return gid;
}

static void read_gids(const char *root, const struct fm_device_id *device, struct gid_table *table)
{
	struct fm_sysfs_line folder = fm_rdma_port_folder(device);

	*table = (struct gid_table){0};
	for (int index = 1; index < FM_MIN(MAX_GIDS, table->count + MAX_GID_GAP); index++) {
		struct fm_sysfs_line type =
			fm_sysfs_read("%s%s/gid_attrs/types/%d", root, folder.text, index);

		if (strcmp(type.text, "RoCE v2") == 0)
			table->gids[index] = read_gid(root, device, index);
		if (type.text[0])
			table->count = index + 1;
	}
}

static int index_of(const struct gid_table *table, const char *address)
{
	struct in6_addr gid;
	char text[INET6_ADDRSTRLEN + sizeof("::ffff:")];

	fm_print(text, sizeof(text), "%s%s", strchr(address, ':') ? "" : "::ffff:", address);
	if (inet_pton(AF_INET6, text, &gid) != 1)
		return 0;
	for (int index = 1; index < table->count; index++)
		if (IN6_ARE_ADDR_EQUAL(&gid, &table->gids[index]))
			return index;
	return 0;
}

int fm_verbs_find_gid(const char *root, const struct fm_offer *offer)
{
	struct gid_table table;

	read_gids(root, &offer->device, &table);
	return index_of(&table, offer->address);
}

/* The hardware address of an IPoIB interface, or of a bond of them, ends with its port's GUID. */
static bool has_ipoib_interface(const char *root, const struct fm_device_id *device)
{
	struct fm_sysfs_line own =
		fm_sysfs_read("%s/sys/class/net/%s/address", root, device->interface);
	struct in6_addr gid = read_gid(root, device, 0);
	const uint8_t *guid = gid.s6_addr + sizeof(gid) / 2;
	size_t length = strlen(own.text);
	char end[32];

	fm_print(end, sizeof(end), ":%02x:%02x:%02x:%02x:%02x:%02x:%02x:%02x", guid[0], guid[1],
		 guid[2], guid[3], guid[4], guid[5], guid[6], guid[7]);
	return length > strlen(end) && strcmp(own.text + length - strlen(end), end) == 0;
}

/* The port of the offer's device that has its IP address, or 0. */
static int port_with_address(const char *root, struct fm_offer offer)
{
	struct fm_device_id *device = &offer.device;

	for (device->port = 1; fm_rdma_port_read(root, device, "state").text[0]; device->port++) {
		struct fm_sysfs_line own = fm_rdma_port_read(root, device, "gid_attrs/ndevs/0");

		if (fm_rdma_is_infiniband(root, device)
			    ? has_ipoib_interface(root, device)
			    : strcmp(own.text, device->interface) == 0 ||
				      fm_verbs_find_gid(root, &offer) > 0)
			return device->port;
	}
	return 0;
}

/* Before 1.20, libfabric gives mlx5_10 the addresses of mlx5_1, since it compares prefixes. */
static bool is_shadowed(const char *root, const char *device)
{
	for (int length = (int)strlen(device) - 1; length > 0; length--)
		if (fm_sysfs_read("%s" FM_RDMA_CLASS "/%.*s/node_type", root, length, device)
			    .text[0])
			return true;
	return false;
}

/* Where a result names its port by GID, as on InfiniBand without IPoIB; otherwise NULL. */
static struct ib_address *ib_source(const struct fi_info *info, struct fm_device_id *device)
{
	struct ib_address *source = info->src_addr;

	if (info->addr_format != FI_SOCKADDR_IB || !source || info->src_addrlen < sizeof(*source))
		return NULL;
	fm_copy(device->name, sizeof(device->name), info->domain_attr->name);
	device->port = (int)source->port;
	return source;
}

void fm_verbs_amend_result(const char *root, struct fi_info *info)
{
	struct fm_device_id device;
	struct ib_address *source = ib_source(info, &device);

	if (source && is_shadowed(root, device.name) && fm_rdma_is_infiniband(root, &device))
		source->gid = read_gid(root, &device, 0);
}

static void name_subnet(struct fm_offer *offer, struct in6_addr gid, unsigned long pkey)
{
	uint64_t prefix;

	memcpy(&prefix, &gid, sizeof(prefix));
	fm_print(offer->subnet, sizeof(offer->subnet), "ib:%016" PRIx64 "/%04lx", be64toh(prefix),
		 pkey | FULL_MEMBER);
	offer->limited = !(pkey & FULL_MEMBER);
}

void fm_verbs_identify(const char *root, const struct fi_info *info, struct fm_offer *offer)
{
	const struct ib_address *source = ib_source(info, &offer->device);

	if (source && fm_rdma_is_infiniband(root, &offer->device))
		name_subnet(offer, source->gid, be16toh(source->pkey));
}

/* One offer for each address that has a GID, or for the GID that the user has chosen. */
static void add_gids(const char *root, const struct fm_offer *listed,
		     const struct fm_offers *addresses, struct fm_offers *offers)
{
	const char *chosen = getenv(FM_VERBS_GID_VARIABLE);
	struct gid_table table;

	read_gids(root, &listed->device, &table);
	for (size_t i = 0; i < addresses->count; i++) {
		struct fm_offer offer = fm_offer_at(listed, &addresses->items[i]);

		offer.gid_index = index_of(&table, offer.address);
		if (offer.gid_index && (!chosen || strtol(chosen, NULL, 0) == offer.gid_index))
			fm_offers_add(offers, &offer);
	}
}

static void add_datagrams(const char *root, struct fm_offer offer,
			  const struct fm_offers *addresses, struct fm_offers *offers)
{
	offer.device.port = DATAGRAM_PORT;
	fm_offers_add(offers, &offer);
	if (!fm_rdma_is_infiniband(root, &offer.device))
		add_gids(root, &offer, addresses, offers);
	offer.faulty_ops |= offer.ops;
	offer.ops = 0;
	fm_copy(offer.fault, sizeof(offer.fault),
		"libfabric sends verbs datagrams only from port 1; use -p verbs/msg or verbs+rxm");
	for (offer.device.port++; fm_rdma_port_read(root, &offer.device, "state").text[0];
	     offer.device.port++)
		fm_offers_add(offers, &offer);
}

static void add_own_addresses(const char *root, const struct fm_offer *listed,
			      const struct fm_offers *addresses, struct fm_offers *offers)
{
	struct gid_table table;
	struct fm_device_id first = listed->device;

	first.port = 1;
	read_gids(root, &first, &table);
	for (size_t i = 0; i < addresses->count; i++) {
		struct fm_offer offer = fm_offer_at(listed, &addresses->items[i]);

		/* Devices that are numbered into two digits have one port each. */
		offer.device.port = first.port;
		if (fm_rdma_is_infiniband(root, &first) ? has_ipoib_interface(root, &offer.device)
							: index_of(&table, offer.address) > 0)
			fm_offers_add(offers, &offer);
	}
}

void fm_verbs_revise(const char *root, const struct fm_offers *addresses, struct fm_offers *offers)
{
	struct fm_offers revised = {0};

	for (size_t i = 0; i < offers->count; i++) {
		const struct fm_offer *offer = &offers->items[i];

		if (fm_verbs_sends_datagrams(offer)) {
			add_datagrams(root, *offer, addresses, &revised);
			continue;
		}

		bool shadowed = is_shadowed(root, offer->device.name);

		if (shadowed)
			add_own_addresses(root, offer, addresses, &revised);
		if (!shadowed || !offer->address[0] || port_with_address(root, *offer))
			fm_offers_add(&revised, offer);
	}
	free(offers->items);
	offers->items = revised.items;
	offers->count = revised.count;
}

/* Datagrams use the port's first partition key, and connections that of their IPoIB interface. */
static void find_subnet(const char *root, struct fm_offer *offer)
{
	const struct fm_device_id *device = &offer->device;
	struct fm_sysfs_line pkey = offer->address[0] ? fm_sysfs_read("%s/sys/class/net/%s/pkey",
								      root, device->interface)
						      : fm_rdma_port_read(root, device, "pkeys/0");

	if (pkey.text[0])
		name_subnet(offer, read_gid(root, device, 0), strtoul(pkey.text, NULL, 16));
}

void fm_verbs_locate(const char *root, struct fm_offer *offer)
{
	struct fm_device_id *device = &offer->device;

	if (!device->port)
		device->port = fm_rdma_count_ports(root, device->name) == 1
				       ? 1
				       : port_with_address(root, *offer);
	if (!device->interface[0])
		fm_copy(device->interface, sizeof(device->interface),
			fm_sysfs_read("%s" FM_RDMA_CLASS "/%s/parent", root, device->name).text);
	if (!device->interface[0])
		fm_copy(device->interface, sizeof(device->interface),
			fm_rdma_port_read(root, device, "gid_attrs/ndevs/0").text);
	if (!offer->subnet[0] && fm_rdma_is_infiniband(root, device))
		find_subnet(root, offer);
}
