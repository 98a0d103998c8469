/* Latency against offered load: saturation first, then an open loop in steps up to it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/clock.h"
#include "fabmark/footprint.h"
#include "load/load.h"

enum {
	BISECTIONS = 3, /* Between the last step that meets an objective and the next. */
	BACKGROUND_SIZE = 1 << 20,
	BACKGROUND_DEPTH = 16,
};

struct step {
	double fraction; /* Of saturation. */
	struct fm_pair *pair;
};

/* One provider at one size. Its pairs are the study's. */
struct curve {
	const struct fm_entry *planned;
	struct fm_settings settings;
	struct fm_pair *saturation, *idle, *loaded;
	double saturation_per_second;
	struct step *steps; /* By rising rate. */
	size_t step_count;
};

struct study {
	struct fm_session *session;
	const struct fm_objective *objective;
	struct curve *curves;
	size_t curve_count;
	struct fm_pair *pairs;
	size_t pair_count, pairs_run, pairs_planned;
};

static struct fm_pair *add_pair(struct study *study, const char *name, const char *detail,
				const struct fm_settings *settings)
{
	struct fm_pair *pair = &study->pairs[study->pair_count++];

	fm_pair_add(pair, name, detail, settings);
	return pair;
}

/* Calls may be among more than two agents, so the plan says who calls whom. */
static struct fm_pair *add_traffic(struct study *study, const struct curve *curve, const char *name,
				   const char *detail, const struct fm_settings *settings)
{
	struct fm_pair *pair = add_pair(study, name, detail, settings);
	struct fm_entry *entry = pair->entries;

	entry->flow_count = curve->planned->flow_count;
	entry->flows = fm_resize(entry->flows, entry->flow_count, sizeof(*entry->flows));
	memcpy(entry->flows, curve->planned->flows, entry->flow_count * sizeof(*entry->flows));
	return pair;
}

static double count_initiators(const struct fm_entry *entry)
{
	bool counted[FM_MAX_AGENTS] = {false};
	double count = 0;

	for (size_t i = 0; i < entry->flow_count; i++) {
		count += !counted[entry->flows[i].from];
		counted[entry->flows[i].from] = true;
	}
	return count;
}

/* Runs the pairs that were added since the last call. */
static void run_new(struct study *study)
{
	const struct fm_series_rules rules = {
		.done_before = (double)study->pairs_run / (double)study->pairs_planned,
		.done_after = (double)study->pair_count / (double)study->pairs_planned,
		.one_chance = true,
	};

	fm_pairs_run(study->session, study->pairs + study->pairs_run,
		     study->pair_count - study->pairs_run, &rules);
	study->pairs_run = study->pair_count;
}

static void find_saturation(struct study *study)
{
	for (size_t i = 0; i < study->curve_count; i++) {
		struct curve *curve = &study->curves[i];
		struct fm_settings closed = curve->settings;

		/* An open loop times every operation, which is part of what it can sustain. */
		closed.time_ops = true;
		fm_drop_latency_limits(&closed);
		curve->saturation = add_traffic(study, curve, "saturation", NULL, &closed);
		fm_pair_start(curve->saturation);
	}
	run_new(study);
	for (size_t i = 0; i < study->curve_count; i++) {
		struct curve *curve = &study->curves[i];
		struct fm_row row;

		fm_job_row(curve->saturation->job, 0, &row);
		curve->saturation_per_second = fm_job_error(curve->saturation->job)->fault
						       ? NAN
						       : row.figures.ops_per_second;
		FM_CLEAR(fm_row, &row);
	}
}

