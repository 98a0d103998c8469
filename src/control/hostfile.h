/* Shared by the parsers of host lists and of host files. */
#ifndef FABMARK_CONTROL_HOSTFILE_H
#define FABMARK_CONTROL_HOSTFILE_H

#include "fabmark/hosts.h"

#define FM_BLANKS " \t\r\n"
#define FM_DIGITS "0123456789"
/* What Debian resolves a machine's own name to. */
#define FM_OWN_NAME_ADDRESS "127.0.1.1"

int fm_hosts_add(struct fm_hosts *hosts, const struct fm_host *host, struct fm_error *error);
/* Adds the hosts and ranges that commas or blanks separate. */
int fm_hosts_add_list(struct fm_hosts *hosts, const char *line, struct fm_error *error);
int fm_hosts_add_file(struct fm_hosts *hosts, const char *path, struct fm_error *error);

#endif
