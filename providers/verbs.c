/* InfiniBand, RoCE and iWARP through libibverbs. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "providers/verbs.h"

enum { SOFT_ROCE_MAX_CQ = 32767 };

#define AMAZON "0x1d0f"
#define ATOMICS_MENDED FI_VERSION(2, 2)

static unsigned amend_traits(const struct fm_subject *subject, unsigned traits, unsigned core)
{
	const char *device = subject->offer->device.name;

	(void)core;
	if (subject->offer->endpoint == FM_ENDPOINT_DGRAM)
		return traits | FM_TRAIT_NO_SHARED_RX;
	/* iWARP may complete a send or a write as soon as its TCP stream has taken it. */
	if (!fm_rdma_is_iwarp(subject->root, device))
		traits |= FM_TRAIT_COMPLETES_ON_ARRIVAL;
	/* A device in software lands a write with memcpy, which keeps no order. */
	if (!fm_sysfs_read("%s" FM_RDMA_CLASS "/%s/parent", subject->root, device).text[0])
		traits |= FM_TRAIT_ORDERED_BYTES;
	return traits | FM_TRAIT_SELECTIVE;
}

static const char *fault(const struct fm_subject *subject, enum fm_op op)
{
	if (fm_op_in(op, FM_OPS_ATOMIC) && subject->offer->endpoint == FM_ENDPOINT_MSG &&
	    subject->version < ATOMICS_MENDED)
		return "before libfabric 2.2, verbs sends the address of an atomic's operand "
		       "instead of its value";
	return NULL;
}

static uint64_t max_cq_size(const struct fm_subject *subject)
{
	return fm_rdma_is_emulated(subject->root, subject->offer->device.name) ? SOFT_ROCE_MAX_CQ
									       : 0;
}

/* EFA and usNIC devices are listed with the others, but only their own providers drive them. */
static bool is_foreign(const char *device)
{
	struct fm_sysfs_line type = fm_sysfs_read("%s/node_type", device);
	const char *name = strrchr(device, '/') + 1;

	return strstr(type.text, "usNIC") || strstr(type.text, "unspecified") ||
	       strcmp(fm_sysfs_read("%s/device/vendor", device).text, AMAZON) == 0 ||
	       fnmatch("@(efa|usnic)_*", name, FNM_EXTMATCH) == 0;
}

static bool explain_absence(const char *root, char *reason, size_t size)
{
	glob_t ports;
	size_t count = fm_sysfs_find(&ports, "%s" FM_RDMA_CLASS "/*/ports/*", root);
	bool active = false;

	for (size_t i = 0; i < count; i++)
		active |= fm_rdma_port_active(ports.gl_pathv[i]);
	globfree(&ports);

	char *nodes = fm_format("%s/dev/infiniband", root);
	bool visible = access(nodes, X_OK) == 0;

	free(nodes);
	if (!active)
		fm_copy(reason, size, "no port of an RDMA device is active");
	else if (!visible)
		fm_copy(reason, size,
			"/dev/infiniband is missing; load ib_uverbs and rdma_ucm, or pass it into "
			"the container");
	return !active || !visible;
}

static void prepare_process(const char *root)
{
	if (!fm_profile_has_device(&fm_profile_verbs, root))
		return;
	/* It would listen on every interface, and addresses travel over the control plane. */
	setenv("FI_VERBS_DGRAM_USE_NAME_SERVER", "0", false);
}

static void examine_port(struct fm_checkup *checkup, const char *port)
{
	struct fm_sysfs_line state = fm_sysfs_read("%s/state", port);
	const char *name = port + strlen(checkup->root) + strlen(FM_RDMA_CLASS "/");
	const char *advice = strstr(state.text, "DOWN")
				     ? "if it is meant to be used, check its cable and switch "
				       "port, and on RoCE that its interface is up"
				     : "the link is up but no subnet manager has configured it; "
				       "start one, such as opensm";

	fm_checkup_add(checkup, "ports", FM_SEVERITY_WARNING, advice, "port %s of %.*s is %s",
		       strrchr(port, '/') + 1, (int)strcspn(name, "/"), name,
		       state.text + strspn(state.text, "0123456789: "));
}

static void examine(struct fm_checkup *checkup)
{
	glob_t ports;
	size_t count = fm_sysfs_find(&ports, "%s" FM_RDMA_CLASS "/*/ports/*", checkup->root);

	for (size_t i = 0; i < count; i++)
		if (!fm_rdma_port_active(ports.gl_pathv[i]))
			examine_port(checkup, ports.gl_pathv[i]);
	globfree(&ports);
	if (FI_VERSION(checkup->libfabric_major, checkup->libfabric_minor) < ATOMICS_MENDED &&
	    fm_checkup_offer(checkup, "verbs"))
		fm_checkup_add(checkup, "libfabric", FM_SEVERITY_WARNING,
			       "for atomics use libfabric 2.2 or later, or -p verbs+rxm",
			       "in libfabric %u.%u atomics on verbs/msg give wrong values, so they "
			       "are refused",
			       checkup->libfabric_major, checkup->libfabric_minor);
}

/* It has no buffers of its own, so the card reaches whatever it could register. */
static enum fm_gpu_transfer gpu_transfer(enum fm_op op, size_t size, enum fm_gpu_transfer below)
{
	(void)op;
	(void)size;
	(void)below;
	return FM_GPU_DIRECT;
}

const struct fm_profile fm_profile_verbs = {
	.name = "verbs",
	.colour = 0xd55e00,
	.medium = FM_MEDIUM_RDMA,
	.preference = FM_PREFER_VERBS,
	.traits = FM_TRAIT_QUEUES | FM_TRAIT_ENDPOINT_COUNT | FM_TRAIT_ORDERED_COMPLETIONS,
	.amend_traits = amend_traits,
	.gpu_transfer = gpu_transfer,
	.advice.gpu =
		"verbs offers it only on cards that it knows to support it, such as mlx5, in a "
		"kernel with peer memory or dmabuf, and without FI_HMEM_DISABLE_P2P",
	.fault = fault,
	.max_cq_size = max_cq_size,
	.amend_result = fm_verbs_amend_result,
	.identify = fm_verbs_identify,
	.revise = fm_verbs_revise,
	.locate = fm_verbs_locate,
	.steering = &fm_verbs_steering,
	.counters = fm_rdma_counters,
	.devices = FM_RDMA_CLASS "/*",
	.foreign = is_foreign,
	.no_device = "no RDMA device on this host",
	.absence = "it lists no RDMA device; `ibv_devinfo` shows whether you can open one",
	.explain_absence = explain_absence,
	.advice.domain = "`ibv_devinfo` shows whether you can open the device",
	.advice.queue = "`ibv_devinfo -v` shows the largest completion queue as max_cqe; lower "
			"--cq-size or --depth, or raise `ulimit -l`",
	.advice.endpoint =
		"try smaller queues, or a smaller --iov or --inject, because a device may not "
		"support the maximum of all at once; queues also count against `ulimit -l`",
	.advice.connect = "rping tests the same connection without libfabric",
	.advice.silence =
		"rping and `ibv_devinfo -v` test the ports and show their GIDs without libfabric",
	.ports.advice = "RoCE uses UDP port 4791",
	/* Otherwise mlx5's library copies short messages into their buffers with the CPU. */
	.off_for_gpus = "MLX5_SCATTER_TO_CQE",
	.prepare_process = prepare_process,
	.examine = examine,
};
