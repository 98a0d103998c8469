/* Chooses the view of a result, and answers what several views ask. */
#include "report/view.h"

#include <stdlib.h>

#include "report/origin.h"

const struct fm_view *fm_view_of(const struct fm_result *result)
{
	static const struct fm_view *const views[] = {&fm_view_compare, &fm_view_scan,
						      &fm_view_load, &fm_view_tune};

	for (size_t i = 0; i < FM_COUNT(views); i++)
		if (views[i]->suits(result))
			return views[i];
	return &fm_view_rows;
}

void fm_write_description(struct fm_page *page, const struct fm_result *result)
{
	const char *name = fm_text_of(json_object_get(result->settings, "name"));
	char *description =
		fm_format("%s", fm_text_of(json_object_get(result->settings, "description")));
	size_t length = strlen(description);

	/* A description may be written over several lines. */
	for (char *at = description; (at = strchr(at, '\n'));)
		*at = ' ';
	while (length > 0 && description[length - 1] == ' ')
		description[--length] = '\0';
	fm_page_text(page, "%s%s%s", name, *name && *description ? ": " : "", description);
	free(description);

	char *tags = fm_tag_words(result->tags);

	fm_page_text(page, "%s%s", *tags ? "Tags: " : "", tags);
	free(tags);
}

bool fm_row_is_about_time(const struct fm_row *row)
{
	return fm_row_has_pattern(row, FM_PATTERN_PINGPONG) ||
	       fm_row_has_workload(row, FM_WORKLOAD_DETECT) ||
	       fm_row_has_workload(row, FM_WORKLOAD_FAILURE);
}

bool fm_row_has_course(const struct fm_row *row)
{
	/* Iterations are counted in batches, which show as a course only if there are many. */
	if (fm_real(row->collective.iterations) < 100 * (double)row->intervals.count)
		return false;
	/* A window of one interval may spill into a second. */
	return row->intervals.count > 2 * FM_MAX(row->repeats.count, 1U);
}

const struct fm_row *fm_rows_extreme(const struct fm_selection *rows,
				     const struct fm_metric *metric, bool best)
{
	double sign = fm_metric_is_time(metric) == best ? -1 : 1;
	double highest = -INFINITY;
	const struct fm_row *found = NULL;

	FM_ROWS(row, *rows) {
		double value = sign * fm_metric_value(metric, &row->figures);

		if (fm_row_ok(row) && value > highest) {
			highest = value;
			found = row;
		}
	}
	return found;
}
