/* The cases that each stack runs, and how long they take. */
#include <stdlib.h>

#include "compare/compare.h"
#include "fabmark/clock.h"
#include "fabmark/gpu.h"
#include "fabmark/objective.h"

enum { SMALL = 8, LARGE = 1 << 20, LARGE_DEPTH = 16, MEMORIES = 3 };

/* What the windows and warm-ups get of about 20 s per operation; setting up takes the rest. */
#define TRAFFIC_TIME (14 * FM_SECOND)
#define SHORTEST_RUN (50 * FM_MILLISECOND)
#define LONGEST_RUN (400 * FM_MILLISECOND)

static struct fm_pair *add_case(struct fm_comparison *comparison,
				const struct fm_candidate *candidate, const char *name,
				const struct fm_settings *settings)
{
	struct fm_pair *pair = &comparison->pairs[comparison->pair_count++];

	fm_pair_add(pair, name, NULL, settings);
	fm_pair_start(pair);
	fm_job_expect_offer(pair->job, candidate->offers[0]);
	if (comparison->baseline)
		fm_job_stay_beside(pair->job, comparison->baseline->offers);
	if (*candidate->other_link)
		fm_job_notice(pair->job, "different-link", "%s", candidate->other_link);
	return pair;
}

static void add_standard_cases(struct fm_comparison *comparison,
			       const struct fm_candidate *candidate,
			       const struct fm_settings *settings)
{
	struct fm_settings stream = *settings;

	stream.size = SMALL;

	struct fm_settings pingpong = fm_as_pingpong(&stream);
	/* An atomic has one size, so its rate is also its bandwidth. */
	bool one_size = fm_op_in(stream.op, FM_OPS_ATOMIC);

	add_case(comparison, candidate, "latency", &pingpong);
	fm_drop_latency_limits(&stream);
	if (!one_size)
		fm_drop_bandwidth_limit(&stream);
	add_case(comparison, candidate, "rate", &stream);
	if (one_size)
		return;
	stream.size = LARGE;
	stream.min_bandwidth = settings->min_bandwidth;
	if (!fm_options_given(comparison->options, "depth"))
		stream.depth =
			FM_MAX((uint64_t)LARGE_DEPTH, FM_MAX(stream.batch, stream.signal_every));

	struct fm_pair *bandwidth = add_case(comparison, candidate, "bandwidth", &stream);

	if (candidate->offers[0])
		fm_pair_clamp(bandwidth, 0, candidate->offers);
}

static void add_sized_cases(struct fm_comparison *comparison, const struct fm_candidate *candidate,
			    const struct fm_settings *settings, uint64_t size)
{
	struct fm_settings stream = *settings;

	stream.size = size;

	struct fm_settings pingpong = fm_as_pingpong(&stream);
	struct fm_pair *pairs[] = {add_case(comparison, candidate, "latency", &pingpong), NULL};

	fm_drop_latency_limits(&stream);
	pairs[1] = add_case(comparison, candidate, "bandwidth", &stream);
	for (size_t i = 0; i < FM_COUNT(pairs); i++)
		if (pairs[i]->entries[0].settings.size != size)
			fm_job_notice(pairs[i]->job, "size-unused",
				      "--size has no effect: atomics are always 8 bytes");
}

static void fit_to_time(const struct fm_options *options, size_t cases,
			struct fm_settings *settings)
{
	uint64_t run_ns = TRAFFIC_TIME / FM_MAX(cases * settings->repeat, 1U);

	run_ns = fm_round_up(FM_MIN(FM_MAX(run_ns, SHORTEST_RUN), LONGEST_RUN), 4 * FM_MILLISECOND);
	if (!fm_options_given(options, "warmup"))
		settings->warmup_ns = run_ns / 4;
	if (!fm_options_given(options, "duration") && !settings->iterations)
		settings->duration_ns = run_ns - run_ns / 4;
}

static void echo_choices(const struct fm_settings *settings, bool sized, json_t *echo)
{
	json_object_set_new(echo, "warmup_ns", json_integer((json_int_t)settings->warmup_ns));
	if (settings->duration_ns)
		json_object_set_new(echo, "duration_ns",
				    json_integer((json_int_t)settings->duration_ns));
	if (!sized)
		json_object_set_new(echo, "size", json_pack("[ii]", SMALL, LARGE));
}

/* With a GPU each stack runs from host memory, directly and staged, unless --staged is given. */
static size_t list_memories(const struct fm_settings *settings, struct fm_settings each[MEMORIES])
{
	size_t count = 0;

	if (fm_memory_list_has_gpu(settings->memory)) {
		each[count] = *settings;
		each[count].staged = false;
		each[count++].memory[0] = '\0';
	}
	each[count++] = *settings;
	if (count > 1 && !settings->staged) {
		each[count] = *settings;
		each[count++].staged = true;
	}
	return count;
}

void fm_comparison_add_cases(struct fm_comparison *comparison, size_t stacks, json_t *echo)
{
	bool sized = fm_options_given(comparison->options, "size");
	size_t size_count = 0;
	struct fm_settings *sizes = fm_options_each(comparison->options, "size", &size_count);
	struct fm_settings memories[MEMORIES];
	size_t cases =
		(sized ? 2 * size_count : 3) * list_memories(&comparison->settings, memories);

	if (fm_op_in(comparison->settings.op, FM_OPS_ATOMIC))
		size_count = 1;
	comparison->pairs = fm_alloc(comparison->count * cases, sizeof(*comparison->pairs));
	for (size_t i = 0; i < comparison->count; i++) {
		struct fm_candidate *candidate = &comparison->candidates[i];

		candidate->settings.pattern = FM_PATTERN_FLOWS;
		fit_to_time(comparison->options, stacks * cases, &candidate->settings);
		echo_choices(&candidate->settings, sized, echo);
		fm_candidate_move_beside_baseline(comparison, candidate);
		for (size_t m = 0, count = list_memories(&candidate->settings, memories); m < count;
		     m++) {
			if (!sized)
				add_standard_cases(comparison, candidate, &memories[m]);
			for (size_t size = 0; sized && size < size_count; size++)
				add_sized_cases(comparison, candidate, &memories[m],
						sizes[size].size);
		}
	}
	free(sizes);
}
