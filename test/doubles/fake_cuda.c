/* libcuda.so.1, on the fake driver of gpu.h. */
#include <unistd.h>

#include "gpu.h"

const char gpu_kind[] = "cuda", gpu_visible_variable[] = "CUDA_VISIBLE_DEVICES";

static char contexts[16];

/* clang-format off */
FORWARD(cuInit, gpu_init, (unsigned flags), (flags))
FORWARD(cuDeviceGetCount, gpu_count, (int *count), (count))
FORWARD(cuDeviceGet, gpu_device, (int *device, int ordinal), (device, ordinal))
FORWARD(cuDeviceGetName, gpu_name, (char *text, int size, int device), (text, size, device))
FORWARD(cuDeviceGetPCIBusId, gpu_pci, (char *text, int size, int device), (text, size, device))
FORWARD(cuMemAlloc_v2, gpu_allocate, (void **at, size_t size), (at, size))
FORWARD(cuMemFree_v2, gpu_free, (void *at), (at))
FORWARD(cuMemHostRegister_v2, gpu_pin, (void *at, size_t size, unsigned flags), (at, size, flags))
FORWARD(cuMemHostUnregister, gpu_unpin, (void *at), (at))
FORWARD(cuMemsetD8Async, gpu_set, (void *at, unsigned char byte, size_t size, void *stream),
	(at, byte, size, stream))
FORWARD(cuMemcpyHtoDAsync_v2, gpu_copy_in, (void *to, const void *from, size_t size, void *stream),
	(to, from, size, stream))
FORWARD(cuMemcpyDtoHAsync_v2, gpu_copy_out, (void *to, const void *from, size_t size, void *stream),
	(to, from, size, stream))
FORWARD(cuStreamCreate, gpu_stream_new, (void **stream, unsigned flags), (stream, flags))
FORWARD(cuStreamSynchronize, gpu_stream_wait, (void *stream), (stream))
FORWARD(cuStreamDestroy_v2, gpu_stream_free, (void *stream), (stream))
FORWARD(cuEventCreate, gpu_event_new, (void **event, unsigned flags), (event, flags))
FORWARD(cuEventRecord, gpu_event_record, (void *event, void *stream), (event, stream))
FORWARD(cuEventQuery, gpu_event_query, (void *event), (event))
FORWARD(cuEventDestroy_v2, gpu_event_free, (void *event), (event))
/* clang-format on */

EXPORTED int cuGetErrorString(int result, const char **text);
EXPORTED int cuDeviceGetAttribute(int *value, int attribute, int device);
EXPORTED int cuDevicePrimaryCtxRetain(void **context, int device);
EXPORTED int cuCtxSetCurrent(void *context);
EXPORTED int cuPointerSetAttribute(const void *value, int attribute, void *at);
EXPORTED int cuMemGetHandleForAddressRange(void *handle, void *at, size_t size, int type,
					   unsigned long long flags);

int cuGetErrorString(int result, const char **text)
{
	*text = gpu_error_text(result);
	return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
	if (attribute != 116 && attribute != 124)
		return GPU_INVALID_VALUE;
	*value = !gpu_lacks(attribute == 116 ? "gpudirect" : "dmabuf");
	return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
	*context = &contexts[device];
	return 0;
}

int cuCtxSetCurrent(void *context)
{
	return gpu_enter((int)((char *)context - contexts));
}

int cuPointerSetAttribute(const void *value, int attribute, void *at)
{
	gpu_release(gpu_hold(at, 1, true));
	return attribute == 6 ? 0 : GPU_INVALID_VALUE;
}

int cuMemGetHandleForAddressRange(void *handle, void *at, size_t size, int type,
				  unsigned long long flags)
{
	uint64_t offset = 0;

	if (type != 1 || flags != 0 || ((uintptr_t)at | size) % (size_t)sysconf(_SC_PAGESIZE))
		return GPU_INVALID_VALUE;

	int result = gpu_export(at, size, handle, &offset);

	if (offset != 0)
		gpu_violation("this fake exports an allocation only from its start");
	return result;
}
