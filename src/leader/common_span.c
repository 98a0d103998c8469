/* Takes the rates of an entry's flows, ends and parts over the one span in which all flows ran. */
#include <stdlib.h>

#include "leader/record.h"

static struct fm_tally tally_of(const struct fm_measured *measured)
{
	struct fm_tally tally = {0};

	fm_tally_merge_json(&tally, measured->tally);
	return tally;
}

int fm_record_add_run(struct fm_record *record, size_t index, const struct fm_report_flow *flow)
{
	if (!record->runs || !FM_PRESENT(fm_report_run, &flow->run))
		return 0;

	const json_t *links = flow->run.progress;
	struct fm_tally tally = tally_of(&flow->measured);
	struct fm_flow_run *run = &record->runs[index];

	fm_flow_run_free(run);
	*run = (struct fm_flow_run){
		.begin_ns = fm_or_zero(flow->run.begin_ns),
		.end_ns = fm_or_zero(flow->end_ns),
		.idle_from_ns = fm_or_zero(flow->run.idle_from_ns),
		.delivered = tally.delivered,
		.bytes = tally.bytes,
		.offered = tally.offered > 0,
		.loaded = flow->run.loaded,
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

void fm_end_set_delivered(struct fm_end *end, const struct fm_report *report)
{
	const struct fm_measured *parts =
		report->parts.count ? report->parts.items : &report->measured;

	for (size_t i = 0; i < FM_MAX_PARTS; i++) {
		struct fm_tally tally = i < FM_MAX(report->parts.count, 1U) ? tally_of(&parts[i])
									    : (struct fm_tally){0};

		end->delivered[i] =
			(struct fm_amount){(double)tally.delivered, (double)tally.bytes};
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

	for (size_t i = 0; i < fm_record_flow_count(record); i++) {
		const struct fm_flow_run *run = &record->runs[i];
		const struct fm_end *end = fm_record_flow_ends(record, i).from;
		struct fm_amount all = delivered_by(end);

		if (all.bytes == 0)
			continue;

		double bytes = fm_flow_bytes_in(run, span);

		bytes_in_span[end - record->ends] += bytes;
		leave_out(&record->flows[i],
			  (struct fm_amount){(double)run->delivered -
						     bytes * all.ops * end->fan_out / all.bytes,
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
		span = fm_flows_span(record->runs, fm_record_flow_count(record));
	record->span_doubt = FM_MAX(record->span_doubt, span.doubt);
	if (span.counted)
		return account->end_ns - account->begin_ns;
	keep_to_span(record, account, &span);
	return span.end_ns - span.begin_ns;
}
