/* The course of a scan: all pairs in rounds, and then the suspects one at a time. */
#include "scan/scan.h"

#include <stdlib.h>

enum {
	/* So many bad pairs show that a host is bad, which spares a try with each peer. */
	ENOUGH_PAIRS = 3,
	RETRIES_IF_SLOW = 2,
	RETRIES_IF_DEAD = 1, /* Each may take the whole timeout. */
};

static const struct fm_scan_cell *cell_of(const struct fm_scan_rail *rail, struct fm_host_pair pair,
					  unsigned step)
{
	return &rail->matrix.cells[fm_scan_index(rail, fm_pair_way(pair, step))];
}

static const char *loss_in(const struct fm_scan_rail *rail, struct fm_host_pair pair)
{
	const char *loss = fm_session_loss(rail->session, pair.a);

	return loss ? loss : fm_session_loss(rail->session, pair.b);
}

static bool is_hopeless(const struct fm_scan_rail *rail, uint32_t host)
{
	return rail->records[host].failures >= ENOUGH_PAIRS && !rail->records[host].answered;
}

/* Gives the case up if running it could only wait out the timeout. */
static bool is_worth_running(struct fm_scan_rail *rail, struct fm_host_pair pair, unsigned step)
{
	uint32_t worse = is_hopeless(rail, pair.a) ? pair.a : pair.b;
	struct fm_error why;

	if (loss_in(rail, pair))
		fm_error_set(&why, FM_FAILED, "%s", loss_in(rail, pair));
	else if (step > 0 && cell_of(rail, pair, 0)->state == FM_CELL_FAILED)
		fm_error_set(&why, FM_FAILED, "the first ping-pong between these hosts failed");
	else if (is_hopeless(rail, worse))
		fm_error_set(&why, FM_FAILED,
			     "no data passed between %s and any of %d working hosts",
			     fm_session_name(rail->session, worse), ENOUGH_PAIRS);
	else
		return true;
	fm_scan_give_up(rail, fm_pair_way(pair, step), why.text);
	return false;
}

static void record_first_contact(struct fm_scan_rail *rail, struct fm_host_pair pair)
{
	enum fm_cell_state state = cell_of(rail, pair, 0)->state;
	const uint32_t hosts[] = {pair.a, pair.b};

	for (size_t i = 0; i < FM_COUNT(hosts); i++) {
		rail->records[hosts[i]].failures +=
			state == FM_CELL_FAILED && rail->records[hosts[1 - i]].answered;
		rail->records[hosts[i]].answered |= state == FM_CELL_MEASURED;
	}
}

static void run_step(struct fm_scan_rail *rail, const struct fm_host_pair *pairs, size_t count,
		     unsigned step)
{
	struct fm_host_pair *ready = fm_alloc(count, sizeof(*ready));
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		if (is_worth_running(rail, pairs[i], step))
			ready[total++] = pairs[i];
	for (size_t done = 0, room = 0; done < total; done += room) {
		/* After an interrupt nothing runs, and each case only gets its row. */
		room = fm_session_interrupted(rail->session)
			       ? total - done
			       : fm_scan_room(rail, ready + done, total - done);
		fm_scan_measure(rail, ready + done, room, step);
	}
	for (size_t i = 0; step == 0 && i < total; i++)
		record_first_contact(rail, ready[i]);
	free(ready);
}

static void run_rounds(struct fm_scan_rail *rail)
{
	uint32_t hosts = rail->matrix.size, rounds = fm_round_count(hosts);
	struct fm_host_pair *pairs = fm_alloc(hosts / 2, sizeof(*pairs));

	for (uint32_t round = 0; round < rounds; round++) {
		fm_round_pairs(hosts, round, pairs);
		if (!fm_session_interrupted(rail->session))
			fm_session_progress(rail->session,
					    rail->begins + rail->share * round / rounds,
					    "round %u of %u%s%s", round + 1, rounds,
					    rail->ports ? " on " : "", rail->name.text);
		for (unsigned step = 0; step < FM_PAIR_CASES; step++)
			run_step(rail, pairs, hosts / 2, step);
	}
	free(pairs);
}

