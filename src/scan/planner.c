/* The course of a rail's scan: rounds of disjoint pairs, then the suspects, then the uplinks. */
#include "scan/planner.h"

#include <stdarg.h>
#include <stdlib.h>

#include "fabmark/random.h"

enum {
	HOPELESS = 3, /* So many silent peers spare a host the timeout with each of the others. */
	MOST_BATCHES = 16, /* That a round's streams are divided into. */
	MOST_FAILURES = 1 << 16,
};

static struct fm_text failure_key(uint32_t pair, unsigned cell)
{
	struct fm_text key;

	fm_print(key.text, sizeof(key.text), "%u %u", pair, cell);
	return key;
}

const char *fm_planner_failure(const struct fm_planner *planner, uint32_t pair, unsigned cell)
{
	const char *reason =
		json_string_value(json_object_get(planner->failures, failure_key(pair, cell).text));

	return reason && *reason ? reason : "nothing arrived";
}

static struct fm_scan_case_id id_of(struct fm_way way)
{
	return (struct fm_scan_case_id){way.from, way.to, way.metric == FM_SCAN_BANDWIDTH};
}

static void note_intermittent(struct fm_row *row, const char *reason)
{
	fm_row_notices_add(&row->notices, "intermittent", "another attempt at this case failed: %s",
			   reason);
}

void fm_planner_take(struct fm_planner *planner, const struct fm_scan_try *tried,
		     struct fm_row *row)
{
	if (tried->kind == FM_TRY_TRIAL)
		return;

	struct fm_scan_pair *pair = &planner->evidence.pairs.items[tried->pair];
	unsigned at = fm_cell_from(pair, tried->way.from, tried->way.metric);
	struct fm_scan_cell *cell = &pair->cells[at];
	enum fm_cell_state before = cell->state, now = tried->reading.state;
	bool best = fm_evidence_take(&planner->evidence, tried->pair, at, &tried->reading);
	bool suspect = tried->kind == FM_TRY_AGAIN || now != FM_CELL_MEASURED;
	struct fm_row kept;

	if (tried->kind == FM_TRY_AGAIN && cell->retries < 7)
		cell->retries++;
	if (!row || tried->way.metric == FM_SCAN_LOSS)
		return;
	if (before == FM_CELL_FAILED && now == FM_CELL_MEASURED)
		note_intermittent(row, fm_planner_failure(planner, tried->pair, at));
	if (best && now != FM_CELL_MEASURED && json_object_size(planner->failures) < MOST_FAILURES)
		json_object_set_new(planner->failures, failure_key(tried->pair, at).text,
				    json_string_nocheck(row->reason));
	if (best) {
		fm_scan_store_row(planner->store, id_of(tried->way), row, suspect);
	} else if (fm_scan_store_fetch(planner->store, id_of(tried->way), &kept)) {
		if (before == FM_CELL_MEASURED && now == FM_CELL_FAILED) {
			note_intermittent(&kept, row->reason);
			fm_scan_store_row(planner->store, id_of(tried->way), &kept, true);
		}
		FM_CLEAR(fm_row, &kept);
	} else if (now == FM_CELL_MEASURED) {
		/* A large scan has dropped the first try's row, and a suspect needs one. */
		fm_scan_store_row(planner->store, id_of(tried->way), row, true);
	}
}

struct fm_scan_try fm_planner_try(const struct fm_planner *planner, uint32_t pair, unsigned cell,
				  enum fm_try_kind kind)
{
	const struct fm_scan_pair *tried = &planner->evidence.pairs.items[pair];
	struct fm_scan_try attempt = {.way = fm_pair_way(tried, cell), .kind = kind, .pair = pair};

	/* At half of what the path carries, no queue on it fills. */
	if (attempt.way.metric == FM_SCAN_LOSS)
		attempt.pace =
			tried->cells[fm_cell_from(tried, attempt.way.from, FM_SCAN_BANDWIDTH)]
				.value /
			2;
	return attempt;
}

static bool is_hopeless(const struct fm_planner *planner, uint32_t host)
{
	return planner->contacts[host].failures >= HOPELESS && !planner->contacts[host].answered;
}

