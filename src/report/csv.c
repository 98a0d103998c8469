/* One line per row, with the same columns for every command. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/pairs.h"
#include "report/origin.h"
#include "report/wording.h"

/* The end whose device is the row's own: the first initiator. NULL if it has none. */
static const struct fm_row_end *first_end(const struct fm_row *row)
{
	int64_t first = INT64_MAX;

	FM_FOR(flow, row->flows)
		if (flow->from >= 0)
			first = FM_MIN(first, flow->from);
	if (first == INT64_MAX)
		return row->ends.count ? row->ends.items : NULL;
	return fm_row_end_of(row, first);
}

/* The distinct devices, or addresses, of the other agents. */
static struct fm_phrase of_peers(const struct fm_row *row, bool addresses)
{
	const struct fm_row_end *own = first_end(row);
	struct fm_groups distinct = {0};

	FM_FOR(end, row->ends)
		if (!own || end->agent != own->agent)
			fm_groups_at(&distinct, addresses ? end->address : end->device);

	struct fm_phrase words = fm_join_keys(&distinct, " ");

	fm_groups_free(&distinct);
	return words;
}

static struct fm_phrase peer_devices(const struct fm_row *row)
{
	return of_peers(row, false);
}

static struct fm_phrase peer_addresses(const struct fm_row *row)
{
	return of_peers(row, true);
}

static struct fm_phrase own_address(const struct fm_row *row)
{
	const struct fm_row_end *own = first_end(row);

	return fm_phrase("%s", own ? own->address : "");
}

static struct fm_phrase path_status(const struct fm_row *row)
{
	return fm_phrase("%s", fm_path_status_names[fm_row_path_status(row)]);
}

static struct fm_phrase memory_kinds(const struct fm_row *row)
{
	return fm_phrase("%s", *row->memory ? row->memory : fm_memory_type_names[FM_MEMORY_HOST]);
}

static struct fm_phrase slowest_host(const struct fm_row *row)
{
	const struct fm_row_host *host = FM_ITEM(row->hosts, (size_t)row->slowest_host);

	return fm_phrase("%s", host ? host->host : "");
}

static struct fm_phrase uncertain_percentiles(const struct fm_row *row)
{
	struct fm_phrase words = {""};

	FM_FOR(name, row->figures.latency.uncertain)
		fm_phrase_add(&words, " ", *name);
	return words;
}

static struct fm_phrase notice_codes(const struct fm_row *row)
{
	struct fm_phrase words = {""};

	FM_FOR(notice, row->notices)
		fm_phrase_add(&words, " ", notice->code);
	return words;
}

/* The flags of the limits that the row met, or of those that it missed. */
static struct fm_phrase limits_with(const struct fm_row *row, enum fm_answer met)
{
	struct fm_phrase words = {""};

	FM_FOR(limit, row->limits)
		if (limit->met == met)
			fm_phrase_add(&words, " ", fm_limit_flag_names[limit->limit]);
	return words;
}

static struct fm_phrase limits_met(const struct fm_row *row)
{
	return limits_with(row, FM_YES);
}

static struct fm_phrase limits_missed(const struct fm_row *row)
{
	return limits_with(row, FM_NO);
}

static struct fm_phrase swept_settings(const struct fm_row *row)
{
	struct fm_phrase words = {""};
	const char *key;
	json_t *value;

	json_object_foreach(row->sweep, key, value) {
		/* A rate is an object with one member, which names its unit. */
		const char *unit = json_object_iter_key(json_object_iter(value));
		struct fm_phrase name = unit ? fm_phrase("%s.%s", key, unit) : fm_phrase("%s", key);
		struct fm_phrase text = fm_phrase_of(unit ? json_object_get(value, unit) : value);

		fm_phrase_add(&words, " ", fm_phrase("%s=%s", name.text, text.text).text);
	}
	return words;
}

/* The cells that all rows of a result have in common. */
struct run_cells {
	char *started, *hosts, *tags;
	int64_t host_count;
};

#define OF_RUN(member) FM_FIELD(run_cells, member, .schema = &fm_result_schema)
#define OF_RAILS(member, key) FM_FIELD_AS(fm_row_rail, member, key, .schema = &fm_row_rail_schema)

