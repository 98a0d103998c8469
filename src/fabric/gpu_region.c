/* Registering a GPU's memory, and saying why that failed. */
#include <unistd.h>

#include "fabmark/gpu_device.h"
#include "fabric/hints.h"
#include "fabric/objects.h"

/* FI_MR_DMABUF and struct fi_mr_dmabuf, which the headers of libfabric 1.17 lack. */
#define REGISTER_DMABUF (UINT64_C(1) << 40)

struct dmabuf {
	int descriptor;
	uint64_t offset;
	size_t length;
	void *base;
};

/* Later libraries have more members, and some providers copy all of them. */
union attributes {
	char room[256];
	struct fi_mr_attr known;
};

struct attempt {
	struct fm_domain *domain;
	struct fm_gpu_device *device;
	const struct fm_gpu *gpu;
	enum fm_dmabuf choice;
	char *start;
	size_t size;
	struct fid_mr *registered;
	char no_dmabuf[200]; /* Why it was not used. */
};

/* `where` is a struct iovec, or with REGISTER_DMABUF a struct dmabuf. */
static int register_at(struct attempt *attempt, const void *where, uint64_t flags)
{
	union attributes attributes = {{0}};
	struct fi_mr_attr *known = &attributes.known;

	known->mr_iov = where;
	known->iov_count = 1;
	known->access = fm_domain_access(attempt->domain);
	known->requested_key = ++attempt->domain->next_key;
	known->iface = attempt->gpu->type == FM_MEMORY_CUDA ? FI_HMEM_CUDA : FI_HMEM_ROCR;
	/* ROCm's ordinal has the same place in the union, in the versions that read it. */
	known->device.cuda = attempt->gpu->ordinal;
	return fi_mr_regattr(attempt->domain->domain, known, flags | FI_HMEM_DEVICE_ONLY,
			     &attempt->registered);
}

/* Otherwise the provider copies everything with the GPU's driver. */
static bool may_use_card(const struct fm_domain *domain)
{
	const struct fm_profile *core = fm_layers_of(domain->offer.provider).core;

	return !core->gpu_transfer ||
	       core->gpu_transfer(FM_OP_WRITE, SIZE_MAX, FM_GPU_DIRECT) != FM_GPU_COPIED;
}

static const char *why_no_dmabuf(const struct attempt *attempt)
{
	if (attempt->choice == FM_DMABUF_OFF)
		return "--dmabuf is off";
	if (attempt->choice == FM_DMABUF_AUTO && !may_use_card(attempt->domain))
		return "no card is involved";
	if (!fm_libfabric_takes_dmabuf())
		return "it needs libfabric 1.20 or later";
	if (attempt->gpu->dmabuf)
		return NULL;
	return attempt->gpu->type == FM_MEMORY_CUDA ? "it needs NVIDIA's open kernel module, 515 "
						      "or later, on Linux 5.12 or later"
						    : "it needs ROCm 5.6 or later";
}

static int try_dmabuf(struct attempt *attempt)
{
	struct dmabuf dmabuf = {.length = attempt->size};
	const char *obstacle = why_no_dmabuf(attempt);
	struct fm_error error;

	if (obstacle || fm_gpu_export(attempt->device, attempt->start, attempt->size,
				      &dmabuf.descriptor, &dmabuf.offset, &error)) {
		fm_copy(attempt->no_dmabuf, sizeof(attempt->no_dmabuf),
			obstacle ? obstacle : error.text);
		return -FI_EOPNOTSUPP;
	}
	dmabuf.base = attempt->start - dmabuf.offset;

	int result = register_at(attempt, &dmabuf, REGISTER_DMABUF);

	if (result == 0) {
		/* A provider may keep the number, and use it later. */
		int *kept = fm_alloc(1, sizeof(*kept));

		*kept = dmabuf.descriptor;
		fm_domain_own(attempt->domain, FM_RANK_DESCRIPTOR, kept);
		return 0;
	}
	close(dmabuf.descriptor);
	fm_print(attempt->no_dmabuf, sizeof(attempt->no_dmabuf),
		 "the provider refused it with \"%s\"", fm_fabric_strerror(result));
	return result;
}

