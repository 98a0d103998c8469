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
	FM_INIT(fm_row_interval, &timeline->worst);
}

void fm_timeline_free(struct fm_timeline *timeline)
{
	for (size_t i = 0; i < timeline->pending_count; i++)
		fm_figures_free(&timeline->pending[i]);
	for (size_t i = 0; i < timeline->kept_count; i++)
		fm_figures_free(&timeline->kept[i]);
	free(timeline->pending);
	free(timeline->kept);
	FM_CLEAR(fm_row_interval, &timeline->worst);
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

/* Appends the part of the window from an interval's start to `end_ns`, or returns NULL if none. */
static const struct fm_row_interval *describe(const struct fm_timeline *timeline, uint64_t index,
					      uint64_t end_ns, const struct fm_figures *figures,
					      struct fm_row_intervals *list)
{
	uint64_t start_ns = FM_MAX(index * timeline->interval_ns, timeline->begin_ns);

	if (end_ns <= start_ns)
		return NULL;

	struct fm_row_interval *interval = FM_APPEND(fm_row_interval, list);

	interval->repeat = (int64_t)timeline->repeat;
	interval->index = (int64_t)index;
	interval->start_seconds = (double)(start_ns - timeline->begin_ns) / 1e9;
	fm_figures_describe(figures, end_ns - start_ns, end_ns - start_ns, timeline->reading,
			    &interval->figures);
	return interval;
}

static bool is_worse(const struct fm_row_figures *figures, const struct fm_row_figures *other)
{
	double tail = figures->latency.p99_ns, other_tail = other->latency.p99_ns;

	if (isnan(tail) && isnan(other_tail))
		return figures->ops_per_second < other->ops_per_second;
	return isnan(other_tail) || tail > other_tail;
}

void fm_interval_keep_worse(struct fm_row_interval *worst, const struct fm_row_interval *interval)
{
	if (FM_PRESENT(fm_row_interval, interval) &&
	    (!FM_PRESENT(fm_row_interval, worst) || is_worse(&interval->figures, &worst->figures)))
		FM_COPY(fm_row_interval, worst, interval);
}

static void emit(struct fm_timeline *timeline, uint64_t end_ns, const struct fm_figures *figures,
		 struct fm_row_intervals *settled)
{
	struct fm_row_intervals unwanted = {0};
	const struct fm_row_interval *interval = describe(timeline, timeline->settled, end_ns,
							  figures, settled ? settled : &unwanted);
	uint64_t step = timeline->interval_ns;

	/* The window may open just before an edge of the grid, which leaves too little to rank. */
	if (interval && (end_ns % step != 0 || end_ns - timeline->begin_ns >= step / SLIVER)) {
		timeline->idle += figures->tally.delivered == 0 && figures->tally.completed == 0;
		fm_interval_keep_worse(&timeline->worst, interval);
	}
	FM_CLEAR_LIST(fm_row_interval, &unwanted);
}

/* Of the next `count` intervals, the last one ends at `end_ns`. */
static void settle(struct fm_timeline *timeline, size_t count, uint64_t end_ns,
		   struct fm_row_intervals *settled)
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

void fm_timeline_settle(struct fm_timeline *timeline, uint64_t limit,
			struct fm_row_intervals *settled)
{
	if (limit > timeline->settled)
		settle(timeline, limit - timeline->settled, limit * timeline->interval_ns, settled);
}

/* What was counted after the window's end, such as the receiver's last acknowledgement, belongs to
 * it. */
static void settle_rest(struct fm_timeline *timeline, uint64_t end_ns,
			struct fm_row_intervals *settled)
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

void fm_timeline_finish(struct fm_timeline *timeline, uint64_t end_ns,
			struct fm_row_intervals *settled, struct fm_row_intervals *intervals)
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

		describe(timeline, i * timeline->stride,
			 i + 1 < timeline->kept_count ? edge_ns : end_ns, &timeline->kept[i],
			 intervals);
	}
}
