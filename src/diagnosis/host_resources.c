/* What a process may use, and does. It has to work when descriptors have run out. */
#include <dirent.h>
#include <errno.h>
#include <linux/capability.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fabmark/diagnosis.h"
#include "fabmark/route.h"
#include "fabmark/sysfs.h"

static int64_t limit_of(unsigned resource)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	getrlimit(resource, &limit);
	return limit.rlim_cur > INT64_MAX ? FM_NO_COUNT : (int64_t)limit.rlim_cur;
}

static int64_t count_open_files(void)
{
	DIR *files = opendir("/proc/self/fd");
	int64_t count = 0;

	if (!files)
		return errno == EMFILE ? limit_of(RLIMIT_NOFILE) : FM_NO_COUNT;
	for (const struct dirent *entry; (entry = readdir(files));)
		count += entry->d_name[0] != '.';
	closedir(files);
	return count - 1;
}

static void *do_nothing(void *argument)
{
	return argument;
}

/* Only a try tells: the limit counts all of a user's threads, and a cgroup has one of its own. */
static bool threads_are_exhausted(void)
{
	pthread_t thread;
	int cause = pthread_create(&thread, NULL, do_nothing, NULL);

	if (cause == 0)
		pthread_join(thread, NULL);
	return cause == EAGAIN;
}

struct status {
	int64_t mapped, locked;
	bool may_lock_all;
};

static const char *value_of(const char *line, const char *key)
{
	return strncmp(line, key, strlen(key)) == 0 ? line + strlen(key) : "0";
}

static struct status read_status(void)
{
	FILE *file = fopen("/proc/self/status", "re");
	struct status status = {0};

	if (!file)
		return status;
	for (char line[256]; fgets(line, sizeof(line), file);) {
		status.mapped += strtoll(value_of(line, "VmSize:"), NULL, 10) * 1024;
		/* RDMA drivers charge one or the other. */
		status.locked += strtoll(value_of(line, "VmLck:"), NULL, 10) * 1024;
		status.locked += strtoll(value_of(line, "VmPin:"), NULL, 10) * 1024;
		status.may_lock_all |=
			(strtoull(value_of(line, "CapEff:"), NULL, 16) >> CAP_IPC_LOCK) & 1U;
	}
	fclose(file);
	return status;
}

static struct fm_host_load read_load(void)
{
	struct fm_sysfs_line line = fm_sysfs_read("/proc/loadavg");

	line.text[strcspn(line.text, "/")] = '\0';

	const char *runnable = strrchr(line.text, ' ');

	return (struct fm_host_load){runnable ? strtoll(runnable, NULL, 10) : FM_NO_COUNT,
				     sysconf(_SC_NPROCESSORS_ONLN)};
}

static json_t *read_mtus(void)
{
	struct fm_interfaces list = fm_interfaces_list();
	json_t *mtus = json_object();

	for (size_t i = 0; i < list.count; i++)
		json_object_set_new(mtus, list.items[i].name, json_integer(list.items[i].mtu));
	free(list.items);
	return mtus;
}

void fm_host_resources_read(struct fm_host_resources *resources)
{
	int64_t files = count_open_files();
	struct status status = read_status();
	struct fm_shared_memory room = fm_shared_memory_read("");
	bool known = status.mapped > 0;

	*resources = (struct fm_host_resources){
		.open_files = {limit_of(RLIMIT_NOFILE), files},
		.processes = {limit_of(RLIMIT_NPROC), threads_are_exhausted()},
		.locked_bytes = {{limit_of(RLIMIT_MEMLOCK), known ? status.locked : FM_NO_COUNT},
				 status.may_lock_all},
		.address_space_bytes = {limit_of(RLIMIT_AS), known ? status.mapped : FM_NO_COUNT},
		.shared_memory_bytes = {(int64_t)room.size, (int64_t)room.free, (int64_t)room.least,
					(int64_t)room.per_endpoint},
		.load = read_load(),
		.mtus = read_mtus(),
	};
}
