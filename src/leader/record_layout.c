/* Where each rail's ends and flows are in a record. */
#include <stdlib.h>

#include "leader/record.h"

void fm_record_set_rails(struct fm_record *record, size_t count)
{
	free(record->flows);
	free(record->runs);
	record->rail_count = count;
	record->flows = fm_alloc(fm_record_flow_count(record), sizeof(*record->flows));
	record->runs = fm_entry_is_concurrent(record->entry, count)
			       ? fm_alloc(fm_record_flow_count(record), sizeof(*record->runs))
			       : NULL;
}

const struct fm_end *fm_record_end(const struct fm_record *record, size_t rail, uint32_t agent)
{
	size_t low = rail * fm_record_agent_count(record);

	for (size_t high = low + fm_record_agent_count(record); high - low > 1;) {
		size_t middle = (low + high) / 2;

		if (record->ends[middle].agent <= agent)
			low = middle;
		else
			high = middle;
	}
	return &record->ends[low];
}

struct fm_flow_ends fm_record_flow_ends(const struct fm_record *record, size_t flow)
{
	const struct fm_flow *planned = &record->entry->flows[flow % record->entry->flow_count];
	size_t rail = flow / record->entry->flow_count;

	return (struct fm_flow_ends){fm_record_end(record, rail, planned->from),
				     fm_record_end(record, rail, planned->to)};
}

struct fm_amount fm_record_rail_rate(const struct fm_record *record, size_t rail)
{
	size_t agents = fm_record_agent_count(record);
	struct fm_amount sum = {0};

	for (size_t i = rail * agents; i < (rail + 1) * agents; i++) {
		struct fm_amount rate = fm_figures_rate(&record->ends[i].figures, record->span_ns);

		sum.ops += rate.ops;
		sum.bytes += rate.bytes;
	}
	return sum;
}