/* Gives the case up if running it could only wait out the timeout. */
static bool is_worth_running(struct fm_planner *planner, struct fm_scan_try *next, bool insist)
{
	const struct fm_scan_pair *pair = &planner->evidence.pairs.items[next->pair];
	unsigned cell = fm_cell_from(pair, next->way.from, next->way.metric);
	uint32_t worse = is_hopeless(planner, pair->a) ? pair->a : pair->b;
	const char *loss = planner->measurer->loss(planner->context, pair->a);
	struct fm_error why;

	if (loss || (loss = planner->measurer->loss(planner->context, pair->b)))
		fm_error_set(&why, FM_FAILED, "%s", loss);
	else if (cell > 0 && fm_pair_is_silent(pair))
		fm_error_set(&why, FM_FAILED, "the first ping-pong between these hosts failed");
	else if (!insist && is_hopeless(planner, worse))
		fm_error_set(&why, FM_FAILED,
			     "no data passed between %s and any of %d working hosts",
			     fm_planner_name(planner, worse), HOPELESS);
	else
		return true;
	next->reading = (struct fm_scan_reading){.state = FM_CELL_GIVEN_UP};
	if (!pair->cells[cell].has_row)
		planner->measurer->skip(planner->context, next, why.text);
	return false;
}

static void note_contact(struct fm_planner *planner, const struct fm_scan_try *first)
{
	const uint32_t hosts[] = {first->way.from, first->way.to};

	for (size_t i = 0; i < FM_COUNT(hosts); i++) {
		planner->contacts[hosts[i]].failures += first->reading.state == FM_CELL_FAILED &&
							planner->contacts[hosts[1 - i]].answered;
		planner->contacts[hosts[i]].answered |= first->reading.state == FM_CELL_MEASURED;
	}
}

static void run_in_batches(struct fm_planner *planner, struct fm_scan_try *tries, size_t count,
			   size_t width)
{
	for (size_t done = 0; done < count; done += width)
		planner->measurer->run(planner->context, tries + done, FM_MIN(width, count - done));
}

/* Whether notably more of the streams were slower in `wide` than were slower in `thin`. */
static bool is_congested(const struct fm_scan_try *wide, const struct fm_scan_try *thin,
			 size_t count)
{
	const double slower = 0.93;
	double excess = 0;

	for (size_t i = 0; i < count; i++)
		if (wide[i].reading.state == FM_CELL_MEASURED &&
		    thin[i].reading.state == FM_CELL_MEASURED)
			excess += (wide[i].reading.value < slower * thin[i].reading.value) -
				  (thin[i].reading.value < slower * wide[i].reading.value);
	return excess > (double)count / 6;
}

/*
 * On an oversubscribed fabric a round's streams slow each other, which would hide a slow host. So
 * this halves their number until a sample of them runs as fast as it does in very little company.
 */
static size_t find_width(struct fm_planner *planner, const struct fm_scan_try *streams,
			 size_t count)
{
	size_t width = planner->measurer->room(planner->context, streams, count);
	size_t least = (count + MOST_BATCHES - 1) / MOST_BATCHES;
	size_t sample = FM_MIN(width, least * (least < 32 ? 4 : 1));

	if (width <= least)
		return count;

	struct fm_scan_try *thin = fm_alloc(2 * count, sizeof(*thin)), *wide = thin + count;

	for (size_t i = 0; i < 2 * count; i++) {
		thin[i] = streams[i % count];
		thin[i].kind = FM_TRY_TRIAL;
	}
	run_in_batches(planner, thin, sample, least);
	for (; width > least; width = (width + 1) / 2) {
		run_in_batches(planner, wide, FM_MAX(width, sample), width);
		if (!is_congested(wide, thin, sample))
			break;
	}
	free(thin);
	return width == count ? planner->evidence.size / 2 : FM_MAX(width, least);
}

void fm_planner_run_pairs(struct fm_planner *planner, const uint32_t *pairs, size_t count,
			  bool insist)
{
	struct fm_scan_try *tries = fm_alloc(count, sizeof(*tries));

	for (unsigned cell = 0; cell < FM_PAIR_CASES; cell++) {
		bool streams = fm_cell_metric(cell) == FM_SCAN_BANDWIDTH;
		size_t ready = 0;

		for (size_t i = 0; i < count; i++) {
			tries[ready] = fm_planner_try(planner, pairs[i], cell, FM_TRY_FIRST);
			ready += is_worth_running(planner, &tries[ready], insist);
		}
		if (streams && ready > 1 && planner->width == 0)
			planner->width = find_width(planner, tries, ready);
		run_in_batches(planner, tries, ready,
			       streams && planner->width ? planner->width : count);
		for (size_t i = 0; cell == 0 && i < ready; i++)
			note_contact(planner, &tries[i]);
	}
	free(tries);
}

