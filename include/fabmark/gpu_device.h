/*
 * A GPU that this process uses. Only a worker may open one: the child of a process that has started
 * a driver cannot use it.
 */
#ifndef FABMARK_GPU_DEVICE_H
#define FABMARK_GPU_DEVICE_H

#include "fabmark/gpu.h"

struct fm_gpu_device;

/* Also enters it. Fails with FM_UNSUPPORTED if there is no driver or no such GPU. */
int fm_gpu_open(enum fm_memory_type type, int ordinal, struct fm_gpu_device **device,
		struct fm_error *error);
/* Takes NULL. The driver's context stays, since libfabric may have cached mappings in it. */
void fm_gpu_close(struct fm_gpu_device *device);
const struct fm_gpu *fm_gpu_facts(const struct fm_gpu_device *device);

/* The drivers keep a current GPU per thread. A thread enters one before any call below. */
void fm_gpu_enter(struct fm_gpu_device *device);
struct fm_gpu_device *fm_gpu_current(void);

/* Fails if a call that returns nothing has failed since the GPU was opened. */
int fm_gpu_check(const struct fm_gpu_device *device, struct fm_error *error);

/* Zeroed, and fit to be registered with a card. */
int fm_gpu_allocate(struct fm_gpu_device *device, size_t size, char **at, struct fm_error *error);
void fm_gpu_free(struct fm_gpu_device *device, char *at);
/* A dmabuf of an allocation, and where in it the allocation starts. The caller closes it. */
int fm_gpu_export(struct fm_gpu_device *device, char *at, size_t size, int *descriptor,
		  uint64_t *offset, struct fm_error *error);

/* Lets copies to and from this host memory run in the background. */
int fm_gpu_pin(struct fm_gpu_device *device, void *at, size_t size, struct fm_error *error);
void fm_gpu_unpin(struct fm_gpu_device *device, void *at);

/* These have finished when they return, so a card that reads next finds the data. */
void fm_gpu_set(struct fm_gpu_device *device, char *at, int byte, size_t size);
void fm_gpu_copy_in(struct fm_gpu_device *device, char *at, const void *from, size_t size);
void fm_gpu_copy_out(struct fm_gpu_device *device, void *to, const char *at, size_t size);

/* Copies in one direction between a GPU and pinned memory, in the background and in order. */
struct fm_copier;

enum fm_copy_direction { FM_COPY_IN, FM_COPY_OUT };

/* Close it even if this fails. */
int fm_copier_open(struct fm_gpu_device *device, enum fm_copy_direction direction,
		   struct fm_copier **copier, struct fm_error *error);
/* Waits for its copies. Takes NULL. */
void fm_copier_close(struct fm_copier *copier);
/* Gives the copy's number. The first is 1. */
uint64_t fm_copier_start(struct fm_copier *copier, void *to, const void *from, size_t size);
/* Whether all copies up to that number have finished. It does not wait. */
bool fm_copier_reached(struct fm_copier *copier, uint64_t number);

#endif
