/* Takes the rates of an entry's flows, ends and parts over the one span in which all flows ran. */
#include <math.h>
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
		.received = tally.received,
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

	end->received = 0;
	for (size_t i = 0; i < FM_MAX_PARTS; i++) {
		struct fm_tally tally = i < FM_MAX(report->parts.count, 1U) ? tally_of(&parts[i])
									    : (struct fm_tally){0};

		end->delivered[i] =
			(struct fm_amount){(double)tally.delivered, (double)tally.bytes};
		end->received += (double)tally.received;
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

/* Leaves out of the figures all but `kept` of the whole, of which the amount is a part. */
static void leave_out(struct fm_figures *figures, struct fm_amount amount, struct fm_amount kept,
		      struct fm_amount whole)
{
	if (whole.ops == 0 || whole.bytes == 0)
		return;
	figures->outside.ops += amount.ops * (1 - kept.ops / whole.ops);
	figures->outside.bytes += amount.bytes * (1 - kept.bytes / whole.bytes);
}

/*
 * For each end: the least share of its window's operations that one of its flows received in the
 * span. Calls that fan out get only that far, however far ahead the other servers are.
 */
static double *least_shares(const struct fm_record *record, const struct fm_span *span)
{
	double *shares = fm_alloc(record->end_count, sizeof(*shares));

	for (size_t i = 0; i < record->end_count; i++)
		shares[i] = INFINITY;
	for (size_t i = 0; i < fm_record_flow_count(record); i++) {
		const struct fm_flow_run *run = &record->runs[i];
		double *share = &shares[fm_record_flow_ends(record, i).from - record->ends];

		if (run->bytes > 0 && run->received > 0)
			*share = fmin(*share, fm_flow_bytes_in(run, span) / (double)run->bytes *
						      (double)run->delivered /
						      (double)run->received);
	}
	for (size_t i = 0; i < record->end_count; i++)
		shares[i] = isinf(shares[i]) ? 0 : shares[i];
	return shares;
}

/* Only bytes are followed in time. Operations take the mix of their initiator's window. */
static struct fm_amount flow_in_span(const struct fm_flow_run *run, const struct fm_end *end,
				     const struct fm_span *span, double least_share)
{
	if (end->fan_out > 1) {
		double ops = least_share * (double)run->received;

		return (struct fm_amount){ops, ops * (double)run->bytes /
						       (double)FM_MAX(run->delivered, 1U)};
	}

	struct fm_amount all = delivered_by(end);
	double bytes = fm_flow_bytes_in(run, span);

	return (struct fm_amount){bytes * all.ops / all.bytes, bytes};
}

static void keep_to_span(struct fm_record *record, struct fm_account *account,
			 const struct fm_span *span)
{
	struct fm_amount *kept = fm_alloc(record->end_count, sizeof(*kept));
	double *shares = least_shares(record, span);

	for (size_t i = 0; i < fm_record_flow_count(record); i++) {
		const struct fm_flow_run *run = &record->runs[i];
		const struct fm_end *end = fm_record_flow_ends(record, i).from;
		size_t index = (size_t)(end - record->ends);

		if (delivered_by(end).bytes == 0)
			continue;

		struct fm_amount flow = flow_in_span(run, end, span, shares[index]);

		kept[index].ops += flow.ops;
		kept[index].bytes += flow.bytes;
		record->flows[i].outside.ops += (double)run->delivered - flow.ops;
		record->flows[i].outside.bytes += (double)run->bytes - flow.bytes;
	}
	for (size_t i = 0; i < record->end_count; i++) {
		struct fm_end *end = &record->ends[i];
		struct fm_amount all = delivered_by(end);

		if (end->fan_out > 1)
			kept[i].ops = shares[i] * end->received;
		leave_out(&end->figures, all, kept[i], all);
		leave_out(&account->figures, all, kept[i], all);
		for (size_t part = 0; part < record->entry->part_count; part++)
			leave_out(&record->parts[part], end->delivered[part], kept[i], all);
	}
	free(shares);
	free(kept);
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
