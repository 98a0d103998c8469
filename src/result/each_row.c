/* Goes through the cases of a result, wherever it keeps them. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/pairs.h"
#include "result/spool.h"

void fm_result_each_row(const struct fm_result *result, fm_row_fn *visit, void *context)
{
	const struct fm_spool *spool = result->pairs ? result->pairs->spool : NULL;

	if (!spool) {
		FM_FOR(row, result->results)
			visit(row, context);
		return;
	}
	FM_FOR(spooled, spool->rows) {
		struct fm_row row;

		fm_spool_row(spool, *spooled, &row);
		visit(&row, context);
		FM_CLEAR(fm_row, &row);
	}
}

const struct fm_row *fm_result_sample(const struct fm_result *result, const char *rail,
				      enum fm_pair_case kind)
{
	const struct fm_row *sample = NULL;

	FM_FOR(row, result->results)
		if (strcmp(row->pair.rail, rail) == 0 &&
		    strcmp(row->name, fm_pair_case_names[kind]) == 0 && !fm_row_ok(sample))
			sample = row;
	return sample;
}

/* A key names its pair between the work and the rail. */
static char *pair_words(const struct fm_row_pair *pair)
{
	return fm_format(" %jd->%jd %s -> %s", (intmax_t)pair->from, (intmax_t)pair->to,
			 pair->from_host, pair->to_host);
}

bool fm_result_rail_is_default(const struct fm_result *result, const char *rail)
{
	FM_FOR(row, result->results) {
		if (strcmp(row->pair.rail, rail) != 0)
			continue;

		char *words = pair_words(&row->pair);
		const char *at = strstr(row->key, words);
		bool ends_key = at && !at[strlen(words)];

		free(words);
		return ends_key;
	}
	return false;
}

static void set_key(struct fm_row *row, const struct fm_row *sample)
{
	char *theirs = pair_words(&sample->pair), *own = pair_words(&row->pair);
	const char *at = strstr(sample->key, theirs);

	if (at)
		fm_set_format(&row->key, "%.*s%s%s", (int)(at - sample->key), sample->key, own,
			      at + strlen(theirs));
	free(own);
	free(theirs);
}

static const char *name_of(const struct fm_result *result, int64_t agent)
{
	return (size_t)agent < result->agents.count ? result->agents.items[agent].name : "";
}

static void set_case(struct fm_row *row, const struct fm_pair_cell *cell, enum fm_pair_case kind)
{
	double value = cell->values[kind] > 0 ? cell->values[kind] : NAN;

	row->pair.finding = (enum fm_finding)cell->marks[kind].finding;
	*(kind == FM_PAIR_LATENCY ? &row->figures.latency.p50_ns : &row->figures.bytes_per_second) =
		value;
	row->status = isnan(value) ? FM_ROW_SKIPPED : FM_ROW_OK;
	if (isnan(value) && row->pair.finding == FM_FINDING_DEAD)
		row->status = FM_ROW_FAILED;
}

static void start_like(struct fm_row *row, const struct fm_row *sample)
{
	fm_set_text(&row->pattern, sample->pattern);
	fm_set_text(&row->op, sample->op);
	fm_set_text(&row->provider, sample->provider);
	fm_set_text(&row->endpoint, sample->endpoint);
	fm_set_text(&row->figures.latency.kind, sample->figures.latency.kind);
	row->size = sample->size;
	row->depth = sample->depth;
}

static void visit_cases(const struct fm_result *result, const struct fm_rail_pairs *rail,
			enum fm_pair_case kind, fm_row_fn *visit, void *context)
{
	const struct fm_row *sample = fm_result_sample(result, rail->name, kind);
	struct fm_row row;

	FM_INIT(fm_row, &row);
	fm_set_text(&row.name, fm_pair_case_names[kind]);
	fm_set_text(&row.pair.rail, rail->name);
	if (sample)
		start_like(&row, sample);
	FM_FOR(cells, rail->senders) {
		row.pair.from = cells - rail->senders.items;
		fm_set_text(&row.pair.from_host, name_of(result, row.pair.from));
		FM_FOR(cell, *cells) {
			if (cell->marks[kind].has_row ||
			    (!cell->marks[kind].finding && cell->values[kind] == 0))
				continue;
			row.pair.to = cell->to;
			fm_set_text(&row.pair.to_host, name_of(result, cell->to));
			set_case(&row, cell, kind);
			if (sample)
				set_key(&row, sample);
			visit(&row, context);
		}
	}
	FM_CLEAR(fm_row, &row);
}

void fm_result_each_compact_case(const struct fm_result *result, fm_row_fn *visit, void *context)
{
	if (!result->pairs)
		return;
	FM_FOR(rail, result->pairs->rails)
		for (enum fm_pair_case kind = 0; kind < FM_PAIR_CASE_COUNT; kind++)
			visit_cases(result, rail, kind, visit, context);
}
