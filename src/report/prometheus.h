/* --prometheus: a result as metrics. docs/monitoring.md lists them. */
#ifndef FABMARK_REPORT_PROMETHEUS_H
#define FABMARK_REPORT_PROMETHEUS_H

#include <sys/stat.h>

#include "report/exposition.h"

/* Refuses a tag whose key cannot name a label. */
int fm_prometheus_check_tags(const json_t *tags, struct fm_error *error);

int fm_prometheus_write(const char *path, const struct fm_result *result, struct fm_error *error);

/* For a run that goes on: `rows` have the figures of each case's latest interval. */
void fm_prometheus_update(const char *path, const struct fm_result *result,
			  const struct fm_rows *rows);

/* The state of the file before a command. It is all zeros unless that is a regular file. */
struct stat fm_prometheus_note_file(const struct fm_options *options);

/* After a failure that left the file as it was, replaces the figures of the earlier run. */
void fm_prometheus_withdraw(const struct fm_options *options, const struct stat *before);

/* A scan's verdict, and its pairs summed up by host and rail. */
void fm_expose_scan(struct fm_exposition *exposition, const struct fm_result *result);

#endif
