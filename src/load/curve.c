#include "load/curve.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const struct {
	const char *name;
	struct fm_objective objective;
} spellings[] = {
	{"p50", {"p50_ns", 0.5, 0}},	     {"median", {"p50_ns", 0.5, 0}},
	{"p90", {"p90_ns", 0.9, 0}},	     {"p99", {"p99_ns", 0.99, 0}},
	{"p99.9", {"p999_ns", 0.999, 0}},    {"p999", {"p999_ns", 0.999, 0}},
	{"p99.99", {"p9999_ns", 0.9999, 0}}, {"p9999", {"p9999_ns", 0.9999, 0}},
};

int fm_objective_parse(const char *text, struct fm_objective *objective, struct fm_error *error)
{
	const char *name = text + strspn(text, " \t");
	size_t length = strcspn(name, " \t<=:");
	const char *limit = name + length + strspn(name + length, " \t<=:");

	*objective = (struct fm_objective){0};
	for (size_t i = 0; i < FM_COUNT(spellings); i++)
		if (strlen(spellings[i].name) == length &&
		    strncasecmp(spellings[i].name, name, length) == 0)
			*objective = spellings[i].objective;
	if (!objective->percentile || !strpbrk(limit, "sS") || strchr(limit, '='))
		return fm_fail(error, FM_BAD_INPUT,
			       "--slo takes a percentile (p50, p90, p99, p99.9 or p99.99) and a "
			       "time with its unit, such as p99=50us, not '%.64s'",
			       text);
	if (fm_parse_time(limit, &objective->limit_ns, error) == 0)
		return 0;
	fm_error_locate(error, "--slo");
	return -1;
}

/* In a list of texts, or of objects with a `code`. */
static bool lists(const json_t *list, const char *name)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);

		if (strcmp(json_is_string(item) ? json_string_value(item)
						: fm_text_at(item, "code"),
			   name) == 0)
			return true;
	}
	return false;
}

static bool ran(const json_t *row)
{
	return fm_text_is(row, "status", "ok");
}

static bool kept_pace(const json_t *row)
{
	return ran(row) && !lists(json_object_get(row, "notices"), "rate-not-reached");
}

bool fm_objective_is_met(const struct fm_objective *objective, const json_t *row)
{
	const json_t *latency = json_object_get(row, "latency");
	const json_t *ops = json_object_get(row, "ops");

	/* A datagram that is lost completes all the same, so its latency says nothing. */
	return kept_pace(row) &&
	       (double)fm_json_unsigned(ops, "lost") <=
		       (1 - objective->fraction) * (double)fm_json_unsigned(ops, "offered") &&
	       !lists(json_object_get(latency, "uncertain"), objective->percentile) &&
	       fm_number_at(latency, objective->percentile) <= (double)objective->limit_ns;
}

json_t *fm_load_step(const json_t *row, double fraction, const struct fm_objective *objective)
{
	static const char *const of_latency[] = {"p50_ns", "p99_ns", "p999_ns", "uncertain"};
	/* What a step had measured when it failed is no point of the curve. */
	const json_t *sound = ran(row) ? row : NULL;
	json_t *step =
		json_pack("{so sf so so}", "case", fm_json_member(row, "case"), "fraction",
			  fraction, "offered_per_second", fm_json_member(row, "offered_per_second"),
			  "ops_per_second", fm_json_member(sound, "ops_per_second"));

	for (size_t i = 0; i < FM_COUNT(of_latency); i++)
		json_object_set_new(step, of_latency[i],
				    fm_json_member(fm_at(sound, "latency"), of_latency[i]));
	json_object_set_new(step, "reached", json_boolean(kept_pace(row)));
	json_object_set_new(step, "meets_slo",
			    objective->percentile && sound
				    ? json_boolean(fm_objective_is_met(objective, row))
				    : json_null());
	return step;
}

/* Kleinrock's power: past its peak, more load costs more in delay than it gains in rate. */
double fm_load_knee(const json_t *steps)
{
	double most_power = 0;
	double knee = NAN;

	for (size_t i = 0; i < json_array_size(steps); i++) {
		const json_t *step = json_array_get(steps, i);
		double power = fm_number_at(step, "ops_per_second") / fm_number_at(step, "p50_ns");

		if (json_is_true(json_object_get(step, "reached")) && power > most_power) {
			most_power = power;
			knee = fm_number_at(step, "offered_per_second");
		}
	}
	return knee;
}

double fm_load_highest(const json_t *steps)
{
	double highest = NAN;

	for (size_t i = 0; i < json_array_size(steps); i++) {
		const json_t *step = json_array_get(steps, i);

		if (json_is_true(json_object_get(step, "meets_slo")))
			highest = fmax(highest, fm_number_at(step, "offered_per_second"));
	}
	return highest;
}

static double sound_latency(const json_t *row, const char *percentile)
{
	return kept_pace(row) ? fm_number_at(json_object_get(row, "latency"), percentile) : NAN;
}

json_t *fm_load_background(const json_t *idle_row, const json_t *loaded_row,
			   const json_t *stream_row)
{
	/* Beside a stream that failed, the probe was under no load. */
	loaded_row = ran(stream_row) ? loaded_row : NULL;

	double idle_p50 = sound_latency(idle_row, "p50_ns");
	double idle_p99 = sound_latency(idle_row, "p99_ns");
	double loaded_p50 = sound_latency(loaded_row, "p50_ns");
	double loaded_p99 = sound_latency(loaded_row, "p99_ns");

	return json_pack("{so so so so so so}", "idle_p50_ns", fm_json_number(idle_p50),
			 "idle_p99_ns", fm_json_number(idle_p99), "loaded_p50_ns",
			 fm_json_number(loaded_p50), "loaded_p99_ns", fm_json_number(loaded_p99),
			 "p50_ratio", fm_json_number(loaded_p50 / idle_p50), "p99_ratio",
			 fm_json_number(loaded_p99 / idle_p99));
}
