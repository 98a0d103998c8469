/* Latency against offered load: the steps, the knee and the objective. */
#include <string.h>

#include "report/view.h"

static bool suits(const json_t *result)
{
	return fm_count_at(result, "load") > 0;
}

static const char *objective_of(const json_t *step)
{
	const json_t *meets = fm_at(step, "meets_slo");

	if (!json_is_boolean(meets))
		return "";
	return json_is_true(meets) ? "met" : "missed";
}

/* That of its row; a step without one counts as having run. */
static const char *status_of(const json_t *result, const json_t *step)
{
	FM_EACH(row, fm_at(result, "results"))
		if (fm_text_is(row, "case", fm_text_at(step, "case")))
			return fm_text_at(row, "status");
	return "ok";
}

static bool has_run(const json_t *result, const json_t *step)
{
	return strcmp(status_of(result, step), "ok") == 0;
}

static const char *remark_on(const json_t *result, const json_t *curve, const json_t *step)
{
	if (!has_run(result, step))
		return status_of(result, step);
	if (json_is_false(fm_at(step, "reached")))
		return "rate not reached";
	return fm_number_at(step, "offered_per_second") == fm_number_at(curve, "knee_per_second")
		       ? "knee"
		       : "";
}

static void add_steps(struct fm_table *table, const struct fm_traits *traits, const json_t *result,
		      const json_t *curve)
{
	static const enum fm_metric_id shown[] = {FM_METRIC_P50, FM_METRIC_P99, FM_METRIC_P999};

	FM_EACH(step, fm_at(curve, "steps")) {
		const json_t *figures = has_run(result, step) ? step : NULL;

		fm_table_line(table);
		fm_traits_cells(traits, step_index == 0 ? curve : NULL, table);
		fm_table_cell(table, "load", FM_COLUMN_KEY_NUMBER,
			      fm_show_at(FM_UNIT_PERCENT, step, "fraction").text);
		fm_table_figure(table, "offered", FM_UNIT_RATE,
				fm_number_at(step, "offered_per_second"));
		fm_table_figure(table, "achieved", FM_UNIT_RATE,
				fm_number_at(figures, "ops_per_second"));
		for (size_t i = 0; i < FM_COUNT(shown); i++)
			fm_table_cell(table, fm_json_metrics[shown[i]].name, FM_COLUMN_NUMBER,
				      fm_show_percentile(&fm_json_metrics[shown[i]], figures).text);
		fm_table_cell(table, "objective", FM_COLUMN_TEXT, objective_of(figures));
		fm_table_cell(table, "", FM_COLUMN_TEXT, remark_on(result, curve, step));
	}
}

static void add_background(struct fm_table *table, const struct fm_traits *traits,
			   const json_t *curve)
{
	static const struct {
		const char *header, *field;
		enum fm_unit unit;
	} columns[] = {
		{"idle p50", "idle_p50_ns", FM_UNIT_NS},
		{"loaded p50", "loaded_p50_ns", FM_UNIT_NS},
		{"p50 ratio", "p50_ratio", FM_UNIT_RATIO},
		{"idle p99", "idle_p99_ns", FM_UNIT_NS},
		{"loaded p99", "loaded_p99_ns", FM_UNIT_NS},
		{"p99 ratio", "p99_ratio", FM_UNIT_RATIO},
	};

	fm_table_line(table);
	fm_traits_cells(traits, curve, table);
	for (size_t i = 0; i < FM_COUNT(columns); i++)
		fm_table_figure(table, columns[i].header, columns[i].unit,
				fm_number_at(fm_at(curve, "background"), columns[i].field));
}

static void write_tables(struct fm_page *page, const json_t *result)
{
	const json_t *curves = fm_at(result, "load");
	struct fm_traits traits = fm_traits_survey(curves);
	json_t *steps = fm_rows_named(result, "step");
	struct fm_table table = {0};

	fm_write_conditions(page, json_array_size(steps) ? steps : fm_at(result, "results"));
	FM_EACH(curve, curves)
		add_steps(&table, &traits, result, curve);
	fm_page_table(page,
		      "Latency from scheduled time to completion, against the share of the "
		      "saturation rate offered",
		      &table);
	FM_EACH(curve, curves)
		add_background(&table, &traits, curve);
	fm_page_table(page, "Latency of a probe, alone and beside background traffic", &table);
	json_decref(steps);
	fm_traits_free(&traits);
}

