/* The same work on every usable stack. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/clock.h"
#include "leader/job.h"
#include "leader/pair.h"

enum { SMALL = 8, LARGE = 1 << 20, LARGE_DEPTH = 16 };

/* What the windows and warm-ups get of about 20 s per operation; setting up takes the rest. */
#define TRAFFIC_TIME (14 * FM_SECOND)
#define BUDGET (30 * FM_SECOND)
#define SHORTEST_RUN (50 * FM_MILLISECOND)
#define LONGEST_RUN (400 * FM_MILLISECOND)

struct contender {
	struct fm_settings settings;
	const struct fm_offer *offers[2]; /* NULL if it was named but is not usable. */
	char other_link[256];
};

/* The stacks that have one operation. */
struct contest {
	struct fm_session *session;
	const struct fm_options *options;
	struct fm_settings settings; /* The options', with that operation. */
	struct contender *contenders;
	size_t count;
	const struct contender *baseline;
	json_t *absent;
	struct fm_pair *pairs;
	size_t pair_count;
};

static void add_absent(struct contest *contest, const char *provider, const char *reason)
{
	json_array_append_new(contest->absent,
			      json_pack("{so so}", "provider", fm_json_text(provider), "reason",
					fm_json_text(reason)));
}

static void add_contender(struct contest *contest, const struct contender *contender)
{
	contest->contenders =
		fm_resize(contest->contenders, contest->count + 1, sizeof(*contender));
	contest->contenders[contest->count++] = *contender;
}

static void enter_named(struct contest *contest)
{
	size_t count = 0;
	struct fm_settings *named = fm_options_each(contest->options, "provider", &count);

	for (size_t i = 0; i < count; i++) {
		named[i].op = contest->settings.op;

		struct contender contender = {.settings = named[i]};
		struct fm_error why = {0};

		if (fm_session_place_pair(contest->session, &named[i], NULL, contender.offers,
					  &why))
			add_absent(contest, named[i].provider, why.text);
		add_contender(contest, &contender);
	}
	free(named);
}

/* What an agent's survey says of a provider that it lacks, or NULL. */
static const json_t *absence(const struct contest *contest, uint32_t agent, const char *stack)
{
	FM_EACH(absent, fm_at(fm_session_survey(contest->session, agent), "absent")) {
		char name[64];

		fm_stack_name(fm_text_at(absent, "provider"), name, sizeof(name));
		if (strcmp(name, stack) == 0)
			return absent;
	}
	return NULL;
}

/* A cause that both ends have in common needs no agent's name. Nobody misses a hook. */
static void leave_out(struct contest *contest, const char *stack, const char *reason)
{
	const json_t *here = absence(contest, 0, stack);
	const json_t *there = absence(contest, 1, stack);

	if (!fm_text_is(here ? here : there, "kind", "unfit"))
		add_absent(contest, stack,
			   json_equal(here, there) ? fm_text_at(here, "reason") : reason);
}

static void enter_stack(struct contest *contest, const struct fm_stack *stack)
{
	struct contender contender = {.settings = contest->settings};
	struct fm_error why = {0};

	fm_copy(contender.settings.provider, sizeof(contender.settings.provider), stack->name);
	if (!stack->offer)
		fm_error_set(&why, FM_UNSUPPORTED, "%s", stack->reason);
	else if (fm_session_place_pair(contest->session, &contender.settings, NULL,
				       contender.offers, &why) == 0 &&
		 strcmp(contender.offers[0]->provider, stack->offer->provider) != 0)
		fm_error_set(&why, FM_UNSUPPORTED, "it has %s only with a utility layer",
			     fm_op_names[contender.settings.op]);
	if (why.fault == FM_BAD_INPUT)
		contest->session->refusal = why;
	if (!why.fault)
		add_contender(contest, &contender);
	else
		leave_out(contest, stack->name, why.text);
}

static void enter_all(struct contest *contest)
{
	const struct fm_site *sites[] = {fm_session_site(contest->session, 0),
					 fm_session_site(contest->session, 1)};
	size_t count = 0;
	struct fm_stack *stacks =
		fm_list_stacks(sites, FM_COUNT(sites), &contest->settings, &count);

	for (size_t i = 0; i < count; i++)
		enter_stack(contest, &stacks[i]);
	free(stacks);
}

