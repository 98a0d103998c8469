/* The life of a struct that has a schema: starting, copying and freeing it. */
#include "base/fields.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Every absent text points here, so that none needs memory and none is NULL. */
static const char no_text[] = "";

void fm_set_text(char **member, const char *text)
{
	char *old = *member;

	*member = text && *text ? fm_format("%s", text) : (char *)no_text;
	if (old != no_text)
		free(old);
}

void fm_set_format(char **member, const char *format, ...)
{
	char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	fm_set_text(member, text);
	free(text);
}

size_t fm_item_size(const struct fm_field *field)
{
	static const size_t sizes[] = {
		[FM_KIND_TEXT] = sizeof(char *),	   [FM_KIND_REAL] = sizeof(double),
		[FM_KIND_COUNT] = sizeof(int64_t),	   [FM_KIND_BOOL] = sizeof(bool),
		[FM_KIND_ANSWER] = sizeof(enum fm_answer), [FM_KIND_JSON] = sizeof(json_t *),
		[FM_KIND_ENUM] = sizeof(unsigned),	   [FM_KIND_POINTER] = sizeof(void *),
	};

	return field->kind == FM_KIND_STRUCT ? field->schema->size : sizes[field->kind];
}

/* The value is zeroed already. */
static void init_value(const struct fm_field *field, void *value)
{
	if (field->kind == FM_KIND_TEXT)
		*(char **)value = (char *)no_text;
	else if (field->kind == FM_KIND_REAL)
		*(double *)value = NAN;
	else if (field->kind == FM_KIND_COUNT)
		*(int64_t *)value = FM_NO_COUNT;
	else if (field->kind == FM_KIND_ANSWER)
		*(enum fm_answer *)value = FM_UNANSWERED;
	else if (field->kind == FM_KIND_STRUCT)
		FM_FIELDS(inner, field->schema)
			if (!inner->is_list)
				init_value(inner, (char *)value + inner->offset);
}

static struct fm_field field_of(const struct fm_schema *schema, bool is_list)
{
	return (struct fm_field){.kind = FM_KIND_STRUCT, .is_list = is_list, .schema = schema};
}

void fm_struct_init(const struct fm_schema *schema, void *object)
{
	const struct fm_field whole = field_of(schema, false);

	memset(object, 0, schema->size);
	init_value(&whole, object);
}

void *fm_struct_new(const struct fm_schema *schema)
{
	void *object = fm_alloc(1, schema->size);

	fm_struct_init(schema, object);
	return object;
}

static void clear_value(const struct fm_field *field, void *value)
{
	if (field->kind == FM_KIND_STRUCT) {
		fm_struct_clear(field->schema, value);
		return;
	}
	if (field->kind == FM_KIND_TEXT)
		fm_set_text((char **)value, NULL);
	if (field->kind == FM_KIND_JSON)
		json_decref(*(json_t **)value);
	if (field->kind == FM_KIND_POINTER && fm_pointer_at(value)) {
		fm_struct_clear(field->schema, fm_pointer_at(value));
		free(fm_pointer_at(value));
	}
	memset(value, 0, fm_item_size(field));
	init_value(field, value);
}

void fm_field_clear(const struct fm_field *field, void *member)
{
	struct fm_any_list *list = member;

	if (!field->is_list) {
		clear_value(field, member);
		return;
	}
	for (size_t i = 0; i < list->count; i++)
		clear_value(field, fm_item_at(field, list, i));
	free(list->items);
	*list = (struct fm_any_list){0};
}

void fm_struct_clear(const struct fm_schema *schema, void *object)
{
	if (schema->release)
		schema->release(object);
	FM_FIELDS(field, schema)
		fm_field_clear(field, (char *)object + field->offset);
}

void fm_list_reserve(const struct fm_field *field, struct fm_any_list *list, size_t count)
{
	if (list->items && count <= list->capacity)
		return;
	/* An empty list only needs an address. */
	list->items = fm_resize(list->items, count, count ? fm_item_size(field) : 1);
	list->capacity = count;
}

