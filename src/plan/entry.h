/* Builds one entry, once its settings and participants are known. */
#ifndef FABMARK_PLAN_ENTRY_H
#define FABMARK_PLAN_ENTRY_H

#include "fabmark/plan.h"
#include "table.h"

enum {
	FM_MAX_STREAMS = 1 << 20, /* Per entry. A flow has one per -q. */
	FM_MAX_WEIGHT = 1000000000,
	FM_ATOMIC_SIZE = 8,
};

#define FM_MAX_PAIR_BYTES (UINT64_C(1) << 36)
#define FM_MAX_MESSAGE_BYTES (UINT64_C(1) << 30)
#define FM_MAX_COLLECTIVE_BYTES (UINT64_C(1) << 35)

/* The limit of --size. A collective's is that of its buffer, which moves in chunks. */
static inline uint64_t fm_size_limit(bool is_collective)
{
	return is_collective ? FM_MAX_COLLECTIVE_BYTES : FM_MAX_MESSAGE_BYTES;
}

struct fm_agent_list fm_agent_list_copy(const struct fm_agent_list *list);
void fm_agent_list_add(struct fm_agent_list *list, uint32_t agent);

/* Gives the entry its name, its settings, and the parts that those make. */
void fm_entry_init(struct fm_entry *entry, const char *name, const struct fm_settings *settings);
/* Call it once the parts are final. */
void fm_entry_make_key(struct fm_entry *entry);
/* Adds --endpoint-per to the case's key. Call it only if the user gave that setting. */
void fm_entry_key_endpoint_per(struct fm_entry *entry);

void fm_point_free(struct fm_point *point);

/* Who takes part. Lists that the user left out are empty, except for the participants. */
struct fm_agent_sets {
	struct fm_agent_list participants, sources, sinks;
	const json_t *matrix; /* As fm_matrix_parse gives it, or NULL. Not owned. */
};

void fm_agent_sets_free(struct fm_agent_sets *sets);

/* Adds a flow from each of `from` to each other agent of `to`, with `repeat` times -q streams. */
int fm_entry_connect(struct fm_entry *entry, const struct fm_agent_list *from,
		     const struct fm_agent_list *to, uint64_t repeat, struct fm_error *error);
int fm_entry_add_flow(struct fm_entry *entry, uint32_t from, uint32_t to, uint64_t endpoints,
		      struct fm_error *error);
/* Makes the flows and members of the entry's pattern, unless it has explicit flows already. */
int fm_entry_lay_out(struct fm_entry *entry, const struct fm_agent_sets *sets,
		     struct fm_error *error);
/* For --pattern rpc: the first once its parts are known, the second once its flows are. */
int fm_entry_check_calls(const struct fm_entry *entry, struct fm_error *error);
int fm_entry_check_fan_out(const struct fm_entry *entry, struct fm_error *error);
uint64_t fm_entry_streams(const struct fm_entry *entry);
/* The entry's own, which are made on first use. */
struct fm_notices *fm_entry_notices(struct fm_entry *entry);

typedef int fm_layout_fn(struct fm_entry *entry, const struct fm_agent_sets *sets,
			 struct fm_error *error);
fm_layout_fn fm_lay_out_ring, fm_lay_out_permutation, fm_lay_out_bisection, fm_lay_out_matrix,
	fm_lay_out_collective;

#endif