/* The best that can cross a wire: RDMA where there is some, or else tcp. */
static bool makes_better_baseline(const struct fm_offer *offer, const struct fm_offer *other)
{
	if ((offer->medium == FM_MEDIUM_MEMORY) != (other->medium == FM_MEDIUM_MEMORY))
		return other->medium == FM_MEDIUM_MEMORY;
	if (offer->preference != other->preference)
		return offer->preference < other->preference;
	return other->layered && !offer->layered;
}

static int refuse_baseline(const struct contest *contest, const char *name, struct fm_error *error)
{
	char usable[400] = "";

	for (size_t i = 0; i < contest->count; i++) {
		size_t used = strlen(usable);

		if (contest->contenders[i].offers[0])
			fm_print(usable + used, sizeof(usable) - used, "%s%s", used ? ", " : "",
				 contest->contenders[i].settings.provider);
	}
	return fm_fail(error, FM_BAD_INPUT,
		       "--baseline %s is not among the usable providers that are compared: %s",
		       name, *usable ? usable : "there are none");
}

/* `asked` has the provider and endpoint of --baseline, or the defaults. */
static void choose_baseline(struct contest *contest, const struct fm_settings *asked)
{
	for (size_t i = 0; i < contest->count; i++) {
		const struct fm_offer *offer = contest->contenders[i].offers[0];

		if (!offer || (*asked->provider && !fm_offer_matches(offer, asked->provider)) ||
		    (asked->endpoint != FM_ENDPOINT_AUTO && asked->endpoint != offer->endpoint))
			continue;
		if (!contest->baseline ||
		    makes_better_baseline(offer, contest->baseline->offers[0]))
			contest->baseline = &contest->contenders[i];
	}
}

/* An operation that the named baseline lacks has no ratios. Only lacking them all is an error. */
static int choose_baselines(struct contest *contests, size_t count, struct fm_error *error)
{
	const char *name = contests->options->baseline;
	struct fm_settings asked;
	bool found = false;

	fm_settings_init(&asked);
	if (name && fm_settings_set(&asked, "provider", name, error) < 0) {
		fm_error_locate(error, "--baseline");
		return -1;
	}
	for (size_t i = 0; i < count; i++) {
		choose_baseline(&contests[i], &asked);
		found |= contests[i].baseline != NULL;
	}
	return name && !found ? refuse_baseline(contests, name, error) : 0;
}

/* Providers are compared, not wires: each stays on the baseline's ports if it can. */
static void move_beside_baseline(const struct contest *contest, struct contender *contender)
{
	const struct contender *baseline = contest->baseline;
	struct fm_error never;

	if (!contender->offers[0] || !baseline || contender == baseline)
		return;
	fm_session_place_pair(contest->session, &contender->settings, baseline->offers,
			      contender->offers, &never);
	for (size_t end = 0; contender->offers[0] && end < FM_COUNT(contender->offers); end++) {
		const struct fm_offer *own = contender->offers[end];

		if (own->medium != FM_MEDIUM_MEMORY &&
		    baseline->offers[end]->medium != FM_MEDIUM_MEMORY &&
		    !fm_offers_share_port(own, baseline->offers[end]))
			fm_print(contender->other_link, sizeof(contender->other_link),
				 "it ran on %s and the baseline on %s, so their ratio compares "
				 "links too",
				 own->device.name, baseline->offers[end]->device.name);
	}
}

static struct fm_pair *add_case(struct contest *contest, const struct contender *contender,
				const char *name, const struct fm_settings *settings)
{
	struct fm_pair *pair = &contest->pairs[contest->pair_count++];

	fm_pair_add(pair, name, NULL, settings);
	fm_pair_start(pair);
	pair->job->records[0].expected = contender->offers[0];
	if (contest->baseline)
		fm_job_stay_beside(pair->job, contest->baseline->offers);
	if (*contender->other_link)
		fm_job_notice(pair->job, "different-link", "%s", contender->other_link);
	return pair;
}

