/* Selections of rows or of other items, and groups of them by a text. Both start zeroed. */
#ifndef FABMARK_REPORT_GROUPS_H
#define FABMARK_REPORT_GROUPS_H

#include "fabmark/row.h"

/* Adds an item to a list of plain structs, which moves the others, and points to it. */
#define FM_PUSH(list) \
	((list).items = fm_make_room((list).items, (list).count, &(list).capacity, \
				     sizeof(*(list).items)), \
	 &(list).items[(list).count++])
void *fm_make_room(void *items, size_t count, size_t *capacity, size_t size);

/* It does not own its members. */
struct fm_selection {
	FM_ITEMS(const void *);
};

/* Runs a statement with `item` and `item_index` set for each member. */
#define FM_MEMBERS(type, item, selection) \
	for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0) \
		for (const type *(item); item##_index < (selection).count && \
					 ((item) = (selection).items[item##_index]); \
		     item##_index++)
#define FM_ROWS(row, selection) FM_MEMBERS(struct fm_row, row, selection)

void fm_select(struct fm_selection *selection, const void *member);
void fm_select_rows(struct fm_selection *selection, const struct fm_rows *rows);
void fm_selection_free(struct fm_selection *selection);

/* These return a new selection. */
struct fm_selection fm_all_rows(const struct fm_rows *rows);
struct fm_selection fm_rows_named(const struct fm_selection *rows, const char *name);

/* In the order in which their keys first came. Groups without members make a set of texts. */
struct fm_groups {
	FM_ITEMS(struct fm_group);
	json_t *places; /* A hash table from key to index. */
};

struct fm_group {
	char *key;
	struct fm_selection members;
	struct fm_groups inner;
};

/* NULL if there is none. */
struct fm_group *fm_groups_find(const struct fm_groups *groups, const char *key);
/* Adds the group if it is new, which moves the others. */
struct fm_group *fm_groups_at(struct fm_groups *groups, const char *key);
void fm_groups_add(struct fm_groups *groups, const char *key, const void *member);
/* Leaves them empty. */
void fm_groups_free(struct fm_groups *groups);

#endif