static int refuse(const struct attempt *attempt, int result, struct fm_error *error)
{
	const struct fm_offer *offer = &attempt->domain->offer;
	const struct fm_gpu *gpu = attempt->gpu;
	const char *kind = fm_memory_type_names[gpu->type];
	bool cuda = gpu->type == FM_MEMORY_CUDA;
	char what[256];

	fm_print(what, sizeof(what), "%s on %s cannot register the memory of %s:%d",
		 offer->provider, offer->device.name, kind, gpu->ordinal);
	/* First, because verbs also gives FI_ENOSYS if the kernel or the card has no dmabuf. */
	if (attempt->choice == FM_DMABUF_ON)
		return fm_fail(error, FM_UNSUPPORTED, "%s as a dmabuf: %s; try --dmabuf auto", what,
			       attempt->no_dmabuf);
	if (result == -FI_ENOSYS)
		return fm_fail(error, FM_UNSUPPORTED,
			       "%s: libfabric was built without %s, or could not load its "
			       "libraries; use one configured --with-%s (FI_LOG_LEVEL=warn shows "
			       "what it loads), or measure with --staged",
			       what, cuda ? "CUDA" : "ROCm", cuda ? "cuda" : "rocr");
	if (!may_use_card(attempt->domain))
		return fm_fail(error, FM_FAILED, "%s: %s; try --staged", what,
			       fm_fabric_strerror(result));
	if (!gpu->gpudirect)
		return fm_fail(error, FM_UNSUPPORTED,
			       "%s: that GPU (%s) does not support GPUDirect RDMA; measure with "
			       "--staged, or use a data-centre GPU",
			       what, gpu->name);
	if (cuda && result != -FI_ENOMEM && !fm_gpu_peer_memory_loaded(""))
		return fm_fail(
			error, FM_UNSUPPORTED,
			"%s (%s): nvidia-peermem is not loaded, and dmabuf was not used "
			"because %s; run `modprobe nvidia-peermem`, or measure with --staged",
			what, fm_fabric_strerror(result), attempt->no_dmabuf);
	return fm_fail(error, FM_FAILED,
		       "%s (%s), and dmabuf was not used because %s; a card needs %s or dmabuf, "
		       "and room in the GPU's BAR; see `fabmark doctor`, or measure with --staged",
		       what, fm_fabric_strerror(result), attempt->no_dmabuf,
		       cuda ? "nvidia-peermem" : "AMD's own amdgpu module");
}

int fm_region_register_gpu(struct fm_endpoint *endpoint, struct fm_gpu_device *device,
			   const struct fm_memory *memory, struct fm_region *region,
			   struct fm_error *error)
{
	struct fm_domain *domain = endpoint->domain;
	struct attempt attempt = {.domain = domain,
				  .device = device,
				  .gpu = fm_gpu_facts(device),
				  .choice = domain->needs.dmabuf,
				  .start = memory->start,
				  .size = memory->size};
	int result = try_dmabuf(&attempt);
	bool by_dmabuf = result == 0;

	if (!by_dmabuf && attempt.choice != FM_DMABUF_ON)
		result = register_at(&attempt, &(struct iovec){memory->start, memory->size}, 0);
	if (result < 0)
		return refuse(&attempt, result, error);
	if (fm_region_adopt(endpoint, attempt.registered, memory->start, region, error))
		return -1;
	/* A provider tells a GPU's memory by its descriptor, whatever its mode. */
	region->descriptor = fi_mr_desc(attempt.registered);
	region->by_dmabuf = by_dmabuf;
	return 0;
}

void fm_endpoint_require_peer_access(struct fm_endpoint *endpoint)
{
	const int required = FI_HMEM_P2P_REQUIRED;

	if (!endpoint->domain->needs.gpu_memory)
		return;

	int result = fi_setopt(&endpoint->tx->fid, FI_OPT_ENDPOINT, FI_OPT_FI_HMEM_P2P, &required,
			       sizeof(required));

	if (result == 0 || result == -FI_EOPNOTSUPP)
		endpoint->domain->peer_access = result == 0 ? FM_GPU_DIRECT : FM_GPU_COPIED;
}

enum fm_gpu_transfer fm_domain_gpu_transfer(const struct fm_domain *domain,
					    const struct fm_gpu *gpu, enum fm_op op, size_t size)
{
	struct fm_layers stack = fm_layers_of(domain->offer.provider);
	enum fm_gpu_transfer transfer = gpu->gpudirect ? domain->peer_access : FM_GPU_COPIED;

	if (stack.core->gpu_transfer)
		transfer = stack.core->gpu_transfer(op, size, transfer);
	if (stack.top != stack.core)
		transfer = stack.top->gpu_transfer ? stack.top->gpu_transfer(op, size, transfer)
						   : FM_GPU_UNKNOWN;
	return transfer;
}
