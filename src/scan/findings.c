/* A classified rail as rows and as a verdict in words. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/json.h"
#include "fabmark/lookup.h"
#include "scan/scan.h"

static const char *const finding_names[] = {NULL, "ok", "slow", "dead"};

static const char *rail_name(const struct fm_scan_rail *rail)
{
	return rail->model ? rail->name.text : NULL;
}

static json_t *link_fields(const struct fm_scan_rail *rail, struct fm_way way)
{
	enum fm_finding finding = rail->matrix.cells[fm_scan_index(rail, way)].finding;

	return json_pack("{si si ss ss ss? ss?}", "from", (int)way.from, "to", (int)way.to,
			 "from_host", fm_session_name(rail->session, way.from), "to_host",
			 fm_session_name(rail->session, way.to), "rail", rail_name(rail), "finding",
			 finding_names[finding]);
}

static void add_rows(const struct fm_scan_rail *rail, enum fm_scan_metric metric, json_t *rows)
{
	for (uint32_t from = 0; from < rail->matrix.size; from++) {
		for (uint32_t to = 0; to < rail->matrix.size; to++) {
			struct fm_way way = {from, to, metric};
			const struct fm_scan_case *tried = &rail->cases[fm_scan_index(rail, way)];

			if (from == to)
				continue;
			json_object_update_new(tried->row, link_fields(rail, way));
			json_object_set_new(tried->row, "remeasured",
					    json_boolean(tried->alone > 0));
			json_array_append(rows, tried->row);
		}
	}
}

static struct fm_text show(enum fm_scan_metric metric, double value)
{
	return metric == FM_METRIC_LATENCY ? fm_show_time(value) : fm_show_bit_rate(value * 8);
}

/* "19.8 Mb/s against a median of 198 Mb/s" */
static char *shortfall(const struct fm_scan_matrix *matrix, enum fm_scan_metric metric,
		       double value)
{
	bool asked = matrix->asked[metric] > 0;

	return fm_format("%s against a %s of %s", show(metric, value).text,
			 asked ? "limit" : "median",
			 show(metric, asked ? matrix->limit[metric] : matrix->median[metric]).text);
}

static const char *failure_of(const struct fm_scan_rail *rail, struct fm_way way)
{
	const json_t *row = rail->cases[fm_scan_index(rail, way)].row;
	const char *reason = json_string_value(json_object_get(row, "reason"));

	return reason ? reason : "nothing arrived";
}

static void add_link(const struct fm_scan_rail *rail, struct fm_way way, json_t *links)
{
	const struct fm_scan_cell *cell = &rail->matrix.cells[fm_scan_index(rail, way)];
	json_t *link = link_fields(rail, way);

	if (cell->finding == FM_FINDING_DEAD) {
		json_object_set_new(link, "reason", json_string(failure_of(rail, way)));
	} else {
		char *figures = shortfall(&rail->matrix, way.metric, cell->value);

		json_object_set_new(
			link, "reason",
			json_sprintf("%s: %s",
				     way.metric == FM_METRIC_LATENCY ? "high latency" : "slow",
				     figures));
		free(figures);
	}
	json_array_append_new(links, link);
}

/* The ways in which a host can be bad, the most telling first. */
static const struct symptom {
	enum fm_finding finding;
	enum fm_scan_metric metric;
	bool inward;
	const char *words;
} symptoms[] = {
	{FM_FINDING_DEAD, FM_METRIC_LATENCY, false, "no data passes with"},
	{FM_FINDING_DEAD, FM_METRIC_BANDWIDTH, false, "streams fail to"},
	{FM_FINDING_DEAD, FM_METRIC_BANDWIDTH, true, "streams fail from"},
	{FM_FINDING_SLOW, FM_METRIC_BANDWIDTH, false, "slow to"},
	{FM_FINDING_SLOW, FM_METRIC_BANDWIDTH, true, "slow from"},
	{FM_FINDING_SLOW, FM_METRIC_LATENCY, false, "high latency to"},
	{FM_FINDING_SLOW, FM_METRIC_LATENCY, true, "high latency from"},
	{FM_FINDING_DEAD, FM_METRIC_LATENCY, true, "no data passes with"},
};

struct extent {
	uint32_t count, peers;
	uint32_t skipped; /* Of both: pairs that were given up without a try. */
	double typical;
	const char *failure; /* That of a case that ran, if one did. */
};

