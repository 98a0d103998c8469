#include "report/groups.h"

#include <stdlib.h>
#include <string.h>

void *fm_make_room(void *items, size_t count, size_t *capacity, size_t size)
{
	if (items && count < *capacity)
		return items;
	*capacity = 2 * count + 1;
	return fm_resize(items, *capacity, size);
}

void fm_select(struct fm_selection *selection, const void *member)
{
	*FM_PUSH(*selection) = member;
}

void fm_select_rows(struct fm_selection *selection, const struct fm_rows *rows)
{
	FM_FOR(row, *rows)
		fm_select(selection, row);
}

void fm_selection_free(struct fm_selection *selection)
{
	free((void *)selection->items);
	*selection = (struct fm_selection){0};
}

struct fm_selection fm_all_rows(const struct fm_rows *rows)
{
	struct fm_selection all = {0};

	fm_select_rows(&all, rows);
	return all;
}

struct fm_selection fm_rows_named(const struct fm_selection *rows, const char *name)
{
	struct fm_selection named = {0};

	FM_ROWS(row, *rows)
		if (strcmp(row->name, name) == 0)
			fm_select(&named, row);
	return named;
}

struct fm_group *fm_groups_find(const struct fm_groups *groups, const char *key)
{
	const json_t *place = json_object_get(groups->places, key);

	return place ? &groups->items[json_integer_value(place)] : NULL;
}

struct fm_group *fm_groups_at(struct fm_groups *groups, const char *key)
{
	struct fm_group *group = fm_groups_find(groups, key);

	if (group)
		return group;
	if (!groups->places)
		groups->places = json_object();
	json_object_set_new_nocheck(groups->places, key, json_integer((json_int_t)groups->count));
	group = FM_PUSH(*groups);
	*group = (struct fm_group){.key = fm_format("%s", key)};
	return group;
}

void fm_groups_add(struct fm_groups *groups, const char *key, const void *member)
{
	fm_select(&fm_groups_at(groups, key)->members, member);
}

void fm_groups_free(struct fm_groups *groups)
{
	FM_FOR(group, *groups) {
		free(group->key);
		fm_selection_free(&group->members);
		fm_groups_free(&group->inner);
	}
	free(groups->items);
	json_decref(groups->places);
	*groups = (struct fm_groups){0};
}
