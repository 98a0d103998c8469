/*
 * Stand-ins for hardware, as libfabric plug-ins. provider.c, domain.c and calls.c are in every one.
 * usnic.c, strict.c, efa.c, cxi.c and opx.c each describe a device that the files behind device.h
 * play; null.c has queues and endpoints of its own.
 */
#ifndef DOUBLE_H
#define DOUBLE_H

#include <netinet/in.h>
#include <pthread.h>
#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum kind {
	KIND_SEND,
	KIND_SEND_DATA,
	KIND_TAGGED,
	KIND_WRITE,
	KIND_WRITE_DATA,
	KIND_READ,
	KIND_FETCH_ADD,
	KIND_COMPARE_SWAP,
	KIND_RECEIVE,
	KIND_TAGGED_RECEIVE,
	KIND_REPLY,
	KIND_OPEN,
	KIND_REGISTER,
	KIND_QUEUE,
	KIND_COUNT,
};

struct kind_facts {
	const char *name;
	uint64_t flags; /* Of its completion, and so also the capabilities that it takes. */
};

extern const struct kind_facts kinds[KIND_COUNT];

enum fault_action {
	FAULT_ERROR,
	FAULT_AGAIN,
	FAULT_LOSE,
	FAULT_BLANK,
	FAULT_FLIP,
	FAULT_REPLAY,
	FAULT_WRONG,
	FAULT_DUPLICATE,
	FAULT_DELAY,
	FAULT_STALL,
	FAULT_CRASH,
	FAULT_HANG,
	FAULT_COUNT,
};

/* What strikes one call. */
struct strike {
	bool by[FAULT_COUNT];
	uint64_t value[FAULT_COUNT];
	bool remember; /* A later replay may want this payload. */
};

struct fault_rule {
	enum fault_action action;
	unsigned kinds;
	uint64_t min, max, in_batch, nth, count, every, percent, seed, value;
	uint64_t seen, struck;
};

struct faults {
	struct fault_rule rules[8];
	size_t count;
};

void faults_read(struct faults *faults, const char *variable);
/* Stalls, crashes and hangs happen inside this call; the rest are up to the caller. */
struct strike faults_strike(struct faults *faults, enum kind kind, size_t length, bool in_batch);
uint64_t next_random(uint64_t *state);

struct model {
	const char *name, *faults_variable;
	/* Fills in an empty `info` or gives -FI_ENODATA. The hints have all their parts. */
	int (*describe)(const struct fi_info *hints, const char *node, struct fi_info *info);
	bool datagrams;	      /* usnic's ways, where those of the two devices differ. */
	size_t most_size;     /* Of a send or receive queue; 0 for the usual limit. */
	size_t most_receives; /* Posted in one domain; 0 for any number. */
	size_t most_bindings; /* To one completion queue; 0 for any number. */
};

extern const struct model model;

/* Whether hints, which may leave things open, can be met by what `info` says. */
bool hints_allow(const struct fi_info *hints, const struct fi_info *info);
/* Describes a reliable unconnected endpoint with these capabilities and modes at most. */
int describe_rdm(const struct fi_info *hints, uint64_t caps, uint64_t mode, int mr_mode,
		 struct fi_info *info);
struct fid_nic *nic_new(const char *name, const char *driver, size_t mtu, size_t speed);

/* Reports a rule that the consumer broke, and aborts. */
_Noreturn void violation(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *zeroed(size_t size) __attribute__((returns_nonnull));

union name {
	struct sockaddr_in udp;
	struct {
		int32_t process, descriptor;
		uint64_t endpoint;
	} local;
};

struct region {
	struct fid_mr fid;
	LIST_ENTRY(region) entry;
	struct domain *domain;
	const struct fid *endpoint;
	char *start;
	size_t size;
	uint64_t access, key;
	bool enabled;
	bool on_device; /* The CPU cannot reach it, except while the domain is entered. */
};

struct domain {
	struct fid_domain fid;
	struct fi_info *info;
	pthread_mutex_t lock;
	LIST_HEAD(, region) regions;
	uint64_t keys_issued, random, mark;
	size_t children, endpoints, receives, device_regions;
	struct faults faults;
	char *last_payload;
	size_t last_length;
};

/* Providers choose keys here, and none that a consumer would guess. */
#define FIRST_KEY UINT64_C(0x5eed0000)

int domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **opened,
		void *context);
/* Aborts if two threads meet in a domain that was opened for one at a time. */
void domain_enter(struct domain *domain);
void domain_leave(struct domain *domain);
void domain_count_child(struct domain *domain, int change);

/* hmem.c. Each aborts if a rule is broken. `hmem_admit` gives the memory, or an error number. */
void hmem_start_driver(void);
void hmem_check_host(const void *start);
int hmem_admit(const struct domain *domain, const struct fi_mr_attr *attr, uint64_t flags,
	       struct iovec *memory);
int hmem_set_option(fid_t fid, int level, int name, const void *value, size_t length);

struct peer {
	union name name;
	void *route; /* For the plug-in's own use. */
};

struct av {
	struct fid_av fid;
	struct domain *domain;
	fi_addr_t first;
	struct peer *peers;
	size_t count;
};

static inline struct peer *av_peer(const struct av *av, fi_addr_t handle)
{
	if (handle - av->first >= av->count)
		violation("the address %#jx is not one that fi_av_insert gave", (uintmax_t)handle);
	return &av->peers[handle - av->first];
}

/* Any call that moves data. An atomic's segment is its result. */
struct request {
	enum kind kind;
	const struct iovec *iov;
	void **desc;
	size_t count;
	fi_addr_t peer;
	uint64_t address, key, data, tag, ignore;
	const uint64_t *operand, *compare;
	void *operand_desc, *compare_desc;
	void *context;
	uint64_t flags;
	bool tagged_data; /* A tagged send that has CQ data too. */
	bool own_flags;	  /* Otherwise the endpoint's apply. */
	bool silent;	  /* An inject call, which never completes. */
};

static inline size_t request_length(const struct request *request)
{
	size_t length = 0;

	for (size_t i = 0; i < request->count; i++)
		length += request->iov[i].iov_len;
	return length;
}

static inline bool request_has_data(const struct request *request)
{
	return request->kind == KIND_SEND_DATA || request->tagged_data;
}

/* Gives the endpoint all its operations but `fid.ops` and `cm`. */
void calls_install(struct fid_ep *endpoint);
int atomic_valid(enum fi_datatype datatype, enum fi_op op, enum fi_op offered, size_t *count);
int name_copy(const union name *name, void *address, size_t *length);
size_t entry_size(enum fi_cq_format format);

/* What a plug-in supplies besides its model. */
int queue_open(struct fid_domain *owner, struct fi_cq_attr *attr, struct fid_cq **opened,
	       void *context);
int queues_try_wait(struct fid_fabric *fabric, struct fid **fids, int count);
int endpoint_open(struct fid_domain *owner, struct fi_info *info, struct fid_ep **opened,
		  void *context);
ssize_t endpoint_post(struct fid_ep *fid, const struct request *request);

#endif
