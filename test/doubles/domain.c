/* Domains, address vectors and memory regions. */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "double.h"

/* Pages without access stand for a GPU's memory, which only the card can reach. */
static bool is_on_device(const void *start)
{
	int ends[2];

	if (pipe(ends) != 0)
		return false;

	bool faults = syscall(SYS_write, ends[1], start, 1) < 0;

	close(ends[0]);
	close(ends[1]);
	return faults;
}

static void protect_device_memory(const struct domain *domain, int access)
{
	for (const struct region *region = LIST_FIRST(&domain->regions);
	     domain->device_regions > 0 && region; region = LIST_NEXT(region, entry))
		if (region->on_device && mprotect(region->start, region->size, access) != 0)
			violation("device memory was freed while it was registered");
}

void domain_enter(struct domain *domain)
{
	if (domain->info->domain_attr->threading != FI_THREAD_DOMAIN)
		pthread_mutex_lock(&domain->lock);
	else if (pthread_mutex_trylock(&domain->lock) != 0)
		violation("two threads are in a domain that was opened with FI_THREAD_DOMAIN");
	protect_device_memory(domain, PROT_READ | PROT_WRITE);
}

void domain_leave(struct domain *domain)
{
	protect_device_memory(domain, PROT_NONE);
	pthread_mutex_unlock(&domain->lock);
}

void domain_count_child(struct domain *domain, int change)
{
	domain_enter(domain);
	domain->children += (size_t)change;
	domain_leave(domain);
}

static int av_insert(struct fid_av *fid, const void *names, size_t count, fi_addr_t *handles,
		     uint64_t flags, void *context)
{
	struct av *av = (struct av *)fid;

	domain_enter(av->domain);
	struct peer *peers = realloc(av->peers, (av->count + count) * sizeof(*peers));

	if (!peers)
		violation("no memory for %zu addresses", av->count + count);
	av->peers = peers;
	for (size_t i = 0; i < count; i++, av->count++) {
		peers[av->count].route = NULL;
		memcpy(&peers[av->count].name, (const char *)names + i * sizeof(union name),
		       sizeof(union name));
		if (handles)
			handles[i] = av->first + av->count;
	}
	domain_leave(av->domain);
	return (int)count;
}

static int av_close(struct fid *fid)
{
	struct av *av = (struct av *)fid;

	domain_count_child(av->domain, -1);
	free(av->peers);
	free(av);
	return 0;
}

static int av_open(struct fid_domain *owner, struct fi_av_attr *attr, struct fid_av **opened,
		   void *context)
{
	static struct fi_ops base = {sizeof(base), .close = av_close};
	static struct fi_ops_av ops = {sizeof(ops), .insert = av_insert};
	struct domain *domain = (struct domain *)owner;

	if (attr->type == FI_AV_UNSPEC)
		attr->type = model.datagrams ? FI_AV_MAP : domain->info->domain_attr->av_type;
	if (model.datagrams && attr->type != FI_AV_MAP)
		violation("an address vector must be FI_AV_MAP");

	struct av *av = zeroed(sizeof(*av));

	av->fid = (struct fid_av){{FI_CLASS_AV, context, &base}, &ops};
	av->domain = domain;
	/* A map's handles are pointers: no index, and nothing that fits 32 bits. */
	av->first = attr->type == FI_AV_MAP ? UINT64_C(0x7f5eed000000) : 0;
	domain_count_child(domain, 1);
	*opened = &av->fid;
	return 0;
}

static int region_close(struct fid *fid)
{
	struct region *region = (struct region *)fid;

	domain_enter(region->domain);
	LIST_REMOVE(region, entry);
	domain_leave(region->domain);
	free(region);
	return 0;
}

static int region_bind(struct fid *fid, struct fid *endpoint, uint64_t flags)
{
	struct region *region = (struct region *)fid;

	if (region->enabled || region->endpoint)
		violation("a region can be bound once, and only before it is enabled");
	region->endpoint = endpoint;
	return 0;
}

static void region_enable(struct region *region)
{
	region->enabled = true;
	region->fid.key = region->key;
	region->fid.mem_desc = model.datagrams ? NULL : region;
}

static int region_control(struct fid *fid, int command, void *argument)
{
	struct region *region = (struct region *)fid;

	if (command != FI_ENABLE)
		return -FI_ENOSYS;
	if (!region->enabled && !region->endpoint)
		violation("a region was enabled before it was bound to an endpoint");
	region_enable(region);
	return 0;
}

