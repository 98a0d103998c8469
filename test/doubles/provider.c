/* The plug-in's entry point: discovery and the fabric. */
#include <rdma/providers/fi_prov.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>

#include "double.h"

/* libfabric sets this private flag when a utility provider looks for something to sit on. */
#define FOR_UTILITY_PROVIDER (UINT64_C(1) << 59)

void violation(const char *format, ...)
{
	char text[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fprintf(stderr, "%s double: %s\n", model.name, text);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	/* A library that Debian's libfabric loads would turn the signal into exit status 1. */
	signal(SIGABRT, SIG_DFL);
	abort();
}

void *zeroed(size_t size)
{
	void *memory = calloc(1, size ? size : 1);

	if (!memory)
		violation("no memory for %zu bytes", size);
	return memory;
}

int name_copy(const union name *name, void *address, size_t *length)
{
	size_t room = *length;

	*length = sizeof(*name);
	if (room < sizeof(*name))
		return -FI_ETOOSMALL;
	memcpy(address, name, sizeof(*name));
	return 0;
}

size_t entry_size(enum fi_cq_format format)
{
	static const size_t sizes[] = {
		[FI_CQ_FORMAT_UNSPEC] = sizeof(struct fi_cq_entry),
		[FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
		[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
		[FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
		[FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry),
	};

	return sizes[format];
}

static int close_plain(struct fid *fid)
{
	free(fid);
	return 0;
}

struct nic {
	struct fid_nic fid;
	struct fi_device_attr device;
	struct fi_bus_attr bus;
	struct fi_link_attr link;
	char name[32], driver[32], address[16], network[16];
};

static int nic_control(struct fid *fid, int command, void *argument)
{
	const struct nic *nic = (struct nic *)fid;

	if (command != FI_DUP)
		return -FI_ENOSYS;
	*(struct fid_nic **)argument =
		nic_new(nic->name, nic->driver, nic->link.mtu, nic->link.speed);
	return 0;
}

struct fid_nic *nic_new(const char *name, const char *driver, size_t mtu, size_t speed)
{
	static struct fi_ops ops = {sizeof(ops), .close = close_plain, .control = nic_control};
	struct nic *nic = zeroed(sizeof(*nic));

	*nic = (struct nic){
		.fid = {{FI_CLASS_NIC, .ops = &ops}, &nic->device, &nic->bus, &nic->link, NULL},
		.device = {.name = nic->name, .driver = nic->driver},
		.bus = {.bus_type = FI_BUS_UNKNOWN},
		.link = {nic->address, mtu, speed, FI_LINK_UP, nic->network},
		.address = "127.0.0.1",
		.network = "Ethernet",
	};
	snprintf(nic->name, sizeof(nic->name), "%s", name);
	snprintf(nic->driver, sizeof(nic->driver), "%s", driver);
	return &nic->fid;
}

static bool name_allows(const char *hint, const char *name)
{
	return !hint || strcmp(hint, name) == 0;
}

static bool domain_hints_allow(const struct fi_domain_attr *hint, const struct fi_domain_attr *attr)
{
	return name_allows(hint->name, attr->name) && (attr->mr_mode & ~hint->mr_mode) == 0 &&
	       hint->data_progress != FI_PROGRESS_AUTO && hint->resource_mgmt != FI_RM_ENABLED &&
	       hint->cq_data_size <= attr->cq_data_size;
}

bool hints_allow(const struct fi_info *hints, const struct fi_info *info)
{
	const struct fi_ep_attr *endpoint = hints->ep_attr;
	const struct fi_tx_attr *tx = hints->tx_attr;
	const struct fi_rx_attr *rx = hints->rx_attr;

	return ((hints->caps | tx->caps | rx->caps) & ~info->caps) == 0 &&
	       (info->mode & ~hints->mode) == 0 &&
	       (endpoint->type == FI_EP_UNSPEC || endpoint->type == info->ep_attr->type) &&
	       endpoint->max_msg_size <= info->ep_attr->max_msg_size && endpoint->tx_ctx_cnt <= 1 &&
	       endpoint->rx_ctx_cnt <= 1 && tx->inject_size <= info->tx_attr->inject_size &&
	       ((tx->msg_order | rx->msg_order) & ~info->tx_attr->msg_order) == 0 &&
	       name_allows(hints->fabric_attr->name, info->fabric_attr->name) &&
	       domain_hints_allow(hints->domain_attr, info->domain_attr);
}

/* As the manual has it: no primary capability that was not asked for. */
static uint64_t caps_for(uint64_t asked, uint64_t offered)
{
	const uint64_t primary = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC;
	const uint64_t message = FI_SEND | FI_RECV;
	const uint64_t memory = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
	uint64_t caps = (asked & primary ? asked : primary) | FI_LOCAL_COMM;

	if (!(caps & message))
		caps |= message;
	if ((caps & (FI_RMA | FI_ATOMIC)) && !(caps & memory))
		caps |= memory;
	return caps & (offered | message | memory | FI_LOCAL_COMM | FI_REMOTE_COMM);
}

int describe_rdm(const struct fi_info *hints, uint64_t caps, uint64_t mode, int mr_mode,
		 struct fi_info *info)
{
	enum { USUAL_SIZE = 256, SEGMENTS = 4 };
	size_t most_size = model.most_size ? model.most_size : 4096;
	const struct fi_tx_attr *tx = hints->tx_attr;
	const struct fi_rx_attr *rx = hints->rx_attr;
	const struct fi_domain_attr *domain = hints->domain_attr;

	info->caps = caps_for(hints->caps, caps);
	info->mode = mode;
	*info->tx_attr = (struct fi_tx_attr){info->caps,
					     mode,
					     tx->op_flags,
					     tx->msg_order | rx->msg_order,
					     .inject_size = 128,
					     .size = tx->size ? tx->size : USUAL_SIZE,
					     .iov_limit = SEGMENTS,
					     .rma_iov_limit = 1};
	*info->rx_attr = (struct fi_rx_attr){info->caps,
					     mode,
					     rx->op_flags,
					     info->tx_attr->msg_order,
					     .size = rx->size ? rx->size : USUAL_SIZE,
					     .iov_limit = SEGMENTS};
	*info->ep_attr =
		(struct fi_ep_attr){FI_EP_RDM,
				    .max_msg_size = 16 << 20,
				    .max_order_waw_size = info->tx_attr->msg_order ? 16 << 20 : 0,
				    .mem_tag_format = UINT64_MAX,
				    .tx_ctx_cnt = 1,
				    .rx_ctx_cnt = 1};
	*info->domain_attr = (struct fi_domain_attr){
		.name = strdup(model.name),
		.threading = domain->threading ? domain->threading : FI_THREAD_DOMAIN,
		.control_progress = FI_PROGRESS_AUTO,
		.data_progress = FI_PROGRESS_MANUAL,
		.resource_mgmt = FI_RM_DISABLED,
		.av_type = domain->av_type ? domain->av_type : FI_AV_TABLE,
		.mr_mode = mr_mode,
		.mr_key_size = 8,
		.cq_data_size = 4,
		.max_ep_tx_ctx = 1,
		.max_ep_rx_ctx = 1,
		.mr_iov_limit = 1,
	};
	info->fabric_attr->name = strdup(model.name);
	if (tx->size > most_size || rx->size > most_size || tx->iov_limit > SEGMENTS ||
	    rx->iov_limit > SEGMENTS || hints->addr_format != FI_FORMAT_UNSPEC)
		return -FI_ENODATA;
	return hints_allow(hints, info) ? 0 : -FI_ENODATA;
}

static int get_info(uint32_t version, const char *node, const char *service, uint64_t flags,
		    const struct fi_info *hints, struct fi_info **found)
{
	struct fi_info *open_hints = fi_allocinfo();
	struct fi_info *info = fi_allocinfo();
	int status = -FI_ENODATA;

	open_hints->mode = UINT64_MAX;
	open_hints->domain_attr->mr_mode = -1;
	if (!(flags & FOR_UTILITY_PROVIDER))
		status = model.describe(hints ? hints : open_hints, node, info);
	fi_freeinfo(open_hints);
	if (status == 0)
		*found = info;
	else
		fi_freeinfo(info);
	return status;
}

static int no_event_queue(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **queue,
			  void *context)
{
	return -FI_ENOSYS;
}

static int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **opened, void *context)
{
	static struct fi_ops base = {sizeof(base), .close = close_plain};
	static struct fi_ops_fabric ops = {sizeof(ops), .domain = domain_open,
					   .eq_open = no_event_queue, .trywait = queues_try_wait};

	*opened = zeroed(sizeof(**opened));
	**opened = (struct fid_fabric){{FI_CLASS_FABRIC, context, &base}, .ops = &ops};
	return 0;
}

__attribute__((visibility("default"))) struct fi_provider *fi_prov_ini(void);

struct fi_provider *fi_prov_ini(void)
{
	/* The higher version takes the place of a built-in provider of the same name. */
	static struct fi_provider provider = {
		.version = FI_VERSION(999, 0),
		.getinfo = get_info,
		.fabric = fabric_open,
	};

	provider.name = model.name;
	/* As a built-in one: libfabric hides a provider from those who ask for a later version. */
	provider.fi_version = fi_version();
	return &provider;
}
