/* Helpers for JSON that has no schema (see schema.h). */
#ifndef FABMARK_JSON_H
#define FABMARK_JSON_H

#include <jansson.h>

/* Text from the environment or a provider need not be UTF-8; then all but its ASCII becomes '?'. */
json_t *fm_json_string(const char *text);

/* "" for anything but a string. */
static inline const char *fm_text_of(const json_t *json)
{
	return json_is_string(json) ? json_string_value(json) : "";
}

/* Runs a statement with item and item_index set for each element. Only an array has any. */
#define FM_EACH(item, array) \
	for (const json_t *(item), *item##_all = (array); item##_all; item##_all = NULL) \
		for (size_t item##_index = 0; ((item) = json_array_get(item##_all, item##_index)); \
		     item##_index++)

#endif
