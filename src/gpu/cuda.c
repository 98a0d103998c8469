/* NVIDIA's GPUs, through the driver API. The constants are those of cuda.h. */
#include "gpu/driver.h"

enum {
	ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED = 116,
	ATTRIBUTE_DMA_BUF_SUPPORTED = 124,
	POINTER_ATTRIBUTE_SYNC_MEMOPS = 6,
	HANDLE_TYPE_DMA_BUF_FD = 1,
	ERROR_NOT_SUPPORTED = 801,
};

#define SYMBOL(call, parameters, cuda, hip) cuda,

static const char *explain(const struct fm_driver *driver, int result)
{
	int (*get)(int result, const char **text);
	const char *text = NULL;

	if (fm_driver_find(driver, "cuGetErrorString", (void *)&get))
		get(result, &text);
	return text ? text : "an unknown error";
}

/* An older driver does not know the attribute. */
static bool has(const struct fm_driver *driver, int handle, int attribute, bool if_unknown)
{
	int (*get)(int *value, int attribute, int handle);
	int value = 0;

	if (!fm_driver_find(driver, "cuDeviceGetAttribute", (void *)&get) ||
	    get(&value, attribute, handle) != 0)
		return if_unknown;
	return value != 0;
}

static void describe(const struct fm_driver *driver, int handle, struct fm_gpu *gpu)
{
	gpu->gpudirect = has(driver, handle, ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED, true);
	gpu->dmabuf = has(driver, handle, ATTRIBUTE_DMA_BUF_SUPPORTED, false);
}

/* libfabric copies through the runtime API, which works in the primary context. */
static int enter(struct fm_gpu_device *device)
{
	int (*retain)(void **context, int handle);
	int (*set_current)(void *context);

	if (!fm_driver_find(&device->driver, "cuDevicePrimaryCtxRetain", (void *)&retain) ||
	    !fm_driver_find(&device->driver, "cuCtxSetCurrent", (void *)&set_current))
		return ERROR_NOT_SUPPORTED;

	int result = device->context ? 0 : retain(&device->context, device->handle);

	return result ? result : set_current(device->context);
}

/* Otherwise a copy that a provider makes may return before a card can see its data. */
static int expose(const struct fm_driver *driver, void *at)
{
	int (*set)(const void *value, int attribute, void *at);
	const unsigned on = 1;

	if (!fm_driver_find(driver, "cuPointerSetAttribute", (void *)&set))
		return ERROR_NOT_SUPPORTED;
	return set(&on, POINTER_ATTRIBUTE_SYNC_MEMOPS, at);
}

static int export(const struct fm_driver *driver, void *at, size_t size, int *descriptor,
		  uint64_t *offset)
{
	int (*get)(void *handle, void *at, size_t size, int type, unsigned long long flags);

	*offset = 0;
	if (!fm_driver_find(driver, "cuMemGetHandleForAddressRange", (void *)&get))
		return ERROR_NOT_SUPPORTED;
	return get(descriptor, at, size, HANDLE_TYPE_DMA_BUF_FD, 0);
}

const struct fm_vendor fm_vendor_cuda = {
	.title = "CUDA",
	.libraries = {"libcuda.so.1"},
	.if_missing = "install NVIDIA's driver, or start the container with --gpus all",
	.if_no_gpu = "check nvidia-smi and CUDA_VISIBLE_DEVICES",
	.symbols = (const char *const[]){FM_DRIVER_CALLS(SYMBOL)},
	.explain = explain,
	.describe = describe,
	.enter = enter,
	.expose = expose,
	.export = export,
};
