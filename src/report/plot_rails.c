/* A bar for each rail of a row. */
#include <stdlib.h>

#include "fabmark/offer.h"
#include "report/plot.h"

static void add_bar(struct fm_bars *bars, const struct fm_row *row, struct fm_phrase label,
		    double bytes_per_second)
{
	if (bars->count < FM_MAX_BARS && fm_axis_takes(&bars->axis, bytes_per_second))
		bars->bars[bars->count++] = (struct fm_bar){label, bytes_per_second, NAN, NAN,
							    fm_provider_colour(row->provider)};
}

/* Of a sweep it takes the fastest row, in which a weak rail shows best. */
void fm_plot_rails(struct fm_page *page, const struct fm_selection *rows)
{
	struct fm_selection with_rails = {0};

	FM_ROWS(row, *rows)
		if (row->rails.count > 1)
			fm_select(&with_rails, row);

	const struct fm_row *row =
		fm_rows_extreme(&with_rails, &fm_metrics[FM_METRIC_BANDWIDTH], true);

	fm_selection_free(&with_rails);
	if (!row)
		return;

	struct fm_bars *bars = fm_alloc(1, sizeof(*bars));

	bars->title = fm_phrase("Bandwidth of each rail: %s", fm_row_title(row).text);
	bars->axis = (struct fm_axis){"higher is better", .unit = FM_UNIT_BANDWIDTH};
	FM_FOR(rail, row->rails) {
		if (rail->status == FM_ROW_OK)
			add_bar(bars, row, fm_phrase("%s", rail->device), rail->bytes_per_second);
		else
			add_bar(bars, row,
				fm_phrase("%s (%s)", rail->device,
					  fm_row_status_names[rail->status]),
				0);
		add_bar(bars, row, fm_phrase("%s alone", rail->device),
			rail->alone_bytes_per_second);
	}
	fm_bars_draw(page, bars);
	free(bars);
}
