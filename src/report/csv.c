/* One line to each row, with the same columns for every command. */
#include <stdlib.h>
#include <string.h>

#include "report/devices.h"

/* Each is named after the last key of its path, and new ones go last. See flatten for `ends`. */
static const char *const columns[] = {
	"case",
	"name",
	"status",
	"reason",
	"provider",
	"endpoint",
	"device",
	"pattern",
	"op",
	"size",
	"depth",
	"window",
	"workload",
	"seconds",
	"ops_per_second",
	"bytes_per_second",
	"offered_per_second",
	"ops.offered",
	"ops.completed",
	"ops.failed",
	"ops.dropped",
	"ops.unfinished",
	"ops.received",
	"ops.lost",
	"ops.duplicates",
	"ops.reordered",
	"ops.retries",
	"latency.kind",
	"latency.count",
	"latency.min_ns",
	"latency.mean_ns",
	"latency.p50_ns",
	"latency.p90_ns",
	"latency.p99_ns",
	"latency.p999_ns",
	"latency.p9999_ns",
	"latency.max_ns",
	"latency.uncertain",
	"cpu.cores",
	"cpu.ns_per_op",
	"fairness",
	"latency_fairness",
	"idle_intervals",
	"start_skew_ns",
	"verified_bytes",
	"sweep",
	"notices",
	"from_host",
	"to_host",
	"rail",
	"finding",
	"ends.peer_device",
	"ends.address",
	"ends.peer_address",
	"ends.path",
};

static void write_text(FILE *out, const char *text)
{
	char *plain = fm_plain(text);
	char first = plain[strspn(plain, " ")];
	/* Spreadsheets take these for the start of a formula, even inside quotes. */
	bool formula = first && strchr("=+-@", first);
	bool quoted = formula || strpbrk(plain, ",;\"");

	fputs(quoted ? "\"" : "", out);
	fputs(formula ? "'" : "", out);
	for (const char *at = plain; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	fputs(quoted ? "\"" : "", out);
	free(plain);
}

/* Names, notices' codes, or a sweep's key=value pairs, between spaces. */
static void write_list(FILE *out, const json_t *list)
{
	struct fm_phrase words = {""};
	const char *key;
	const json_t *value;

	FM_EACH(item, list)
		fm_phrase_add(&words, " ", fm_text_at(item, json_is_object(item) ? "code" : ""));
	json_object_foreach((json_t *)list, key, value) {
		/* A rate is an object of one member, which names its unit. */
		const char *unit = json_object_iter_key(json_object_iter((json_t *)value));
		struct fm_phrase name = unit ? fm_phrase("%s.%s", key, unit) : fm_phrase("%s", key);
		struct fm_phrase text = fm_phrase_of(unit ? json_object_get(value, unit) : value);

		fm_phrase_add(&words, " ", fm_phrase("%s=%s", name.text, text.text).text);
	}
	write_text(out, words.text);
}

static void write_value(FILE *out, const json_t *value)
{
	if (json_is_string(value))
		write_text(out, json_string_value(value));
	else if (json_is_array(value) || json_is_object(value))
		write_list(out, value);
	else if (value)
		json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

/* The distinct values of the ends but one. */
static json_t *of_peers(const json_t *row, const json_t *own, const char *field)
{
	json_t *distinct = json_object();

	FM_EACH(end, fm_at(row, "ends"))
		if (end != own && *fm_text_at(end, field))
			fm_group(distinct, fm_text_at(end, field));

	json_t *values = fm_keys(distinct);

	json_decref(distinct);
	return values;
}

/* A copy of the row, with what its columns say of all ends in place of their list. */
static json_t *flatten(const json_t *row)
{
	const json_t *own = fm_row_first_end(row);
	json_t *flat = json_copy((json_t *)row);

	json_object_set_new(flat, "ends",
			    json_pack("{so ss so ss}", "peer_device", of_peers(row, own, "device"),
				      "address", fm_text_at(own, "address"), "peer_address",
				      of_peers(row, own, "address"), "path", fm_row_path(row)));
	return flat;
}

void fm_render_csv(FILE *out, const json_t *document)
{
	for (size_t i = 0; i < FM_COUNT(columns); i++) {
		const char *dot = strchr(columns[i], '.');

		fprintf(out, "%s%s", i ? "," : "", dot ? dot + 1 : columns[i]);
	}
	fputc('\n', out);
	FM_EACH(row, fm_at(document, "results")) {
		json_t *flat = flatten(row);

		for (size_t i = 0; i < FM_COUNT(columns); i++) {
			fputs(i ? "," : "", out);
			write_value(out, fm_at(flat, columns[i]));
		}
		fputc('\n', out);
		json_decref(flat);
	}
}
