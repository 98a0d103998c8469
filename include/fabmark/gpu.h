/* Kinds of memory, and the GPUs that their drivers show. */
#ifndef FABMARK_GPU_H
#define FABMARK_GPU_H

#include <jansson.h>

#include "fabmark/base.h"
#include "fabmark/terms.h"

enum { FM_ANY_GPU = -1, FM_MAX_GPUS = 64 };

/* What --memory asks of one agent. */
struct fm_memory_wish {
	enum fm_memory_type type;
	int ordinal; /* As the driver counts in the agent's environment, or FM_ANY_GPU. */
};

/* Checks a list such as "cuda:1,host". Fails with FM_BAD_INPUT. */
int fm_memory_list_check(const char *text, struct fm_error *error);
/* The items of a checked list go to the agents in turn. "" is host memory. */
struct fm_memory_wish fm_memory_wish_of(const char *text, uint32_t agent);
bool fm_memory_list_has_gpu(const char *text);

struct fm_gpu {
	enum fm_memory_type type;
	int ordinal;
	char pci[16]; /* "0000:3b:00.0" */
	char name[64];
	bool gpudirect; /* A card can read and write its memory. */
	bool dmabuf;	/* Its driver can export memory as a dmabuf. */
};

struct fm_gpus {
	struct fm_gpu items[FM_MAX_GPUS];
	size_t count;
	/* By type: why its driver shows no GPU, and what to try. "" if it shows one. */
	char absent[FM_MEMORY_TYPE_COUNT][256];
};

/*
 * Asks each driver in a child process, so the caller may still fork, and a driver that crashes or
 * hangs is merely absent. A driver can take seconds to start, so ask only when GPUs matter. `beat`
 * is called several times a second meanwhile, and may be NULL.
 */
void fm_gpus_list(struct fm_gpus *gpus, void (*beat)(void *argument), void *argument);

json_t *fm_gpus_to_json(const struct fm_gpus *gpus);
/* Whatever is missing or malformed is left out. */
void fm_gpus_from_json(const json_t *json, struct fm_gpus *gpus);

/* Whether nvidia-peermem or its forerunner is loaded. `root` is "" for this machine's /sys. */
bool fm_gpu_peer_memory_loaded(const char *root);

#endif
