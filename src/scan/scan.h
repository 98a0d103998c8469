/* `fabmark scan`: measures all pairs, and names the bad hosts and links. */
#ifndef FABMARK_SCAN_SCAN_H
#define FABMARK_SCAN_SCAN_H

#include "scan/planner.h"
#include "scan/rails.h"

/* The context is the options. */
fm_lead_fn fm_scan;

/* The scan of one device on each host. */
struct fm_scan_rail {
	struct fm_session *session;
	struct fm_scan_store *store;
	const struct fm_settings *asked; /* Before the scan chose its stack. */
	struct fm_settings settings;
	const struct fm_rail_ports *ports; /* By agent; NULL if placement picks them. */
	struct fm_device_label name;
	double begins, share; /* Its part of the command's progress. */
	struct fm_planner planner;
};

/* Scans one rail with the session as the planner's measurer. */
void fm_scan_run_rail(struct fm_scan_rail *rail, const struct fm_options *options,
		      struct fm_result *result);

/* Says on standard error if a full scan of so many rails would take long. */
void fm_scan_warn_of_time(const struct fm_scan_rail *rail, size_t rails, bool quick);

/* A job of one entry. It must not move. */
struct fm_scan_job {
	struct fm_entry entry;
	struct fm_job *job;
};

/* The job of one try. */
void fm_scan_job_init(struct fm_scan_job *job, const struct fm_scan_rail *rail,
		      const struct fm_scan_try *attempt);
/* One job for all of these streams, with several flows for each. */
void fm_scan_job_init_load(struct fm_scan_job *job, const struct fm_scan_rail *rail,
			   const struct fm_scan_try *streams, size_t count);
void fm_scan_job_free(struct fm_scan_job *job);

#endif
