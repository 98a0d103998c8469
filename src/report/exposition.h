/* Prometheus's text format. Every metric is a gauge, and no series is written twice. */
#ifndef FABMARK_REPORT_EXPOSITION_H
#define FABMARK_REPORT_EXPOSITION_H

#include "report/text.h"

/* Names and values in turn. A label whose value is "" is left out, as Prometheus would. */
#define FM_LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct fm_exposition {
	json_t *helps, *series; /* Both by metric, whose series must be adjacent. */
	char *common, *scope;	/* The labels of all series, and of those that come next. */
};

/* Every series gets these labels, and the tags. */
void fm_exposition_start(struct fm_exposition *exposition, const char *const *labels,
			 const json_t *tags);

/* Replaces the labels of the series that follow. NULL gives none. */
void fm_exposition_scope(struct fm_exposition *exposition, const char *const *labels);

/* Adds a series of fabmark_NAME, unless its value is NAN. `labels` may be NULL. */
void fm_expose(struct fm_exposition *exposition, const char *name, const char *help,
	       const char *const *labels, double value);

/* Writes it, and frees it. */
void fm_exposition_finish(struct fm_exposition *exposition, FILE *out);

/* Whether the file starts as one that was written this way. */
bool fm_exposition_is_in(const char *path);

#endif
