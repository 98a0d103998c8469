/* Keeps a scan's cases for its result, in a few bytes of memory per pair. It needs no session. */
#ifndef FABMARK_SCAN_STORE_H
#define FABMARK_SCAN_STORE_H

#include "fabmark/result.h"
#include "scan/device_use.h"

struct fm_scan_store;

/* A case of the rail that is being scanned. */
struct fm_scan_case_id {
	uint32_t from, to;
	bool is_bandwidth; /* Otherwise it is the ping-pong. */
};

struct fm_scan_outcome {
	struct fm_scan_case_id id;
	double value; /* Nanoseconds or bytes per second; NAN if there is none. */
	enum fm_finding finding;
	bool remeasured;
};

/* Fails if a scan of this size would not fit in `memory` bytes, or its result could not be read. */
int fm_scan_check_size(uint32_t hosts, size_t rails, bool quick, uint64_t memory,
		       struct fm_error *error);

/* The result must have its agents, and outlive the store. */
struct fm_scan_store *fm_scan_store_open(struct fm_result *result, size_t rails, bool quick);
/* Completes the result's rows and pairs, and frees the store. */
void fm_scan_store_close(struct fm_scan_store *store);

/* Call it before each rail. `name` is "" for the only rail of a scan. */
void fm_scan_store_begin_rail(struct fm_scan_store *store, const char *name);

/* Whether every case keeps its row. Otherwise only suspects do, and one sample of each kind. */
bool fm_scan_store_keeps_all(const struct fm_scan_store *store);

/* Offers the row of a case's best try so far, in place of any earlier one. It is copied. */
void fm_scan_store_row(struct fm_scan_store *store, struct fm_scan_case_id id,
		       const struct fm_row *row, bool suspect);

/* Starts `row` as a copy of the one that is kept for a case, if one is. */
bool fm_scan_store_fetch(const struct fm_scan_store *store, struct fm_scan_case_id id,
			 struct fm_row *row);

/* By agent: the devices in all rows that were offered. */
struct fm_device_use *fm_scan_store_uses(struct fm_scan_store *store);

/* Once for each case, at the end of its rail. The result has its rows in this order. */
void fm_scan_store_case(struct fm_scan_store *store, const struct fm_scan_outcome *outcome);

#endif
