/* The GPUs that the drivers show, as a child process finds them and as they travel. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "fabmark/child.h"
#include "fabmark/clock.h"
#include "fabmark/json.h"
#include "fabmark/sysfs.h"
#include "gpu/driver.h"

/* Without its persistence daemon, NVIDIA's driver takes seconds for each GPU. */
#define PATIENCE (60 * FM_SECOND)

enum { BEAT_MS = 100 };

/* Smaller than PIPE_BUF, so it arrives whole. */
struct finding {
	bool last; /* It then has no GPU, but may say why there was none. */
	struct fm_gpu gpu;
	struct fm_error error;
};

static _Noreturn void ask_driver(int pipe, enum fm_memory_type type)
{
	struct finding finding = {0};
	struct fm_driver driver;
	int handle = 0;

	prctl(PR_SET_PDEATHSIG, SIGKILL);

	int count = fm_driver_start(type, &driver, &finding.error);

	for (int i = 0; i < count; i++)
		if (fm_driver_describe(&driver, type, i, &finding.gpu, &handle, &finding.error) ||
		    write(pipe, &finding, sizeof(finding)) < 0)
			break;
	finding.last = true;
	_exit(write(pipe, &finding, sizeof(finding)) < 0);
}

/* Gives NULL if the child finished, and otherwise what it did instead. */
static const char *listen_to_child(int pipe, enum fm_memory_type type, struct fm_gpus *gpus,
				   void (*beat)(void *argument), void *argument)
{
	size_t before = gpus->count;

	for (uint64_t deadline = fm_monotonic() + PATIENCE; fm_monotonic() < deadline;) {
		struct finding finding;

		if (beat)
			beat(argument);
		if (poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1, BEAT_MS) <= 0)
			continue;
		if (read(pipe, &finding, sizeof(finding)) != (ssize_t)sizeof(finding))
			return "crashed";
		if (finding.last && gpus->count == before)
			fm_copy(gpus->absent[type], sizeof(gpus->absent[type]), finding.error.text);
		if (finding.last)
			return NULL;
		if (gpus->count < FM_MAX_GPUS)
			gpus->items[gpus->count++] = finding.gpu;
	}
	return "hung";
}

static void list_type(enum fm_memory_type type, struct fm_gpus *gpus, void (*beat)(void *argument),
		      void *argument)
{
	int ends[2] = {-1, -1};
	size_t before = gpus->count;
	pid_t pid = pipe2(ends, O_CLOEXEC) ? -1 : fork();

	if (pid == 0)
		ask_driver(ends[1], type);
	if (pid < 0)
		fm_print(gpus->absent[type], sizeof(gpus->absent[type]),
			 "cannot start a process to ask the %s driver: %s",
			 fm_memory_type_names[type], strerror(errno));
	close(ends[1]);

	const char *mishap = pid > 0 ? listen_to_child(ends[0], type, gpus, beat, argument) : NULL;

	close(ends[0]);
	if (pid > 0)
		fm_end_child(pid);
	if (!mishap)
		return;
	gpus->count = before;
	fm_print(gpus->absent[type], sizeof(gpus->absent[type]),
		 "the %s driver %s when asked for its GPUs; see the kernel's log",
		 fm_memory_type_names[type], mishap);
}

void fm_gpus_list(struct fm_gpus *gpus, void (*beat)(void *argument), void *argument)
{
	memset(gpus, 0, sizeof(*gpus));
	for (enum fm_memory_type type = FM_MEMORY_CUDA; type < FM_MEMORY_TYPE_COUNT; type++)
		list_type(type, gpus, beat, argument);
}

json_t *fm_gpus_to_json(const struct fm_gpus *gpus)
{
	json_t *items = json_array();
	json_t *absent = json_array();

	for (const struct fm_gpu *gpu = gpus->items; gpu < gpus->items + gpus->count; gpu++)
		json_array_append_new(items,
				      json_pack("[iioobb]", gpu->type, gpu->ordinal,
						fm_json_string(gpu->pci), fm_json_string(gpu->name),
						gpu->gpudirect, gpu->dmabuf));
	for (size_t type = 0; type < FM_MEMORY_TYPE_COUNT; type++)
		json_array_append_new(absent, fm_json_string(gpus->absent[type]));
	return json_pack("{so so}", "items", items, "absent", absent);
}

void fm_gpus_from_json(const json_t *json, struct fm_gpus *gpus)
{
	const json_t *items = json_object_get(json, "items");

	memset(gpus, 0, sizeof(*gpus));
	for (size_t i = 0; i < json_array_size(items) && gpus->count < FM_MAX_GPUS; i++) {
		struct fm_gpu *gpu = &gpus->items[gpus->count];
		const char *pci = NULL, *name = NULL;
		int type = 0, ordinal = 0, gpudirect = 0, dmabuf = 0;

		if (json_unpack(json_array_get(items, i), "[iissbb]", &type, &ordinal, &pci, &name,
				&gpudirect, &dmabuf) ||
		    type <= FM_MEMORY_HOST || type >= FM_MEMORY_TYPE_COUNT || ordinal < 0)
			continue;
		*gpu = (struct fm_gpu){(enum fm_memory_type)type, ordinal, .gpudirect = gpudirect,
				       .dmabuf = dmabuf};
		fm_copy(gpu->pci, sizeof(gpu->pci), pci);
		fm_copy(gpu->name, sizeof(gpu->name), name);
		gpus->count++;
	}
	for (size_t type = 0; type < FM_MEMORY_TYPE_COUNT; type++)
		fm_copy(gpus->absent[type], sizeof(gpus->absent[type]),
			json_string_value(json_array_get(json_object_get(json, "absent"), type)));
}

bool fm_gpu_peer_memory_loaded(const char *root)
{
	return *fm_sysfs_read("%s/sys/module/nvidia_peermem/version", root).text ||
	       *fm_sysfs_read("%s/sys/kernel/mm/memory_peers/nv_mem/version", root).text;
}
