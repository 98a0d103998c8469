/* Starts a result, and writes documents as JSON. */
#include <string.h>
#include <time.h>

#include "config.h"
#include "fabmark/json.h"
#include "fabmark/pairs.h"
#include "result/spool.h"

/* Only these levels are indented: a line per number would triple the size of a large result. */
enum { OUTLINE_DEPTH = 3 };

void fm_result_start(struct fm_result *result, enum fm_command command, json_t *settings)
{
	char started[32];
	time_t now = time(NULL);
	struct tm utc;

	strftime(started, sizeof(started), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
	FM_INIT(fm_result, result);
	result->format = FM_RESULT_FORMAT;
	fm_set_text(&result->version, PACKAGE_VERSION);
	fm_set_text(&result->command, fm_command_names[command]);
	fm_set_text(&result->started, started);
	result->status = FM_RESULT_OK;
	result->settings = settings ? settings : json_object();
}

static bool holds_containers(json_t *json)
{
	const char *key;
	const json_t *value;
	size_t i;

	json_array_foreach(json, i, value)
		if (json_is_object(value) || json_is_array(value))
			return true;
	json_object_foreach(json, key, value)
		if (json_object_size(value) > 0 || json_array_size(value) > 0)
			return true;
	return false;
}

static void write_compact(FILE *out, const json_t *json)
{
	json_dumpf(json, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
}

/* `key` is NULL in an array. */
static void start_line(FILE *out, size_t index, int depth, const char *key)
{
	fprintf(out, "%s\n%*s", index ? "," : "", 2 * depth, "");
	if (!key)
		return;

	json_t *quoted = fm_json_string(key);

	write_compact(out, quoted);
	fputs(": ", out);
	json_decref(quoted);
}

static void write_outline(FILE *out, json_t *json, int depth)
{
	const char *key;
	json_t *value;
	size_t i;

	if (depth > OUTLINE_DEPTH ||
	    (depth == OUTLINE_DEPTH && !json_is_object(json_array_get(json, 0))) ||
	    (depth > 0 && !holds_containers(json))) {
		write_compact(out, json);
		return;
	}
	fputc(json_is_object(json) ? '{' : '[', out);
	json_array_foreach(json, i, value) {
		start_line(out, i, depth + 1, NULL);
		write_outline(out, value, depth + 1);
	}
	json_object_foreach(json, key, value) {
		start_line(out, i++, depth + 1, key);
		write_outline(out, value, depth + 1);
	}
	fprintf(out, "\n%*s%c", 2 * depth, "", json_is_object(json) ? '}' : ']');
}

void fm_render_json(FILE *out, const void *json)
{
	write_outline(out, (json_t *)json, 0);
	fputc('\n', out);
}

void fm_write_row(FILE *out, const struct fm_row *row)
{
	json_t *json = FM_ENCODE(fm_row, row);

	write_outline(out, json, 2);
	json_decref(json);
}

/* A long array is written one element at a time, because JSON takes many times more memory. */
struct array {
	FILE *out;
	size_t count;
};

static void start_element(struct array *array)
{
	if (array->count == 0)
		fputc('[', array->out);
	start_line(array->out, array->count++, 2, NULL);
}

static void end_array(const struct array *array)
{
	fputs(array->count ? "\n  ]" : "[]", array->out);
}

static void add_row(const struct fm_row *row, void *context)
{
	struct array *array = context;

	start_element(array);
	fm_write_row(array->out, row);
}

static void write_rows(FILE *out, const struct fm_result *result)
{
	struct array array = {out, 0};

	fm_result_each_row(result, add_row, &array);
	end_array(&array);
}

/* As they were read, with any fields that this version does not know. */
static void copy_rows(FILE *out, const struct fm_spool *spool)
{
	struct array array = {out, 0};

	FM_FOR(spooled, spool->rows) {
		json_t *row = fm_spool_json(spool, *spooled);

		start_element(&array);
		write_outline(out, row, 2);
		json_decref(row);
	}
	end_array(&array);
}

static void write_pairs(FILE *out, const struct fm_scan_pairs *pairs)
{
	struct array array = {out, 0};

	FM_FOR(rail, pairs->rails)
		for (size_t from = 0; from < rail->senders.count; from++) {
			if (rail->senders.items[from].count == 0)
				continue;

			json_t *sender = fm_pairs_encode(rail, from);

			start_element(&array);
			write_compact(out, sender);
			json_decref(sender);
		}
	end_array(&array);
}

static void write_document(FILE *out, const struct fm_result *result, json_t *json, bool is_copy)
{
	const struct fm_scan_pairs *pairs = result->pairs;
	const char *key;
	json_t *value;
	size_t i = 0;

	fputc('{', out);
	json_object_foreach(json, key, value) {
		bool is_rows = strcmp(key, FM_KEY(fm_result, results)) == 0;

		start_line(out, i++, 1, key);
		if (is_rows && !is_copy)
			write_rows(out, result);
		else if (is_rows && pairs && pairs->spool)
			copy_rows(out, pairs->spool);
		else if (strcmp(key, FM_KEY(fm_result, pairs)) == 0 && pairs && pairs->compact)
			write_pairs(out, pairs);
		else
			write_outline(out, value, 1);
	}
	fputs("\n}\n", out);
}

void fm_render_result(FILE *out, const void *data)
{
	const struct fm_result *result = data;
	struct fm_result without_rows = *result;

	without_rows.results = (struct fm_rows){0};
	if (result->pairs && !result->pairs->compact)
		without_rows.pairs = NULL;

	json_t *json = FM_ENCODE(fm_result, &without_rows);

	write_document(out, result, json, false);
	json_decref(json);
}

void fm_write_copy(FILE *out, const struct fm_result *result, json_t *rest)
{
	write_document(out, result, rest, true);
}
