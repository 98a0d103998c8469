/* The three lists of predicates. They know nothing of the table that they watch. */
#ifndef FABMARK_SST_PREDICATES_H
#define FABMARK_SST_PREDICATES_H

#include "fabmark/sst.h"

/* Starts zeroed. */
struct fm_sst_predicates {
	struct fm_sst_predicate_list {
		struct fm_sst_predicate *items;
		size_t count;
	} lists[FM_SST_FIRINGS];
	size_t count; /* In all lists, with those not yet reclaimed. */
	uint64_t last_handle;
	bool started;
	bool has_removed;
};

/* One pass. Gives whether any fired. */
bool fm_sst_predicates_evaluate(struct fm_sst_predicates *predicates);
void fm_sst_predicates_free(struct fm_sst_predicates *predicates);

#endif