static struct extent extent_of(const struct fm_scan_rail *rail, uint32_t host,
			       const struct symptom *symptom)
{
	double *values = fm_alloc(rail->matrix.size, sizeof(*values));
	struct extent extent = {0};

	for (uint32_t peer = 0; peer < rail->matrix.size; peer++) {
		struct fm_way way = {symptom->inward ? peer : host, symptom->inward ? host : peer,
				     symptom->metric};
		const struct fm_scan_cell *cell = &rail->matrix.cells[fm_scan_index(rail, way)];
		struct fm_way first = fm_pair_way(
			(struct fm_host_pair){FM_MIN(host, peer), FM_MAX(host, peer)}, 0);
		bool silent =
			rail->matrix.cells[fm_scan_index(rail, first)].state == FM_CELL_FAILED;
		bool skipped = silent && rail->cases[fm_scan_index(rail, first)].given_up;

		if (!fm_matrix_peer_counts(&rail->matrix, host, peer))
			continue;
		extent.peers++;
		if (cell->finding != symptom->finding)
			continue;
		values[extent.count++] = cell->value;
		extent.skipped += skipped;
		if (!extent.failure || (!skipped && extent.count == extent.skipped + 1))
			extent.failure = failure_of(rail, silent ? first : way);
	}
	extent.typical = fm_metric_median(symptom->metric, values, extent.count);
	free(values);
	return extent;
}

static json_t *host_reason(const struct fm_scan_rail *rail, uint32_t host)
{
	const struct symptom *symptom = symptoms;
	struct extent most = {0};

	for (size_t i = 0; i < FM_COUNT(symptoms); i++) {
		struct extent extent = extent_of(rail, host, &symptoms[i]);

		if (extent.count > most.count) {
			most = extent;
			symptom = &symptoms[i];
		}
	}

	char *figures = shortfall(&rail->matrix, symptom->metric, most.typical);
	char untried[48] = "";

	if (most.skipped > 0)
		fm_print(untried, sizeof(untried), " tried (%u more skipped)", most.skipped);

	json_t *reason = json_sprintf("%s %u of %u peers%s: %s", symptom->words,
				      most.count - most.skipped, most.peers - most.skipped, untried,
				      symptom->finding == FM_FINDING_DEAD ? most.failure : figures);

	free(figures);
	return reason;
}

static json_t *bad_host(const struct fm_session *session, uint32_t host, const char *rail,
			enum fm_finding finding, json_t *reason)
{
	return json_pack("{si ss ss? ss so?}", "agent", (int)host, "host",
			 fm_session_name(session, host), "rail", rail, "finding",
			 finding_names[finding], "reason", reason);
}

static void add_bad_hosts_and_links(const struct fm_scan_rail *rail, json_t *verdict)
{
	const struct fm_scan_matrix *matrix = &rail->matrix;

	for (uint32_t host = 0; host < matrix->size; host++) {
		if (matrix->hosts[host].round > 0)
			json_array_append_new(json_object_get(verdict, "bad_hosts"),
					      bad_host(rail->session, host, rail_name(rail),
						       matrix->hosts[host].finding,
						       host_reason(rail, host)));
		for (struct fm_way way = {.from = host}; way.to < matrix->size; way.to++)
			if (fm_matrix_is_bad_link(matrix, way.from, way.to, &way.metric))
				add_link(rail, way, json_object_get(verdict, "bad_links"));
	}
}

void fm_scan_report(const struct fm_scan_rail *rail, json_t *result)
{
	const struct fm_scan_matrix *matrix = &rail->matrix;
	json_t *verdict = json_object_get(result, "verdict");

	for (enum fm_scan_metric metric = 0; metric < FM_METRIC_COUNT; metric++)
		add_rows(rail, metric, json_object_get(result, "results"));
	json_array_append_new(
		json_object_get(verdict, "references"),
		json_pack(
			"{ss? so so so so}", "rail", rail_name(rail), "median_latency_ns",
			fm_json_number(matrix->median[FM_METRIC_LATENCY]), "max_latency_ns",
			fm_json_number(matrix->limit[FM_METRIC_LATENCY]), "median_bytes_per_second",
			fm_json_number(matrix->median[FM_METRIC_BANDWIDTH]), "min_bytes_per_second",
			fm_json_number(matrix->limit[FM_METRIC_BANDWIDTH])));
	/* Its suspects have not all had their second chance. */
	if (!fm_session_interrupted(rail->session))
		add_bad_hosts_and_links(rail, verdict);
}

json_t *fm_verdict_new(void)
{
	return json_pack("{s[] s[] s[]}", "bad_hosts", "bad_links", "references");
}

void fm_verdict_add_losses(json_t *verdict, const struct fm_session *session)
{
	size_t place = 0;

	for (uint32_t host = 0; host < fm_session_size(session); host++) {
		const char *loss = fm_session_loss(session, host),
			   *name = fm_session_name(session, host);

		if (!loss)
			continue;
		if (strncmp(loss, name, strlen(name)) == 0 &&
		    strncmp(loss + strlen(name), ": ", 2) == 0)
			loss += strlen(name) + 2;
		json_array_insert_new(
			json_object_get(verdict, "bad_hosts"), place++,
			bad_host(session, host, NULL, FM_FINDING_DEAD, fm_json_string(loss)));
	}
}
