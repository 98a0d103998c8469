/* Joins the points of a trend into series: one per subject and site, in order of time. */
#include <stdlib.h>

#include "report/trend.h"

/* The site of runs whose hosts come too seldom for a trend of their own, as a scheduler's do. */
static const size_t various = SIZE_MAX;

/* The trend owns its runs. */
static struct fm_trend_run *run_at(const struct fm_selection *runs, size_t index)
{
	return (struct fm_trend_run *)runs->items[index];
}

static int by_start(const void *one, const void *other)
{
	const struct fm_trend_run *a = *(const struct fm_trend_run *const *)one;
	const struct fm_trend_run *b = *(const struct fm_trend_run *const *)other;

	return a->started == b->started	 ? strcmp(a->file, b->file)
	       : a->started < b->started ? -1
					 : 1;
}

static size_t shared_hosts(const struct fm_trend_run *one, const struct fm_trend_run *other)
{
	size_t shared = 0;

	for (size_t i = 0, j = 0; i < one->hosts.count && j < other->hosts.count;) {
		int order = strcmp(one->hosts.items[i], other->hosts.items[j]);

		shared += order == 0;
		i += order <= 0;
		j += order >= 0;
	}
	return shared;
}

/* More than half of all their hosts: a cluster stays itself when a few of them are drained. */
static bool is_same_site(const struct fm_trend_run *one, const struct fm_trend_run *other)
{
	size_t shared = shared_hosts(one, other);
	size_t all = one->hosts.count + other->hosts.count - shared;

	return (2 * shared > all || all == 0) && strcmp(one->line, other->line) == 0;
}

/* Such as latest.json beside the file that it links to. */
static bool is_copy(const struct fm_trend_run *one, const struct fm_trend_run *other)
{
	bool same = one->points.count == other->points.count && one->points.count > 0 &&
		    (one->tags == other->tags || json_equal(one->tags, other->tags)) &&
		    shared_hosts(one, other) == FM_MAX(one->hosts.count, other->hosts.count);

	for (size_t i = 0; same && i < one->points.count; i++)
		same = one->points.items[i].subject == other->points.items[i].subject &&
		       one->points.items[i].value == other->points.items[i].value;
	return same;
}

static bool repeats_a_run(const struct fm_selection *timeline, const struct fm_trend_run *run)
{
	for (size_t i = timeline->count; i > 0 && run_at(timeline, i - 1)->started == run->started;
	     i--)
		if (is_copy(run_at(timeline, i - 1), run))
			return true;
	return false;
}

static void make_timeline(struct fm_trend *trend)
{
	struct fm_selection shown = {0};

	FM_MEMBERS(struct fm_trend_run, run, trend->runs)
		if (isnan(run->started))
			fm_select(&trend->left_out, run);
		else if (fm_trend_shows(trend, run))
			fm_select(&shown, run);
	if (shown.count > 1)
		qsort((void *)shown.items, shown.count, sizeof(*shown.items), by_start);
	FM_MEMBERS(struct fm_trend_run, run, shown)
		if (!repeats_a_run(&trend->timeline, run))
			fm_select(&trend->timeline, run);
	fm_selection_free(&shown);
}

/* Whether the runs often go back to an earlier value of a tag, as with one for each cluster. */
static bool alternates(const struct fm_selection *timeline, const char *key)
{
	struct fm_groups seen = {0};
	const char *last = NULL;
	size_t returns = 0;

	FM_MEMBERS(struct fm_trend_run, run, *timeline) {
		const char *value = fm_text_of(json_object_get(run->tags, key));

		returns += last && strcmp(value, last) != 0 && fm_groups_find(&seen, value);
		fm_groups_at(&seen, value);
		last = value;
	}

	/* Each value must have enough runs for a trend. */
	bool often = returns >= FM_TREND_RUNS && FM_TREND_RUNS * seen.count <= timeline->count;

	fm_groups_free(&seen);
	return often;
}

