/* What became of a result's limits: the line that ends a command, and the part of a report. */
#include <stdlib.h>

#include "fabmark/objective.h"
#include "report/view.h"

/* One limit, over all the rows that have it. */
struct limit_total {
	const struct fm_row_limit *limit; /* That of the row below. */
	const struct fm_row *row;	  /* The one that is furthest from meeting it. */
	size_t rows, judged, missed;
	bool of_sample; /* A large scan holds only some of its rows, so the counts mean little. */
};

struct limit_totals {
	FM_ITEMS(struct limit_total);
};

static bool is_share(const struct fm_row_limit *limit)
{
	return strstr(limit->figure, FM_KEY(fm_row, link_share)) != NULL;
}

/* A miss comes before a pass, and that before a row that could not judge. */
static bool is_worse(const struct fm_row_limit *one, const struct fm_row_limit *other)
{
	if (one->met != other->met)
		return one->met == FM_NO || other->met == FM_UNANSWERED;
	return one->limit == FM_LIMIT_BANDWIDTH ? one->value < other->value
						: one->value > other->value;
}

/* The caller frees the items. */
static struct limit_totals survey(const struct fm_result *result)
{
	struct fm_groups seen = {0};
	struct limit_totals all = {.items = fm_alloc(1, sizeof(*all.items))};

	FM_FOR(row, result->results)
		FM_FOR(limit, row->limits) {
			const struct fm_group *group =
				fm_groups_at(&seen, fm_phrase("%u %s %a", limit->limit,
							      limit->figure, limit->bound)
							    .text);
			size_t place = (size_t)(group - seen.items);

			if (place == all.count) {
				all.items = fm_resize(all.items, ++all.count, sizeof(*all.items));
				all.items[place] = (struct limit_total){.limit = limit, .row = row};
			}

			struct limit_total *total = &all.items[place];

			if (is_worse(limit, total->limit)) {
				total->limit = limit;
				total->row = row;
			}
			total->of_sample = result->pairs != NULL;
			total->rows++;
			total->judged += limit->met != FM_UNANSWERED;
			total->missed += limit->met == FM_NO;
		}
	fm_groups_free(&seen);
	return all;
}

static struct fm_phrase amount(const struct fm_row_limit *limit, double value, enum fm_units units)
{
	if (limit->limit != FM_LIMIT_BANDWIDTH)
		return fm_phrase("%s", fm_show(FM_UNIT_NS, value).text);
	/* The tables round 94.8% to 95%, which would not explain a miss. */
	if (is_share(limit))
		return fm_phrase("%.4g%%", 100 * value);
	/* Limits are usually given in bits, as the speeds of links are. */
	return fm_phrase("%s", fm_show_in(units, FM_UNIT_BANDWIDTH_BITS, value).text);
}

static const char *percentile_of(const struct fm_row_limit *limit)
{
	const struct fm_metric *metric = fm_metric_named(limit->figure);

	return metric ? metric->name : limit->figure;
}

/* "--slo p99=50.0 us" */
static struct fm_phrase as_flag(const struct fm_row_limit *limit, enum fm_units units)
{
	bool is_slo = limit->limit == FM_LIMIT_SLO;

	return fm_phrase("--%s %s%s%s", fm_limit_flag_names[limit->limit],
			 is_slo ? percentile_of(limit) : "", is_slo ? "=" : "",
			 amount(limit, limit->bound, units).text);
}

/* "a p99 of 80.1 us" */
static struct fm_phrase measured(const struct fm_row_limit *limit, enum fm_units units)
{
	struct fm_phrase value = amount(limit, limit->value, units);

	if (limit->limit != FM_LIMIT_BANDWIDTH)
		value = fm_phrase("a %s of %s", percentile_of(limit), value.text);
	else if (is_share(limit))
		value = fm_phrase("%s of line rate", value.text);
	if (strncmp(limit->figure, "busbw", strlen("busbw")) == 0)
		value = fm_phrase("a bus bandwidth of %s", value.text);
	fm_phrase_add(&value, ", but ", limit->reason);
	return value;
}

static struct fm_phrase describe(const struct limit_total *total, enum fm_units units)
{
	struct fm_phrase flag = as_flag(total->limit, units);
	struct fm_phrase among = {""};

	if (total->judged == 0)
		return fm_phrase("%s could not be judged: %s", flag.text, total->limit->reason);
	if (total->of_sample)
		among = fm_phrase("; for example,");
	else if (total->judged > 1 && total->missed > 0)
		among = fm_phrase(" in %zu of %zu cases; at worst,", total->missed, total->judged);
	else if (total->judged > 1)
		among = fm_phrase(" in %zu cases; at worst,", total->judged);

	char *subject = fm_row_describe(total->row);
	struct fm_phrase words = fm_phrase(
		"%s was %s%s %s had %s", flag.text, total->missed ? "missed" : "met",
		among.text[0] ? among.text : ":", subject, measured(total->limit, units).text);

	free(subject);
	return words;
}

enum fm_exit fm_result_check_limits(const struct fm_result *result, enum fm_units units,
				    struct fm_error *error)
{
	struct limit_totals all = survey(result);
	enum fm_exit status = FM_EXIT_OK;

	FM_FOR(total, all) {
		if (total->judged > 0 && total->missed == 0)
			continue;
		if (status == FM_EXIT_OK)
			fm_error_set(error, FM_FAILED, "%s", describe(total, units).text);
		else
			fm_error_advise(error, "%s", describe(total, units).text);
		status = total->judged && status != FM_EXIT_USAGE ? FM_EXIT_VERDICT : FM_EXIT_USAGE;
	}
	free(all.items);
	return status;
}

void fm_write_limits(struct fm_page *page, const struct fm_result *result)
{
	struct limit_totals all = survey(result);
	bool headed = false;

	FM_FOR(total, all) {
		struct fm_phrase words = describe(total, page->units);
		size_t others =
			total->judged && !total->of_sample ? total->rows - total->judged : 0;

		if (others > 0)
			words = fm_phrase("%s; %zu other case%s could not be judged", words.text,
					  others, fm_plural(others));
		if (page->told && strstr(page->told, words.text))
			continue;
		if (!headed)
			fm_page_heading(page, "Limits");
		headed = true;
		fm_page_item(page, "%s", words.text);
	}
	free(all.items);
}
