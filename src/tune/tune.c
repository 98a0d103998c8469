/* The search for a stream's fastest settings, one flag at a time. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/clock.h"
#include "fabmark/footprint.h"
#include "tune/tune.h"

enum { CONFIRMATIONS = 6, MAX_VALUES = 10, MAX_IN_FLIGHT = 256 << 20 };

#define TRIAL_TIME (200 * FM_MILLISECOND)
#define TRIAL_WARMUP (50 * FM_MILLISECOND)

/* A change must gain this much to be more than noise. */
static const double worthwhile = 1.02;
static const double near_peak = 0.95;

/* Depth comes twice, since the others change what is best for it. */
static const struct axis {
	const char *flag;
	const char *values[MAX_VALUES];
} axes[] = {
	{"depth", {"4", "16", "64", "256", "1024"}},
	{"batch", {"1", "4", "16", "64"}},
	{"signal-every", {"1", "4", "16", "64"}},
	{"inject", {"auto", "off"}},
	{"window", {"sliding", "batch"}},
	{"depth", {"1", "2", "4", "8", "16", "32", "64", "128", "256", "1024"}},
};

struct search {
	struct fm_session *session;
	double done, span; /* Of the command: what is behind, and what this search takes. */
	struct fm_settings best;
	double best_rate;
	struct fm_tune_search *summary; /* It holds the trials. */
	struct fm_rows failures;	/* The rows of the trials that failed. */
	bool stopped;			/* Before its end. */
};

struct flags {
	char text[160];
};

static struct flags flags_of(const struct fm_settings *settings)
{
	struct flags flags;
	char inject[24];

	fm_print(inject, sizeof(inject), "%" PRIu64, settings->inject);
	if (settings->inject == FM_AUTO || settings->inject == 0)
		fm_copy(inject, sizeof(inject), settings->inject ? "auto" : "off");
	fm_print(flags.text, sizeof(flags.text),
		 "--depth %" PRIu64 " --batch %" PRIu64 " --signal-every %" PRIu64
		 " --inject %s --window %s",
		 settings->depth, settings->batch, settings->signal_every, inject,
		 fm_window_names[settings->window]);
	return flags;
}

static void shorten(struct fm_settings *settings)
{
	settings->duration_ns = FM_MIN(settings->duration_ns, TRIAL_TIME);
	settings->warmup_ns = FM_MIN(settings->warmup_ns, TRIAL_WARMUP);
}

static struct fm_tune_trial *find_trial(const struct search *search, const char *flags)
{
	FM_FOR(trial, search->summary->trials)
		if (strcmp(trial->flags, flags) == 0)
			return trial;
	return NULL;
}

/* Operations per second, or NAN if it cannot run. It replaces an earlier trial of these settings.
 */
static double run_trial(struct search *search, struct fm_settings settings)
{
	struct flags flags = flags_of(&settings);
	struct fm_tune_trial *trial = find_trial(search, flags.text);
	struct fm_pair pair = {0};
	struct fm_row row;

	shorten(&settings);
	fm_session_progress(search->session, search->done, "trying %s", flags.text);
	fm_pair_add(&pair, "trial", flags.text, &settings);
	fm_pair_start(&pair);
	fm_session_run(search->session, &pair.job, 1);
	fm_job_row(pair.job, 0, &row);

	enum fm_fault fault = fm_job_error(pair.job)->fault;

	search->stopped = fault == FM_INTERRUPTED || fm_job_hung_or_crashed(pair.job);
	if (fault == FM_FAILED)
		fm_job_add_rows(pair.job, &search->failures);
	if (!trial)
		trial = FM_APPEND(fm_tune_trial, &search->summary->trials);
	fm_set_text(&trial->flags, flags.text);
	fm_set_text(&trial->reason, row.reason);
	trial->ops_per_second = fault ? NAN : row.figures.ops_per_second;
	FM_CLEAR(fm_row, &row);
	fm_pair_free(&pair);
	return trial->ops_per_second;
}

/* Likewise, but a trial that is on record is not run again. */
static double try_settings(struct search *search, struct fm_settings settings)
{
	const struct fm_tune_trial *trial = find_trial(search, flags_of(&settings).text);

	if (trial)
		return trial->ops_per_second;
	return search->stopped ? NAN : run_trial(search, settings);
}

/* The best so far with one flag changed; false if that cannot run. */
static bool vary(const struct search *search, const struct axis *axis, size_t value,
		 struct fm_settings *settings)
{
	const struct fm_options *options = fm_session_options(search->session);
	struct fm_error refused;

	*settings = search->best;
	if (!axis->values[value] ||
	    fm_settings_set(settings, axis->flag, axis->values[value], &refused) < 0)
		return false;
	if (strcmp(axis->flag, "depth") == 0) {
		if (settings->depth * settings->size > MAX_IN_FLIGHT)
			return false;
		if (!fm_options_given(options, "batch"))
			settings->batch = FM_MIN(settings->batch, settings->depth);
		if (!fm_options_given(options, "signal-every"))
			settings->signal_every = FM_MIN(settings->signal_every, settings->depth);
	}
	return fm_settings_check(settings, &refused) == 0;
}