static int region_new(struct fid *owner, const void *start, size_t size, uint64_t access,
		      struct fid_mr **opened, void *context)
{
	static struct fi_ops base = {sizeof(base), region_close, region_bind,
				     .control = region_control};
	struct domain *domain = (struct domain *)owner;
	bool on_device = size > 0 && is_on_device(start);

	domain_enter(domain);
	if (faults_strike(&domain->faults, KIND_REGISTER, size, false).by[FAULT_ERROR]) {
		domain_leave(domain);
		return -FI_ENOMEM;
	}

	struct region *region = zeroed(sizeof(*region));

	*region = (struct region){
		.fid = {{FI_CLASS_MR, context, &base}, .key = FI_KEY_NOTAVAIL},
		.domain = domain,
		.start = (char *)start,
		.size = size,
		.access = access,
		.on_device = on_device,
		.key = FIRST_KEY + domain->keys_issued++,
	};
	if (!(domain->info->domain_attr->mr_mode & FI_MR_ENDPOINT))
		region_enable(region);
	domain->device_regions += on_device;
	LIST_INSERT_HEAD(&domain->regions, region, entry);
	domain_leave(domain);
	*opened = &region->fid;
	return 0;
}

static int region_open(struct fid *owner, const void *start, size_t size, uint64_t access,
		       uint64_t offset, uint64_t requested_key, uint64_t flags,
		       struct fid_mr **opened, void *context)
{
	if (size > 0 && is_on_device(start))
		hmem_check_host(start);
	return region_new(owner, start, size, access, opened, context);
}

static int region_open_by_attr(struct fid *owner, const struct fi_mr_attr *attr, uint64_t flags,
			       struct fid_mr **opened)
{
	if (attr->iov_count != 1)
		violation("a region has %zu segments, and the limit is 1", attr->iov_count);
	if (attr->iface == FI_HMEM_SYSTEM)
		return region_open(owner, attr->mr_iov->iov_base, attr->mr_iov->iov_len,
				   attr->access, 0, 0, flags, opened, attr->context);

	struct iovec memory;
	int status = hmem_admit((struct domain *)owner, attr, flags, &memory);

	return status ? status
		      : region_new(owner, memory.iov_base, memory.iov_len, attr->access, opened,
				   attr->context);
}

static int query_atomic(struct fid_domain *domain, enum fi_datatype datatype, enum fi_op op,
			struct fi_atomic_attr *attr, uint64_t flags)
{
	attr->size = sizeof(uint64_t);
	return atomic_valid(datatype, op, flags & FI_COMPARE_ATOMIC ? FI_CSWAP : FI_SUM,
			    &attr->count);
}

static int no_scalable_endpoint(struct fid_domain *domain, struct fi_info *info,
				struct fid_ep **endpoint, void *context)
{
	return -FI_ENOSYS;
}

static int no_shared_receives(struct fid_domain *domain, struct fi_rx_attr *attr,
			      struct fid_ep **endpoint, void *context)
{
	return -FI_ENOSYS;
}

static int domain_close(struct fid *fid)
{
	struct domain *domain = (struct domain *)fid;

	if (domain->children > 0 || !LIST_EMPTY(&domain->regions))
		violation("a domain was closed before all that was opened in it");
	pthread_mutex_destroy(&domain->lock);
	fi_freeinfo(domain->info);
	free(domain->last_payload);
	free(domain);
	return 0;
}

int domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **opened,
		void *context)
{
	static struct fi_ops base = {sizeof(base), .close = domain_close};
	static struct fi_ops_mr regions = {sizeof(regions), .reg = region_open,
					   .regattr = region_open_by_attr};
	static struct fi_ops_domain ops = {sizeof(ops),
					   av_open,
					   queue_open,
					   endpoint_open,
					   no_scalable_endpoint,
					   .srx_ctx = no_shared_receives,
					   .query_atomic = query_atomic};
	struct domain *domain = zeroed(sizeof(*domain));
	struct timespec now;

	faults_read(&domain->faults, model.faults_variable);
	if (faults_strike(&domain->faults, KIND_OPEN, 0, false).by[FAULT_ERROR]) {
		free(domain);
		return -FI_EIO;
	}
	clock_gettime(CLOCK_MONOTONIC, &now);
	domain->mark = (uint64_t)now.tv_sec << 32 | (uint64_t)now.tv_nsec;
	domain->fid = (struct fid_domain){{FI_CLASS_DOMAIN, context, &base}, &ops, &regions};
	domain->info = fi_dupinfo(info);
	pthread_mutex_init(&domain->lock, NULL);
	*opened = &domain->fid;
	return 0;
}
