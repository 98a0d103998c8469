#include "fabmark/gpu_host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/pci_regs.h>

#include "fabmark/sysfs.h"

#define DEVICES "%s/sys/bus/pci/devices/%s"

enum { CONFIG_BYTES = 4096, FIRST_EXTENDED = 256 };

/* clang-format off */
static const struct fm_field setup_fields[] = {
	FM_VALUES(fm_gpu_setup, unbuilt),
	FM_FIELD(fm_gpu_setup, peer_memory),
	FM_FIELD(fm_gpu_setup, takes_dmabuf),
	FM_VALUES(fm_gpu_setup, redirecting),
	FM_VALUES(fm_gpu_setup, unreadable),
	FM_VALUES(fm_gpu_setup, translated),
};
FM_SCHEMA(fm_gpu_setup, setup_fields);
/* clang-format on */

/*
 * libfabric has no query for this, and offers FI_HMEM either way. A build with a kind of memory
 * names that kind's calls, whether it links them or loads them.
 */
static void read_library(const char *path, struct fm_texts *unbuilt)
{
	static const char *const calls[FM_MEMORY_TYPE_COUNT] = {
		[FM_MEMORY_CUDA] = "cudaGetDeviceCount", [FM_MEMORY_ROCM] = "hsa_amd_pointer_info"};
	int file = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status = {0};

	if (file < 0)
		return;
	fstat(file, &status);

	size_t size = (size_t)status.st_size;
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);

	close(file);
	if (bytes == MAP_FAILED)
		return;
	for (size_t type = 0; type < FM_COUNT(calls); type++)
		if (calls[type] && !memmem(bytes, size, calls[type], strlen(calls[type])))
			fm_texts_add(unbuilt, fm_memory_type_names[type]);
	munmap(bytes, size);
}

static unsigned word_at(const unsigned char *config, size_t offset)
{
	return config[offset] | (unsigned)config[offset + 1] << 8;
}

/* The extended capabilities form a list, which broken hardware may close into a ring. */
static bool redirects(const unsigned char *config, size_t size)
{
	size_t at = FIRST_EXTENDED;

	for (size_t step = 0; step < size && at >= FIRST_EXTENDED && at + 8 <= size; step++) {
		if (word_at(config, at) == PCI_EXT_CAP_ID_ACS)
			return word_at(config, at + PCI_ACS_CTRL) &
			       (PCI_ACS_RR | PCI_ACS_CR | PCI_ACS_EC);
		at = word_at(config, at + 2) >> 4 & ~3U;
	}
	return false;
}

/* All but root get only the first 64 bytes of the configuration space. */
static void read_bridge(const char *root, const char *bridge, struct fm_gpu_setup *setup)
{
	unsigned char config[CONFIG_BYTES];
	char *path = fm_format(DEVICES "/config", root, bridge);
	int file = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = file < 0 ? 0 : read(file, config, sizeof(config));

	if (size < FIRST_EXTENDED)
		fm_texts_add(&setup->unreadable, bridge);
	else if (redirects(config, (size_t)size))
		fm_texts_add(&setup->redirecting, bridge);
	if (file >= 0)
		close(file);
	free(path);
}

/* `seen` holds the bridges that have been read. The first is a host bridge, which has no ACS. */
static void read_device(const char *root, const struct fm_pci_device *device, struct fm_texts *seen,
			struct fm_gpu_setup *setup)
{
	struct fm_sysfs_line type = fm_sysfs_read(DEVICES "/iommu_group/type", root, device->pci);

	/* "DMA" and "DMA-FQ", where iommu=pt gives "identity". */
	if (strncmp(type.text, "DMA", strlen("DMA")) == 0)
		fm_texts_add(&setup->translated, device->pci);
	for (size_t i = 1; i < device->bridges.count; i++) {
		if (fm_texts_have(seen, device->bridges.items[i]))
			continue;
		fm_texts_add(seen, device->bridges.items[i]);
		read_bridge(root, device->bridges.items[i], setup);
	}
}

void fm_gpu_setup_read(const char *root, const char *library, const struct fm_pairing *pairing,
		       struct fm_gpu_setup *setup)
{
	struct fm_texts seen = {0};

	FM_INIT(fm_gpu_setup, setup);
	read_library(library, &setup->unbuilt);
	setup->peer_memory = fm_gpu_peer_memory_loaded(root);
	setup->takes_dmabuf = fm_libfabric_takes_dmabuf();
	FM_FOR(gpu, pairing->gpus)
		read_device(root, gpu, &seen, setup);
	FM_FOR(card, pairing->cards)
		read_device(root, card, &seen, setup);
	fm_texts_free(&seen);
}

struct fm_gpu_host *fm_gpu_host_read(const struct fm_pairing *pairing, void (*beat)(void *argument),
				     void *argument)
{
	struct fm_gpu_host *host = fm_alloc(1, sizeof(*host));
	Dl_info library = {0};
	bool found = dladdr(dlsym(RTLD_DEFAULT, "fi_version"), &library);

	fm_gpus_list(&host->drivers, beat, argument);
	fm_gpu_setup_read("", found ? library.dli_fname : "", pairing, &host->setup);
	return host;
}

json_t *fm_gpu_host_to_json(const struct fm_gpu_host *host)
{
	return json_pack("{so so}", FM_KEY(fm_gpu_host, drivers), fm_gpus_to_json(&host->drivers),
			 FM_KEY(fm_gpu_host, setup), FM_ENCODE(fm_gpu_setup, &host->setup));
}

struct fm_gpu_host *fm_gpu_host_from_json(const json_t *json)
{
	struct fm_gpu_host *host = fm_alloc(1, sizeof(*host));

	fm_gpus_from_json(json_object_get(json, FM_KEY(fm_gpu_host, drivers)), &host->drivers);
	FM_READ(fm_gpu_setup, &host->setup, json_object_get(json, FM_KEY(fm_gpu_host, setup)));
	return host;
}

void fm_gpu_host_free(struct fm_gpu_host *host)
{
	if (host)
		FM_CLEAR(fm_gpu_setup, &host->setup);
	free(host);
}

enum fm_memory_type fm_gpu_memory_type(const struct fm_pci_device *gpu)
{
	return gpu->vendor == FM_VENDOR_NVIDIA ? FM_MEMORY_CUDA : FM_MEMORY_ROCM;
}
