/* The total of a row with rails, and each rail under it. */
#include "report/view.h"

/* The steps of `load`, and the small messages of `compare`, would only bury their tables. */
static bool is_shown(const struct fm_result *result, const struct fm_row *row)
{
	if (fm_result_is_of(result, FM_COMMAND_LOAD))
		return fm_row_is_named(row, "saturation");
	if (fm_result_is_of(result, FM_COMMAND_COMPARE))
		return fm_row_is_named(row, "bandwidth");
	return true;
}

/* A rail's line must not credit its card with data that crossed another. */
static struct fm_phrase status_of(const struct fm_row *row, const struct fm_row_rail *rail)
{
	if (rail->status != FM_ROW_OK)
		return fm_phrase("%s", fm_row_status_names[rail->status]);
	FM_FOR(end, row->ends)
		if (end->path.status == FM_PATH_REROUTED &&
		    FM_ITEM(row->rails, (size_t)end->rail) == rail)
			return fm_phrase("crossed %s", end->device);
	return fm_phrase("%s", "");
}

static void add_rail(struct fm_table *table, const struct fm_row *row,
		     const struct fm_row_rail *rail)
{
	double bytes = rail->bytes_per_second;

	fm_table_cell(table, "rail", FM_COLUMN_KEY, rail->device);
	fm_table_cell(table, "status", FM_COLUMN_TEXT, status_of(row, rail).text);
	fm_table_bandwidth(table, bytes);
	fm_table_figure(table, "link", FM_UNIT_BIT_RATE, fm_real(rail->link_speed));
	fm_table_figure(table, "of link", FM_UNIT_PERCENT, rail->link_share);
	fm_table_figure(table, "alone", FM_UNIT_BANDWIDTH, rail->alone_bytes_per_second);
	fm_table_figure(table, "of alone", FM_UNIT_PERCENT, bytes / rail->alone_bytes_per_second);
}

static void add_total(struct fm_table *table, const struct fm_row *row)
{
	struct fm_row_rail total = {
		.device = (char[]){"all"},
		.status = row->status,
		.bytes_per_second = row->figures.bytes_per_second,
		.link_share = row->link_share,
	};
	double speed = 0;

	FM_FOR(rail, row->rails) {
		if (*rail->reason)
			continue;
		speed += fm_real(rail->link_speed);
		total.alone_bytes_per_second += rail->alone_bytes_per_second;
	}
	total.link_speed = speed > 0 && speed < 1e18 ? (int64_t)speed : FM_NO_COUNT;
	add_rail(table, row, &total);
}

void fm_write_rails(struct fm_page *page, const struct fm_result *result)
{
	struct fm_selection rows = {0};
	struct fm_table table = {0};

	FM_FOR(row, result->results)
		if (row->rails.count > 0 && row->status != FM_ROW_SKIPPED && is_shown(result, row))
			fm_select(&rows, row);

	struct fm_selection all = fm_all_rows(&result->results);
	bool by_rows = fm_view_of(result) == &fm_view_rows;
	struct fm_traits identity = fm_traits_survey(by_rows ? &all : &rows);

	FM_ROWS(row, rows) {
		fm_table_line(&table);
		fm_traits_cells(&identity, row, &table);
		if (row->rails.count > 1)
			add_total(&table, row);
		FM_FOR(rail, row->rails) {
			if (row->rails.count > 1)
				fm_table_line(&table);
			add_rail(&table, row, rail);
		}
	}
	fm_page_table(page, "Rails: what each carried while all of them ran", &table);
	fm_traits_free(&identity);
	fm_selection_free(&all);
	fm_selection_free(&rows);
}