/* Returns the smallest depth that came near the peak along this axis. */
static uint64_t walk(struct search *search, const struct axis *axis)
{
	struct fm_settings tried[MAX_VALUES];
	double rates[MAX_VALUES];

	if (fm_options_given(fm_session_options(search->session), axis->flag))
		return search->best.depth;
	/* The best so far won with some luck, and the machine drifts, so it runs again too. */
	if (!search->stopped && search->summary->trials.count > 1) {
		search->best_rate = run_trial(search, search->best);
		search->stopped |= isnan(search->best_rate);
	}
	double peak = search->best_rate;

	for (size_t i = 0; i < MAX_VALUES; i++) {
		rates[i] = vary(search, axis, i, &tried[i]) ? try_settings(search, tried[i]) : NAN;
		peak = fmax(peak, rates[i]);
	}
	for (size_t i = 0; i < MAX_VALUES; i++) {
		if (rates[i] > worthwhile * search->best_rate) {
			search->best = tried[i];
			search->best_rate = rates[i];
		}
	}
	for (size_t i = 0; i < MAX_VALUES; i++)
		if (rates[i] >= near_peak * peak)
			return FM_MIN(tried[i].depth, search->best.depth);
	return search->best.depth;
}

static json_t *describe_settings(const struct fm_settings *settings)
{
	static const char *const keys[] = {"depth", "batch", "signal_every", "inject", "window"};
	json_t *all = fm_settings_to_json(settings);
	json_t *searched = json_object();

	for (size_t i = 0; i < FM_COUNT(keys); i++)
		json_object_set(searched, keys[i], json_object_get(all, keys[i]));
	json_decref(all);
	return searched;
}

static double sound_rate(const struct fm_row *row)
{
	return fm_row_ok(row) ? row->figures.ops_per_second : NAN;
}

/* Only the winner's row keeps its limits. */
static void summarise(const struct search *search, const struct fm_settings *initial,
		      struct fm_row *default_row, struct fm_row *tuned_row)
{
	struct fm_tune_search *summary = search->summary;
	double before = sound_rate(default_row);
	bool changed = strcmp(flags_of(initial).text, flags_of(&search->best).text) != 0;
	bool confirmed = changed && sound_rate(tuned_row) > worthwhile * before;
	const struct fm_settings *winner = confirmed ? &search->best : initial;
	const struct fm_row *row = confirmed ? tuned_row : default_row;
	double after = sound_rate(row);

	fm_work_set(&summary->work, row);
	fm_set_text(&summary->flags, isnan(after) ? NULL : flags_of(winner).text);
	summary->settings = describe_settings(winner);
	summary->ops_per_second = after;
	summary->bytes_per_second = fm_row_ok(row) ? row->figures.bytes_per_second : NAN;
	summary->default_ops_per_second = before;
	summary->gain = after / before;
	FM_CLEAR_LIST(fm_row_limit, confirmed ? &default_row->limits : &tuned_row->limits);
	summary->confirmed = confirmed ? FM_YES : FM_NO;
}

/* The best of many noisy trials flatters itself, so what is reported comes from fresh runs. */
static void confirm(const struct search *search, const struct fm_settings *initial,
		    struct fm_rows *rows)
{
	const struct fm_options *options = fm_session_options(search->session);
	const struct fm_series_rules rules = {.done_before = search->done,
					      .done_after = search->done + search->span / 3};
	size_t first = rows->count;
	struct fm_pair pairs[2] = {0};

	for (size_t i = 0; i < FM_COUNT(pairs); i++) {
		struct fm_settings settings = i ? search->best : *initial;

		if (!fm_options_given(options, "duration") && !fm_options_given(options, "warmup"))
			shorten(&settings);
		if (!fm_options_given(options, "repeat"))
			settings.repeat = CONFIRMATIONS;
		fm_pair_add(&pairs[i], i ? "tuned" : "default", NULL, &settings);
		fm_pair_start(&pairs[i]);
	}
	fm_pairs_run(search->session, pairs, FM_COUNT(pairs), &rules);
	for (size_t i = 0; i < FM_COUNT(pairs); i++) {
		fm_job_add_rows(pairs[i].job, rows);
		fm_pair_free(&pairs[i]);
	}
	summarise(search, initial, &rows->items[first], &rows->items[first + 1]);
}

static void tune(struct search *search, struct fm_result *result)
{
	const struct fm_settings initial = search->best;
	const size_t axis_count = FM_COUNT(axes);
	uint64_t smallest_depth = 0;

	search->best_rate = try_settings(search, initial);
	search->stopped |= isnan(search->best_rate);
	for (size_t i = 0; i < axis_count; i++) {
		smallest_depth = walk(search, &axes[i]);
		search->done += search->span * 2 / 3 / (double)axis_count;
	}
	confirm(search, &initial, &result->results);

	bool complete = !search->stopped && search->failures.count == 0;
	bool scanned = complete && !fm_options_given(fm_session_options(search->session), "depth");

	/* As rows, they fail the command like any other case. */
	FM_EXTEND(fm_row, &result->results, &search->failures);
	search->summary->complete = complete ? FM_YES : FM_NO;
	search->summary->smallest_depth = scanned ? (int64_t)smallest_depth : FM_NO_COUNT;
}

int fm_lead_tune(struct fm_session *session, struct fm_result *result, void *context,
		 struct fm_error *error)
{
	struct fm_plan plan = {0};

	(void)context;
	if (fm_pair_check_session(session, error) < 0 ||
	    fm_plan_from_options(fm_session_options(session), 2, &plan, error) < 0 ||
	    fm_plan_check_footprint(&plan, error) < 0)
		return -1;
	FM_START_LIST(&result->tune);
	for (size_t i = 0; i < plan.point_count; i++) {
		struct search search = {
			.session = session,
			.done = (double)i / (double)plan.point_count,
			.span = 1 / (double)plan.point_count,
			.best = plan.points[i].entries[0].settings,
			.summary = FM_APPEND(fm_tune_search, &result->tune),
		};

		tune(&search, result);
		FM_CLEAR_LIST(fm_row, &search.failures);
	}
	fm_plan_free(&plan);
	return 0;
}
