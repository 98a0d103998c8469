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

static json_t *limit_of(unsigned resource)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	getrlimit(resource, &limit);
	return limit.rlim_cur > INT64_MAX ? json_null() : json_integer((json_int_t)limit.rlim_cur);
}

static json_t *count_open_files(void)
{
	DIR *files = opendir("/proc/self/fd");
	json_int_t count = 0;

	if (!files)
		return errno == EMFILE ? limit_of(RLIMIT_NOFILE) : json_null();
	for (const struct dirent *entry; (entry = readdir(files));)
		count += entry->d_name[0] != '.';
	closedir(files);
	return json_integer(count - 1);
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
	json_int_t mapped, locked;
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

static json_t *read_load(void)
{
	struct fm_sysfs_line line = fm_sysfs_read("/proc/loadavg");

	line.text[strcspn(line.text, "/")] = '\0';

	const char *runnable = strrchr(line.text, ' ');

	return json_pack("{so? sI}", "runnable",
			 runnable ? json_integer(strtoll(runnable, NULL, 10)) : NULL, "cpus",
			 (json_int_t)sysconf(_SC_NPROCESSORS_ONLN));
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

static json_t *read_shared_memory(void)
{
	struct fm_shared_memory room = fm_shared_memory_read("");

	return json_pack("{sI sI sI sI}", "size", (json_int_t)room.size, "free",
			 (json_int_t)room.free, "least", (json_int_t)room.least, "per_endpoint",
			 (json_int_t)room.per_endpoint);
}

json_t *fm_resources_read(void)
{
	json_t *files = count_open_files();
	struct status status = read_status();
	bool known = status.mapped > 0;

	return json_pack("{s{so so} s{so sb} s{so so? sb} s{so so?} so so so}", "open_files",
			 "limit", limit_of(RLIMIT_NOFILE), "used", files, "processes", "limit",
			 limit_of(RLIMIT_NPROC), "exhausted", threads_are_exhausted(),
			 "locked_bytes", "limit", limit_of(RLIMIT_MEMLOCK), "used",
			 known ? json_integer(status.locked) : NULL, "exempt", status.may_lock_all,
			 "address_space_bytes", "limit", limit_of(RLIMIT_AS), "used",
			 known ? json_integer(status.mapped) : NULL, "shared_memory_bytes",
			 read_shared_memory(), "load", read_load(), "mtus", read_mtus());
}
