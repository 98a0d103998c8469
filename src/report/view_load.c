/* Latency against offered load: the steps, the knee and the objective. */
#include <stdlib.h>

#include "report/conditions.h"
#include "report/view.h"

static bool suits(const struct fm_result *result)
{
	return result->load.count > 0;
}

struct fm_traits fm_curve_traits(const struct fm_result *result)
{
	struct fm_rows rows = {fm_alloc(result->load.count, sizeof(*rows.items)), 0, 0};

	FM_FOR(curve, result->load)
		rows.items[rows.count++] = fm_row_of_work(&curve->work);

	struct fm_selection all = fm_all_rows(&rows);
	struct fm_traits traits = fm_traits_survey(&all);

	fm_selection_free(&all);
	free(rows.items);
	return traits;
}

struct fm_latency fm_step_latency(const struct fm_load_step *step)
{
	struct fm_latency latency;

	FM_INIT(fm_latency, &latency);
	latency.p50_ns = step->p50_ns;
	latency.p99_ns = step->p99_ns;
	latency.p999_ns = step->p999_ns;
	latency.uncertain = step->uncertain;
	return latency;
}

static const struct fm_row *row_of(const struct fm_result *result, const struct fm_load_step *step)
{
	FM_FOR(row, result->results)
		if (strcmp(row->key, step->key) == 0)
			return row;
	return NULL;
}

/* A step without a row counts as having run. */
static enum fm_row_status status_of(const struct fm_row *row)
{
	return row ? row->status : FM_ROW_OK;
}

static const char *remark_on(const struct fm_load_curve *curve, const struct fm_load_step *step,
			     enum fm_row_status status)
{
	if (status != FM_ROW_OK)
		return fm_row_status_names[status];
	if (step->reached == FM_NO)
		return "rate not reached";
	return step->offered_per_second == curve->knee_per_second ? "knee" : "";
}

static void add_step(struct fm_table *table, const struct fm_load_curve *curve,
		     const struct fm_load_step *step, const struct fm_row *row)
{
	static const enum fm_metric_id shown[] = {FM_METRIC_P50, FM_METRIC_P99, FM_METRIC_P999};
	const struct fm_latency latency = fm_step_latency(step);
	const char *objective = step->meets_slo == FM_YES ? "met" : "missed";
	enum fm_row_status status = status_of(row);
	bool ran = status == FM_ROW_OK;

	fm_table_cell(table, "load", FM_COLUMN_KEY_NUMBER,
		      fm_show(FM_UNIT_PERCENT, step->fraction).text);
	fm_table_figure(table, "offered", FM_UNIT_RATE, step->offered_per_second);
	fm_table_figure(table, "achieved", FM_UNIT_RATE, ran ? step->ops_per_second : NAN);
	fm_table_figure(table, "of link", FM_UNIT_PERCENT, fm_row_ok(row) ? row->link_share : NAN);
	for (size_t i = 0; i < FM_COUNT(shown); i++)
		fm_table_cell(table, fm_metrics[shown[i]].name, FM_COLUMN_NUMBER,
			      ran ? fm_show_percentile(&fm_metrics[shown[i]], &latency).text : "");
	fm_table_cell(table, "objective", FM_COLUMN_TEXT,
		      ran && step->meets_slo != FM_UNANSWERED ? objective : "");
	fm_table_cell(table, "", FM_COLUMN_TEXT, remark_on(curve, step, status));
}

static void add_steps(struct fm_table *table, const struct fm_traits *traits,
		      const struct fm_result *result, const struct fm_load_curve *curve)
{
	const struct fm_row work = fm_row_of_work(&curve->work);

	FM_FOR(step, curve->steps) {
		fm_table_line(table);
		fm_traits_cells(traits, step == curve->steps.items ? &work : NULL, table);
		add_step(table, curve, step, row_of(result, step));
	}
}

static void add_background(struct fm_table *table, const struct fm_traits *traits,
			   const struct fm_load_curve *curve)
{
	const struct fm_row work = fm_row_of_work(&curve->work);
	const struct fm_load_background *background = curve->background;

	fm_table_line(table);
	fm_traits_cells(traits, &work, table);
	if (!background)
		return;
	fm_table_figure(table, "idle p50", FM_UNIT_NS, background->idle_p50_ns);
	fm_table_figure(table, "loaded p50", FM_UNIT_NS, background->loaded_p50_ns);
	fm_table_figure(table, "p50 ratio", FM_UNIT_RATIO, background->p50_ratio);
	fm_table_figure(table, "idle p99", FM_UNIT_NS, background->idle_p99_ns);
	fm_table_figure(table, "loaded p99", FM_UNIT_NS, background->loaded_p99_ns);
	fm_table_figure(table, "p99 ratio", FM_UNIT_RATIO, background->p99_ratio);
}

