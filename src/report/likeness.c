/* Whether two rows of one case measured the same thing in the same way. */
#include <string.h>
#include <strings.h>

#include "report/diff.h"
#include "report/hosts.h"
#include "report/view.h"

static struct fm_phrase core_of(const json_t *row)
{
	struct fm_phrase stack = fm_stack_of(row);

	stack.text[strcspn(stack.text, "+/")] = '\0';
	return stack;
}

static const char *memory_at(const json_t *end)
{
	return *fm_text_at(end, "memory.kind") ? fm_text_at(end, "memory.kind") : "host";
}

static struct fm_phrase compare_memory(const json_t *old, const json_t *new)
{
	for (size_t i = 0; i < FM_MAX(fm_count_at(old, "ends"), fm_count_at(new, "ends")); i++) {
		const char *before = memory_at(json_array_get(fm_at(old, "ends"), i));
		const char *after = memory_at(json_array_get(fm_at(new, "ends"), i));

		if (strcmp(before, after) != 0)
			return fm_phrase("it used %s memory before and %s memory now", before,
					 after);
	}
	return fm_phrase("%s", "");
}

struct fm_phrase fm_unlike_setup(const struct fm_diff_spec *spec, const json_t *old,
				 const json_t *new)
{
	static const char *const reaches[] = {
		[FM_REACH_LOCAL] = "within one host",
		[FM_REACH_REMOTE] = "between hosts",
		[FM_REACH_BOTH] = "both within and between hosts",
	};
	enum fm_reach before = fm_row_reach(spec->old, old);
	enum fm_reach after = fm_row_reach(spec->new, new);
	struct fm_phrase causes = {""};

	if (strcasecmp(core_of(old).text, core_of(new).text) != 0)
		causes = fm_phrase("the provider was %s and is now %s", core_of(old).text,
				   core_of(new).text);
	if (before != after)
		fm_phrase_add(
			&causes, "; ",
			fm_phrase("it ran %s before and %s now", reaches[before], reaches[after])
				.text);
	fm_phrase_add(&causes, "; ", compare_memory(old, new).text);
	return causes;
}

struct fm_phrase fm_unlike_figure(const struct fm_metric *metric, const json_t *old,
				  const json_t *new)
{
	/* A ping-pong's rate is only the inverse of its latency. */
	bool rests_on_time = fm_metric_is_time(metric) || fm_row_is_about_time(old);

	if (isnan(fm_json_metric_value(metric, old) + fm_json_metric_value(metric, new)))
		return fm_phrase("the figure was not measured in both");
	if (rests_on_time && !fm_rows_time_alike(old, new))
		return fm_phrase("the two latencies are of different kinds: %s, and %s",
				 fm_row_timed(old), fm_row_timed(new));
	return fm_phrase("%s", "");
}

static bool had_pauses(const json_t *row)
{
	FM_EACH(end, fm_at(row, "ends"))
		if (fm_number_at(end, "longest_rest_ns") > 0)
			return true;
	return false;
}

static bool shared_endpoints(const json_t *row)
{
	double endpoints = 0;

	FM_EACH(end, fm_at(row, "ends"))
		endpoints += fm_number_at(end, "endpoints");
	return endpoints > 0 && endpoints < 2.0 * (double)fm_count_at(row, "flows");
}

struct fm_phrase fm_unlike_method(const json_t *old, const json_t *new)
{
	if (shared_endpoints(old) != shared_endpoints(new))
		return fm_phrase("the method differs: flows shared their endpoints only in the %s "
				 "result; `fabmark run` on the old one measures as it did",
				 shared_endpoints(old) ? "old" : "new");
	if (had_pauses(old) == had_pauses(new))
		return fm_phrase("%s", "");
	return fm_phrase("the method differs: the target paused between polls only in the %s "
			 "result, which raises rates of small messages and adds to latencies",
			 had_pauses(old) ? "old" : "new");
}

struct fm_phrase fm_unlike_timing(const struct fm_metric *metric, const json_t *old,
				  const json_t *new)
{
	const json_t *later = fm_at(old, "rate_seconds") ? old : new;
	const json_t *earlier = later == old ? new : old;

	if (fm_metric_is_time(metric) || fm_at(earlier, "rate_seconds") ||
	    !(fm_number_at(later, "rate_seconds") < 0.99 * fm_number_at(later, "seconds")))
		return fm_phrase("%s", "");
	return fm_phrase("the method differs: the %s result's rate includes the time that its "
			 "slowest flow took to drain, so it may be too low",
			 earlier == old ? "old" : "new");
}
