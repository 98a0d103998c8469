/*
 * libfabric's verbs has no setting for the DSCP of its packets, and one GID index for all devices.
 * So this program defines three functions of librdmacm and libibverbs, which libfabric then calls
 * in place of the real ones. Each amends its call and passes it on. They take part only in set-up.
 * verbs.symbols exports them, also to a verbs provider that is loaded later as a plug-in.
 */
#include <dlfcn.h>
#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <rdma/fi_endpoint.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/hints.h"
#include "providers/verbs.h"

#define RDMACM "librdmacm.so.1"
#define IBVERBS "libibverbs.so.1"

enum { RDMA_OPTION_ID = 0, RDMA_OPTION_ID_TOS = 0, ECN_BITS = 2, UNMARKED = -1 };

/* How struct ibv_ah_attr starts. */
struct global_route {
	uint8_t destination[16];
	uint32_t flow_label;
	uint8_t gid_index, hop_limit, traffic_class;
};

int rdma_resolve_addr(void *id, struct sockaddr *source, struct sockaddr *destination, int timeout);
int ibv_query_gid(void *device, uint8_t port, int index, void *gid);
void *ibv_create_ah(void *protection_domain, struct global_route *route);

struct fm_steer {
	struct fm_steer *next;
	const struct fm_offer *offer;
	int tos;       /* Or UNMARKED. */
	json_t *peers; /* The keys are the listeners that this domain may connect to. */
	bool called;   /* libfabric has called one of the functions here for it. */
	int cause;     /* Why the mark was refused, as an errno; or 0. */
};

/*
 * Those functions take no context argument. A connection can be made at any time, as rxm does in a
 * first send, so it is identified by its destination. Datagrams are set up within calls that we
 * make.
 */
static struct fm_steer *connecting;
static pthread_mutex_t connecting_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local struct fm_steer *addressing;

typedef void (*function)(void);

/* A library that came with a plug-in is outside the default search. */
static function find_real(const char *library, const char *name)
{
	union {
		void *address;
		function call;
	} found = {dlsym(RTLD_NEXT, name)};
	void *handle = found.address ? NULL : dlopen(library, RTLD_LAZY | RTLD_NOLOAD);

	if (handle) {
		found.address = dlsym(handle, name);
		dlclose(handle);
	}
	if (!found.address)
		errno = ENOSYS;
	return found.call;
}

struct key {
	char text[96];
};

static struct key key_of(const struct sockaddr *address)
{
	char host[64], port[16];
	struct key key = {""};

	if (address && getnameinfo(address, sizeof(struct sockaddr_in6), host, sizeof(host), port,
				   sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV) == 0)
		fm_print(key.text, sizeof(key.text), "%s %s", host, port);
	return key;
}

/* Gives an errno, or 0. */
static int mark(void *id, struct fm_steer *steer)
{
	int (*set_option)(void *, int, int, void *, size_t) =
		(int (*)(void *, int, int, void *, size_t))find_real(RDMACM, "rdma_set_option");
	uint8_t tos = (uint8_t)steer->tos;

	steer->called = true;
	if (!set_option || set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos)))
		steer->cause = errno ? errno : EINVAL;
	return steer->cause;
}

/* The request for a connection carries its traffic class, and the end that accepts adopts it. */
int rdma_resolve_addr(void *id, struct sockaddr *source, struct sockaddr *destination, int timeout)
{
	__typeof__(rdma_resolve_addr) *real =
		(__typeof__(real))find_real(RDMACM, "rdma_resolve_addr");
	struct key key = key_of(destination);

	pthread_mutex_lock(&connecting_lock);

	struct fm_steer *steer = connecting;

	while (steer && !json_object_get(steer->peers, key.text))
		steer = steer->next;

	int cause = steer ? mark(id, steer) : 0;

	pthread_mutex_unlock(&connecting_lock);
	if (cause)
		errno = cause;
	return real && !cause ? real(id, source, destination, timeout) : -1;
}

/* This GID becomes the endpoint's name. */
int ibv_query_gid(void *device, uint8_t port, int index, void *gid)
{
	__typeof__(ibv_query_gid) *real = (__typeof__(real))find_real(IBVERBS, "ibv_query_gid");

	if (addressing) {
		addressing->called = true;
		index = addressing->offer->gid_index;
	}
	return real ? real(device, port, index, gid) : -1;
}