/* Each is a member of the row, its rails or the run, or has a function. New ones go last. */
static const struct column {
	struct fm_field field;
	struct fm_phrase (*text)(const struct fm_row *row);
} columns[] = {
	{FM_FIELD_AS(fm_row, key, "case"), NULL},
	{FM_FIELD(fm_row, name), NULL},
	{FM_ENUM(fm_row, status, fm_row_status_names), NULL},
	{FM_FIELD(fm_row, reason), NULL},
	{FM_FIELD(fm_row, provider), NULL},
	{FM_FIELD(fm_row, endpoint), NULL},
	{FM_FIELD(fm_row, device), NULL},
	{FM_FIELD(fm_row, pattern), NULL},
	{FM_FIELD(fm_row, op), NULL},
	{FM_FIELD(fm_row, size), NULL},
	{FM_FIELD(fm_row, depth), NULL},
	{FM_FIELD(fm_row, window), NULL},
	{FM_FIELD(fm_row, workload), NULL},
	{FM_FIELD(fm_row, figures.seconds), NULL},
	{FM_FIELD(fm_row, figures.ops_per_second), NULL},
	{FM_FIELD(fm_row, figures.bytes_per_second), NULL},
	{FM_FIELD(fm_row, offered_per_second), NULL},
	{FM_FIELD(fm_row, figures.ops.offered), NULL},
	{FM_FIELD(fm_row, figures.ops.completed), NULL},
	{FM_FIELD(fm_row, figures.ops.failed), NULL},
	{FM_FIELD(fm_row, figures.ops.dropped), NULL},
	{FM_FIELD(fm_row, figures.ops.unfinished), NULL},
	{FM_FIELD(fm_row, figures.ops.received), NULL},
	{FM_FIELD(fm_row, figures.ops.lost), NULL},
	{FM_FIELD(fm_row, figures.ops.duplicates), NULL},
	{FM_FIELD(fm_row, figures.ops.reordered), NULL},
	{FM_FIELD(fm_row, figures.ops.retries), NULL},
	{FM_FIELD(fm_row, figures.latency.kind), NULL},
	{FM_FIELD(fm_row, figures.latency.count), NULL},
	{FM_FIELD(fm_row, figures.latency.min_ns), NULL},
	{FM_FIELD(fm_row, figures.latency.mean_ns), NULL},
	{FM_FIELD(fm_row, figures.latency.p50_ns), NULL},
	{FM_FIELD(fm_row, figures.latency.p90_ns), NULL},
	{FM_FIELD(fm_row, figures.latency.p99_ns), NULL},
	{FM_FIELD(fm_row, figures.latency.p999_ns), NULL},
	{FM_FIELD(fm_row, figures.latency.p9999_ns), NULL},
	{FM_FIELD(fm_row, figures.latency.max_ns), NULL},
	{FM_VALUES(fm_row, figures.latency.uncertain), uncertain_percentiles},
	{FM_FIELD(fm_row, cpu.cores), NULL},
	{FM_FIELD(fm_row, cpu.ns_per_op), NULL},
	{FM_FIELD(fm_row, fairness), NULL},
	{FM_FIELD(fm_row, latency_fairness), NULL},
	{FM_FIELD(fm_row, idle_intervals), NULL},
	{FM_FIELD(fm_row, start_skew_ns), NULL},
	{FM_FIELD(fm_row, verified_bytes), NULL},
	{FM_FIELD(fm_row, sweep), swept_settings},
	{FM_STRUCTS(fm_row, notices, fm_row_notice), notice_codes},
	{FM_FIELD(fm_row, pair.from_host), NULL},
	{FM_FIELD(fm_row, pair.to_host), NULL},
	{FM_FIELD(fm_row, pair.rail), NULL},
	{FM_ENUM(fm_row, pair.finding, fm_finding_names), NULL},
	{{.key = "peer_device"}, peer_devices},
	{{.key = "address"}, own_address},
	{{.key = "peer_address"}, peer_addresses},
	{{.key = "path"}, path_status},
	{FM_FIELD(fm_row, link_share), NULL},
	{OF_RAILS(device, "rails"), NULL},
	{OF_RAILS(bytes_per_second, "rail_bytes_per_second"), NULL},
	{OF_RAILS(alone_bytes_per_second, "rail_alone_bytes_per_second"), NULL},
	{{.key = "memory"}, memory_kinds},
	{FM_FIELD(fm_row, transfer), NULL},
	{OF_RUN(started), NULL},
	{OF_RUN(hosts), NULL},
	{OF_RUN(host_count), NULL},
	{OF_RUN(tags), NULL},
	{{.key = "limits_met"}, limits_met},
	{{.key = "limits_missed"}, limits_missed},
	{FM_FIELD_AS(fm_row, collective.name, "collective"), NULL},
	{FM_FIELD(fm_row, collective.algorithm), NULL},
	{FM_FIELD(fm_row, collective.ranks), NULL},
	{FM_FIELD_AS(fm_row, collective.bytes, "collective_bytes"), NULL},
	{FM_FIELD(fm_row, collective.reduced), NULL},
	{FM_FIELD(fm_row, collective.time_ns), NULL},
	{FM_FIELD(fm_row, collective.algbw_bytes_per_second), NULL},
	{FM_FIELD(fm_row, collective.busbw_bytes_per_second), NULL},
	{FM_FIELD(fm_row, collective.busbw_link_share), NULL},
	{FM_FIELD_AS(fm_row, collective.slowest_link.from_host, "slowest_link_from"), NULL},
	{FM_FIELD_AS(fm_row, collective.slowest_link.to_host, "slowest_link_to"), NULL},
	{FM_FIELD(fm_row, slowest_host), slowest_host},
	{FM_FIELD(fm_row, reply_size), NULL},
	{FM_FIELD(fm_row, fan_out), NULL},
	{FM_FIELD(fm_row, reply_bytes_per_second), NULL},
	{FM_FIELD_AS(fm_row, size_distribution.file, "size_distribution"), NULL},
	{FM_FIELD(fm_row, size_distribution.mean_size), NULL},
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

/* One word per rail, in the same order in each column. */
static void write_rails(FILE *out, const struct fm_row *row, const struct fm_field *field)
{
	char *text = fm_format("%s", "");

	FM_FOR(rail, row->rails) {
		json_t *value = fm_field_encode(field, rail);
		struct fm_phrase word = json_is_real(value)
						? fm_phrase("%.15g", json_real_value(value))
						: fm_phrase_of(value);
		char *longer =
			fm_format("%s%s%s", text, *text ? " " : "", *word.text ? word.text : "nan");

		json_decref(value);
		free(text);
		text = longer;
	}
	write_text(out, text);
	free(text);
}

static void write_cell(FILE *out, const struct column *column, const struct fm_row *row,
		       const struct run_cells *run)
{
	if (column->field.schema == &fm_row_rail_schema) {
		write_rails(out, row, &column->field);
		return;
	}
	if (column->text) {
		write_text(out, column->text(row).text);
		return;
	}

	bool of_run = column->field.schema == &fm_result_schema;
	json_t *value = fm_field_encode(&column->field, of_run ? (const void *)run : row);

	if (json_is_string(value))
		write_text(out, json_string_value(value));
	else if (!json_is_null(value))
		json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	json_decref(value);
}

struct lines {
	FILE *out;
	const struct run_cells *run;
};

static void write_line(const struct fm_row *row, void *context)
{
	const struct lines *lines = context;

	for (size_t i = 0; i < FM_COUNT(columns); i++) {
		fputs(i ? "," : "", lines->out);
		write_cell(lines->out, &columns[i], row, lines->run);
	}
	fputc('\n', lines->out);
}

void fm_write_csv_rows(FILE *out, const struct fm_result *result)
{
	struct fm_origin origin = fm_origin_of(result);
	const struct run_cells run = {origin.started, fm_host_words(&origin),
				      fm_tag_words(origin.tags), origin.host_count};

	fm_result_each_row(result, write_line, &(struct lines){out, &run});
	fm_result_each_compact_case(result, write_line, &(struct lines){out, &run});
	free(run.hosts);
	free(run.tags);
	FM_CLEAR(fm_origin, &origin);
}

void fm_render_csv(FILE *out, const void *result)
{
	for (size_t i = 0; i < FM_COUNT(columns); i++)
		fprintf(out, "%s%s", i ? "," : "", fm_field_name(&columns[i].field));
	fputc('\n', out);
	fm_write_csv_rows(out, result);
}
