/*
 * The time that the rates of several flows are taken over. The whole window would charge each flow
 * with the slowest one's drain. A flow's own window would credit it with the speed that it gains
 * once the others have finished. So the span is the time in which all of them were running.
 */
#include <math.h>
#include <stdlib.h>

#include "fabmark/clock.h"
#include "fabmark/progress.h"

/* A lost packet makes TCP hold back what follows it, and hand it over some tens of ms later. */
#define HOLD_BACK (50 * FM_MILLISECOND)

/* What had arrived by some time: between two known amounts, and estimated on the line between. */
struct arrived {
	double least, estimate, most;
};

static struct arrived arrived_by(const struct fm_progress *progress, uint64_t at)
{
	const struct fm_progress_point *before = progress->points;
	const struct fm_progress_point *last = before + progress->count - 1;

	while (before < last && before[1].at <= at)
		before++;

	double least = (double)before->bytes;

	if (before == last || at <= before->at)
		return (struct arrived){least, least, least};

	double most = (double)before[1].bytes;
	double fraction = (double)(at - before->at) / (double)(before[1].at - before->at);

	return (struct arrived){least, least + fraction * (most - least), most};
}

double fm_flow_bytes_in(const struct fm_flow_run *run, const struct fm_span *span)
{
	double bytes = 0;

	for (size_t i = 0; i < run->link_count; i++)
		bytes += arrived_by(&run->links[i], span->end_ns).estimate -
			 arrived_by(&run->links[i], span->begin_ns).estimate;
	return bytes;
}

/* At the span's end all of an estimate is in doubt, since a flow may speed up just after it. */
static double estimated_bytes(const struct fm_flow_run *run, const struct fm_span *span)
{
	double bytes = 0;

	for (size_t i = 0; i < run->link_count; i++) {
		struct arrived first = arrived_by(&run->links[i], span->begin_ns);
		struct arrived last = arrived_by(&run->links[i], span->end_ns);

		bytes += fmin(first.estimate - first.least, first.most - first.estimate) +
			 last.estimate - last.least;
	}
	return fmin(bytes, fm_flow_bytes_in(run, span));
}

static double idle_fraction(const struct fm_flow_run *run, const struct fm_span *span)
{
	uint64_t from = FM_MAX(run->idle_from_ns, span->begin_ns);
	uint64_t until = FM_MIN(run->begin_ns, span->end_ns);

	return until > from ? (double)(until - from) / (double)(span->end_ns - span->begin_ns) : 0;
}

/* From the last opening to the first close. A flow that opens very late is still in its warm-up. */
static struct fm_span common_span(const struct fm_flow_run *runs, size_t count,
				  const struct fm_flow_run *first_to_close)
{
	struct fm_span span = {.begin_ns = first_to_close->begin_ns,
			       .end_ns = first_to_close->end_ns};
	uint64_t halfway = span.begin_ns + (span.end_ns - span.begin_ns) / 2;
	double estimated = 0;
	double bytes = 0;

	for (size_t i = 0; i < count; i++)
		if (runs[i].begin_ns < halfway)
			span.begin_ns = FM_MAX(span.begin_ns, runs[i].begin_ns);
	for (size_t i = 0; i < count; i++) {
		estimated += estimated_bytes(&runs[i], &span);
		bytes += fm_flow_bytes_in(&runs[i], &span);
		if (runs[i].offered)
			span.doubt = fmax(span.doubt, idle_fraction(&runs[i], &span));
	}
	span.doubt = bytes > 0 ? fmax(span.doubt, estimated / bytes) : 1;
	return span;
}

/* Bytes may count on the wrong side of an edge, as long as there is traffic on its other side. */
static double edge_doubt(const struct fm_span *span, const struct fm_span *whole)
{
	uint64_t length = span->end_ns - span->begin_ns;

	return (double)FM_MIN(HOLD_BACK, whole->end_ns - whole->begin_ns - length) / (double)length;
}

struct fm_span fm_flows_span(const struct fm_flow_run *runs, size_t count)
{
	struct fm_span whole = {.begin_ns = FM_NEVER, .counted = true};
	const struct fm_flow_run *first_to_close = NULL;
	uint64_t shortest = FM_NEVER;

	for (const struct fm_flow_run *run = runs; run < runs + count; run++) {
		if (run->link_count == 0)
			return (struct fm_span){.counted = true};
		whole.begin_ns = FM_MIN(whole.begin_ns, run->begin_ns);
		whole.end_ns = FM_MAX(whole.end_ns, run->end_ns);
		whole.counted &= !run->loaded;
		if (!run->offered || run->end_ns <= run->begin_ns)
			continue;
		shortest = FM_MIN(shortest, run->end_ns - run->begin_ns);
		if (!first_to_close || run->end_ns < first_to_close->end_ns)
			first_to_close = run;
	}
	if (!first_to_close)
		return (struct fm_span){.counted = true};

	struct fm_span common = common_span(runs, count, first_to_close);

	/* Where all open and close nearly together, the whole window is the more exact. */
	whole.doubt = 1 - (double)shortest / (double)(whole.end_ns - whole.begin_ns);
	/* Its error is also on the safe side, which decides when the other's is large. */
	if (whole.doubt <= common.doubt * (common.doubt > FM_TOLERABLE_DOUBT ? 2 : 1))
		return whole;
	common.doubt = fmax(common.doubt, edge_doubt(&common, &whole));
	return common;
}

void fm_flow_run_free(struct fm_flow_run *run)
{
	for (size_t i = 0; i < run->link_count; i++)
		fm_progress_free(&run->links[i]);
	free(run->links);
	*run = (struct fm_flow_run){0};
}
