/* The same work on every usable stack. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/clock.h"
#include "leader/job.h"
#include "leader/pair.h"

enum { SMALL = 8, LARGE = 1 << 20, LARGE_DEPTH = 16 };

/* What the windows and warm-ups get of about 20 s; setting up takes the rest. */
#define TRAFFIC_TIME (14 * FM_SECOND)
#define BUDGET (30 * FM_SECOND)
#define SHORTEST_RUN (50 * FM_MILLISECOND)
#define LONGEST_RUN (400 * FM_MILLISECOND)

struct contender {
	struct fm_settings settings;
	const struct fm_offer *offers[2]; /* NULL if it was named but is not usable. */
	char other_link[256];
};

struct contest {
	struct fm_session *session;
	const struct fm_options *options;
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
	struct contender contender = {.settings = contest->options->settings};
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
		fm_list_stacks(sites, FM_COUNT(sites), &contest->options->settings, &count);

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

static int choose_baseline(struct contest *contest, struct fm_error *error)
{
	const char *name = contest->options->baseline;
	struct fm_settings asked;

	fm_settings_init(&asked);
	if (name && fm_settings_set(&asked, "provider", name, error) < 0) {
		fm_error_locate(error, "--baseline");
		return -1;
	}
	for (size_t i = 0; i < contest->count; i++) {
		const struct fm_offer *offer = contest->contenders[i].offers[0];

		if (!offer || (name && !fm_offer_matches(offer, asked.provider)) ||
		    (asked.endpoint != FM_ENDPOINT_AUTO && asked.endpoint != offer->endpoint))
			continue;
		if (!contest->baseline ||
		    makes_better_baseline(offer, contest->baseline->offers[0]))
			contest->baseline = &contest->contenders[i];
	}
	return name && !contest->baseline ? refuse_baseline(contest, name, error) : 0;
}

/* Providers are compared, not wires: each stays on the baseline's ports if it can. */
static void move_beside_baseline(const struct contest *contest, struct contender *contender)
{
	const struct contender *baseline = contest->baseline;
	struct fm_error never;

	if (!contender->offers[0] || contender == baseline)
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

	add_case(contest, contender, "latency", &pingpong);
	add_case(contest, contender, "bandwidth", &stream);
}

static void fit_to_time(const struct contest *contest, size_t cases, struct fm_settings *settings)
{
	const struct fm_options *options = contest->options;
	size_t usable = 0;

	for (size_t i = 0; i < contest->count; i++)
		usable += contest->contenders[i].offers[0] != NULL;

	uint64_t run_ns = TRAFFIC_TIME / FM_MAX(usable * cases * settings->repeat, 1U);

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

static void add_cases(struct contest *contest, json_t *echo)
{
	bool sized = fm_options_given(contest->options, "size");
	size_t size_count = 0;
	struct fm_settings *sizes = fm_options_each(contest->options, "size", &size_count);
	size_t cases = sized ? 2 * size_count : 3;

	contest->pairs = fm_alloc(contest->count * cases, sizeof(*contest->pairs));
	for (size_t i = 0; i < contest->count; i++) {
		struct contender *contender = &contest->contenders[i];

		contender->settings.pattern = FM_PATTERN_FLOWS;
		fit_to_time(contest, cases, &contender->settings);
		echo_choices(&contender->settings, sized, echo);
		move_beside_baseline(contest, contender);
		if (!sized)
			add_standard_cases(contest, contender);
		for (size_t size = 0; sized && size < size_count; size++)
			add_sized_cases(contest, contender, sizes[size].size);
	}
	free(sizes);
}

static void hold(struct contest *contest, json_t *result)
{
	const struct fm_options *options = contest->options;
	const struct fm_offer *baseline = contest->baseline ? contest->baseline->offers[0] : NULL;
	bool own_length = fm_options_given(options, "repeat") ||
			  fm_options_given(options, "duration") ||
			  fm_options_given(options, "size") || options->precision > 0;
	const struct fm_series_rules rules = {
		.done_after = 1, .budget_ns = own_length ? 0 : BUDGET, .one_chance = true};

	json_object_set_new(result, "baseline",
			    baseline ? json_pack("{ss ss}", "provider", baseline->provider,
						 "endpoint", fm_endpoint_names[baseline->endpoint])
				     : json_null());
	json_object_set(result, "absent", contest->absent);
	add_cases(contest, json_object_get(result, "settings"));
	fm_pairs_run(contest->session, contest->pairs, contest->pair_count, &rules);
	for (size_t i = 0; i < contest->pair_count; i++) {
		fm_job_add_rows(contest->pairs[i].job, result);
		fm_pair_free(&contest->pairs[i]);
	}
	free(contest->pairs);
}

/* Otherwise the providers that use no device would be all that is left, and pass for a result. */
static int check_device(const struct fm_session *session, struct fm_error *error)
{
	const struct fm_options *options = session->options;
	const struct fm_offer *offers[2];
	struct fm_error why = {0};

	if (!*options->settings.device || fm_options_given(options, "provider") ||
	    fm_session_place_pair(session, &options->settings, NULL, offers, &why) == 0)
		return 0;
	return fm_fail(error, why.fault == FM_BAD_INPUT ? FM_BAD_INPUT : FM_FAILED,
		       "nothing could be measured on --device %s: %s", options->settings.device,
		       why.text);
}

int fm_lead_compare(struct fm_session *session, json_t *result, void *context,
		    struct fm_error *error)
{
	(void)context;
	if (fm_pair_check_session(session, error) < 0 || check_device(session, error) < 0)
		return -1;

	struct contest contest = {
		.session = session, .options = session->options, .absent = json_array()};

	if (fm_options_given(contest.options, "provider"))
		enter_named(&contest);
	else
		enter_all(&contest);

	int status = choose_baseline(&contest, error);

	if (status == 0)
		hold(&contest, result);
	json_decref(contest.absent);
	free(contest.contenders);
	return status;
}
