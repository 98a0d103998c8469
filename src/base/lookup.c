#include "fabmark/lookup.h"

#include <stdlib.h>
#include <string.h>

const json_t *fm_at(const json_t *json, const char *path)
{
	while (json && *path) {
		char key[64];
		size_t length = strcspn(path, ".");

		if (length >= sizeof(key))
			return NULL;
		memcpy(key, path, length);
		key[length] = '\0';
		if (json_is_array(json) && key[0] >= '0' && key[0] <= '9')
			json = json_array_get(json, strtoul(key, NULL, 10));
		else
			json = json_object_get(json, key);
		path += length + (path[length] == '.');
	}
	return json_is_null(json) ? NULL : json;
}

double fm_number_at(const json_t *json, const char *path)
{
	const json_t *value = fm_at(json, path);
	/* Nothing measured is this large, and what is smaller converts to an integer safely. */
	bool usable = json_is_number(value) && fabs(json_number_value(value)) < 0x1p62;

	return usable ? json_number_value(value) : NAN;
}

const char *fm_text_at(const json_t *json, const char *path)
{
	const char *text = json_string_value(fm_at(json, path));

	return text ? text : "";
}

size_t fm_count_at(const json_t *json, const char *path)
{
	return json_array_size(fm_at(json, path));
}

bool fm_text_is(const json_t *json, const char *path, const char *text)
{
	return strcmp(fm_text_at(json, path), text) == 0;
}

json_t *fm_json_number(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

json_t *fm_group(json_t *groups, const char *key)
{
	if (!json_object_get(groups, key))
		json_object_set_new_nocheck(groups, key, json_array());
	return json_object_get(groups, key);
}

void fm_group_add(json_t *groups, const char *key, const json_t *item)
{
	json_array_append(fm_group(groups, key), (json_t *)item);
}

json_t *fm_keys(const json_t *object)
{
	json_t *keys = json_array();
	const char *key;
	const json_t *value;

	json_object_foreach((json_t *)object, key, value)
		json_array_append_new(keys, json_string_nocheck(key));
	return keys;
}
