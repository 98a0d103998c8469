/* The GPUs that the drivers show, as a child process finds them and as they travel. */
#include <string.h>
#include <unistd.h>

#include "fabmark/child.h"
#include "fabmark/clock.h"
#include "fabmark/json.h"
#include "fabmark/sysfs.h"
#include "gpu/driver.h"

/* Without its persistence daemon, NVIDIA's driver takes seconds for each GPU. */
#define PATIENCE (60 * FM_SECOND)

struct finding {
	bool last; /* It then has no GPU, but may say why there was none. */
	struct fm_gpu gpu;
	struct fm_error error;
};

static _Noreturn void ask_driver(const struct fm_child *child, enum fm_memory_type type)
{
	struct finding finding = {0};
	struct fm_driver driver;
	int handle = 0;
	int count = fm_driver_start(type, &driver, &finding.error);

	for (int i = 0; i < count; i++) {
		if (fm_driver_describe(&driver, type, i, &finding.gpu, &handle, &finding.error))
			break;
		fm_child_tell(child, &finding, sizeof(finding));
	}
	finding.last = true;
	fm_child_tell(child, &finding, sizeof(finding));
	_exit(0);
}

/* Gives NULL if the child finished, and otherwise what it did instead. */
static const char *take_findings(const struct fm_child *child, enum fm_memory_type type,
				 struct fm_gpus *gpus)
{
	uint64_t deadline = fm_monotonic() + PATIENCE;
	size_t before = gpus->count;
	struct finding finding;
	const char *mishap = NULL;

	while (!(mishap = fm_child_hear(child, &finding, sizeof(finding), deadline)) &&
	       !finding.last)
		if (gpus->count < FM_MAX_GPUS)
			gpus->items[gpus->count++] = finding.gpu;
	if (!mishap && gpus->count == before)
		fm_copy(gpus->absent[type], sizeof(gpus->absent[type]), finding.error.text);
	return mishap;
}

static void list_type(enum fm_memory_type type, struct fm_gpus *gpus, void (*beat)(void *argument),
		      void *argument)
{
	struct fm_child child = {.beat = beat, .argument = argument};
	size_t before = gpus->count;
	struct fm_error error;

	if (fm_child_start(&child, &error)) {
		fm_print(gpus->absent[type], sizeof(gpus->absent[type]),
			 "the %s driver was not asked: %s", fm_memory_type_names[type], error.text);
		return;
	}
	if (child.pid == 0)
		ask_driver(&child, type);

	const char *mishap = take_findings(&child, type, gpus);

	fm_child_end(&child);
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
