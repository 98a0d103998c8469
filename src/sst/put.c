/* Puts, and the calls that wait for them. */
#include "sst/table.h"

static uint32_t group_size(const struct fm_sst *table, const struct fm_sst_group *group)
{
	return group ? group->count : table->view.members;
}

static uint32_t group_row(const struct fm_sst_group *group, uint32_t index)
{
	return group ? group->rows[index] : index;
}

static inline bool within_table(const struct fm_sst *table, struct fm_sst_range range,
				const struct fm_sst_group *group)
{
	for (uint32_t i = 0; group && i < group->count; i++)
		if (group->rows[i] >= table->view.members)
			return false;
	return (uint64_t)range.offset + range.length <= table->spec.layout.size;
}

static inline bool try_to_stage(struct fm_sst *table, struct fm_sst_link *link,
				struct fm_ring_record record)
{
	uint64_t end = link->staged + fm_ring_record_size(record.length);

	if (FM_UNLIKELY(end - link->confirmed > link->out.size))
		return false;
	record.credit = (uint32_t)link->consumed;
	fm_ring_stage(&link->out, link->staged, &record, table->links[table->view.self].row);
	link->staged = end;
	link->staged_credit = link->consumed;
	if (FM_LIKELY(!table->holding))
		table->carrier->flush(table, link);
	table->unsettled |= link->sent < end;
	return true;
}

/* Stages the record, if there is one, to each awaited link, or else waits for confirmation. */
static void await(struct fm_sst *table, const struct fm_ring_record *record, uint64_t deadline)
{
	for (bool waiting = true; waiting;) {
		fm_sst_keep_moving(table);
		waiting = false;
		FM_EACH_LIVE_LINK(link, table) {
			if (link->awaited)
				link->awaited = record ? !try_to_stage(table, link, *record)
						       : link->confirmed < link->staged;
			if (link->awaited && table->view.now >= deadline)
				fm_sst_freeze_link(table, link, "it did not take a put in time");
			waiting |= link->awaited;
		}
	}
}

/* Gives false if some links had no room, and are now awaited. */
static inline bool stage_to_all(struct fm_sst *table, struct fm_ring_record record,
				const struct fm_sst_group *to)
{
	bool staged = true;

	for (uint32_t i = 0, count = group_size(table, to); i < count; i++) {
		struct fm_sst_link *link = &table->links[group_row(to, i)];

		if (link->live && !try_to_stage(table, link, record)) {
			link->awaited = true;
			staged = false;
		}
	}
	return staged;
}

static uint64_t deadline_in(const struct fm_sst *table, uint64_t timeout_ns)
{
	uint64_t now = fm_clock_now(table->spec.clock);

	return now + FM_MIN(timeout_ns, FM_NEVER - now);
}

static inline void stage_or_wait(struct fm_sst *table, struct fm_ring_record record,
				 const struct fm_sst_group *to)
{
	if (FM_UNLIKELY(!stage_to_all(table, record, to)))
		await(table, &record, deadline_in(table, 2 * table->spec.failure_timeout_ns));
}

bool fm_sst_put(struct fm_sst *table, struct fm_sst_range range, const struct fm_sst_group *to)
{
	if (!within_table(table, range, to))
		return false;
	stage_or_wait(table, (struct fm_ring_record){range.offset, range.length, 0, 0}, to);
	return true;
}

bool fm_sst_put_with_completion(struct fm_sst *table, struct fm_sst_range range,
				const struct fm_sst_group *to, uint64_t timeout_ns)
{
	struct fm_ring_record record = {range.offset, range.length, FM_RECORD_CONFIRM, 0};
	uint64_t deadline = deadline_in(table, timeout_ns);

	if (!within_table(table, range, to))
		return false;
	if (!stage_to_all(table, record, to))
		await(table, &record, deadline);
	for (uint32_t i = 0; i < group_size(table, to); i++)
		table->links[group_row(to, i)].awaited = true;
	await(table, NULL, deadline);
	return true;
}

bool fm_sst_barrier_passed(const struct fm_sst *table, const struct fm_sst_group *with,
			   uint32_t *waiting_for)
{
	for (uint32_t i = 0; i < group_size(table, with); i++) {
		const struct fm_sst_link *link = &table->links[group_row(with, i)];

		if (link->live && (link->barriers_in < link->barriers_out ||
				   link->confirmed < link->barrier_end)) {
			*waiting_for = group_row(with, i);
			return false;
		}
	}
	return true;
}

bool fm_sst_barrier(struct fm_sst *table, const struct fm_sst_group *with, uint64_t timeout_ns)
{
	uint64_t deadline = deadline_in(table, timeout_ns);
	uint32_t waiting_for = 0;

	if (!within_table(table, (struct fm_sst_range){0}, with))
		return false;
	stage_or_wait(table,
		      (struct fm_ring_record){.flags = FM_RECORD_CONFIRM | FM_RECORD_BARRIER},
		      with);
	for (uint32_t i = 0; i < group_size(table, with); i++) {
		struct fm_sst_link *link = &table->links[group_row(with, i)];

		link->barriers_out++;
		link->barrier_end = link->staged;
	}
	do {
		fm_sst_keep_moving(table);
		if (fm_sst_barrier_passed(table, with, &waiting_for))
			return true;
	} while (table->view.now < deadline);
	return false;
}
