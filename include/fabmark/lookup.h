/* Reads a document that may hold anything: what is missing or of the wrong type reads as absent. */
#ifndef FABMARK_LOOKUP_H
#define FABMARK_LOOKUP_H

#include <jansson.h>
#include <math.h>

#include "fabmark/base.h"

/* Runs a statement with item and item_index set for each element. Only an array has any. */
#define FM_EACH(item, array) \
	for (const json_t *(item), *item##_all = (array); item##_all; item##_all = NULL) \
		for (size_t item##_index = 0; ((item) = json_array_get(item##_all, item##_index)); \
		     item##_index++)

/* A path is keys and array indices between dots: "ends.0.device". Absent is NULL, NAN or "". */
const json_t *fm_at(const json_t *json, const char *path);
double fm_number_at(const json_t *json, const char *path);
const char *fm_text_at(const json_t *json, const char *path);
size_t fm_count_at(const json_t *json, const char *path);
bool fm_text_is(const json_t *json, const char *path, const char *text);

/* JSON null for what is not finite. */
json_t *fm_json_number(double value);

/* The array under a key, made on first use. Objects keep their keys in the order of arrival. */
json_t *fm_group(json_t *groups, const char *key);
void fm_group_add(json_t *groups, const char *key, const json_t *item);

/* An array of an object's keys, for FM_EACH. */
json_t *fm_keys(const json_t *object);

#endif
