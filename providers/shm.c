/* Shared memory between the processes of one machine. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "providers/profile.h"

enum { REGION_MIB = 16 };

static unsigned amend_traits(const struct fm_subject *subject, unsigned traits, unsigned core)
{
	(void)core;
	return subject->version < FI_VERSION(2, 0) ? traits | FM_TRAIT_RX_QUEUE : traits;
}

static uint64_t free_mib(const char *root)
{
	char *path = fm_format("%s/dev/shm", root);
	struct statvfs room = {0};
	bool usable = access(path, W_OK) == 0 && statvfs(path, &room) == 0;

	free(path);
	return usable ? (uint64_t)room.f_bavail * room.f_frsize >> 20 : 0;
}

/* The provider withdraws unless every CPU could have an endpoint. */
static uint64_t needed_mib(void)
{
	return (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * REGION_MIB;
}

static bool explain_absence(const char *root, char *reason, size_t size)
{
	fm_print(reason, size,
		 "/dev/shm has %" PRIu64 " MiB free, and it wants about %" PRIu64 " MiB",
		 free_mib(root), needed_mib());
	return free_mib(root) < needed_mib();
}

const struct fm_profile fm_profile_shm = {
	.name = "shm",
	.medium = FM_MEDIUM_MEMORY,
	.preference = FM_PREFER_MEMORY,
	.traits = FM_TRAIT_TX_QUEUE | FM_TRAIT_SELECTIVE | FM_TRAIT_LEVELS | FM_TRAIT_NO_WAIT_FD,
	.amend_traits = amend_traits,
	.absence = "cannot use /dev/shm",
	.explain_absence = explain_absence,
	.advice =
		{
			[FM_STAGE_ENDPOINT] = "each endpoint takes about 16 MiB of /dev/shm; "
					      "enlarge that, or try fewer --endpoints",
			[FM_STAGE_CONNECT] = "both ends must run as one user and see one /dev/shm",
			[FM_STAGE_SILENCE] =
				"both ends must run as one user and see one /dev/shm and one set "
				"of process numbers; try FI_SHM_DISABLE_CMA=1",
		},
	.leftovers = "/dev/shm/PID:[0-9]*:[0-9]*",
};