/* A tag whose values follow each other, such as a firmware's version, stays within one series. */
static void assign_lines(const struct fm_selection *timeline)
{
	struct fm_groups keys = {0};
	struct fm_texts dividing = {0};
	const char *key;
	const json_t *value;

	FM_MEMBERS(struct fm_trend_run, run, *timeline)
		json_object_foreach(run->tags, key, value)
			fm_groups_at(&keys, key);
	FM_FOR(each, keys)
		if (alternates(timeline, each->key))
			fm_texts_add(&dividing, each->key);
	for (size_t i = 0; i < timeline->count; i++) {
		struct fm_trend_run *run = run_at(timeline, i);
		struct fm_phrase line = {""};

		FM_FOR(each, dividing)
			if ((value = json_object_get(run->tags, *each)))
				fm_phrase_add(&line, ", ",
					      fm_phrase("%s=%s", *each, fm_text_of(value)).text);
		run->line = fm_format("%s", line.text);
	}
	fm_texts_free(&dividing);
	fm_groups_free(&keys);
}

static void assign_sites(const struct fm_selection *timeline)
{
	size_t *latest = fm_alloc(timeline->count + 1, sizeof(*latest)); /* Each site's last run. */
	size_t *sizes = fm_alloc(timeline->count + 1, sizeof(*sizes));
	size_t sites = 0;
	size_t small = 0;

	for (size_t i = 0; i < timeline->count; i++) {
		struct fm_trend_run *run = run_at(timeline, i);

		if (run->points.count == 0)
			continue;
		while (run->site < sites && !is_same_site(run, run_at(timeline, latest[run->site])))
			run->site++;
		sites += run->site == sites;
		latest[run->site] = i;
		sizes[run->site]++;
	}
	for (size_t site = 0; site < sites; site++)
		small += sizes[site] < FM_TREND_RUNS;
	for (size_t i = 0; small > 1 && i < timeline->count; i++)
		if (sizes[run_at(timeline, i)->site] < FM_TREND_RUNS)
			run_at(timeline, i)->site = various;
	free(latest);
	free(sizes);
}

/* Families are numbered from 1. A run that has no cases has none. */
static void assign_families(const struct fm_trend *trend)
{
	size_t *families = fm_alloc(trend->cases.count + 1, sizeof(*families));

	for (size_t i = 0; i < trend->timeline.count; i++) {
		struct fm_trend_run *run = run_at(&trend->timeline, i);

		FM_FOR(each, run->cases)
			if (run->family == 0)
				run->family = families[*each];
		if (run->family == 0 && run->cases.count > 0)
			run->family = i + 1;
		FM_FOR(each, run->cases)
			families[*each] = run->family;
	}
	free(families);
}

static void start_series(struct fm_trend *trend)
{
	struct fm_groups known = {0};

	FM_MEMBERS(struct fm_trend_run, run, trend->timeline)
		FM_FOR(point, run->points) {
			const struct fm_group *place = fm_groups_at(
				&known,
				fm_phrase("%zu %zu %s", point->subject, run->site, run->line).text);
			size_t index = (size_t)(place - known.items);

			if (index == trend->series.count)
				*FM_PUSH(trend->series) = (struct fm_trend_series){
					.subject = &trend->subjects.items[point->subject],
					.site = run->site};
			*FM_PUSH(trend->series.items[index].points) = *point;
		}
	fm_groups_free(&known);
}

/* Whether a run that has no point in a series should have had one. `like` is a run that has. */
static bool lacks(const struct fm_trend *trend, const struct fm_trend_series *series,
		  const struct fm_trend_run *run, const struct fm_trend_run *like)
{
	bool began = run->started >= series->points.items->run->started;

	if (strcmp(run->command, like->command) != 0 || strcmp(run->line, like->line) != 0 ||
	    (run->family && run->family != like->family) || !(began || *run->trouble))
		return false;
	/* It may have failed before it reached all of its hosts. */
	if (run->points.count == 0)
		return series->site == various || is_same_site(run, like) ||
		       shared_hosts(run, like) == run->hosts.count;
	if (run->site != series->site)
		return false;
	/* It measured the case in another way, such as on another provider. */
	FM_FOR(point, run->points)
		if (trend->subjects.items[point->subject].owner == series->subject->owner)
			return false;
	return true;
}

static void add_missing_points(const struct fm_trend *trend, struct fm_trend_series *series)
{
	const struct fm_trend_point *next = series->points.items;
	const struct fm_trend_point *end = next + series->points.count;
	const struct fm_trend_run *like = next->run;
	struct fm_trend_series whole = {0};

	FM_MEMBERS(struct fm_trend_run, run, trend->timeline) {
		for (; next < end && next->run == run; next++) {
			*FM_PUSH(whole.points) = *next;
			like = run;
		}
		if (like != run && lacks(trend, series, run, like))
			*FM_PUSH(whole.points) = (struct fm_trend_point){.run = run, .value = NAN};
	}
	free(series->points.items);
	series->points = whole.points;
}

