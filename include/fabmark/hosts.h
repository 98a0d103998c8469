/* Hosts as users write them: name, name:port, [v6]:port, node[01-16], lists of these, or @FILE. */
#ifndef FABMARK_HOSTS_H
#define FABMARK_HOSTS_H

#include "fabmark/base.h"

enum { FM_MAX_HOSTS = 4096, FM_HOST_SIZE = 256, FM_HOST_FILE_LIMIT = 1 << 20 };

struct fm_host {
	char typed[FM_HOST_SIZE];
	/* Starts with a letter, a digit or a colon, and holds nothing that a shell would act on. */
	char name[FM_HOST_SIZE];
	uint16_t port; /* 0 if it names none. */
};

/* Starts zeroed. The caller frees `items`, also after a failure. */
struct fm_hosts {
	struct fm_host *items;
	size_t count;
};

int fm_host_parse(const char *text, struct fm_host *host, struct fm_error *error);
int fm_hosts_parse(const char *list, struct fm_hosts *hosts, struct fm_error *error);

#endif
