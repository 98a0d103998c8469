/* The fewest causes that explain a rail's evidence. Pure. */
#ifndef FABMARK_SCAN_VERDICT_H
#define FABMARK_SCAN_VERDICT_H

#include <string.h>

#include "scan/evidence.h"

#define FM_NO_HOST UINT32_MAX

/* A host or a part is in trouble with everyone if it is with more than this share of its pairs. */
#define FM_EVERYONE 0.75

/* More than for a host, as a link has no other pairs to bear it out. */
enum { FM_RETRIES_FOR_LINK = 5 };

/* A host's place in the verdict. Parts and sides go by the number of one of their hosts. */
struct fm_standing {
	uint32_t part, size; /* The hosts that good pairs join it to, and how many those are. */
	uint32_t next;	     /* In its part, which begins with the host that names it. */
	uint32_t side;	     /* The part that is cut off, if it is behind a cut; or the rest. */
	bool side_is_dead;   /* Cases across its cut have failed. */
	uint32_t round;	     /* In which it was marked bad, from 1; or 0. */
};

struct fm_causes {
	struct fm_evidence *evidence;
	struct fm_standing *hosts;
	uint32_t rest; /* The side that no cut is named for. */
	uint32_t parts;
};

/* Grades the evidence, and finds its cuts and bad hosts, whether or not retries bear them out. */
void fm_causes_find(struct fm_causes *causes, struct fm_evidence *evidence);
void fm_causes_free(struct fm_causes *causes);

/* The first step of that: sets all of each standing but its round. */
void fm_causes_find_sides(struct fm_causes *causes);

static inline bool fm_causes_is_cut(const struct fm_causes *causes, uint32_t host)
{
	return causes->hosts[host].side == host && host != causes->rest;
}

/* Whether a pair counts for or against a host: no other cause explains it. */
bool fm_causes_pair_counts(const struct fm_causes *causes, uint32_t host,
			   const struct fm_scan_pair *pair);

/* Goes through the pairs that count for a host, or that lead from a cut to the rest. */
struct fm_cause_walk {
	const struct fm_causes *causes;
	uint32_t host; /* Start with that of the cause. It is then the near end of each pair. */
	bool is_cut;
	uint32_t index;
};

/* NULL after the last. */
const struct fm_scan_pair *fm_cause_next_pair(struct fm_cause_walk *walk);

/* Whether no bad or lost host and no cut explains what is wrong with a pair. */
bool fm_causes_pair_is_unexplained(const struct fm_causes *causes, const struct fm_scan_pair *pair);

/* Whether a cell has stayed bad in as many retries as it takes to blame a link, or else a host. */
bool fm_cell_is_confirmed(const struct fm_scan_cell *cell, bool for_link);
unsigned fm_cell_retries_due(const struct fm_scan_cell *cell, bool for_link);
bool fm_pair_is_confirmed(const struct fm_scan_pair *pair, bool for_link);

/* Whether one direction of a pair is a bad link, and in which cell. */
bool fm_causes_is_bad_link(const struct fm_causes *causes, const struct fm_scan_pair *pair,
			   uint32_t from, unsigned *cell);

/*
 * The length of the path of the lowest switch with just these hosts below it, or 0. `marks` is by
 * host: above 0 for one that must be below it, and below 0 for one that must not.
 */
size_t fm_switch_above(const struct fm_evidence *evidence, const int8_t *marks, const char **path);

static inline bool fm_is_below_switch(const char *own, const char *path, size_t length)
{
	return strncmp(own, path, length) == 0 && (own[length] == '.' || !own[length]);
}

#endif
