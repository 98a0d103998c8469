/* The making of one entry, once its settings and participants are known. */
#ifndef FABMARK_PLAN_ENTRY_H
#define FABMARK_PLAN_ENTRY_H

#include "fabmark/plan.h"
#include "table.h"

enum {
	FM_MAX_LINKS = 1 << 20, /* Pairs of endpoints in one entry. */
	FM_MAX_WEIGHT = 1000000000,
	FM_ATOMIC_SIZE = 8,
};

struct fm_agent_list fm_agent_list_copy(const struct fm_agent_list *list);
void fm_agent_list_add(struct fm_agent_list *list, uint32_t agent);

/* Gives the entry its name, its settings, and one part made of them. */
void fm_entry_init(struct fm_entry *entry, const char *name, const struct fm_settings *settings);
/* Call it once the parts are final. */
void fm_entry_make_key(struct fm_entry *entry);
/* Adds to the key, for an entry that was given that setting. */
void fm_entry_key_endpoint_per(struct fm_entry *entry);

void fm_point_free(struct fm_point *point);

/* Who takes part. Lists that the user left out are empty, except for the participants. */
struct fm_roles {
	struct fm_agent_list participants, sources, sinks;
};

void fm_roles_free(struct fm_roles *roles);

/* Adds a flow from each of `from` to each other agent of `to`, with `repeat` times the endpoints.
 */
int fm_entry_connect(struct fm_entry *entry, const struct fm_agent_list *from,
		     const struct fm_agent_list *to, uint64_t repeat, struct fm_error *error);
/* Makes the flows and members of the entry's pattern, unless it has explicit flows already. */
int fm_entry_lay_out(struct fm_entry *entry, const struct fm_roles *roles, struct fm_error *error);
uint64_t fm_entry_links(const struct fm_entry *entry);

#endif
