/* AMD's GPUs, through HIP. Its library loads the HSA runtime, which exports dmabufs. */
#include "gpu/driver.h"

enum { ERROR_NOT_SUPPORTED = 801 };

#define SYMBOL(call, parameters, cuda, hip) hip,
#define EXPORT_SYMBOL "hsa_amd_portable_export_dmabuf"

static const char *explain(const struct fm_driver *driver, int result)
{
	const char *(*get)(int result);
	const char *text =
		fm_driver_find(driver, "hipGetErrorString", (void *)&get) ? get(result) : NULL;

	return text ? text : "an unknown error";
}

/* HIP does not say whether a card can reach the memory, so a registration has to tell. */
static void describe(const struct fm_driver *driver, int handle, struct fm_gpu *gpu)
{
	void *export;

	(void)handle;
	gpu->gpudirect = true;
	gpu->dmabuf = fm_driver_find(driver, EXPORT_SYMBOL, (void *)&export);
}

static int enter(struct fm_gpu_device *device)
{
	int (*set_device)(int ordinal);

	if (!fm_driver_find(&device->driver, "hipSetDevice", (void *)&set_device))
		return ERROR_NOT_SUPPORTED;
	return set_device(device->gpu.ordinal);
}

/* HSA's error numbers are not HIP's. */
static int export(const struct fm_driver *driver, void *at, size_t size, int *descriptor,
		  uint64_t *offset)
{
	int (*get)(const void *at, size_t size, int *descriptor, uint64_t *offset);

	if (!fm_driver_find(driver, EXPORT_SYMBOL, (void *)&get) ||
	    get(at, size, descriptor, offset) != 0)
		return ERROR_NOT_SUPPORTED;
	return 0;
}

const struct fm_vendor fm_vendor_rocm = {
	.title = "ROCm",
	.libraries = {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
		      "/opt/rocm/lib/libamdhip64.so"},
	.if_missing = "install ROCm's HIP runtime, or add its folder to LD_LIBRARY_PATH",
	.if_no_gpu = "check rocm-smi, ROCR_VISIBLE_DEVICES and your access to /dev/kfd",
	.symbols = (const char *const[]){FM_DRIVER_CALLS(SYMBOL)},
	.explain = explain,
	.describe = describe,
	.enter = enter,
	.export = export,
};