void *ibv_create_ah(void *protection_domain, struct global_route *route)
{
	__typeof__(ibv_create_ah) *real = (__typeof__(real))find_real(IBVERBS, "ibv_create_ah");

	if (addressing) {
		route->gid_index = (uint8_t)addressing->offer->gid_index;
		if (addressing->tos != UNMARKED)
			route->traffic_class = (uint8_t)addressing->tos;
	}
	return real ? real(protection_domain, route) : NULL;
}

static const char *cannot_mark(const struct fm_subject *subject)
{
	const struct fm_offer *offer = subject->offer;

	if (fm_rdma_is_infiniband(subject->root, &offer->device))
		return "its port is InfiniBand, whose packets have no DSCP";
	if (fm_rdma_is_iwarp(subject->root, offer->device.name))
		return "it is an iWARP device, and fabmark marks only RoCE v2";
	if (!fm_verbs_find_gid(subject->root, offer))
		return "it does not send from a RoCE v2 GID with an IP address";
	return NULL;
}

static void add_peer(struct fm_steer *steer, const void *name)
{
	if (!steer->peers)
		return;
	pthread_mutex_lock(&connecting_lock);
	json_object_set_new_nocheck(steer->peers, key_of(name).text, json_true());
	pthread_mutex_unlock(&connecting_lock);
}

static int check(const struct fm_steer *steer, struct fm_error *error)
{
	const struct fm_offer *offer = steer->offer;
	const char *cause = steer->cause
				    ? strerror(steer->cause)
				    : "this libfabric does not call rdma-core as a shared library";

	if (steer->called && !steer->cause)
		return 0;
	if (steer->tos != UNMARKED)
		return fm_fail(error, FM_FAILED, "cannot set DSCP %d on %s: %s%s",
			       steer->tos >> ECN_BITS, offer->device.name,
			       steer->cause ? "rdma_set_option failed: " : "", cause);
	if (getenv(FM_VERBS_GID_VARIABLE))
		return 0;
	return fm_fail(error, FM_FAILED,
		       "cannot send from GID %d of %s: %s; set " FM_VERBS_GID_VARIABLE "=%d",
		       offer->gid_index, offer->device.name, cause, offer->gid_index);
}

/* Has libfabric resolve our own address, which sends nothing, to see that the mark gets set. */
static int try_mark(struct fm_steer *steer, const struct fi_info *info, struct fm_error *error)
{
	struct fi_info *hints = fm_hints_new(fm_profile_verbs.name, 0);
	size_t length = info->src_addrlen;

	hints->ep_attr->type = FI_EP_MSG;
	hints->addr_format = info->addr_format;
	hints->src_addr = memcpy(fm_alloc(1, length), info->src_addr, length);
	hints->dest_addr = memcpy(fm_alloc(1, length), info->src_addr, length);
	hints->src_addrlen = hints->dest_addrlen = length;
	add_peer(steer, info->src_addr);
	fi_freeinfo(fm_info_list(hints, NULL));
	fi_freeinfo(hints);
	return check(steer, error);
}

static int open_steer(const struct fm_offer *offer, const struct fi_info *info,
		      struct fm_steer **opened, struct fm_error *error)
{
	uint32_t class = info->tx_attr->tclass;
	bool marks = class & FI_TC_DSCP;

	if (!marks && !offer->gid_index)
		return 0;

	struct fm_steer *steer = *opened = fm_alloc(1, sizeof(*steer));

	steer->offer = offer;
	steer->tos = marks ? fi_tc_dscp_get(class) << ECN_BITS : UNMARKED;
	if (offer->gid_index)
		return 0;
	steer->peers = json_object();
	pthread_mutex_lock(&connecting_lock);
	steer->next = connecting;
	connecting = steer;
	pthread_mutex_unlock(&connecting_lock);
	return try_mark(steer, info, error);
}

static void enter(struct fm_steer *steer)
{
	addressing = steer->offer->gid_index ? steer : NULL;
}

static int leave(struct fm_steer *steer, struct fm_error *error)
{
	addressing = NULL;
	return check(steer, error);
}

static void close_steer(struct fm_steer *steer)
{
	pthread_mutex_lock(&connecting_lock);
	for (struct fm_steer **link = &connecting; *link; link = &(*link)->next)
		if (*link == steer) {
			*link = steer->next;
			break;
		}
	pthread_mutex_unlock(&connecting_lock);
	json_decref(steer->peers);
	free(steer);
}

const struct fm_steering fm_verbs_steering = {
	.cannot_mark = cannot_mark,
	.open = open_steer,
	.add_peer = add_peer,
	.enter = enter,
	.leave = leave,
	.close = close_steer,
};
