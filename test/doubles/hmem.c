/* FI_HMEM and dmabuf, over the memory of the fake GPU drivers. strict.c lists the rules. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/stat.h>

#include "double.h"

#define REGISTER_DMABUF (UINT64_C(1) << 40)

struct dmabuf {
	int descriptor;
	uint64_t offset;
	size_t length;
	char *base;
};

/* What the kernel knows of an address. */
struct owner {
	enum fi_hmem_iface iface;
	long ordinal;
	uint64_t inode, offset;
};

static bool variable_names(const char *variable, const char *word)
{
	const char *text = getenv(variable);

	return text && strstr(text, word);
}

static struct owner owner_of(const void *at)
{
	struct owner owner = {.iface = FI_HMEM_SYSTEM};
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512];

	while (maps && fgets(line, sizeof(line), maps)) {
		const char *name = strstr(line, "fake-gpu-");
		char *next = line;
		uint64_t start = strtoull(next, &next, 16);
		uint64_t end = strtoull(next + 1, &next, 16);

		if (!name || (uintptr_t)at < start || (uintptr_t)at >= end)
			continue;
		owner.iface = strstr(name, "cuda") ? FI_HMEM_CUDA : FI_HMEM_ROCR;
		owner.ordinal = strtol(strrchr(name, '-') + 1, NULL, 10);
		owner.offset = strtoull(next + strlen(" ---s"), &next, 16) + (uintptr_t)at - start;
		owner.inode = strtoull(strchr(next + 1, ' '), NULL, 10);
	}
	if (maps)
		fclose(maps);
	return owner;
}

void hmem_start_driver(void)
{
	void *driver =
		variable_names("STRICT_HMEM", "eager") ? dlopen("libcuda.so.1", RTLD_NOW) : NULL;
	union {
		void *address;
		int (*call)(unsigned flags);
	} init = {driver ? dlsym(driver, "cuInit") : NULL};

	if (init.address)
		init.call(0);
}

void hmem_check_host(const void *start)
{
	if (owner_of(start).iface != FI_HMEM_SYSTEM)
		violation("a GPU's memory was registered as the host's");
}

static struct iovec check_dmabuf(const struct domain *domain, const struct dmabuf *dmabuf)
{
	char *start = dmabuf->base + dmabuf->offset;
	struct owner owner = owner_of(start);
	struct stat file;

	if (FI_VERSION_LT(domain->info->fabric_attr->api_version, FI_VERSION(1, 20)))
		violation("FI_MR_DMABUF was used with an API version before 1.20");
	if (fstat(dmabuf->descriptor, &file) != 0 || file.st_ino != owner.inode ||
	    dmabuf->offset != owner.offset ||
	    dmabuf->offset + dmabuf->length > (uint64_t)file.st_size)
		violation("a dmabuf does not hold the memory at its address");
	return (struct iovec){start, dmabuf->length};
}

int hmem_admit(const struct domain *domain, const struct fi_mr_attr *attr, uint64_t flags,
	       struct iovec *memory)
{
	bool by_dmabuf = flags & REGISTER_DMABUF;

	if (!(domain->info->caps & FI_HMEM))
		violation("a GPU's memory was registered without FI_HMEM");
	*memory = by_dmabuf ? check_dmabuf(domain, (const void *)attr->mr_iov) : *attr->mr_iov;

	struct owner owner = owner_of(memory->iov_base);

	if (owner.iface != attr->iface ||
	    (attr->iface == FI_HMEM_CUDA && owner.ordinal != attr->device.cuda))
		violation("a region names another kind of memory or another GPU than its own");
	if (variable_names("STRICT_HMEM", "unbuilt"))
		return -FI_ENOSYS;
	if (by_dmabuf && variable_names("STRICT_HMEM", "no-dmabuf"))
		return -FI_ENOSYS; /* As verbs does. */
	if (variable_names("FAKE_GPU_LACKS", "gpudirect") ||
	    (!by_dmabuf && variable_names("STRICT_HMEM", "no-peer-memory")))
		return -FI_EFAULT;
	return 0;
}

int hmem_set_option(fid_t fid, int level, int name, const void *value, size_t length)
{
	if (level != FI_OPT_ENDPOINT || name != FI_OPT_FI_HMEM_P2P ||
	    variable_names("STRICT_HMEM", "silent"))
		return -FI_ENOPROTOOPT;
	if (length != sizeof(int))
		violation("FI_OPT_FI_HMEM_P2P takes an int");
	return *(const int *)value == FI_HMEM_P2P_REQUIRED &&
			       variable_names("STRICT_HMEM", "copies")
		       ? -FI_EOPNOTSUPP
		       : 0;
}
