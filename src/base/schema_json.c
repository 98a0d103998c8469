/* The one encoder and the one decoder of structs that have a schema. */
#include "base/fields.h"
#include "fabmark/json.h"

/* Nothing measured is this large, and what is smaller converts to an integer safely. */
static const double too_large = 0x1p62;

static json_t *encode_value(const struct fm_field *field, const void *value)
{
	switch (field->kind) {
	case FM_KIND_TEXT:
		return fm_json_string(*(char *const *)value);
	case FM_KIND_REAL:
		return isfinite(*(const double *)value) ? json_real(*(const double *)value)
							: json_null();
	case FM_KIND_COUNT:
		return json_integer(*(const int64_t *)value);
	case FM_KIND_BOOL:
		return json_boolean(*(const bool *)value);
	case FM_KIND_ANSWER:
		return json_boolean(*(const enum fm_answer *)value == FM_YES);
	case FM_KIND_JSON:
		return fm_pointer_at(value) ? json_incref(fm_pointer_at(value)) : json_object();
	case FM_KIND_ENUM:
		return json_string(field->names[*(const unsigned *)value]);
	case FM_KIND_STRUCT:
		return fm_struct_encode(field->schema, value);
	default:
		return fm_struct_encode(field->schema, fm_pointer_at(value));
	}
}

static json_t *encode_list(const struct fm_field *field, const struct fm_any_list *list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list->count; i++)
		json_array_append_new(array, encode_value(field, fm_item_at(field, list, i)));
	return array;
}

static bool is_null_if_absent(const struct fm_field *field)
{
	if (field->if_absent == FM_ABSENT_USUAL)
		return !field->is_list && field->kind != FM_KIND_BOOL;
	return field->if_absent == FM_ABSENT_NULL;
}

json_t *fm_field_encode(const struct fm_field *field, const void *object)
{
	const void *member = (const char *)object + field->offset;

	if (is_null_if_absent(field) && !fm_field_present(field, member))
		return json_null();
	return field->is_list ? encode_list(field, member) : encode_value(field, member);
}

const char *fm_field_name(const struct fm_field *field)
{
	const char *dot = strrchr(field->key, '.');

	return dot ? dot + 1 : field->key;
}

static void encode_fields(const struct fm_schema *schema, const void *object, json_t *json)
{
	FM_FIELDS(field, schema) {
		const void *member = (const char *)object + field->offset;

		if (field->if_absent == FM_ABSENT_OMITTED && !fm_field_present(field, member))
			continue;
		if (!field->key)
			encode_fields(field->schema, member, json);
		else if (schema->is_tuple)
			json_array_append_new(json, fm_field_encode(field, object));
		else
			json_object_set_new_nocheck(json, field->key,
						    fm_field_encode(field, object));
	}
}

json_t *fm_struct_encode(const struct fm_schema *schema, const void *object)
{
	json_t *json = schema->is_tuple ? json_array() : json_object();

	encode_fields(schema, object, json);
	return json;
}

static double real_of(const json_t *json)
{
	bool usable = json_is_number(json) && fabs(json_number_value(json)) < too_large;

	return usable ? json_number_value(json) : NAN;
}

/* A tool that rewrites a document may turn 8 into 8.0. */
static int64_t count_of(const json_t *json)
{
	double real = real_of(json);

	if (!(real >= 0) || real != floor(real))
		return FM_NO_COUNT;
	return json_is_integer(json) ? json_integer_value(json) : (int64_t)real;
}

static unsigned enum_of(const char *const *names, const char *name)
{
	for (unsigned i = 0; name && names[i]; i++)
		if (strcmp(names[i], name) == 0)
			return i;
	return 0;
}

/* Onto a value that is absent. */
static void decode_value(const struct fm_field *field, void *value, const json_t *json)
{
	switch (field->kind) {
	case FM_KIND_TEXT:
		fm_set_text((char **)value, json_string_value(json));
		break;
	case FM_KIND_REAL:
		*(double *)value = real_of(json);
		break;
	case FM_KIND_COUNT:
		*(int64_t *)value = count_of(json);
		break;
	case FM_KIND_BOOL:
		*(bool *)value = json_is_true(json);
		break;
	case FM_KIND_ANSWER:
		if (json_is_boolean(json))
			*(enum fm_answer *)value = json_is_true(json) ? FM_YES : FM_NO;
		break;
	case FM_KIND_JSON:
		*(json_t **)value = json_is_null(json) ? NULL : json_incref((json_t *)json);
		break;
	case FM_KIND_ENUM:
		*(unsigned *)value = enum_of(field->names, json_string_value(json));
		break;
	case FM_KIND_STRUCT:
		fm_struct_decode(field->schema, value, json);
		break;
	case FM_KIND_POINTER:
		if (json_is_object(json))
			fm_struct_decode(field->schema, fm_pointer_new(field, value), json);
		break;
	}
}

static void decode_field(const struct fm_field *field, void *member, const json_t *json)
{
	fm_field_clear(field, member);
	if (!field->is_list) {
		decode_value(field, member, json);
	} else if (json_is_array(json)) {
		fm_list_reserve(field, member, json_array_size(json));
		for (size_t i = 0; i < json_array_size(json); i++)
			decode_value(field, fm_item_append(field, member), json_array_get(json, i));
	}
}

void fm_struct_decode(const struct fm_schema *schema, void *object, const json_t *json)
{
	FM_FIELDS(field, schema) {
		void *member = (char *)object + field->offset;

		if (!field->key) {
			fm_struct_decode(field->schema, member, json);
			continue;
		}

		const json_t *value =
			schema->is_tuple ? json_array_get(json, (size_t)(field - schema->fields))
					 : json_object_get(json, field->key);

		if (value)
			decode_field(field, member, value);
	}
}
