/* Shared memory between the processes of one machine. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fabmark/diagnosis.h"
#include "fabmark/sysfs.h"
#include "providers/profile.h"

enum { REGION_BYTES = 16 << 20 };

static unsigned amend_traits(const struct fm_subject *subject, unsigned traits, unsigned core)
{
	(void)core;
	if (subject->version < FI_VERSION(2, 5))
		traits |= FM_TRAIT_ONE_REPLY_QUEUE;
	return traits |
	       (subject->version < FI_VERSION(2, 0) ? FM_TRAIT_RX_QUEUE : FM_TRAIT_EARLY_MARGIN);
}

/* The part of an endpoint's region that is written when it is opened. */
static void amend_memory(const struct fm_subject *subject, struct fm_memory_cost *cost)
{
	cost->per_endpoint += subject->version < FI_VERSION(2, 0) ? 5 << 20 : 2 << 20;
}

struct fm_shared_memory fm_shared_memory_read(const char *root)
{
	char *path = fm_format("%s/dev/shm", root);
	struct statvfs room = {0};

	if (access(path, W_OK) < 0 || statvfs(path, &room) < 0)
		room = (struct statvfs){0};
	free(path);
	/* The provider withdraws unless every CPU could have an endpoint. */
	return (struct fm_shared_memory){
		.size = (uint64_t)room.f_blocks * room.f_frsize,
		.free = (uint64_t)room.f_bavail * room.f_frsize,
		.least = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * REGION_BYTES,
		.per_endpoint = REGION_BYTES,
	};
}

static bool explain_absence(const char *root, char *reason, size_t size)
{
	struct fm_shared_memory room = fm_shared_memory_read(root);

	fm_print(reason, size,
		 "/dev/shm has %" PRIu64 " MiB free%s, and shm needs about %" PRIu64 " MiB",
		 room.free >> 20, room.size ? "" : " (it is missing or read-only)",
		 room.least >> 20);
	return room.free < room.least;
}

/*
 * The kernel applies the same rule to siblings, such as agents, as to a child reading its parent.
 */
static bool may_copy_between_processes(void)
{
	char word = 0;
	struct iovec piece = {&word, sizeof(word)};
	int status = 0;
	pid_t child = fork();

	if (child == 0)
		_exit(process_vm_readv(getppid(), &piece, 1, &piece, 1, 0) < 0);
	return child < 0 || waitpid(child, &status, 0) < 0 || status == 0;
}

static void examine(struct fm_checkup *checkup)
{
	char room[128];
	bool restricted =
		fm_sysfs_read("%s/proc/sys/kernel/yama/ptrace_scope", checkup->root).text[0] > '0';

	if (explain_absence(checkup->root, room, sizeof(room)))
		fm_checkup_add(checkup, "shm-room", FM_SEVERITY_WARNING,
			       "remove old files from it, or enlarge it: `mount -o remount,size=1G "
			       "/dev/shm`, or a container's --shm-size",
			       "%s", room);
	else
		fm_checkup_add(checkup, "shm-room", FM_SEVERITY_OK, NULL, "%s", room);
	if (may_copy_between_processes())
		fm_checkup_add(checkup, "process-copy", FM_SEVERITY_OK, NULL,
			       "processes may copy each other's memory");
	else
		fm_checkup_add(checkup, "process-copy", FM_SEVERITY_WARNING,
			       restricted ? "allow it with `sysctl kernel.yama.ptrace_scope=0`"
					  : "allow process_vm_readv and process_vm_writev; in a "
					    "container, add the SYS_PTRACE capability",
			       "processes may not copy each other's memory, so shm copies large "
			       "messages twice");
}

/* It copies with the GPU's driver, between two GPUs if it can. */
static enum fm_gpu_transfer gpu_transfer(enum fm_op op, size_t size, enum fm_gpu_transfer below)
{
	(void)op;
	(void)size;
	(void)below;
	return FM_GPU_COPIED;
}

const struct fm_profile fm_profile_shm = {
	.name = "shm",
	.colour = 0x009e73,
	.medium = FM_MEDIUM_MEMORY,
	.preference = FM_PREFER_MEMORY,
	.traits = FM_TRAIT_SOURCES | FM_TRAIT_TX_QUEUE | FM_TRAIT_SELECTIVE | FM_TRAIT_LEVELS |
		  FM_TRAIT_NO_WAIT_FD | FM_TRAIT_STREAM_IF_ORDERED,
	.peers_per_endpoint = 256,
	.amend_traits = amend_traits,
	.gpu_transfer = gpu_transfer,
	.advice.gpu = "shm has no atomics with it",
	.amend_memory = amend_memory,
	.absence = "cannot use /dev/shm",
	.explain_absence = explain_absence,
	.advice.silence = "shm needs both ends to run as the same user; to rule out direct copies "
			  "between processes, try FI_SHM_DISABLE_CMA=1",
	.examine = examine,
	.leftovers = "/dev/shm/PID:[0-9]*:[0-9]*",
};