static void add_standard_cases(struct contest *contest, const struct contender *contender)
{
	struct fm_settings stream = contender->settings;

	stream.size = SMALL;

	struct fm_settings pingpong = fm_as_pingpong(&stream);

	add_case(contest, contender, "latency", &pingpong);
	add_case(contest, contender, "rate", &stream);
	/* An atomic has one size. */
	if (fm_op_in(stream.op, FM_OPS_ATOMIC))
		return;
	stream.size = LARGE;
	if (!fm_options_given(contest->options, "depth"))
		stream.depth =
			FM_MAX((uint64_t)LARGE_DEPTH, FM_MAX(stream.batch, stream.signal_every));

	struct fm_pair *bandwidth = add_case(contest, contender, "bandwidth", &stream);

	if (contender->offers[0])
		fm_pair_clamp(bandwidth, 0, contender->offers);
}

static void add_sized_cases(struct contest *contest, const struct contender *contender,
			    uint64_t size)
{
	struct fm_settings stream = contender->settings;

	stream.size = size;

	struct fm_settings pingpong = fm_as_pingpong(&stream);
	struct fm_pair *pairs[] = {add_case(contest, contender, "latency", &pingpong), NULL};

	pairs[1] = add_case(contest, contender, "bandwidth", &stream);
	for (size_t i = 0; i < FM_COUNT(pairs); i++)
		if (pairs[i]->entries[0].settings.size != size)
			fm_job_notice(pairs[i]->job, "size-unused",
				      "--size has no effect: atomics are always 8 bytes");
}

/* Every operation gets windows of one length, which the one with the most stacks decides. */
static size_t most_usable(const struct contest *contests, size_t count)
{
	size_t most = 0;

	for (const struct contest *contest = contests; contest < contests + count; contest++) {
		size_t usable = 0;

		for (size_t i = 0; i < contest->count; i++)
			usable += contest->contenders[i].offers[0] != NULL;
		most = FM_MAX(most, usable);
	}
	return most;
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
	json_object_set_new(echo, "warmup_ns", fm_json_count(settings->warmup_ns));
	if (settings->duration_ns)
		json_object_set_new(echo, "duration_ns", fm_json_count(settings->duration_ns));
	if (!sized)
		json_object_set_new(echo, "size", json_pack("[ii]", SMALL, LARGE));
}

static void add_cases(struct contest *contest, size_t stacks, json_t *echo)
{
	bool sized = fm_options_given(contest->options, "size");
	size_t size_count = 0;
	struct fm_settings *sizes = fm_options_each(contest->options, "size", &size_count);
	size_t cases = sized ? 2 * size_count : 3;

	if (fm_op_in(contest->settings.op, FM_OPS_ATOMIC))
		size_count = 1;
	contest->pairs = fm_alloc(contest->count * cases, sizeof(*contest->pairs));
	for (size_t i = 0; i < contest->count; i++) {
		struct contender *contender = &contest->contenders[i];

		contender->settings.pattern = FM_PATTERN_FLOWS;
		fit_to_time(contest->options, stacks * cases, &contender->settings);
		echo_choices(&contender->settings, sized, echo);
		move_beside_baseline(contest, contender);
		if (!sized)
			add_standard_cases(contest, contender);
		for (size_t size = 0; sized && size < size_count; size++)
			add_sized_cases(contest, contender, sizes[size].size);
	}
	free(sizes);
}

static void hold(struct contest *contest, size_t stacks, struct fm_series_rules rules,
		 json_t *result)
{
	const struct fm_options *options = contest->options;
	bool own_length = fm_options_given(options, "repeat") ||
			  fm_options_given(options, "duration") ||
			  fm_options_given(options, "size") || options->precision > 0;

	rules.budget_ns = own_length ? 0 : BUDGET;
	rules.one_chance = true;
	add_cases(contest, stacks, json_object_get(result, "settings"));
	fm_pairs_run(contest->session, contest->pairs, contest->pair_count, &rules);
	for (size_t i = 0; i < contest->pair_count; i++) {
		fm_job_add_rows(contest->pairs[i].job, result);
		fm_pair_free(&contest->pairs[i]);
	}
	free(contest->pairs);
}