static void add_step(struct study *study, struct curve *curve, double fraction)
{
	struct fm_settings open = curve->settings;
	size_t at = curve->step_count++;
	char detail[32];

	open.rate.per_second =
		fraction * curve->saturation_per_second / count_initiators(curve->planned);
	/* Near saturation every latency is high, so only the first step is held to a limit. */
	if (at > 0)
		fm_drop_latency_limits(&open);
	fm_drop_bandwidth_limit(&open);
	fm_print(detail, sizeof(detail), "at %.4g%%", 100 * fraction);
	curve->steps = fm_resize(curve->steps, curve->step_count, sizeof(*curve->steps));
	for (; at > 0 && curve->steps[at - 1].fraction > fraction; at--)
		curve->steps[at] = curve->steps[at - 1];
	curve->steps[at] =
		(struct step){fraction, add_traffic(study, curve, "step", detail, &open)};
	fm_job_share_rate_like(fm_pair_start(curve->steps[at].pair), curve->saturation->job);
}

static void climb(struct study *study, uint64_t steps)
{
	for (uint64_t step = 1; step <= steps; step++)
		for (size_t i = 0; i < study->curve_count; i++)
			if (study->curves[i].saturation_per_second > 0)
				add_step(study, &study->curves[i], (double)step / (double)steps);
	run_new(study);
}

static void bisect(struct study *study, struct curve *curve)
{
	size_t met = 0; /* Steps up to the highest one that meets the objective. */

	for (size_t i = 0; i < curve->step_count; i++) {
		const struct fm_job *job = curve->steps[i].pair->job;

		if (fm_job_error(job)->fault)
			return;

		struct fm_row row;

		fm_job_row(job, 0, &row);
		met = fm_objective_is_met(study->objective, &row) ? i + 1 : met;
		FM_CLEAR(fm_row, &row);
	}
	if (met < curve->step_count)
		add_step(study, curve,
			 ((met ? curve->steps[met - 1].fraction : 0) + curve->steps[met].fraction) /
				 2);
}

static void add_background(struct study *study, struct curve *curve)
{
	struct fm_settings pingpong = fm_as_pingpong(&curve->settings);
	struct fm_settings stream = fm_as_stream(&curve->settings);
	const struct fm_offer *offers[2];
	struct fm_error unusable;

	/* Both go by the clock, and the stream outlasts the pingpong. */
	pingpong.iterations = stream.iterations = 0;
	pingpong.duration_ns = stream.duration_ns =
		pingpong.duration_ns ? pingpong.duration_ns : FM_SECOND;
	stream.cooldown_ns = 50 * FM_MILLISECOND;
	fm_drop_latency_limits(&stream);
	fm_drop_bandwidth_limit(&stream);
	stream.size = BACKGROUND_SIZE;
	stream.depth =
		FM_MAX((uint64_t)BACKGROUND_DEPTH, FM_MAX(stream.batch, stream.signal_every));
	curve->idle = add_pair(study, "idle", NULL, &pingpong);
	fm_pair_start(curve->idle);
	curve->loaded = add_pair(study, "loaded", NULL, &pingpong);

	char detail[48];

	fm_print(detail, sizeof(detail), "beside %llu", (unsigned long long)pingpong.size);
	fm_pair_add(curve->loaded, "background", detail, &stream);
	fm_pair_start(curve->loaded);
	if (fm_session_place_pair(study->session, &stream, NULL, offers, &unusable) == 0)
		fm_pair_clamp(curve->loaded, 1, offers);
}

static void measure_curves(struct study *study)
{
	const struct fm_options *options = fm_session_options(study->session);
	size_t bisections = study->objective->percentile ? BISECTIONS : 0;

	study->pairs_planned = study->curve_count *
			       (1 + options->steps + bisections + (options->background ? 2 : 0));
	study->pairs = fm_alloc(study->pairs_planned, sizeof(*study->pairs));
	find_saturation(study);
	climb(study, options->steps);
	for (size_t round = 0; round < bisections; round++) {
		for (size_t i = 0; i < study->curve_count; i++)
			bisect(study, &study->curves[i]);
		run_new(study);
	}
	for (size_t i = 0; options->background && i < study->curve_count; i++)
		if (study->curves[i].saturation_per_second > 0)
			add_background(study, &study->curves[i]);
	run_new(study);
}

