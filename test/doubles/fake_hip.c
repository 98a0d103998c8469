/* libamdhip64.so and the HSA runtime that it loads, on the fake driver of gpu.h. */
#include "gpu.h"

const char gpu_kind[] = "rocm", gpu_visible_variable[] = "HIP_VISIBLE_DEVICES";

/* clang-format off */
FORWARD(hipInit, gpu_init, (unsigned flags), (flags))
FORWARD(hipGetDeviceCount, gpu_count, (int *count), (count))
FORWARD(hipDeviceGet, gpu_device, (int *device, int ordinal), (device, ordinal))
FORWARD(hipDeviceGetName, gpu_name, (char *text, int size, int device), (text, size, device))
FORWARD(hipDeviceGetPCIBusId, gpu_pci, (char *text, int size, int device), (text, size, device))
FORWARD(hipMalloc, gpu_allocate, (void **at, size_t size), (at, size))
FORWARD(hipFree, gpu_free, (void *at), (at))
FORWARD(hipHostRegister, gpu_pin, (void *at, size_t size, unsigned flags), (at, size, flags))
FORWARD(hipHostUnregister, gpu_unpin, (void *at), (at))
FORWARD(hipMemsetD8Async, gpu_set, (void *at, unsigned char byte, size_t size, void *stream),
	(at, byte, size, stream))
FORWARD(hipMemcpyHtoDAsync, gpu_copy_in, (void *to, const void *from, size_t size, void *stream),
	(to, from, size, stream))
FORWARD(hipMemcpyDtoHAsync, gpu_copy_out, (void *to, const void *from, size_t size, void *stream),
	(to, from, size, stream))
FORWARD(hipStreamCreateWithFlags, gpu_stream_new, (void **stream, unsigned flags), (stream, flags))
FORWARD(hipStreamSynchronize, gpu_stream_wait, (void *stream), (stream))
FORWARD(hipStreamDestroy, gpu_stream_free, (void *stream), (stream))
FORWARD(hipEventCreateWithFlags, gpu_event_new, (void **event, unsigned flags), (event, flags))
FORWARD(hipEventRecord, gpu_event_record, (void *event, void *stream), (event, stream))
FORWARD(hipEventQuery, gpu_event_query, (void *event), (event))
FORWARD(hipEventDestroy, gpu_event_free, (void *event), (event))
FORWARD(hipSetDevice, gpu_enter, (int device), (device))
FORWARD(hsa_amd_portable_export_dmabuf, gpu_export,
	(const void *at, size_t size, int *descriptor, uint64_t *offset),
	(at, size, descriptor, offset))
/* clang-format on */

EXPORTED const char *hipGetErrorString(int result);

const char *hipGetErrorString(int result)
{
	return gpu_error_text(result);
}
