/* The rails of a row, and the notices about them. */
#include "leader/job.h"

/* Each rail weighs as much as its link's speed. A share that is not known makes this unknown. */
static void set_link_share(struct fm_row *row)
{
	double used = 0, speed = 0;

	FM_FOR(rail, row->rails) {
		if (*rail->reason)
			continue;
		used += rail->link_share * fm_real(rail->link_speed);
		speed += fm_real(rail->link_speed);
	}
	row->link_share = used / speed;
}

/* `running` is its place among the record's rails. */
static void add_up_ends(const struct fm_record *record, size_t running, struct fm_row *row)
{
	struct fm_row_rail *rail = &row->rails.items[row->rails.count - 1];
	size_t agents = fm_record_agent_count(record);
	struct fm_amount rate = fm_record_rail_rate(record, running);

	for (size_t i = running * agents; i < (running + 1) * agents; i++) {
		struct fm_row_end *end = &row->ends.items[i];

		end->rail = rail - row->rails.items;
		rail->link_share = fmax(rail->link_share, end->link_share);
		if (i == running * agents || end->link_speed < rail->link_speed)
			rail->link_speed = end->link_speed;
	}
	if (fm_record_measured(record)) {
		rail->bytes_per_second = rate.bytes;
		rail->ops_per_second = rate.ops;
	}
}

static void notice_failures(const struct fm_rail_list *list, struct fm_row *row)
{
	struct fm_error words = {0};

	for (const struct fm_rail_ports *rail = list->items; rail < list->items + list->count;
	     rail++) {
		if (!*rail->failure)
			continue;
		if (*words.text)
			fm_error_advise(&words, "rail %s also failed: %s", rail->name.text,
					rail->failure);
		else
			fm_error_set(&words, FM_NO_FAULT, "rail %s failed and is left out: %s",
				     rail->name.text, rail->failure);
	}
	if (*words.text)
		fm_row_notices_add(&row->notices, "rail-failed", "%s", words.text);
}

void fm_job_describe_rails(const struct fm_job *job, size_t entry, struct fm_row *row)
{
	const struct fm_entry_rails *rails = fm_job_rails(job, entry);
	const struct fm_record *record = &job->records[entry];
	size_t running = 0;

	for (size_t i = 0; i < rails->list.count; i++) {
		const struct fm_rail_ports *ports = &rails->list.items[i];

		if (!*ports->failure && !fm_job_runs_rail(job, entry, i))
			continue;

		struct fm_row_rail *rail = FM_APPEND(fm_row_rail, &row->rails);

		fm_set_text(&rail->device, ports->name.text);
		fm_set_text(&rail->reason, ports->failure);
		rail->status = *ports->failure ? FM_ROW_FAILED : row->status;
		if (*ports->failure)
			continue;
		rail->alone_bytes_per_second = rails->figures[i].alone;
		if (record->end_count > 0)
			add_up_ends(record, running++, row);
	}
	if (running > 1)
		set_link_share(row);
	notice_failures(&rails->list, row);
	if (running > 0 && fm_row_path_status(row) == FM_PATH_LOCAL &&
	    record->ends->offer.medium == FM_MEDIUM_RDMA)
		fm_row_notices_add(
			&row->notices, "rails-local",
			"all agents are on one host, so each rail has both ends on one port "
			"and its data did not cross the wire; use --device A,B to send from "
			"one card to another");
}