static json_t *describe_baseline(const struct contest *contest)
{
	const struct fm_offer *offer = contest->baseline ? contest->baseline->offers[0] : NULL;

	return offer ? json_pack("{ss ss}", "provider", offer->provider, "endpoint",
				 fm_endpoint_names[offer->endpoint])
		     : json_null();
}

static json_t *for_op(json_t *item, const struct contest *contest)
{
	json_object_set_new(item, "op", json_string(fm_op_names[contest->settings.op]));
	return item;
}

static bool is_absent_from_all(const struct contest *contests, size_t count, const json_t *absent)
{
	size_t lacking = 0;

	for (size_t i = 0; i < count; i++) {
		bool listed = false;

		FM_EACH(other, contests[i].absent)
			listed |= json_equal(other, absent);
		lacking += listed;
	}
	return lacking == count;
}

static void describe(const struct contest *contests, size_t count, json_t *result)
{
	json_object_set_new(result, "baseline", describe_baseline(contests));

	json_t *baselines = fm_group(result, "baselines");
	json_t *absences = fm_group(result, "absent");

	for (const struct contest *contest = contests; contest < contests + count; contest++) {
		if (contest->baseline)
			json_array_append_new(baselines,
					      for_op(describe_baseline(contest), contest));
		FM_EACH(absent, contest->absent)
			if (!is_absent_from_all(contests, count, absent))
				json_array_append_new(absences,
						      for_op(json_deep_copy(absent), contest));
			else if (contest == contests)
				json_array_append(absences, (json_t *)absent);
	}
}

/* Otherwise the providers that use no device would be all that is left, and pass for a result. */
static int check_device(const struct contest *contests, size_t count, struct fm_error *error)
{
	const struct fm_options *options = contests->options;
	const struct fm_offer *offers[2];
	struct fm_error why = {0};

	if (!*options->settings.device || fm_options_given(options, "provider"))
		return 0;
	for (size_t i = 0; i < count; i++)
		if (fm_session_place_pair(contests->session, &contests[i].settings, NULL, offers,
					  &why) == 0)
			return 0;
	return fm_fail(error, why.fault == FM_BAD_INPUT ? FM_BAD_INPUT : FM_FAILED,
		       "nothing could be measured on --device %s: %s", options->settings.device,
		       why.text);
}

/* One to each operation, even if that is listed twice. */
static struct contest *new_contests(struct fm_session *session, size_t *count)
{
	size_t listed = 0;
	struct fm_settings *each = fm_options_each(session->options, "op", &listed);
	struct contest *contests = fm_alloc(listed, sizeof(*contests));
	unsigned seen = 0;

	*count = 0;
	for (size_t i = 0; i < listed; i++) {
		if (!fm_op_in(each[i].op, seen))
			contests[(*count)++] = (struct contest){session, session->options, each[i],
								.absent = json_array()};
		seen |= FM_OP_BIT(each[i].op);
	}
	free(each);
	return contests;
}

static int conduct(struct contest *contests, size_t count, json_t *result, struct fm_error *error)
{
	if (check_device(contests, count, error) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		if (fm_options_given(contests->options, "provider"))
			enter_named(&contests[i]);
		else
			enter_all(&contests[i]);
	if (choose_baselines(contests, count, error) < 0)
		return -1;
	describe(contests, count, result);

	size_t stacks = most_usable(contests, count);

	for (size_t i = 0; i < count; i++)
		hold(&contests[i], stacks,
		     (struct fm_series_rules){.done_before = (double)i / (double)count,
					      .done_after = (double)(i + 1) / (double)count},
		     result);
	return 0;
}

int fm_lead_compare(struct fm_session *session, json_t *result, void *context,
		    struct fm_error *error)
{
	(void)context;
	if (fm_pair_check_session(session, error) < 0)
		return -1;

	size_t count = 0;
	struct contest *contests = new_contests(session, &count);
	int status = conduct(contests, count, result, error);

	for (size_t i = 0; i < count; i++) {
		json_decref(contests[i].absent);
		free(contests[i].contenders);
	}
	free(contests);
	return status;
}
