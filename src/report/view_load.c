/* Latency against offered load: the steps, the knee and the objective. */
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

static void add_steps(struct fm_table *table, const struct fm_traits *traits, const json_t *curve)
{
	static const enum fm_metric_id shown[] = {FM_METRIC_P50, FM_METRIC_P99, FM_METRIC_P999};

	FM_EACH(step, fm_at(curve, "steps")) {
		double offered = fm_number_at(step, "offered_per_second");

		fm_table_line(table);
		fm_traits_cells(traits, step_index == 0 ? curve : NULL, table);
		fm_table_cell(table, "load", FM_COLUMN_KEY_NUMBER,
			      fm_show_at(FM_UNIT_PERCENT, step, "fraction").text);
		fm_table_figure(table, "offered", FM_UNIT_RATE, offered);
		fm_table_figure(table, "achieved", FM_UNIT_RATE,
				fm_number_at(step, "ops_per_second"));
		for (size_t i = 0; i < FM_COUNT(shown); i++)
			fm_table_cell(table, fm_metrics[shown[i]].name, FM_COLUMN_NUMBER,
				      fm_show_percentile(&fm_metrics[shown[i]], step).text);
		fm_table_cell(table, "objective", FM_COLUMN_TEXT, objective_of(step));
		fm_table_cell(table, "", FM_COLUMN_TEXT,
			      offered == fm_number_at(curve, "knee_per_second") ? "knee" : "");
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

	fm_write_conditions(page, steps);
	FM_EACH(curve, curves)
		add_steps(&table, &traits, curve);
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

static struct fm_phrase describe_curve(const json_t *curve)
{
	struct fm_phrase words;
	const char *objective = fm_text_at(curve, "slo.text");

	if (!fm_at(curve, "saturation_per_second"))
		words = fm_phrase("has no saturation rate.");
	else if (fm_at(curve, "knee_per_second"))
		words = fm_phrase("saturates at %s, with the knee of its latency at %s.",
				  fm_show_at(FM_UNIT_RATE, curve, "saturation_per_second").text,
				  fm_show_at(FM_UNIT_RATE, curve, "knee_per_second").text);
	else
		words = fm_phrase("saturates at %s; the steps show no knee.",
				  fm_show_at(FM_UNIT_RATE, curve, "saturation_per_second").text);
	if (fm_number_at(curve, "slo.highest_per_second") > 0)
		words = fm_phrase("%s The highest rate that meets %s is %s.", words.text, objective,
				  fm_show_at(FM_UNIT_RATE, curve, "slo.highest_per_second").text);
	else if (*objective)
		words = fm_phrase("%s No step meets %s.", words.text, objective);
	if (fm_at(curve, "background.p99_ratio"))
		words = fm_phrase("%s Under background traffic, p99 is %s its idle value.",
				  words.text,
				  fm_show_at(FM_UNIT_RATIO, curve, "background.p99_ratio").text);
	return words;
}

static void write_finding(struct fm_page *page, const json_t *result)
{
	FM_EACH(curve, fm_at(result, "load"))
		fm_page_text(page, "%s %s", fm_row_title(curve).text, describe_curve(curve).text);
}

const struct fm_view fm_view_load = {suits, write_finding, write_tables, true};
