#include "leader/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
	MAX_PENDING = 1 << 20,
	/* A window runs a little past its end. Under 1/8 of an interval joins the one before. */
	SLIVER = 8,
};

void fm_timeline_init(struct fm_timeline *timeline, uint64_t interval_ns, uint64_t repeat,
		      const struct fm_reading *reading)
{
	*timeline = (struct fm_timeline){
		.interval_ns = interval_ns, .repeat = repeat, .reading = reading, .stride = 1};
}

void fm_timeline_free(struct fm_timeline *timeline)
{
	for (size_t i = 0; i < timeline->pending_count; i++)
		fm_figures_free(&timeline->pending[i]);
	for (size_t i = 0; i < timeline->kept_count; i++)
		fm_figures_free(&timeline->kept[i]);
	free(timeline->pending);
	free(timeline->kept);
	json_decref(timeline->worst);
	*timeline = (struct fm_timeline){0};
}

static void extend(struct fm_figures **list, size_t *count, size_t needed)
{
	if (needed <= *count)
		return;
	*list = fm_resize(*list, needed, sizeof(**list));
	memset(*list + *count, 0, (needed - *count) * sizeof(**list));
	*count = needed;
}

static void move(struct fm_figures *into, struct fm_figures *from)
{
	fm_figures_merge(into, from);
	fm_figures_free(from);
}

static void keep(struct fm_timeline *timeline, uint64_t index, const struct fm_figures *figures)
{
	if (index / timeline->stride == FM_TIMELINE_KEPT) {
		for (size_t i = 1; i < FM_TIMELINE_KEPT; i++)
			move(&timeline->kept[i / 2], &timeline->kept[i]);
		timeline->kept_count = FM_TIMELINE_KEPT / 2;
		timeline->stride *= 2;
	}
	extend(&timeline->kept, &timeline->kept_count, index / timeline->stride + 1);
	fm_figures_merge(&timeline->kept[index / timeline->stride], figures);
}

int fm_timeline_add(struct fm_timeline *timeline, uint64_t index, const struct fm_figures *figures)
{
	/* A thread that is held up as its window opens counts under an index from before it. */
	index = FM_MAX(index, timeline->begin_ns / timeline->interval_ns);
	if (index < timeline->settled) {
		keep(timeline, index, figures);
		return 0;
	}
	uint64_t ahead = index - timeline->settled;

	if (ahead >= MAX_PENDING)
		return -1;
	extend(&timeline->pending, &timeline->pending_count, ahead + 1);
	fm_figures_merge(&timeline->pending[ahead], figures);
	return 0;
}

/* The part of the grid from an interval's start to `end_ns` that is in the window, or NULL. */
static json_t *describe(const struct fm_timeline *timeline, uint64_t index, uint64_t end_ns,
			const struct fm_figures *figures)
{
	uint64_t start_ns = FM_MAX(index * timeline->interval_ns, timeline->begin_ns);

	if (end_ns <= start_ns)
		return NULL;

	json_t *interval = json_pack("{sI sI sf}", "repeat", (json_int_t)timeline->repeat, "index",
				     (json_int_t)index, "start_seconds",
				     (double)(start_ns - timeline->begin_ns) / 1e9);

	fm_figures_write(figures, end_ns - start_ns, end_ns - start_ns, timeline->reading,
			 interval);
	return interval;
}

bool fm_interval_is_worse(const json_t *interval, const json_t *other)
{
	double tail = fm_number_at(json_object_get(interval, "latency"), "p99_ns");
	double other_tail = fm_number_at(json_object_get(other, "latency"), "p99_ns");

	if (!other)
		return true;
	if (isnan(tail) && isnan(other_tail))
		return fm_number_at(interval, "ops_per_second") <
		       fm_number_at(other, "ops_per_second");
	return isnan(other_tail) || tail > other_tail;
}

static void rank(struct fm_timeline *timeline, json_t *interval, const struct fm_tally *tally)
{
	timeline->idle += tally->delivered == 0 && tally->completed == 0;
	if (fm_interval_is_worse(interval, timeline->worst)) {
		json_decref(timeline->worst);
		timeline->worst = json_incref(interval);
	}
}

static void emit(struct fm_timeline *timeline, uint64_t end_ns, const struct fm_figures *figures,
		 json_t *settled)
{
	json_t *interval = describe(timeline, timeline->settled, end_ns, figures);
	uint64_t step = timeline->interval_ns;

	if (!interval)
		return;
	/* The window may open just before an edge of the grid, which leaves too little to rank. */
	if (end_ns % step != 0 || end_ns - timeline->begin_ns >= step / SLIVER)
		rank(timeline, interval, &figures->tally);
	if (settled)
		json_array_append(settled, interval);
	json_decref(interval);
}

/* Of the next `count` intervals, the last one ends at `end_ns`. */
static void settle(struct fm_timeline *timeline, size_t count, uint64_t end_ns, json_t *settled)
{
	extend(&timeline->pending, &timeline->pending_count, count);
	for (size_t i = 0; i < count; i++) {
		uint64_t edge_ns = (timeline->settled + 1) * timeline->interval_ns;

		emit(timeline, i + 1 < count ? edge_ns : end_ns, &timeline->pending[i], settled);
		keep(timeline, timeline->settled++, &timeline->pending[i]);
		fm_figures_free(&timeline->pending[i]);
	}
	timeline->pending_count -= count;
	memmove(timeline->pending, timeline->pending + count,
		timeline->pending_count * sizeof(*timeline->pending));
}

void fm_timeline_settle(struct fm_timeline *timeline, uint64_t limit, json_t *settled)
{
	if (limit > timeline->settled)
		settle(timeline, limit - timeline->settled, limit * timeline->interval_ns, settled);
}

/* What was counted after the window's end, such as the receiver's last acknowledgement, belongs to
 * it. */
static void settle_rest(struct fm_timeline *timeline, uint64_t end_ns, json_t *settled)
{
	uint64_t step = timeline->interval_ns;
	uint64_t total =
		FM_MAX((end_ns + step - step / SLIVER) / step, timeline->begin_ns / step + 1);

	if (total <= timeline->settled) {
		for (size_t i = 0; i < timeline->pending_count; i++)
			keep(timeline, timeline->settled - 1, &timeline->pending[i]);
		return;
	}
	size_t count = FM_MIN(total - timeline->settled, (size_t)MAX_PENDING);

	for (size_t i = count; i < timeline->pending_count; i++)
		move(&timeline->pending[count - 1], &timeline->pending[i]);
	settle(timeline, count, end_ns, settled);
}

void fm_timeline_finish(struct fm_timeline *timeline, uint64_t end_ns, json_t *settled,
			json_t *intervals)
{
	settle_rest(timeline, end_ns, settled);
	/* Intervals may have been settled after the window's end, before that was known. */
	while (timeline->kept_count > 1 &&
	       (timeline->kept_count - 1) * timeline->stride * timeline->interval_ns >= end_ns) {
		timeline->kept_count--;
		move(&timeline->kept[timeline->kept_count - 1],
		     &timeline->kept[timeline->kept_count]);
	}
	for (size_t i = 0; i < timeline->kept_count; i++) {
		uint64_t edge_ns = (i + 1) * timeline->stride * timeline->interval_ns;
		json_t *interval = describe(timeline, i * timeline->stride,
					    i + 1 < timeline->kept_count ? edge_ns : end_ns,
					    &timeline->kept[i]);

		if (interval)
			json_array_append_new(intervals, interval);
	}
}
