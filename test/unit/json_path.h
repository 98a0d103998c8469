/* For tests of what is written: values in JSON by a path of keys and indices, "ends.0.device". */
#ifndef FABMARK_TEST_JSON_PATH_H
#define FABMARK_TEST_JSON_PATH_H

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/base.h"
#include "fabmark/json.h"

/* NULL if the value is missing or null. */
static inline const json_t *fm_at(const json_t *json, const char *path)
{
	while (json && *path) {
		size_t length = strcspn(path, ".");
		char *key = fm_format("%.*s", (int)length, path);

		json = json_is_array(json) ? json_array_get(json, strtoul(key, NULL, 10))
					   : json_object_get(json, key);
		free(key);
		path += length + (path[length] == '.');
	}
	return json_is_null(json) ? NULL : json;
}

static inline double fm_number_at(const json_t *json, const char *path)
{
	const json_t *value = fm_at(json, path);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

static inline const char *fm_text_at(const json_t *json, const char *path)
{
	return fm_text_of(fm_at(json, path));
}

static inline size_t fm_count_at(const json_t *json, const char *path)
{
	return json_array_size(fm_at(json, path));
}

static inline bool fm_text_is(const json_t *json, const char *path, const char *text)
{
	return strcmp(fm_text_at(json, path), text) == 0;
}

#endif
