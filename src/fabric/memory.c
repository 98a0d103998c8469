/* Buffers and their registration. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "fabmark/units.h"
#include "fabric/objects.h"

enum { HUGE_PAGE_SHIFT = 21 };

int fm_memory_map(size_t size, bool huge_pages, struct fm_memory *memory, struct fm_error *error)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;

	size = FM_MAX(size, 1U);
	if (huge_pages) {
		flags |= MAP_HUGETLB | HUGE_PAGE_SHIFT << MAP_HUGE_SHIFT;
		size = fm_round_up(size, 1U << HUGE_PAGE_SHIFT);
	}
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);

	if (start == MAP_FAILED && huge_pages)
		return fm_fail(error, FM_UNSUPPORTED,
			       "no %s of huge pages are free; reserve more with `sysctl "
			       "vm.nr_hugepages=N`, or leave out --huge-pages",
			       fm_show_size(size).text);
	if (start == MAP_FAILED)
		return fm_fail(
			error, FM_FAILED,
			"cannot allocate a buffer of %s: %s; try a smaller --size or --depth",
			fm_show_size(size).text, strerror(errno));
	*memory = (struct fm_memory){.start = start, .size = size};
	return 0;
}

void fm_memory_unmap(struct fm_memory *memory)
{
	if (memory->start)
		munmap(memory->start, memory->size);
	memory->start = NULL;
}

static int refuse(const struct fm_domain *domain, int result, size_t size, struct fm_error *error)
{
	struct rlimit limit = {0};
	char call[128];

	getrlimit(RLIMIT_MEMLOCK, &limit);
	fm_print(call, sizeof(call), "registering %zu bytes (RLIMIT_MEMLOCK is %s)", size,
		 limit.rlim_cur == RLIM_INFINITY ? "unlimited" : fm_show_size(limit.rlim_cur).text);
	return fm_domain_check(domain, result, call, FM_STAGE_REGISTER, error);
}

/* With FI_MR_ENDPOINT a region has no key until it is bound and enabled. */
static int attach(const struct fm_endpoint *endpoint, struct fid_mr *registered,
		  struct fm_error *error)
{
	struct fm_domain *domain = endpoint->domain;

	if (!endpoint->named)
		return fm_fail(error, FM_UNSUPPORTED,
			       "%s ties memory to an endpoint, which rules out connected endpoints "
			       "and --shared-rx; try --endpoint rdm alone",
			       domain->offer.provider);
	if (fm_domain_check(domain, fi_mr_bind(registered, &endpoint->named->fid, 0), "fi_mr_bind",
			    FM_STAGE_REGISTER, error))
		return -1;
	return fm_domain_check(domain, fi_mr_enable(registered), "fi_mr_enable", FM_STAGE_REGISTER,
			       error);
}

uint64_t fm_domain_access(const struct fm_domain *domain)
{
	uint64_t one_sided = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;

	return FI_SEND | FI_RECV | (domain->needs.ops & FM_OPS_REMOTE_MEMORY ? one_sided : 0);
}

int fm_region_adopt(struct fm_endpoint *endpoint, struct fid_mr *registered, const void *start,
		    struct fm_region *region, struct fm_error *error)
{
	struct fm_domain *domain = endpoint->domain;
	int mode = domain->info->domain_attr->mr_mode;

	fm_domain_own(domain, mode & FI_MR_ENDPOINT ? FM_RANK_ATTACHED_REGION : FM_RANK_REGION,
		      registered);
	if ((mode & FI_MR_ENDPOINT) && attach(endpoint, registered, error))
		return -1;
	*region = (struct fm_region){
		.descriptor = mode & FI_MR_LOCAL ? fi_mr_desc(registered) : NULL,
		.key = fi_mr_key(registered),
		.remote_start = mode & FI_MR_VIRT_ADDR ? (uintptr_t)start : 0,
	};
	return 0;
}

bool fm_endpoints_share_regions(const struct fm_endpoint *a, const struct fm_endpoint *b)
{
	return a->domain == b->domain && !(a->domain->info->domain_attr->mr_mode & FI_MR_ENDPOINT);
}

int fm_region_register(struct fm_endpoint *endpoint, void *start, size_t size,
		       struct fm_region *region, struct fm_error *error)
{
	struct fm_domain *domain = endpoint->domain;
	struct fid_mr *registered = NULL;

	*region = (struct fm_region){0};
	if (!domain->grant.registers_memory)
		return 0;

	int result = fi_mr_reg(domain->domain, start, size, fm_domain_access(domain), 0,
			       ++domain->next_key, 0, &registered, NULL);

	if (result < 0)
		return refuse(domain, result, size, error);
	return fm_region_adopt(endpoint, registered, start, region, error);
}
