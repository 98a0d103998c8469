/* `fabmark scan`: measures all pairs, and names the bad hosts and links. */
#ifndef FABMARK_SCAN_SCAN_H
#define FABMARK_SCAN_SCAN_H

#include "scan/rails.h"
#include "scan/rounds.h"
#include "scan/store.h"
#include "scan/verdict.h"

/* The context is the options. */
fm_lead_fn fm_scan;

/* One measurement of a rail, beside its cell in the matrix. */
struct fm_scan_case {
	bool tried;
	char *failure;	/* The reason of its best try, or NULL. */
	unsigned alone; /* How often it was tried again on its own. */
	bool given_up;	/* It never ran, so it says nothing of the link. */
};

/* What has been seen of a host on a rail. */
struct fm_scan_record {
	uint32_t failures;  /* Peers that work, and with which no data passed. */
	bool answered;	    /* With some peer it did. */
	uint32_t confirmed; /* Suspect pairs that were still bad on their own. */
	bool cleared;	    /* One was not. */
};

/* The scan of one device on each host. */
struct fm_scan_rail {
	struct fm_session *session;
	struct fm_scan_store *store;
	const struct fm_settings *asked; /* Before the scan chose its stack. */
	struct fm_settings settings;
	const struct fm_rail_ports *ports; /* By agent; NULL if placement picks them. */
	struct fm_device_label name;
	double begins, share; /* Its part of the command's progress. */
	struct fm_scan_matrix matrix;
	struct fm_scan_case *cases; /* In the order of the matrix's cells. */
	struct fm_scan_record *records;
};

/* A pair has four cases: each metric in each direction. The first shows whether data passes. */
enum { FM_PAIR_CASES = 2 * FM_SCAN_METRICS };

struct fm_way {
	uint32_t from, to;
	enum fm_scan_metric metric;
};

static inline struct fm_way fm_pair_way(struct fm_host_pair pair, unsigned step)
{
	return (struct fm_way){step % 2 ? pair.b : pair.a, step % 2 ? pair.a : pair.b,
			       (enum fm_scan_metric)(step / 2)};
}

static inline size_t fm_scan_index(const struct fm_scan_rail *rail, struct fm_way way)
{
	return fm_matrix_index(&rail->matrix, way.from, way.to, way.metric);
}

static inline struct fm_scan_case_id fm_way_id(struct fm_way way)
{
	return (struct fm_scan_case_id){way.from, way.to, way.metric == FM_SCAN_BANDWIDTH};
}

/* How many of these pairs, from the first, can run at once without sharing a CPU; at least one. */
size_t fm_scan_room(const struct fm_scan_rail *rail, const struct fm_host_pair *pairs,
		    size_t count);

/* Runs one of the four cases of each pair, all at once, and keeps what is better than before. */
void fm_scan_measure(struct fm_scan_rail *rail, const struct fm_host_pair *pairs, size_t count,
		     unsigned step);

/* Gives a case up as dead without running it, unless it has been tried. */
void fm_scan_give_up(struct fm_scan_rail *rail, struct fm_way way, const char *reason);

/* Gives the rail's cases to the store, and adds its findings to the result's verdict. */
void fm_scan_report(struct fm_scan_rail *rail, struct fm_result *result);

/* Once the rails are reported: puts the hosts that are lost first among the bad ones. */
void fm_verdict_add_losses(struct fm_verdict *verdict, const struct fm_session *session);

#endif
