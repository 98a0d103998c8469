/* What became of the operations offered in a window. Tallies merge by addition. */
#ifndef FABMARK_TALLY_H
#define FABMARK_TALLY_H

#include <jansson.h>

#include "fabmark/base.h"

struct fm_tally {
	uint64_t offered, completed, failed, dropped, unfinished;
	uint64_t received, lost, duplicates, reordered; /* Where the target sees arrivals. */
	uint64_t retries;				/* Posts refused as "try again". */
	uint64_t delivered, bytes; /* Known to have arrived: the only source of rates. */
};

void fm_tally_merge(struct fm_tally *into, const struct fm_tally *from);
void fm_tally_subtract(struct fm_tally *from, const struct fm_tally *earlier);

/* Whether offered = completed + failed + dropped + unfinished, each counted on its own. */
bool fm_tally_balances(const struct fm_tally *tally);

/* The form that agents send: the fields that are not zero, by name. */
json_t *fm_tally_to_json(const struct fm_tally *tally);
void fm_tally_merge_json(struct fm_tally *into, const json_t *json);

#endif