void fm_planner_review(struct fm_planner *planner)
{
	struct fm_evidence *evidence = &planner->evidence;

	for (uint32_t host = 0; host < evidence->size; host++)
		evidence->hosts[host].lost =
			planner->measurer->loss(planner->context, host) != NULL;
	fm_causes_find(&planner->causes, evidence);
}

static uint32_t log_of(uint32_t hosts)
{
	return (uint32_t)ceil(log2(FM_MAX(hosts, 2U)));
}

uint32_t fm_planner_rounds(uint32_t hosts, bool quick)
{
	uint32_t all = fm_round_count(hosts);

	return quick ? FM_MIN(all, FM_MAX(3U, log_of(hosts) / 3)) : all;
}

/* `by_place` gives the host at each place of `places`. */
static void run_round(struct fm_planner *planner, const struct fm_host_pair *places,
		      const uint32_t *by_place)
{
	struct fm_evidence *evidence = &planner->evidence;
	uint32_t *pairs = fm_alloc(evidence->size / 2, sizeof(*pairs));
	size_t count = 0;

	for (uint32_t i = 0; i < evidence->size / 2; i++) {
		uint32_t a = by_place[places[i].a], b = by_place[places[i].b];

		if (!planner->quick || fm_evidence_find(evidence, a, b) == FM_NO_PAIR)
			pairs[count++] = fm_evidence_add(evidence, a, b);
	}
	fm_planner_run_pairs(planner, pairs, count, false);
	free(pairs);
}

static void show_round(const struct fm_planner *planner, uint32_t round, uint32_t rounds)
{
	char step[48];

	fm_print(step, sizeof(step), "round %u of %u", round + 1, rounds);
	planner->measurer->progress(planner->context, 0.9 * round / rounds, step);
}

/* A few fast pairs may be all that has been seen of groups whose uplinks are all slow. */
static bool has_fast_minority(struct fm_planner *planner)
{
	fm_planner_review(planner);
	return planner->evidence.norm.fast_hosts > 0 && !fm_planner_interrupted(planner);
}

static void run_rounds(struct fm_planner *planner)
{
	uint32_t hosts = planner->evidence.size, all = fm_round_count(hosts);
	uint32_t rounds = fm_planner_rounds(hosts, planner->quick), round = 0;
	struct fm_host_pair *places = fm_alloc(hosts / 2, sizeof(*places));

	for (; round < rounds; round++) {
		/* The cases that an interrupted scan leaves out get a row only if all cases do. */
		if (fm_planner_interrupted(planner) && !fm_scan_store_keeps_all(planner->store))
			break;
		show_round(planner, round, rounds + (rounds < all));
		fm_round_pairs(hosts, fm_round_scattered(hosts, round), places);
		run_round(planner, places, planner->shuffled);
	}
	if (rounds < all && !fm_planner_interrupted(planner)) {
		/* Neighbours are the likeliest to share a switch. */
		for (uint32_t i = 0; i < hosts / 2; i++)
			places[i] = (struct fm_host_pair){2 * i, 2 * i + 1};
		show_round(planner, round, rounds + 1);
		run_round(planner, places, planner->order);
	}
	for (; round < FM_MIN(all, 2 * log_of(hosts)) && has_fast_minority(planner); round++) {
		fm_round_pairs(hosts, fm_round_scattered(hosts, round), places);
		run_round(planner, places, planner->shuffled);
	}
	free(places);
}

static int by_switch(const void *left, const void *right, void *evidence)
{
	const struct fm_scan_host *hosts = ((const struct fm_evidence *)evidence)->hosts;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = strverscmp(hosts[a].switches, hosts[b].switches);

	return order ? order : (a > b) - (a < b);
}

