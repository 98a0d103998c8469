#include "leader/end_counters.h"

#include <stdlib.h>

void fm_end_add_counters(struct fm_end *end, const json_t *counters)
{
	if (!counters)
		return;

	struct fm_counters change = fm_counters_from_json(counters, end->offer.provider);

	fm_counters_add(&end->counters, &change);
	fm_counters_free(&change);
}

void fm_end_total_counters(const struct fm_end *end, struct fm_counter_totals *totals)
{
	fm_counters_total(&end->counters, &end->offer, fm_offer_label(&end->offer).text, totals);
}

static void list_counters(const struct fm_end *end, struct fm_row_end *out)
{
	if (end->counters.ns == 0 && end->offer.medium != FM_MEDIUM_MEMORY)
		return;
	out->counters = json_object();
	out->inexact_counters = json_object();
	fm_counters_list(&end->counters, fm_offer_label(&end->offer).text, out->counters,
			 out->inexact_counters);
	if (end->counters.ns > 0)
		out->counter_seconds = (double)end->counters.ns / 1e9;
}

/* Nothing retransmits a datagram, so if all of them arrived, none was dropped on the way. */
static bool is_lossless(const struct fm_record *record, const struct fm_row *row)
{
	return record->ends->offer.endpoint == FM_ENDPOINT_DGRAM && fm_row_ok(row) &&
	       !fm_row_has_pattern(row, FM_PATTERN_SST) && row->figures.ops.lost == 0;
}

static void add_notice(void *notices, const char *code, const char *text)
{
	fm_row_notices_add(notices, code, "%s", text);
}

void fm_record_set_counters(const struct fm_record *record, struct fm_row *row)
{
	if (record->end_count == 0)
		return;

	struct fm_counted_end *ends = fm_alloc(record->end_count, sizeof(*ends));
	struct fm_device_label *labels = fm_alloc(record->end_count, sizeof(*labels));

	for (size_t i = 0; i < record->end_count; i++) {
		const struct fm_end *end = &record->ends[i];

		list_counters(end, &row->ends.items[i]);
		labels[i] = fm_offer_label(&end->offer);
		ends[i].host = end->host;
		ends[i].host_id = end->host_id;
		ends[i].device = labels[i].text;
		fm_end_total_counters(end, &ends[i].totals);
		fm_counters_sum_up_loss(&ends[i].totals, &row->ends.items[i].loss);
		if (end->counters.missed)
			fm_row_notices_add(&row->notices, "counters-unread",
					   "the counters of %s on %s could not be read in time; "
					   "the figures are not affected",
					   labels[i].text, end->host);
	}
	fm_counters_explain(ends, record->end_count, is_lossless(record, row), add_notice,
			    &row->notices);
	free(labels);
	free(ends);
}
