/* A struct's members, as the code that walks its schema sees them. */
#ifndef FABMARK_BASE_FIELDS_H
#define FABMARK_BASE_FIELDS_H

#include <string.h>

#include "fabmark/schema.h"

#define FM_FIELDS(field, of) \
	for (const struct fm_field *(field) = (of)->fields; \
	     (field) < (of)->fields + (of)->field_count; (field)++)

/* Every list has this layout. */
struct __attribute__((may_alias)) fm_any_list {
	FM_ITEMS(char);
};

/* Of a member, or of one item if it is a list. */
size_t fm_item_size(const struct fm_field *field);

static inline void *fm_item_at(const struct fm_field *field, const struct fm_any_list *list,
			       size_t index)
{
	return list->items + index * fm_item_size(field);
}

/* Makes the list present, with room for `count` items in all. */
void fm_list_reserve(const struct fm_field *field, struct fm_any_list *list, size_t count);
void *fm_item_append(const struct fm_field *field, struct fm_any_list *list);

static inline void *fm_pointer_at(const void *member)
{
	void *pointer;

	memcpy((void *)&pointer, member, sizeof(pointer));
	return pointer;
}

/* Points a member that is NULL at a new struct, and returns that. */
static inline void *fm_pointer_new(const struct fm_field *field, void *member)
{
	void *pointer = fm_struct_new(field->schema);

	memcpy(member, (void *)&pointer, sizeof(pointer));
	return pointer;
}

bool fm_field_present(const struct fm_field *field, const void *member);
void fm_field_clear(const struct fm_field *field, void *member);

#endif
