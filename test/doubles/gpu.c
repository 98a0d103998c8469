/* The fake driver's GPUs and their memory. */
#include "gpu.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_GPUS = 16, PINNED = -1 };

struct range {
	LIST_ENTRY(range) entry;
	char *start, *view;
	size_t size, uses;
	int gpu, descriptor;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, range) ranges;
static char addresses[MOST_GPUS][16];
static int visible = -1;
static _Thread_local int current = -1;

void gpu_violation(const char *text)
{
	fprintf(stderr, "fake %s: %s\n", gpu_kind, text);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	signal(SIGABRT, SIG_DFL);
	abort();
}

static bool variable_names(const char *variable, const char *word)
{
	const char *text = getenv(variable);

	return text && strstr(text, word);
}

bool gpu_lacks(const char *what)
{
	return variable_names("FAKE_GPU_LACKS", what);
}

bool gpu_has_fault(const char *name)
{
	return variable_names("FAKE_GPU_FAULT", name);
}

const char *gpu_error_text(int result)
{
	switch (result) {
	case GPU_OUT_OF_MEMORY:
		return "out of memory";
	case GPU_INVALID_CONTEXT:
		return "invalid device context";
	case GPU_ILLEGAL_ADDRESS:
		return "an illegal memory access was encountered";
	case GPU_NOT_SUPPORTED:
		return "operation not supported";
	default:
		return "invalid argument";
	}
}

static void refuse_fork(void)
{
	gpu_violation("a process forked after it had started the driver");
}

static int split(const char *text, char items[MOST_GPUS][16])
{
	int count = 0;

	for (; *text && count < MOST_GPUS; text += *text == ',') {
		int length = (int)strcspn(text, ",");

		snprintf(items[count++], sizeof(*items), "%.*s", length, text);
		text += length;
	}
	return count;
}

static void find_gpus(void)
{
	const char *listed = getenv("FAKE_GPUS");
	const char *picked = getenv(gpu_visible_variable);
	char all[MOST_GPUS][16], picks[MOST_GPUS][16];
	int count = split(listed ? listed : "00fa:1B:00.0,00fa:2B:00.0", all);
	int wanted = picked ? split(picked, picks) : count;

	for (visible = 0; visible < wanted; visible++) {
		long index = picked ? strtol(picks[visible], NULL, 10) : visible;

		if (index < 0 || index >= count)
			break;
		memcpy(addresses[visible], all[index], sizeof(*all));
	}
}

int gpu_init(unsigned flags)
{
	if (gpu_has_fault("crash"))
		gpu_violation("it crashed as FAKE_GPU_FAULT asks");
	if (visible < 0) {
		pthread_atfork(refuse_fork, NULL, NULL);
		find_gpus();
	}
	return flags ? GPU_INVALID_VALUE : visible ? 0 : GPU_NO_DEVICE;
}

int gpu_count(int *count)
{
	*count = visible;
	return visible < 0 ? GPU_NOT_INITIALIZED : 0;
}

static int check_device(int device)
{
	if (visible < 0)
		return GPU_NOT_INITIALIZED;
	return device < 0 || device >= visible ? GPU_INVALID_DEVICE : 0;
}

int gpu_device(int *device, int ordinal)
{
	*device = ordinal;
	return check_device(ordinal);
}

int gpu_name(char *text, int size, int device)
{
	snprintf(text, (size_t)size, "Fake %s GPU", gpu_kind);
	return check_device(device);
}

int gpu_pci(char *text, int size, int device)
{
	if (check_device(device) == 0)
		snprintf(text, (size_t)size, "%s", addresses[device]);
	return check_device(device);
}

int gpu_enter(int device)
{
	if (check_device(device) == 0)
		current = device;
	return check_device(device);
}

int gpu_check_thread(void)
{
	return current < 0 ? GPU_INVALID_CONTEXT : 0;
}

static void add_range(struct range value)
{
	struct range *range = malloc(sizeof(*range));

	if (!range)
		gpu_violation("no memory");
	*range = value;
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&ranges, range, entry);
	pthread_mutex_unlock(&lock);
}

/* With the lock held. */
static struct range *find_range(const void *at, size_t size, int gpu)
{
	for (struct range *range = LIST_FIRST(&ranges); range; range = LIST_NEXT(range, entry)) {
		uintptr_t offset = (uintptr_t)at - (uintptr_t)range->start;

		if (range->gpu == gpu && offset < range->size && size <= range->size - offset)
			return range;
	}
	gpu_violation(gpu == PINNED ? "host memory of a background copy is not pinned"
				    : "an address is not in the current GPU's memory");
}

static struct range remove_range(const void *at, int gpu)
{
	pthread_mutex_lock(&lock);

	struct range *range = find_range(at, 1, gpu);
	struct range removed = *range;

	if (range->uses > 0)
		gpu_violation("memory was freed or unpinned while a copy used it");
	LIST_REMOVE(range, entry);
	free(range);
	pthread_mutex_unlock(&lock);
	return removed;
}

char *gpu_hold(const void *at, size_t size, bool on_device)
{
	pthread_mutex_lock(&lock);

	struct range *range = find_range(at, size, on_device ? current : PINNED);
	char *view = range->view + ((const char *)at - range->start);

	range->uses++;
	pthread_mutex_unlock(&lock);
	return view;
}

void gpu_release(const char *held)
{
	pthread_mutex_lock(&lock);
	for (struct range *range = LIST_FIRST(&ranges); range; range = LIST_NEXT(range, entry))
		range->uses -= (uintptr_t)held - (uintptr_t)range->view < range->size;
	pthread_mutex_unlock(&lock);
}

int gpu_allocate(void **at, size_t size)
{
	char name[32];

	if (gpu_check_thread())
		return gpu_check_thread();
	if (size == 0 || gpu_lacks("memory"))
		return size ? GPU_OUT_OF_MEMORY : GPU_INVALID_VALUE;
	snprintf(name, sizeof(name), "fake-gpu-%s-%d", gpu_kind, current);

	struct range range = {
		.size = size, .gpu = current, .descriptor = memfd_create(name, MFD_CLOEXEC)};

	if (range.descriptor < 0 || ftruncate(range.descriptor, (off_t)size) != 0)
		return GPU_OUT_OF_MEMORY;
	range.start = mmap(NULL, size, PROT_NONE, MAP_SHARED, range.descriptor, 0);
	range.view = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, range.descriptor, 0);
	if (range.start == MAP_FAILED || range.view == MAP_FAILED)
		return GPU_OUT_OF_MEMORY;
	memset(range.view, 0xcd, size);
	add_range(range);
	*at = range.start;
	return 0;
}

int gpu_free(void *at)
{
	if (gpu_check_thread())
		return gpu_check_thread();

	struct range range = remove_range(at, current);

	munmap(range.start, range.size);
	munmap(range.view, range.size);
	close(range.descriptor);
	return 0;
}

int gpu_export(const void *at, size_t size, int *descriptor, uint64_t *offset)
{
	if (gpu_lacks("dmabuf"))
		return GPU_NOT_SUPPORTED;
	pthread_mutex_lock(&lock);

	const struct range *range = find_range(at, size, current);

	*descriptor = dup(range->descriptor);
	*offset = (uint64_t)((const char *)at - range->start);
	pthread_mutex_unlock(&lock);
	return 0;
}

int gpu_pin(void *at, size_t size, unsigned flags)
{
	if (gpu_check_thread() == 0)
		add_range((struct range){.start = at, .view = at, .size = size, .gpu = PINNED});
	return gpu_check_thread();
}

int gpu_unpin(void *at)
{
	remove_range(at, PINNED);
	return 0;
}
