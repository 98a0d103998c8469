/*
 * Hosts as users write them: name, name:port, [v6]:port, node[01-16], lists of these, or @FILE.
 * The file may also be one made for MPI or by a batch system, or have the lines of /etc/hosts.
 */
#ifndef FABMARK_HOSTS_H
#define FABMARK_HOSTS_H

#include "fabmark/settings.h"

enum { FM_MAX_HOSTS = 4096, FM_HOST_SIZE = 256, FM_HOST_FILE_LIMIT = 1 << 20 };

struct fm_host {
	char typed[FM_HOST_SIZE];
	/* Starts with a letter, a digit or a colon, and holds nothing that a shell would act on. */
	char name[FM_HOST_SIZE];
	uint16_t port;	   /* 0 if it names none. */
	bool may_be_count; /* The port may instead be MPICH's number of processes. */
};

enum fm_name_meaning { FM_NAME_UNKNOWN, FM_NAME_IS_ADDRESS, FM_NAME_IS_ELSEWHERE };

/* Starts zeroed but for the first two. The caller frees `items`, also after a failure. */
struct fm_hosts {
	bool by_ssh;
	/* Tells "ADDRESS ALIAS" from two hosts on a line. With NULL, every name is unknown. */
	enum fm_name_meaning (*look_up)(const char *name, const char *address);

	struct fm_host *items;
	size_t count;
	char doubt[3 * FM_HOST_SIZE]; /* How an ambiguous file was read; or "". */
};

int fm_host_parse(const char *text, struct fm_host *host, struct fm_error *error);
int fm_hosts_parse(const char *list, struct fm_hosts *hosts, struct fm_error *error);

/* "n[1-4,7],login", in the order given. The caller frees it. */
char *fm_hosts_fold(const char *const *names, size_t count);

/* The hosts of --hosts, as a run with these options takes them. It may look up one name. */
int fm_hosts_of(const struct fm_options *options, struct fm_hosts *hosts, struct fm_error *error);

/* For a host whose port has turned out to be a count. */
void fm_host_drop_port(struct fm_host *host);

#endif
