/* A classified rail as rows and as a verdict in words. */
#include <stdlib.h>
#include <string.h>

#include "scan/scan.h"

static const char *rail_name(const struct fm_scan_rail *rail)
{
	return rail->ports ? rail->name.text : NULL;
}

static void set_pair(const struct fm_scan_rail *rail, struct fm_way way, struct fm_row_pair *pair)
{
	pair->from = way.from;
	pair->to = way.to;
	fm_set_text(&pair->from_host, fm_session_name(rail->session, way.from));
	fm_set_text(&pair->to_host, fm_session_name(rail->session, way.to));
	fm_set_text(&pair->rail, rail_name(rail));
	pair->finding = rail->matrix.cells[fm_scan_index(rail, way)].finding;
}

static void store_cases(struct fm_scan_rail *rail, enum fm_scan_metric metric)
{
	for (uint32_t from = 0; from < rail->matrix.size; from++) {
		for (uint32_t to = 0; to < rail->matrix.size; to++) {
			struct fm_way way = {from, to, metric};
			struct fm_scan_case *tried = &rail->cases[fm_scan_index(rail, way)];
			const struct fm_scan_cell *cell =
				&rail->matrix.cells[fm_scan_index(rail, way)];

			if (from == to)
				continue;
			fm_scan_store_case(
				rail->store,
				&(struct fm_scan_outcome){
					fm_way_id(way),
					cell->state == FM_CELL_MEASURED ? cell->value : NAN,
					cell->finding, tried->alone > 0});
			fm_set_text(&tried->failure, NULL);
		}
	}
}

static struct fm_text show(enum fm_scan_metric metric, double value)
{
	return metric == FM_SCAN_LATENCY ? fm_show_time(value) : fm_show_bit_rate(value * 8);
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
	const char *reason = rail->cases[fm_scan_index(rail, way)].failure;

	return *reason ? reason : "nothing arrived";
}

static void add_link(const struct fm_scan_rail *rail, struct fm_way way, struct fm_verdict *verdict)
{
	const struct fm_scan_cell *cell = &rail->matrix.cells[fm_scan_index(rail, way)];
	struct fm_bad_link *link = FM_APPEND(fm_bad_link, &verdict->bad_links);

	set_pair(rail, way, &link->pair);
	if (cell->finding == FM_FINDING_DEAD) {
		fm_set_text(&link->reason, failure_of(rail, way));
		return;
	}

	char *figures = shortfall(&rail->matrix, way.metric, cell->value);

	fm_set_format(&link->reason, "%s: %s",
		      way.metric == FM_SCAN_LATENCY ? "high latency" : "slow", figures);
	free(figures);
}

/* The ways in which a host can be bad, the most telling first. */
static const struct symptom {
	enum fm_finding finding;
	enum fm_scan_metric metric;
	bool inward;
	const char *words;
} symptoms[] = {
	{FM_FINDING_DEAD, FM_SCAN_LATENCY, false, "no data passes with"},
	{FM_FINDING_DEAD, FM_SCAN_BANDWIDTH, false, "streams fail to"},
	{FM_FINDING_DEAD, FM_SCAN_BANDWIDTH, true, "streams fail from"},
	{FM_FINDING_SLOW, FM_SCAN_BANDWIDTH, false, "slow to"},
	{FM_FINDING_SLOW, FM_SCAN_BANDWIDTH, true, "slow from"},
	{FM_FINDING_SLOW, FM_SCAN_LATENCY, false, "high latency to"},
	{FM_FINDING_SLOW, FM_SCAN_LATENCY, true, "high latency from"},
	{FM_FINDING_DEAD, FM_SCAN_LATENCY, true, "no data passes with"},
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
	extent.typical = fm_scan_median(symptom->metric, values, extent.count);
	free(values);
	return extent;
}

static void set_host_reason(const struct fm_scan_rail *rail, uint32_t host, char **reason)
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
	fm_set_format(reason, "%s %u of %u peers%s: %s", symptom->words, most.count - most.skipped,
		      most.peers - most.skipped, untried,
		      symptom->finding == FM_FINDING_DEAD ? most.failure : figures);
	free(figures);
}

static struct fm_bad_host *add_host(const struct fm_session *session, uint32_t host,
				    enum fm_finding finding, struct fm_verdict *verdict)
{
	struct fm_bad_host *bad = FM_APPEND(fm_bad_host, &verdict->bad_hosts);

	bad->agent = host;
	fm_set_text(&bad->host, fm_session_name(session, host));
	bad->finding = finding;
	return bad;
}

static void add_bad_hosts_and_links(const struct fm_scan_rail *rail, struct fm_verdict *verdict)
{
	const struct fm_scan_matrix *matrix = &rail->matrix;

	for (uint32_t host = 0; host < matrix->size; host++) {
		if (matrix->hosts[host].round > 0) {
			struct fm_bad_host *bad =
				add_host(rail->session, host, matrix->hosts[host].finding, verdict);

			fm_set_text(&bad->rail, rail_name(rail));
			set_host_reason(rail, host, &bad->reason);
		}
		for (struct fm_way way = {.from = host}; way.to < matrix->size; way.to++)
			if (fm_matrix_is_bad_link(matrix, way.from, way.to, &way.metric))
				add_link(rail, way, verdict);
	}
}

void fm_scan_report(struct fm_scan_rail *rail, struct fm_result *result)
{
	const struct fm_scan_matrix *matrix = &rail->matrix;
	struct fm_scan_reference *reference =
		FM_APPEND(fm_scan_reference, &result->verdict->references);

	fm_set_text(&reference->rail, rail_name(rail));
	reference->median_latency_ns = matrix->median[FM_SCAN_LATENCY];
	reference->max_latency_ns = matrix->limit[FM_SCAN_LATENCY];
	reference->median_bytes_per_second = matrix->median[FM_SCAN_BANDWIDTH];
	reference->min_bytes_per_second = matrix->limit[FM_SCAN_BANDWIDTH];
	/* After an interrupt, not every suspect pair has been measured again. */
	if (!fm_session_interrupted(rail->session))
		add_bad_hosts_and_links(rail, result->verdict);
	for (enum fm_scan_metric metric = 0; metric < FM_SCAN_METRICS; metric++)
		store_cases(rail, metric);
}

void fm_verdict_add_losses(struct fm_verdict *verdict, const struct fm_session *session)
{
	struct fm_verdict lost;

	FM_INIT(fm_verdict, &lost);
	for (uint32_t host = 0; host < fm_session_size(session); host++) {
		const char *loss = fm_session_loss(session, host),
			   *name = fm_session_name(session, host);

		if (!loss)
			continue;
		if (strncmp(loss, name, strlen(name)) == 0 &&
		    strncmp(loss + strlen(name), ": ", 2) == 0)
			loss += strlen(name) + 2;
		fm_set_text(&add_host(session, host, FM_FINDING_DEAD, &lost)->reason, loss);
	}
	FM_EXTEND(fm_bad_host, &lost.bad_hosts, &verdict->bad_hosts);
	FM_CLEAR_LIST(fm_bad_host, &verdict->bad_hosts);
	verdict->bad_hosts = lost.bad_hosts;
}
