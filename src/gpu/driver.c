#include "gpu/driver.h"

#include <ctype.h>
#include <dlfcn.h>
#include <string.h>

#define OFFSET(call, parameters, cuda, hip) offsetof(struct fm_driver, call),

bool fm_driver_find(const struct fm_driver *driver, const char *symbol, void *function)
{
	void *found = dlsym(driver->library, symbol);

	memcpy(function, (const void *)&found, sizeof(found));
	return found != NULL;
}

static int load(struct fm_driver *driver, struct fm_error *error)
{
	static const size_t offsets[] = {FM_DRIVER_CALLS(OFFSET)};
	const struct fm_vendor *vendor = driver->vendor;
	char cause[128] = "";

	for (const char *const *name = vendor->libraries; *name && !driver->library; name++) {
		driver->library = dlopen(*name, RTLD_NOW | RTLD_LOCAL);
		if (!driver->library && !*cause)
			fm_copy(cause, sizeof(cause), dlerror());
	}
	if (!driver->library)
		return fm_fail(error, FM_UNSUPPORTED, "there is no %s driver (%s); %s",
			       vendor->title, cause, vendor->if_missing);
	for (size_t i = 0; i < FM_COUNT(offsets); i++)
		if (!fm_driver_find(driver, vendor->symbols[i], (char *)driver + offsets[i]))
			return fm_fail(error, FM_UNSUPPORTED,
				       "the %s driver lacks %s; install a newer one", vendor->title,
				       vendor->symbols[i]);
	return 0;
}

int fm_driver_start(enum fm_memory_type type, struct fm_driver *driver, struct fm_error *error)
{
	const struct fm_vendor *vendor = type == FM_MEMORY_CUDA ? &fm_vendor_cuda : &fm_vendor_rocm;
	int count = 0;

	*driver = (struct fm_driver){.vendor = vendor};
	if (load(driver, error))
		return -1;

	int result = driver->init(0);

	if (result == 0)
		result = driver->count(&count);
	if (result != 0 && result != FM_DRIVER_NO_DEVICE)
		return fm_fail(error, FM_UNSUPPORTED, "the %s driver did not start (%s); %s",
			       vendor->title, vendor->explain(driver, result), vendor->if_no_gpu);
	if (count <= 0)
		return fm_fail(error, FM_UNSUPPORTED, "the %s driver shows no GPU; %s",
			       vendor->title, vendor->if_no_gpu);
	return count;
}

int fm_driver_describe(const struct fm_driver *driver, enum fm_memory_type type, int ordinal,
		       struct fm_gpu *gpu, int *handle, struct fm_error *error)
{
	*gpu = (struct fm_gpu){.type = type, .ordinal = ordinal};

	int result = driver->device(handle, ordinal);

	if (result == 0)
		result = driver->name(gpu->name, sizeof(gpu->name) - 1, *handle);
	if (result == 0)
		result = driver->pci(gpu->pci, sizeof(gpu->pci) - 1, *handle);
	if (result != 0)
		return fm_fail(error, FM_UNSUPPORTED, "the %s driver cannot describe GPU %d: %s",
			       driver->vendor->title, ordinal,
			       driver->vendor->explain(driver, result));
	/* The kernel and hwloc spell addresses in lower case. */
	for (char *at = gpu->pci; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	driver->vendor->describe(driver, *handle, gpu);
	return 0;
}