static void write_tables(struct fm_page *page, const struct fm_result *result)
{
	struct fm_traits traits = fm_curve_traits(result);
	struct fm_selection rows = fm_all_rows(&result->results);
	struct fm_selection steps = fm_rows_named(&rows, "step");
	struct fm_table table = {0};

	fm_write_conditions(page, steps.count ? &steps : &rows);
	FM_FOR(curve, result->load)
		add_steps(&table, &traits, result, curve);
	fm_page_table(page,
		      "Latency from scheduled time to completion (load is a percentage of the "
		      "saturation rate)",
		      &table);
	FM_FOR(curve, result->load)
		add_background(&table, &traits, curve);
	fm_page_table(page, "Ping-pong latency without (idle) and with (loaded) background traffic",
		      &table);
	fm_selection_free(&steps);
	fm_selection_free(&rows);
	fm_traits_free(&traits);
}

struct step_counts {
	size_t all, ran, fell_short;
	const struct fm_load_step *first_short;
};

static struct step_counts count_steps(const struct fm_result *result,
				      const struct fm_load_curve *curve)
{
	struct step_counts counts = {.all = curve->steps.count};

	FM_FOR(step, curve->steps) {
		if (status_of(row_of(result, step)) != FM_ROW_OK)
			continue;
		counts.ran++;
		if (step->reached == FM_NO && counts.fell_short++ == 0)
			counts.first_short = step;
	}
	return counts;
}

struct fm_phrase fm_curve_shortfall(const struct fm_result *result,
				    const struct fm_load_curve *curve)
{
	struct step_counts counts = count_steps(result, curve);
	struct fm_phrase words = fm_phrase("No step reached its offered rate.");

	if (!counts.first_short)
		return fm_phrase("%s", "");
	if (counts.fell_short < counts.ran)
		words = fm_phrase("%zu of %zu steps did not reach the offered rate.",
				  counts.fell_short, counts.ran);
	return fm_phrase("%s %s offered %s and achieved %s.", words.text,
			 counts.fell_short == 1 && counts.ran > 1 ? "It" : "The first",
			 fm_show(FM_UNIT_RATE, counts.first_short->offered_per_second).text,
			 fm_show(FM_UNIT_RATE, counts.first_short->ops_per_second).text);
}

/* Curves and their rows of saturation are in the same order. */
static struct fm_phrase describe_saturation(enum fm_units units, const struct fm_result *result,
					    const struct fm_load_curve *curve)
{
	struct fm_phrase words =
		fm_phrase("%s", fm_show(FM_UNIT_RATE, curve->saturation_per_second).text);
	ptrdiff_t place = 0;

	FM_FOR(row, result->results)
		if (fm_row_is_named(row, "saturation") && place++ == curve - result->load.items &&
		    !isnan(row->link_share))
			return fm_phrase(
				"%s (%s%s)", words.text,
				fm_show_bandwidth_in(units, row->figures.bytes_per_second).text,
				fm_link_share_words(row->link_share).text);
	return words;
}

static struct fm_phrase describe_knee(enum fm_units units, const struct fm_result *result,
				      const struct fm_load_curve *curve, struct step_counts counts)
{
	struct fm_phrase saturation = describe_saturation(units, result, curve);

	if (isnan(curve->saturation_per_second))
		return fm_phrase("has no saturation rate, because that case measured nothing. No "
				 "step was run.");
	if (counts.all == 0)
		return fm_phrase(
			"delivered nothing at saturation, so no step was run. Try a longer "
			"--duration.");
	if (!isnan(curve->knee_per_second))
		return fm_phrase("saturates at %s. The knee of its latency curve is at %s.",
				 saturation.text,
				 fm_show(FM_UNIT_RATE, curve->knee_per_second).text);
	if (counts.ran > 0 && counts.fell_short == counts.ran)
		return fm_phrase(
			"saturates at %s. No step reached its offered rate, so the knee is "
			"not known. Try a longer --duration, or run on idle CPUs.",
			saturation.text);
	return fm_phrase(
		"saturates at %s. No step measured a latency at its offered rate, so the knee "
		"is not known.",
		saturation.text);
}

static struct fm_phrase describe_curve(enum fm_units units, const struct fm_result *result,
				       const struct fm_load_curve *curve)
{
	struct step_counts counts = count_steps(result, curve);
	struct fm_phrase words = describe_knee(units, result, curve, counts);
	const struct fm_load_slo *slo = &curve->slo;

	if (slo->highest_per_second > 0)
		words = fm_phrase("%s The highest rate that meets %s is %s.", words.text, slo->text,
				  fm_show(FM_UNIT_RATE, slo->highest_per_second).text);
	else if (*slo->text && counts.ran > 0)
		words = fm_phrase("%s No step meets %s.", words.text, slo->text);
	if (counts.ran < counts.all)
		words = fm_phrase(
			"%s The curve is incomplete: %zu of %zu steps failed or did not run.",
			words.text, counts.all - counts.ran, counts.all);
	if (curve->background && !isnan(curve->background->p99_ratio))
		words = fm_phrase("%s Under background traffic, p99 is %s its idle value.",
				  words.text,
				  fm_show(FM_UNIT_RATIO, curve->background->p99_ratio).text);
	return words;
}

static void write_summary(struct fm_page *page, const struct fm_result *result)
{
	FM_FOR(curve, result->load)
		fm_page_text(page, "%s %s", fm_work_title(&curve->work).text,
			     describe_curve(page->units, result, curve).text);
}

const struct fm_view fm_view_load = {suits, write_summary, write_tables, true, "rate-not-reached"};
