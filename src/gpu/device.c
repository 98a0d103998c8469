#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "fabmark/units.h"
#include "gpu/driver.h"

/* Smaller allocations share pages, which a dmabuf or a card's mapping would then cover too. */
enum { GPU_PAGE = 2 << 20 };

/* It follows the driver's own current GPU, which is a property of the thread. */
static _Thread_local struct fm_gpu_device *current;

bool fm_gpu_note(struct fm_gpu_device *device, int result)
{
	if (result != 0)
		atomic_compare_exchange_strong(&device->failure, &(int){0}, result);
	return result == 0;
}

int fm_gpu_expect(const struct fm_gpu_device *device, int result, const char *doing,
		  struct fm_error *error)
{
	if (result == 0)
		return 0;
	return fm_fail(error, FM_FAILED, "%s failed on %s:%d (%s): %s", doing,
		       fm_memory_type_names[device->gpu.type], device->gpu.ordinal, device->gpu.pci,
		       device->driver.vendor->explain(&device->driver, result));
}

int fm_gpu_check(const struct fm_gpu_device *device, struct fm_error *error)
{
	return fm_gpu_expect(device, device->failure, "a copy", error);
}

static int start(struct fm_gpu_device *device, enum fm_memory_type type, int ordinal,
		 struct fm_error *error)
{
	int count = fm_driver_start(type, &device->driver, error);

	if (count < 0)
		return -1;
	if (ordinal >= count)
		return fm_fail(error, FM_UNSUPPORTED,
			       "there is no %s:%d; the %s driver shows %d GPU%s, numbered from 0",
			       fm_memory_type_names[type], ordinal, device->driver.vendor->title,
			       count, fm_plural((unsigned)count));
	if (fm_driver_describe(&device->driver, type, ordinal, &device->gpu, &device->handle,
			       error))
		return -1;
	return fm_gpu_expect(device, device->driver.vendor->enter(device), "creating a context",
			     error);
}

int fm_gpu_open(enum fm_memory_type type, int ordinal, struct fm_gpu_device **device,
		struct fm_error *error)
{
	struct fm_gpu_device *opened = fm_alloc(1, sizeof(*opened));

	current = NULL;
	if (start(opened, type, ordinal, error)) {
		free(opened);
		return -1;
	}
	*device = current = opened;
	return 0;
}

void fm_gpu_close(struct fm_gpu_device *device)
{
	if (current == device)
		current = NULL;
	free(device);
}

const struct fm_gpu *fm_gpu_facts(const struct fm_gpu_device *device)
{
	return &device->gpu;
}

void fm_gpu_enter(struct fm_gpu_device *device)
{
	if (current != device)
		fm_gpu_note(device, device->driver.vendor->enter(device));
	current = device;
}

struct fm_gpu_device *fm_gpu_current(void)
{
	return current;
}

int fm_gpu_allocate(struct fm_gpu_device *device, size_t size, char **at, struct fm_error *error)
{
	const struct fm_driver *driver = &device->driver;
	void *start = NULL;
	char doing[64];

	fm_print(doing, sizeof(doing), "allocating %s", fm_show_size(size).text);

	int result = driver->allocate(&start, fm_round_up(FM_MAX(size, 1U), GPU_PAGE));

	if (result == 0 && driver->vendor->expose) {
		result = driver->vendor->expose(driver, start);
		if (result != 0)
			driver->free(start);
	}
	if (fm_gpu_expect(device, result, doing, error)) {
		if (result == FM_DRIVER_OUT_OF_MEMORY)
			fm_error_advise(error, "try a smaller --size, --depth or --working-set, or "
					       "a GPU that nothing else uses");
		return -1;
	}
	*at = start;
	fm_gpu_set(device, *at, 0, size);
	return 0;
}

void fm_gpu_free(struct fm_gpu_device *device, char *at)
{
	device->driver.free(at);
}

int fm_gpu_export(struct fm_gpu_device *device, char *at, size_t size, int *descriptor,
		  uint64_t *offset, struct fm_error *error)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	size_t before = (uintptr_t)at % page;
	int result = device->driver.vendor->export(
		&device->driver, at - before, fm_round_up(before + size, page), descriptor, offset);

	if (fm_gpu_expect(device, result, "exporting a dmabuf", error))
		return -1;
	*offset += before;
	return 0;
}

int fm_gpu_pin(struct fm_gpu_device *device, void *at, size_t size, struct fm_error *error)
{
	return fm_gpu_expect(device, device->driver.pin(at, size, FM_DRIVER_PIN_PORTABLE),
			     "pinning host memory", error);
}

void fm_gpu_unpin(struct fm_gpu_device *device, void *at)
{
	device->driver.unpin(at);
}

/* Even the drivers' synchronous calls may return before the GPU's memory has the data. */
static void finish(struct fm_gpu_device *device, int result)
{
	if (fm_gpu_note(device, result))
		fm_gpu_note(device, device->driver.stream_wait(NULL));
}

void fm_gpu_set(struct fm_gpu_device *device, char *at, int byte, size_t size)
{
	if (size > 0)
		finish(device, device->driver.set(at, (unsigned char)byte, size, NULL));
}

void fm_gpu_copy_in(struct fm_gpu_device *device, char *at, const void *from, size_t size)
{
	if (size > 0)
		finish(device, device->driver.copy_in(at, from, size, NULL));
}

void fm_gpu_copy_out(struct fm_gpu_device *device, void *to, const char *at, size_t size)
{
	if (size > 0)
		finish(device, device->driver.copy_out(to, at, size, NULL));
}
