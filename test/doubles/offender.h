/* What the offender's deeds share. */
#ifndef OFFENDER_H
#define OFFENDER_H

#include "double.h"

enum { QUEUE = 8, SLOTS = 32, SLOT = 2048, PAYLOAD = 16 };

struct consumer {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	struct fid_mr *mr;
	fi_addr_t self;
	size_t length; /* Of a message, with its prefix. */
	struct fi_context2 contexts[SLOTS];
	char slots[SLOTS][SLOT];
	char unregistered[SLOT];
};

#define MUST(call) must(call, #call)

void must(ssize_t status, const char *call);

struct deed {
	const char *name;
	void (*commit)(struct consumer *c);
};

#define DEED(name) \
	{ \
#name, name \
	}

/* Their consumer has FI_HMEM. The list ends with one that has no name. */
extern const struct deed gpu_deeds[];

#endif