struct step_counts {
	size_t all, ran, fell_short;
	const json_t *first_short;
};

static struct step_counts count_steps(const json_t *result, const json_t *curve)
{
	struct step_counts counts = {.all = fm_count_at(curve, "steps")};

	FM_EACH(step, fm_at(curve, "steps")) {
		if (!has_run(result, step))
			continue;
		counts.ran++;
		if (json_is_false(fm_at(step, "reached")) && counts.fell_short++ == 0)
			counts.first_short = step;
	}
	return counts;
}

struct fm_phrase fm_curve_shortfall(const json_t *result, const json_t *curve)
{
	struct step_counts counts = count_steps(result, curve);
	struct fm_phrase words = fm_phrase("No step reached its offered rate.");

	if (counts.fell_short == 0)
		return fm_phrase("%s", "");
	if (counts.fell_short < counts.ran)
		words = fm_phrase("%zu of %zu steps did not reach the offered rate.",
				  counts.fell_short, counts.ran);
	return fm_phrase("%s %s offered %s and achieved %s.", words.text,
			 counts.fell_short == 1 && counts.ran > 1 ? "It" : "The first",
			 fm_show_at(FM_UNIT_RATE, counts.first_short, "offered_per_second").text,
			 fm_show_at(FM_UNIT_RATE, counts.first_short, "ops_per_second").text);
}

static struct fm_phrase describe_knee(const json_t *curve, struct step_counts counts)
{
	struct fm_text saturation = fm_show_at(FM_UNIT_RATE, curve, "saturation_per_second");

	if (!fm_at(curve, "saturation_per_second"))
		return fm_phrase(
			"has no saturation rate, since that case gave no figure. No step was run.");
	if (counts.all == 0)
		return fm_phrase(
			"delivered nothing at saturation, so no step was run. Try a longer "
			"--duration.");
	if (fm_at(curve, "knee_per_second"))
		return fm_phrase("saturates at %s, with the knee of its latency at %s.",
				 saturation.text,
				 fm_show_at(FM_UNIT_RATE, curve, "knee_per_second").text);
	if (counts.ran > 0 && counts.fell_short == counts.ran)
		return fm_phrase(
			"saturates at %s. No step reached its offered rate, so the knee is "
			"not known. Try a longer --duration, or idle CPUs.",
			saturation.text);
	return fm_phrase("saturates at %s. No step gave a latency at its offered rate, so the knee "
			 "is not known.",
			 saturation.text);
}

static struct fm_phrase describe_curve(const json_t *result, const json_t *curve)
{
	struct step_counts counts = count_steps(result, curve);
	struct fm_phrase words = describe_knee(curve, counts);
	const char *objective = fm_text_at(curve, "slo.text");

	if (fm_number_at(curve, "slo.highest_per_second") > 0)
		words = fm_phrase("%s The highest rate that meets %s is %s.", words.text, objective,
				  fm_show_at(FM_UNIT_RATE, curve, "slo.highest_per_second").text);
	else if (*objective && counts.ran > 0)
		words = fm_phrase("%s No step meets %s.", words.text, objective);
	if (counts.ran < counts.all)
		words = fm_phrase(
			"%s The curve is incomplete: %zu of %zu steps failed or did not run.",
			words.text, counts.all - counts.ran, counts.all);
	if (fm_at(curve, "background.p99_ratio"))
		words = fm_phrase("%s Under background traffic, p99 is %s its idle value.",
				  words.text,
				  fm_show_at(FM_UNIT_RATIO, curve, "background.p99_ratio").text);
	return words;
}

static void write_finding(struct fm_page *page, const json_t *result)
{
	FM_EACH(curve, fm_at(result, "load"))
		fm_page_text(page, "%s %s", fm_row_title(curve).text,
			     describe_curve(result, curve).text);
}

const struct fm_view fm_view_load = {suits, write_finding, write_tables, true, "rate-not-reached"};
