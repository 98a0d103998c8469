/* A job between agents 0 and 1 that owns its entries, for commands that make their own points. */
#ifndef FABMARK_LEADER_PAIR_H
#define FABMARK_LEADER_PAIR_H

#include "fabmark/leader.h"

struct fm_pair {
	struct fm_entry entries[2];
	size_t entry_count;
	struct fm_job *job;
};

/* These settings as a ping-pong, without what only a stream can have. */
struct fm_settings fm_as_pingpong(const struct fm_settings *settings);

/* Adds an entry. `detail`, unless NULL, tells its key from those of others with the same name. */
struct fm_entry *fm_pair_add(struct fm_pair *pair, const char *name, const char *detail,
			     const struct fm_settings *settings);

/* Makes the job, after which the pair must not move. */
struct fm_job *fm_pair_start(struct fm_pair *pair);

/* Lowers an entry's size to what both offers carry, with a notice. Its key stays as asked. */
void fm_pair_clamp(struct fm_pair *pair, size_t entry, const struct fm_offer *const offers[2]);

/* Runs pairs that have been started as a series. */
void fm_pairs_run(struct fm_session *session, const struct fm_pair *pairs, size_t count,
		  const struct fm_series_rules *rules);

/* Also takes a pair that is all zeros. */
void fm_pair_free(struct fm_pair *pair);

/* Fails unless the session has exactly two agents. */
int fm_pair_check_session(const struct fm_session *session, struct fm_error *error);

/* {provider, endpoint, op, size} of a row: how a summary of several rows starts. */
json_t *fm_summary_new(const json_t *row);

#endif
