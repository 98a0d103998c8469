/* A provider that fails when it is loaded or asked, in the way that BROKEN_DOUBLE names. */
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <rdma/providers/fi_prov.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool told_to(const char *failure)
{
	const char *told = getenv("BROKEN_DOUBLE");

	return told && strcmp(told, failure) == 0;
}

static int getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		   const struct fi_info *hints, struct fi_info **info)
{
	(void)version, (void)node, (void)service, (void)flags, (void)hints, (void)info;
	if (told_to("crash"))
		raise(SIGKILL);
	while (told_to("hang"))
		pause();
	return -FI_ENODATA;
}

static int fabric(struct fi_fabric_attr *attr, struct fid_fabric **opened, void *context)
{
	(void)attr, (void)opened, (void)context;
	return -FI_ENOSYS;
}

struct fi_provider *fi_prov_ini(void);

struct fi_provider *fi_prov_ini(void)
{
	/* Named after one that libfabric lists early, so that others are asked after it. */
	static struct fi_provider provider = {
		.name = "opx",
		.version = FI_VERSION(999, 0),
		.fi_version = FI_VERSION(1, 17),
		.getinfo = getinfo,
		.fabric = fabric,
	};

	if (told_to("crash-on-load"))
		raise(SIGKILL);
	if (told_to("slow-to-load"))
		sleep(6);
	return &provider;
}