/* Appends a pair's rows. Returns the first, which is valid until the next call. */
static const struct fm_row *add_rows(const struct fm_pair *pair, struct fm_rows *rows)
{
	fm_job_add_rows(pair->job, rows);
	return &rows->items[rows->count - pair->entry_count];
}

static void set_slo(const struct study *study, struct fm_load_curve *summary)
{
	const struct fm_objective *objective = study->objective;

	fm_set_text(&summary->slo.text, fm_session_options(study->session)->settings.slo);
	fm_set_text(&summary->slo.percentile, objective->percentile->field.key);
	summary->slo.limit_ns = (int64_t)objective->limit_ns;
	summary->slo.highest_per_second = fm_load_highest(summary);
}

/* Returns whether the curve was measured and missed the objective. */
static bool summarise(const struct study *study, const struct curve *curve,
		      struct fm_result *result)
{
	struct fm_load_curve *summary = FM_APPEND(fm_load_curve, &result->load);
	struct fm_rows *rows = &result->results;

	fm_work_set(&summary->work, add_rows(curve->saturation, rows));
	for (size_t i = 0; i < curve->step_count; i++)
		fm_load_add_step(summary, add_rows(curve->steps[i].pair, rows),
				 curve->steps[i].fraction, study->objective);
	if (curve->idle) {
		add_rows(curve->idle, rows);

		const struct fm_row *loaded = add_rows(curve->loaded, rows);

		summary->background = FM_NEW(fm_load_background);
		*summary->background = fm_load_background(loaded - 1, loaded, loaded + 1);
	}
	summary->saturation_per_second = curve->saturation_per_second;
	summary->knee_per_second = fm_load_knee(summary);
	if (study->objective->percentile)
		set_slo(study, summary);
	FM_FOR(step, summary->steps)
		if (step->meets_slo == FM_NO)
			return isnan(summary->slo.highest_per_second);
	return false;
}

int fm_lead_load(struct fm_session *session, struct fm_result *result, void *context,
		 struct fm_error *error)
{
	const struct fm_options *options = fm_session_options(session);
	const struct fm_objective objective = fm_objective_of(&options->settings);
	struct study study = {.session = session, .objective = &objective};
	bool any_agents = options->settings.pattern == FM_PATTERN_RPC && !options->background;
	struct fm_plan plan = {0};
	bool missed = false;

	(void)context;
	if ((!any_agents && fm_pair_check_session(session, error) < 0) ||
	    fm_plan_from_options(options, fm_session_size(session), &plan, error) < 0 ||
	    fm_plan_check_footprint(&plan, error) < 0)
		return -1;
	study.curve_count = plan.point_count;
	study.curves = fm_alloc(plan.point_count, sizeof(*study.curves));
	for (size_t i = 0; i < plan.point_count; i++) {
		struct fm_settings *settings = &study.curves[i].settings;

		study.curves[i].planned = plan.points[i].entries;
		*settings = plan.points[i].entries[0].settings;
		/* The objective is the curve's, and no single row's. */
		settings->slo[0] = '\0';
		settings->time_ops = false;
	}
	if (json_object_size(options->files) > 0)
		json_object_set(result->settings, "files", options->files);
	measure_curves(&study);
	FM_START_LIST(&result->load);
	for (size_t i = 0; i < study.curve_count; i++) {
		missed |= summarise(&study, &study.curves[i], result);
		free(study.curves[i].steps);
	}
	for (size_t i = 0; i < study.pair_count; i++)
		fm_pair_free(&study.pairs[i]);
	free(study.pairs);
	free(study.curves);
	fm_plan_free(&plan);
	if (!missed)
		return 0;
	fm_error_set(error, FM_FAILED, "no rate meets --slo %s", options->settings.slo);
	return FM_EXIT_VERDICT;
}
