/*
 * A GPU's driver, loaded at run time so that the program builds with no toolkit. CUDA's driver API
 * and HIP have the same calls under different names. Each returns 0 or the driver's error number.
 * A device address is a pointer here, which is passed just as CUDA's integer of the same width is.
 */
#ifndef FABMARK_GPU_DRIVER_H
#define FABMARK_GPU_DRIVER_H

#include "fabmark/gpu_device.h"

/* Both drivers have these values. */
enum {
	FM_DRIVER_OUT_OF_MEMORY = 2,
	FM_DRIVER_NO_DEVICE = 100,
	FM_DRIVER_NOT_READY = 600,
	FM_DRIVER_PIN_PORTABLE = 1,
	FM_DRIVER_STREAM_NON_BLOCKING = 1,
	FM_DRIVER_EVENT_WITHOUT_TIMING = 2,
};

/* Each call, its parameters, and its symbols in libcuda and libamdhip64. */
/* clang-format off */
#define FM_DRIVER_CALLS(X) \
	X(init, (unsigned flags), "cuInit", "hipInit") \
	X(count, (int *count), "cuDeviceGetCount", "hipGetDeviceCount") \
	X(device, (int *device, int ordinal), "cuDeviceGet", "hipDeviceGet") \
	X(name, (char *text, int size, int device), "cuDeviceGetName", "hipDeviceGetName") \
	X(pci, (char *text, int size, int device), "cuDeviceGetPCIBusId", "hipDeviceGetPCIBusId") \
	X(allocate, (void **at, size_t size), "cuMemAlloc_v2", "hipMalloc") \
	X(free, (void *at), "cuMemFree_v2", "hipFree") \
	X(pin, (void *at, size_t size, unsigned flags), "cuMemHostRegister_v2", "hipHostRegister") \
	X(unpin, (void *at), "cuMemHostUnregister", "hipHostUnregister") \
	X(set, (void *at, unsigned char byte, size_t size, void *stream), \
	  "cuMemsetD8Async", "hipMemsetD8Async") \
	X(copy_in, (void *to, const void *from, size_t size, void *stream), \
	  "cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync") \
	X(copy_out, (void *to, const void *from, size_t size, void *stream), \
	  "cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync") \
	X(stream_new, (void **stream, unsigned flags), \
	  "cuStreamCreate", "hipStreamCreateWithFlags") \
	X(stream_wait, (void *stream), "cuStreamSynchronize", "hipStreamSynchronize") \
	X(stream_free, (void *stream), "cuStreamDestroy_v2", "hipStreamDestroy") \
	X(event_new, (void **event, unsigned flags), "cuEventCreate", "hipEventCreateWithFlags") \
	X(event_record, (void *event, void *stream), "cuEventRecord", "hipEventRecord") \
	X(event_query, (void *event), "cuEventQuery", "hipEventQuery") \
	X(event_free, (void *event), "cuEventDestroy_v2", "hipEventDestroy")
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list takes no more. */
#define FM_DRIVER_MEMBER(call, parameters, cuda, hip) int(*call) parameters;

struct fm_driver {
	const struct fm_vendor *vendor;
	void *library;
	FM_DRIVER_CALLS(FM_DRIVER_MEMBER)
};

struct fm_gpu_device {
	struct fm_driver driver;
	struct fm_gpu gpu;
	int handle;
	void *context;
	_Atomic int failure; /* The first error of a call that cannot report one. */
};

/* What differs between the drivers. */
struct fm_vendor {
	const char *title;
	const char *libraries[6]; /* Tried in turn. Ends with NULL. */
	const char *if_missing, *if_no_gpu;
	/* Of FM_DRIVER_CALLS, in its order. */
	const char *const *symbols;
	const char *(*explain)(const struct fm_driver *driver, int result);
	/* Fills in `gpudirect` and `dmabuf`. */
	void (*describe)(const struct fm_driver *driver, int handle, struct fm_gpu *gpu);
	/* Makes the GPU the calling thread's own. */
	int (*enter)(struct fm_gpu_device *device);
	/* Readies a new allocation for a card's access; or NULL. */
	int (*expose)(const struct fm_driver *driver, void *at);
	/* `at` and `size` are whole pages. */
	int (*export)(const struct fm_driver *driver, void *at, size_t size, int *descriptor,
		      uint64_t *offset);
};

extern const struct fm_vendor fm_vendor_cuda, fm_vendor_rocm;

/* Gives how many GPUs the driver shows, and fails with FM_UNSUPPORTED if there is none. */
int fm_driver_start(enum fm_memory_type type, struct fm_driver *driver, struct fm_error *error);
int fm_driver_describe(const struct fm_driver *driver, enum fm_memory_type type, int ordinal,
		       struct fm_gpu *gpu, int *handle, struct fm_error *error);
/* Sets a function pointer, to NULL if the library lacks the symbol. */
bool fm_driver_find(const struct fm_driver *driver, const char *symbol, void *function);

/* Keeps a failure for fm_gpu_check. Returns whether the call succeeded. */
bool fm_gpu_note(struct fm_gpu_device *device, int result);
/* Gives 0 for a call that succeeded, and otherwise fails with what was being done. */
int fm_gpu_expect(const struct fm_gpu_device *device, int result, const char *doing,
		  struct fm_error *error);

#endif