void *fm_item_append(const struct fm_field *field, struct fm_any_list *list)
{
	if (list->count >= list->capacity)
		fm_list_reserve(field, list, FM_MAX(2 * list->count, 1U));

	void *item = fm_item_at(field, list, list->count++);

	memset(item, 0, fm_item_size(field));
	init_value(field, item);
	return item;
}

/* Onto a value that is absent. */
static void copy_member(const struct fm_field *field, void *to, const void *from);

static void copy_fields(const struct fm_schema *schema, void *to, const void *from)
{
	FM_FIELDS(field, schema)
		copy_member(field, (char *)to + field->offset, (const char *)from + field->offset);
}

static void copy_value(const struct fm_field *field, void *to, const void *from)
{
	if (field->kind == FM_KIND_STRUCT) {
		copy_fields(field->schema, to, from);
	} else if (field->kind == FM_KIND_TEXT) {
		fm_set_text((char **)to, *(char *const *)from);
	} else if (field->kind == FM_KIND_JSON) {
		*(json_t **)to = json_deep_copy(*(json_t *const *)from);
	} else if (field->kind == FM_KIND_POINTER && fm_pointer_at(from)) {
		copy_fields(field->schema, fm_pointer_new(field, to), fm_pointer_at(from));
	} else {
		memcpy(to, from, fm_item_size(field));
	}
}

static void copy_member(const struct fm_field *field, void *to, const void *from)
{
	const struct fm_any_list *source = from;
	struct fm_any_list *list = to;

	if (!field->is_list) {
		copy_value(field, to, from);
	} else if (source->items) {
		if (!list->items)
			fm_list_reserve(field, list, source->count);
		for (size_t i = 0; i < source->count; i++)
			copy_value(field, fm_item_append(field, list),
				   fm_item_at(field, source, i));
	}
}

void fm_struct_copy(const struct fm_schema *schema, void *to, const void *from)
{
	fm_struct_clear(schema, to);
	copy_fields(schema, to, from);
}

bool fm_field_present(const struct fm_field *field, const void *member)
{
	if (field->is_list)
		return ((const struct fm_any_list *)member)->items != NULL;
	switch (field->kind) {
	case FM_KIND_TEXT:
		return *(char *const *)member && **(char *const *)member;
	case FM_KIND_REAL:
		return isfinite(*(const double *)member);
	case FM_KIND_COUNT:
		return *(const int64_t *)member >= 0;
	case FM_KIND_BOOL:
		return *(const bool *)member;
	case FM_KIND_ANSWER:
		return *(const enum fm_answer *)member != FM_UNANSWERED;
	case FM_KIND_ENUM:
		return *(const unsigned *)member != 0;
	case FM_KIND_STRUCT:
		return fm_struct_present(field->schema, member);
	default:
		return fm_pointer_at(member) != NULL;
	}
}

bool fm_struct_present(const struct fm_schema *schema, const void *object)
{
	FM_FIELDS(field, schema)
		if (fm_field_present(field, (const char *)object + field->offset))
			return true;
	return false;
}

void *fm_list_append(const struct fm_schema *schema, void *list)
{
	const struct fm_field field = field_of(schema, true);

	return fm_item_append(&field, list);
}

void fm_list_clear(const struct fm_schema *schema, void *list)
{
	const struct fm_field field = field_of(schema, true);

	fm_field_clear(&field, list);
}

void fm_list_extend(const struct fm_schema *schema, void *list, const void *from)
{
	const struct fm_field field = field_of(schema, true);

	copy_member(&field, list, from);
}

static const struct fm_field text_list = {.kind = FM_KIND_TEXT, .is_list = true};
static const struct fm_field count_list = {.kind = FM_KIND_COUNT, .is_list = true};

void fm_texts_add(struct fm_texts *texts, const char *text)
{
	fm_set_text((char **)fm_item_append(&text_list, (struct fm_any_list *)texts), text);
}

bool fm_texts_have(const struct fm_texts *texts, const char *text)
{
	FM_FOR(item, *texts)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

void fm_texts_free(struct fm_texts *texts)
{
	fm_field_clear(&text_list, texts);
}

void fm_counts_add(struct fm_counts *counts, int64_t count)
{
	*(int64_t *)fm_item_append(&count_list, (struct fm_any_list *)counts) = count;
}