static void classify(struct fm_scan_rail *rail)
{
	for (uint32_t host = 0; host < rail->matrix.size; host++)
		rail->matrix.hosts[host].lost = fm_session_loss(rail->session, host) != NULL;
	fm_matrix_classify(&rail->matrix);
}

static bool is_suspect(const struct fm_scan_rail *rail, struct fm_host_pair pair, unsigned step)
{
	const struct fm_scan_cell *cell = cell_of(rail, pair, step);
	enum fm_scan_metric metric = fm_pair_way(pair, step).metric;

	/* The finding is from before this pair's retries, and the value from after. */
	return cell->finding > FM_FINDING_OK &&
	       (cell->state != FM_CELL_MEASURED ||
		fm_scan_is_better(metric, rail->matrix.limit[metric], cell->value));
}

static bool needs_retry(const struct fm_scan_rail *rail, struct fm_host_pair pair, unsigned step)
{
	unsigned alone = rail->cases[fm_scan_index(rail, fm_pair_way(pair, step))].alone;
	bool measured = cell_of(rail, pair, step)->state == FM_CELL_MEASURED;

	if (loss_in(rail, pair) || fm_session_interrupted(rail->session) ||
	    (step > 0 && cell_of(rail, pair, 0)->state == FM_CELL_FAILED))
		return false;
	return is_suspect(rail, pair, step) &&
	       alone < (measured ? RETRIES_IF_SLOW : RETRIES_IF_DEAD);
}

static bool is_settled(const struct fm_scan_rail *rail, uint32_t host)
{
	return rail->matrix.hosts[host].finding != FM_FINDING_OK &&
	       rail->records[host].confirmed >= ENOUGH_PAIRS && !rail->records[host].cleared;
}

/* Returns whether it measured anything. */
static bool retry_pair(struct fm_scan_rail *rail, struct fm_host_pair pair)
{
	const uint32_t hosts[] = {pair.a, pair.b};
	bool retried = false, still_bad = false;

	if (is_settled(rail, pair.a) || is_settled(rail, pair.b))
		return false;
	for (unsigned step = 0; step < FM_PAIR_CASES; step++) {
		while (needs_retry(rail, pair, step)) {
			if (!retried)
				fm_session_progress(rail->session, rail->begins + rail->share,
						    "measuring %s and %s again on their own",
						    fm_session_name(rail->session, pair.a),
						    fm_session_name(rail->session, pair.b));
			fm_scan_measure(rail, &pair, 1, step);
			rail->cases[fm_scan_index(rail, fm_pair_way(pair, step))].alone++;
			retried = true;
		}
		still_bad |= is_suspect(rail, pair, step);
	}
	for (size_t i = 0; retried && i < FM_COUNT(hosts); i++) {
		rail->records[hosts[i]].confirmed += still_bad;
		rail->records[hosts[i]].cleared |= !still_bad;
	}
	return retried;
}

/* Better figures can raise the median and so make new suspects, but each case has few retries. */
static void retry_suspects(struct fm_scan_rail *rail)
{
	uint32_t hosts = rail->matrix.size;
	struct fm_host_pair *pairs = fm_alloc(hosts / 2, sizeof(*pairs));

	for (bool retried = true; retried;) {
		classify(rail);
		retried = false;
		for (uint32_t turn = 0; turn < fm_round_count(hosts); turn++) {
			fm_round_pairs(hosts, fm_round_scattered(hosts, turn), pairs);
			for (uint32_t i = 0; i < hosts / 2; i++)
				retried |= retry_pair(rail, pairs[i]);
		}
	}
	free(pairs);
}

