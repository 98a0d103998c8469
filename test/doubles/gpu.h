/*
 * A GPU driver in software. fake_cuda.c and fake_hip.c give it the names of the real ones.
 *
 * Device memory faults on any access by the CPU, and is not zero when new. A copy or a fill happens
 * only once its stream is synchronised or an event after it has been queried twice. Calls fail on a
 * thread without a current GPU. It aborts on
 *	a fork after it has been started;
 *	a copy that leaves its allocation, or goes to another GPU's memory or the wrong way;
 *	a background copy with host memory that is not pinned;
 *	memory that is freed or unpinned while a copy uses it.
 *
 * FAKE_GPUS lists the GPUs' PCI addresses; the default is two. CUDA_VISIBLE_DEVICES or
 * HIP_VISIBLE_DEVICES picks from them by number.
 * FAKE_GPU_LACKS may name gpudirect, dmabuf and memory.
 * FAKE_GPU_FAULT is one of these, of which all but the first strike background copies:
 *	crash	in its first call
 *	slow-in, slow-out	each copy in that direction takes 2 ms
 *	lose-in, lose-out	the 50th does nothing
 *	error	the 50th fails
 */
#ifndef FAKE_GPU_H
#define FAKE_GPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
/* Exports one of the calls below under the real driver's name. */
#define FORWARD(symbol, call, parameters, arguments) \
	EXPORTED int symbol parameters; \
	int symbol parameters \
	{ \
		return call arguments; \
	}

enum {
	GPU_INVALID_VALUE = 1,
	GPU_OUT_OF_MEMORY = 2,
	GPU_NOT_INITIALIZED = 3,
	GPU_NO_DEVICE = 100,
	GPU_INVALID_DEVICE = 101,
	GPU_INVALID_CONTEXT = 201,
	GPU_NOT_READY = 600,
	GPU_ILLEGAL_ADDRESS = 700,
	GPU_NOT_SUPPORTED = 801,
};

/* Each front end defines these. The kind is part of an allocation's name in /proc/self/maps. */
extern const char gpu_kind[], gpu_visible_variable[];

bool gpu_lacks(const char *what);
const char *gpu_error_text(int result);
int gpu_init(unsigned flags);
int gpu_count(int *count);
int gpu_device(int *device, int ordinal);
int gpu_name(char *text, int size, int device);
int gpu_pci(char *text, int size, int device);
int gpu_enter(int device);
int gpu_allocate(void **at, size_t size);
int gpu_free(void *at);
/* The descriptor covers the whole allocation. */
int gpu_export(const void *at, size_t size, int *descriptor, uint64_t *offset);
int gpu_pin(void *at, size_t size, unsigned flags);
int gpu_unpin(void *at);
int gpu_set(void *at, unsigned char byte, size_t size, void *stream);
int gpu_copy_in(void *to, const void *from, size_t size, void *stream);
int gpu_copy_out(void *to, const void *from, size_t size, void *stream);
int gpu_stream_new(void **stream, unsigned flags);
int gpu_stream_wait(void *handle);
int gpu_stream_free(void *stream);
int gpu_event_new(void **event, unsigned flags);
int gpu_event_record(void *event, void *handle);
int gpu_event_query(void *handle);
int gpu_event_free(void *event);

/* Between gpu.c and gpu_streams.c. */
_Noreturn void gpu_violation(const char *text);
bool gpu_has_fault(const char *name);
/* 0 if the calling thread has a current GPU. */
int gpu_check_thread(void);
/* The driver's own view of device memory, or the pinned memory itself; counts a use of it. */
char *gpu_hold(const void *at, size_t size, bool on_device);
void gpu_release(const char *held);

#endif