static void start(struct fm_planner *planner)
{
	uint32_t hosts = (uint32_t)planner->result->agents.count;
	struct fm_random random = fm_random_stream(hosts, 0);

	fm_evidence_init(&planner->evidence, hosts);
	planner->evidence.asked[FM_SCAN_LATENCY] = planner->max_latency_ns;
	planner->evidence.asked[FM_SCAN_BANDWIDTH] = planner->min_bytes_per_second;
	planner->contacts = fm_alloc(hosts, sizeof(*planner->contacts));
	planner->order = fm_alloc(hosts, sizeof(*planner->order));
	planner->shuffled = fm_alloc(hosts, sizeof(*planner->shuffled));
	planner->failures = json_object();
	planner->width = 0;
	for (uint32_t host = 0; host < hosts; host++) {
		uint32_t other = fm_random_below(&random, host + 1);

		planner->evidence.hosts[host].switches =
			planner->result->agents.items[host].switches;
		planner->order[host] = host;
		planner->shuffled[host] = planner->shuffled[other];
		planner->shuffled[other] = host;
	}
	qsort_r(planner->order, hosts, sizeof(*planner->order), by_switch, &planner->evidence);
}

static void store_cases(const struct fm_planner *planner, enum fm_scan_metric metric)
{
	const struct fm_evidence *evidence = &planner->evidence;

	for (uint32_t from = 0; from < evidence->size; from++) {
		for (uint32_t i = 0; i < evidence->hosts[from].pair_count; i++) {
			const struct fm_scan_pair *pair = fm_host_pair_at(evidence, from, i);
			unsigned at = fm_cell_from(pair, from, metric);
			const struct fm_scan_cell *cell = &pair->cells[at];
			const struct fm_scan_cell *loss =
				&pair->cells[fm_cell_from(pair, from, FM_SCAN_LOSS)];
			bool lossy =
				metric == FM_SCAN_BANDWIDTH && loss->finding == FM_FINDING_LOSSY;
			struct fm_scan_outcome outcome = {
				.id = id_of(fm_pair_way(pair, at)),
				.value = cell->state == FM_CELL_MEASURED ? cell->value : NAN,
				.finding = lossy ? FM_FINDING_LOSSY : cell->finding,
				.remeasured = cell->retries > 0,
			};

			fm_scan_store_case(planner->store, &outcome);
		}
	}
}

void fm_planner_notice(const struct fm_planner *planner, const char *code, const char *format, ...)
{
	struct fm_row_notice *notice = FM_APPEND(fm_row_notice, &planner->result->verdict->notices);
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fm_set_text(&notice->code, code);
	fm_set_format(&notice->text, "%s%s%s%s", *planner->rail ? "on " : "", planner->rail,
		      *planner->rail ? ", " : "", text);
}

static void report(struct fm_planner *planner)
{
	const struct fm_scan_norm *norm = &planner->evidence.norm;
	struct fm_scan_reference *reference =
		FM_APPEND(fm_scan_reference, &planner->result->verdict->references);
	bool *unfit = fm_alloc(planner->evidence.size, sizeof(*unfit));

	fm_set_text(&reference->rail, planner->rail);
	reference->median_latency_ns = norm->median[FM_SCAN_LATENCY];
	reference->max_latency_ns = norm->limit[FM_SCAN_LATENCY];
	reference->median_bytes_per_second = norm->median[FM_SCAN_BANDWIDTH];
	reference->min_bytes_per_second = norm->limit[FM_SCAN_BANDWIDTH];
	/* After an interrupt, not every suspect has been measured again. */
	if (!fm_planner_interrupted(planner)) {
		fm_planner_report_causes(planner, unfit);
		fm_planner_load_uplinks(planner, unfit, &reference->bisection);
	}
	free(unfit);
}

void fm_planner_scan(struct fm_planner *planner)
{
	start(planner);
	run_rounds(planner);
	fm_planner_follow_suspects(planner);
	if (fm_planner_weigh_sides(planner))
		fm_planner_follow_suspects(planner);
	fm_evidence_sort(&planner->evidence);
	report(planner);
	store_cases(planner, FM_SCAN_LATENCY);
	store_cases(planner, FM_SCAN_BANDWIDTH);

	json_decref(planner->failures);
	free(planner->shuffled);
	free(planner->order);
	free(planner->contacts);
	fm_causes_free(&planner->causes);
	fm_evidence_free(&planner->evidence);
}