static void find_levels(struct fm_trend_series *series, double tolerance)
{
	struct fm_sample sample = {fm_alloc(series->points.count, sizeof(double)), 0};

	FM_FOR(point, series->points) {
		if (isnan(point->value))
			continue;
		sample.values[sample.count++] = point->value;
		fm_select(&series->measured, point);
	}
	series->levels = fm_find_levels(sample, tolerance);
	free(sample.values);
}

static struct fm_phrase describe_site(const struct fm_trend_series *series)
{
	const struct fm_trend_point *last = series->measured.items[series->measured.count - 1];
	const struct fm_texts *hosts = &last->run->hosts;

	if (series->site == various)
		return fm_phrase("on various hosts");
	if (hosts->count > 2)
		return fm_phrase("on %s and %zu more", hosts->items[0], hosts->count - 1);
	return fm_phrase("on %s", fm_list_some(hosts).text);
}

/* Its title, and whatever tells it from others of that title. */
static char *label_of(const struct fm_trend_series *series, const struct fm_selection *namesakes,
		      bool several_sites)
{
	struct fm_phrase label = fm_phrase("%s", series->subject->title);

	FM_FOR(fact, series->subject->facts) {
		bool shared = true;

		FM_MEMBERS(struct fm_trend_series, other, *namesakes)
			shared &= fm_texts_have(&other->subject->facts, *fact);
		fm_phrase_add(&label, ", ", shared ? "" : *fact);
	}
	fm_phrase_add(&label, ", ", series->points.items->run->line);
	if (several_sites || series->site == various)
		fm_phrase_add(&label, ", ", describe_site(series).text);
	return fm_format("%s", label.text);
}

static void label_series(struct fm_trend *trend)
{
	struct fm_groups names = {0};
	bool several_sites = false;

	FM_FOR(series, trend->series) {
		fm_groups_add(&fm_groups_at(&names, series->subject->title)->inner,
			      series->subject->figure, series);
		several_sites |= strcmp(describe_site(series).text,
					describe_site(trend->series.items).text) != 0;
	}
	FM_FOR(series, trend->series) {
		const struct fm_groups *figures =
			&fm_groups_at(&names, series->subject->title)->inner;

		series->label =
			label_of(series, &fm_groups_find(figures, series->subject->figure)->members,
				 several_sites);
	}
	fm_groups_free(&names);
}

static void put_changed_first(struct fm_trend *trend)
{
	struct fm_trend sorted = {0};

	for (int changed = 1; changed >= 0; changed--)
		FM_FOR(series, trend->series)
			if ((series->levels.count > 1) == changed)
				*FM_PUSH(sorted.series) = *series;
	free(trend->series.items);
	trend->series = sorted.series;
}

void fm_trend_settle(struct fm_trend *trend)
{
	make_timeline(trend);
	if (trend->timeline.count < FM_TREND_RUNS)
		return;
	assign_lines(&trend->timeline);
	assign_sites(&trend->timeline);
	assign_families(trend);
	start_series(trend);
	FM_FOR(series, trend->series) {
		add_missing_points(trend, series);
		find_levels(series, trend->tolerance);
	}
	label_series(trend);
	put_changed_first(trend);
}

static void free_run(struct fm_trend_run *run)
{
	free(run->file);
	free(run->command);
	free(run->trouble);
	free(run->version);
	free(run->libfabric);
	free(run->line);
	json_decref(run->tags);
	fm_texts_free(&run->hosts);
	free(run->cases.items);
	free(run->points.items);
	free(run);
}

void fm_trend_free(struct fm_trend *trend)
{
	FM_FOR(series, trend->series) {
		free(series->label);
		free(series->points.items);
		fm_selection_free(&series->measured);
		free(series->levels.items);
	}
	FM_FOR(subject, trend->subjects) {
		free(subject->title);
		free(subject->provider);
		free(subject->op);
		free(subject->figure);
		fm_texts_free(&subject->facts);
	}
	for (size_t i = 0; i < trend->runs.count; i++)
		free_run(run_at(&trend->runs, i));
	free(trend->series.items);
	free(trend->subjects.items);
	fm_selection_free(&trend->runs);
	fm_selection_free(&trend->timeline);
	fm_selection_free(&trend->left_out);
	fm_groups_free(&trend->subject_keys);
	fm_groups_free(&trend->cases);
	fm_groups_free(&trend->devices);
}
