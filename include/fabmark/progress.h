/* When a flow's bytes arrived, and from that, what several flows carried at the same time. */
#ifndef FABMARK_PROGRESS_H
#define FABMARK_PROGRESS_H

#include <jansson.h>

#include "fabmark/base.h"

/* Bytes that had arrived over one pair of endpoints, against time, in bounded memory. */
struct fm_progress {
	struct fm_progress_point {
		uint64_t at, bytes;
	} * points;
	uint32_t count, capacity;
	uint64_t gap; /* The least time between points. It grows whenever they are thinned out. */
};

/* `capacity` is at least 4. */
void fm_progress_init(struct fm_progress *progress, uint32_t capacity);
void fm_progress_free(struct fm_progress *progress);

/* These three do not allocate. The first forgets all earlier points. */
void fm_progress_restart(struct fm_progress *progress, uint64_t at, uint64_t bytes);
void fm_progress_add(struct fm_progress *progress, uint64_t at, uint64_t bytes);
void fm_progress_end(struct fm_progress *progress, uint64_t at, uint64_t bytes);

/* Times and bytes in turn, with times counted from `origin`. Reading gives -1 if malformed. */
json_t *fm_progress_to_json(const struct fm_progress *progress, uint64_t origin);
int fm_progress_from_json(const json_t *json, struct fm_progress *progress);

/* One flow in one repeat. Times count from the common start. */
struct fm_flow_run {
	uint64_t begin_ns, end_ns; /* Its own window. */
	uint64_t idle_from_ns;	   /* It carried nothing from here until its window opened. */
	uint64_t delivered, bytes; /* As its tally has them. */
	uint64_t received;	   /* Likewise. This one counts nothing of the warm-up. */
	bool offered;		   /* It had operations in its window. */
	bool loaded;		   /* Its window opened with the warm-up still in flight. */
	struct fm_progress *links;
	size_t link_count;
};

void fm_flow_run_free(struct fm_flow_run *run);

/* The time that the rates of several flows are taken over. */
struct fm_span {
	uint64_t begin_ns, end_ns;
	bool counted; /* It is the whole window, and the flows' counts are what arrived in it. */
	double doubt; /* By about this fraction, rates over it may be wrong. */
};

#define FM_TOLERABLE_DOUBT 0.1

struct fm_span fm_flows_span(const struct fm_flow_run *runs, size_t count);
double fm_flow_bytes_in(const struct fm_flow_run *run, const struct fm_span *span);

#endif
