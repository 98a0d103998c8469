/* Takes the rates of an entry's flows, ends and parts over the one span in which all flows ran. */
#include <stdlib.h>

#include "leader/record.h"

int fm_record_add_run(struct fm_record *record, size_t flow, const json_t *item)
{
	const json_t *json = json_object_get(item, "run");
	const json_t *links = json_object_get(json, "progress");
	const json_t *tally = json_object_get(item, "tally");

	if (!record->runs || !json)
		return 0;

	struct fm_flow_run *run = &record->runs[flow];

	fm_flow_run_free(run);
	*run = (struct fm_flow_run){
		.begin_ns = fm_json_unsigned(json, "begin_ns"),
		.end_ns = fm_json_unsigned(item, "end_ns"),
		.idle_from_ns = fm_json_unsigned(json, "idle_from_ns"),
		.delivered = fm_json_unsigned(tally, "delivered"),
		.bytes = fm_json_unsigned(tally, "bytes"),
		.offered = fm_json_unsigned(tally, "offered") > 0,
		.loaded = json_is_true(json_object_get(json, "loaded")),
		.links = fm_alloc(json_array_size(links), sizeof(*run->links)),
	};
	while (run->link_count < json_array_size(links)) {
		size_t i = run->link_count++;

		if (fm_progress_from_json(json_array_get(links, i), &run->links[i]) < 0) {
			fm_flow_run_free(run);
			return -1;
		}
	}
	return 0;
}

void fm_end_set_delivered(struct fm_end *end, const json_t *report)
{
	const json_t *parts = json_object_get(report, "parts");

	for (size_t i = 0; i < FM_MAX_PARTS; i++) {
		const json_t *part = parts || i > 0 ? json_array_get(parts, i) : report;
		const json_t *tally = json_object_get(part, "tally");

		end->delivered[i] = (struct fm_amount){(double)fm_json_unsigned(tally, "delivered"),
						       (double)fm_json_unsigned(tally, "bytes")};
	}
}

static struct fm_amount delivered_by(const struct fm_end *end)
{
	struct fm_amount all = {0};

	for (size_t i = 0; i < FM_MAX_PARTS; i++) {
		all.ops += end->delivered[i].ops;
		all.bytes += end->delivered[i].bytes;
	}
	return all;
}

static void leave_out(struct fm_figures *figures, struct fm_amount amount, double fraction)
{
	figures->outside.ops += amount.ops * fraction;
	figures->outside.bytes += amount.bytes * fraction;
}

/* Only bytes are followed in time. Operations and parts take the mix of their initiator's window.
 */
static void keep_to_span(struct fm_record *record, struct fm_account *account,
			 const struct fm_span *span)
{
	double *bytes_in_span = fm_alloc(record->end_count, sizeof(*bytes_in_span));

	for (size_t i = 0; i < record->entry->flow_count; i++) {
		const struct fm_flow_run *run = &record->runs[i];
		const struct fm_end *end = fm_record_end(record, record->entry->flows[i].from);
		struct fm_amount all = delivered_by(end);

		if (all.bytes == 0)
			continue;

		double bytes = fm_flow_bytes_in(run, span);

		bytes_in_span[end - record->ends] += bytes;
		leave_out(&record->flows[i],
			  (struct fm_amount){(double)run->delivered - bytes * all.ops / all.bytes,
					     (double)run->bytes - bytes},
			  1);
	}
	for (size_t i = 0; i < record->end_count; i++) {
		struct fm_end *end = &record->ends[i];
		struct fm_amount all = delivered_by(end);
		double fraction = all.bytes > 0 ? 1 - bytes_in_span[i] / all.bytes : 0;

		leave_out(&end->figures, all, fraction);
		leave_out(&account->figures, all, fraction);
		for (size_t part = 0; part < record->entry->part_count; part++)
			leave_out(&record->parts[part], end->delivered[part], fraction);
	}
	free(bytes_in_span);
}

uint64_t fm_record_take_span(struct fm_record *record, struct fm_account *account)
{
	struct fm_span span = {.counted = true};

	if (record->runs)
		span = fm_flows_span(record->runs, record->entry->flow_count);
	record->span_doubt = FM_MAX(record->span_doubt, span.doubt);
	if (span.counted)
		return account->end_ns - account->begin_ns;
	keep_to_span(record, account, &span);
	return span.end_ns - span.begin_ns;
}