static void scan_rail(struct fm_scan_rail *rail, const struct fm_options *options,
		      struct fm_result *result)
{
	uint32_t hosts = fm_session_size(rail->session);
	double link_speed =
		options->settings.min_bandwidth.link_share > 0
			? fm_session_link_speed(rail->session, &rail->settings, rail->ports)
			: 0;

	fm_matrix_init(&rail->matrix, hosts);
	rail->cases = fm_alloc(fm_matrix_index(&rail->matrix, hosts, 0, 0), sizeof(*rail->cases));
	rail->records = fm_alloc(hosts, sizeof(*rail->records));
	rail->matrix.asked[FM_SCAN_LATENCY] = (double)options->settings.max_latency_ns;
	rail->matrix.asked[FM_SCAN_BANDWIDTH] =
		fm_least_bytes_per_second(&options->settings.min_bandwidth, link_speed);

	run_rounds(rail);
	retry_suspects(rail);
	fm_scan_report(rail, result);

	free(rail->cases);
	free(rail->records);
	fm_matrix_free(&rail->matrix);
}

static uint32_t count_live(const struct fm_session *session)
{
	uint32_t live = 0;

	for (uint32_t host = 0; host < fm_session_size(session); host++)
		live += !fm_session_loss(session, host);
	return live;
}

/* Frees the store and the rails. */
static int conclude(const struct fm_session *session, struct fm_scan_store *store,
		    struct fm_scan_rails *rails, struct fm_result *result, struct fm_error *error)
{
	const struct fm_options *options = fm_session_options(session);
	struct fm_verdict *verdict = result->verdict;

	if (!fm_session_interrupted(session))
		fm_scan_check_cards(result, session, rails, fm_scan_store_uses(store));

	size_t bypassed =
		fm_verdict_add_untested(verdict, session, rails, fm_scan_store_uses(store));

	fm_scan_store_close(store);
	fm_scan_rails_free(rails);
	fm_verdict_add_losses(verdict, session);
	if (verdict->bad_hosts.count + verdict->bad_links.count + verdict->bad_cuts.count > 0)
		return FM_EXIT_VERDICT;
	if (bypassed == 0 || !(options->all_devices || *options->settings.device))
		return 0;
	return fm_fail(
		error, FM_FAILED,
		"%zu of the devices that were to be scanned could not be tested, because their "
		"traffic crossed another device; the notices say how to fix the routing",
		bypassed);
}

int fm_scan(struct fm_session *session, struct fm_result *result, void *context,
	    struct fm_error *error)
{
	const struct fm_options *options = context;
	struct fm_scan_rail rail = {
		.session = session, .asked = &options->settings, .settings = options->settings};

	if (fm_session_size(session) < 2)
		return fm_fail(error, FM_BAD_INPUT, "a scan needs at least two hosts");
	/* Then the fault is more likely here, as with a wrong key or port, than with every host. */
	if (count_live(session) == 0)
		return fm_fail(error, FM_FAILED, "no host could be reached; the first error was %s",
			       fm_session_loss(session, 0));

	struct fm_scan_rails rails = fm_scan_choose_rails(session, options, &rail.settings);
	size_t count = FM_MAX(rails.scanned.count, 1U);

	if (fm_scan_check_size(fm_session_size(session), count, options->quick, error) < 0) {
		fm_scan_rails_free(&rails);
		return -1;
	}
	result->verdict = FM_NEW(fm_verdict);
	rail.store = fm_scan_store_open(result, count, options->quick);
	rail.share = 1.0 / (double)count;
	for (size_t i = 0; i < count; i++) {
		rail.ports = rails.scanned.count ? &rails.scanned.items[i] : NULL;
		if (rail.ports)
			rail.name = rail.ports->name;
		rail.begins = (double)i * rail.share;
		fm_scan_store_begin_rail(rail.store, rail.name.text);
		scan_rail(&rail, options, result);
	}
	return conclude(session, rail.store, &rails, result, error);
}
