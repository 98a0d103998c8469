/* Running the cases of pairs, and keeping the best try of each. */
#include <stdlib.h>

#include "fabmark/objective.h"
#include "scan/scan.h"

enum { LATENCY_BYTES = 8 };

static const char *const case_names[] = {"latency", "bandwidth"};

/* As --device takes it. Without its number, any port of the device would do. */
static struct fm_device_label device_of(const struct fm_scan_rail *rail, uint32_t agent)
{
	const struct fm_offer *own = rail->ports->offers[agent];
	const struct fm_offer *offer = own ? own : rail->ports->model;
	struct fm_device_label label = fm_offer_label(offer);

	if (offer->device.port == 1)
		fm_print(label.text, sizeof(label.text), "%s:1", offer->device.name);
	return label;
}

static struct fm_settings settings_of(const struct fm_scan_rail *rail, struct fm_way way)
{
	struct fm_settings settings = rail->settings;

	if (rail->ports)
		fm_print(settings.device, sizeof(settings.device), "%u=%s,%u=%s", way.from,
			 device_of(rail, way.from).text, way.to, device_of(rail, way.to).text);
	/* The verdict applies the other limits. A ping-pong's row judges --slo itself. */
	fm_drop_bandwidth_limit(&settings);
	settings.max_latency_ns = 0;
	if (way.metric != FM_SCAN_LATENCY)
		fm_drop_latency_limits(&settings);
	settings.pattern = FM_PATTERN_FLOWS;
	if (way.metric == FM_SCAN_LATENCY) {
		settings.pattern = FM_PATTERN_PINGPONG;
		settings.size = LATENCY_BYTES;
		settings.endpoints = settings.threads = settings.batch = settings.signal_every = 1;
		settings.contexts = 0;
	}
	return settings;
}

static bool would_crowd(const struct fm_scan_rail *rail, const struct fm_host_pair *pairs,
			size_t count)
{
	struct fm_place_request *requests = fm_alloc(count, sizeof(*requests));
	struct fm_placement *placements = fm_alloc(2 * count, sizeof(*placements));
	uint32_t threads = (uint32_t)FM_MIN(rail->settings.threads, rail->settings.endpoints);
	bool crowded = false;

	for (size_t i = 0; i < 2 * count; i++) {
		uint32_t agent = i % 2 ? pairs[i / 2].b : pairs[i / 2].a;

		placements[i] = (struct fm_placement){.site = fm_session_site(rail->session, agent),
						      .agent = agent,
						      .threads = threads};
	}
	for (size_t i = 0; i < count; i++)
		requests[i] = (struct fm_place_request){.settings = &rail->settings,
							.no_probes = true,
							.placements = &placements[2 * i],
							.agent_count = 2};
	fm_place(requests, count);
	for (size_t i = 0; i < 2 * count; i++) {
		crowded |= placements[i].crowded;
		free(placements[i].cpus);
	}
	free(placements);
	free(requests);
	return crowded;
}

size_t fm_scan_room(const struct fm_scan_rail *rail, const struct fm_host_pair *pairs, size_t count)
{
	size_t fit = 1, too_many = count;

	if (count == 1 || !would_crowd(rail, pairs, count))
		return count;
	while (fit + 1 < too_many) {
		size_t middle = (fit + too_many) / 2;

		*(would_crowd(rail, pairs, middle) ? &too_many : &fit) = middle;
	}
	return fit;
}

struct attempt {
	struct fm_way way;
	struct fm_entry entry;
	struct fm_job *job;
};

static void prepare(const struct fm_scan_rail *rail, struct fm_way way, struct attempt *attempt)
{
	struct fm_settings settings = settings_of(rail, way);
	struct fm_settings asked = settings;

	/* The key is made of what was asked for, so that it holds when another stack is chosen. */
	fm_copy(asked.provider, sizeof(asked.provider), rail->asked->provider);
	asked.endpoint = rail->asked->endpoint;
	attempt->way = way;
	fm_entry_init_pair(&attempt->entry, case_names[way.metric], &asked, way.from, way.to);
	attempt->entry.settings = settings;

	char *plain = attempt->entry.key;
	bool names_rail = rail->ports && !rail->ports->is_default;

	attempt->entry.key =
		fm_format("%s %s -> %s%s%s", plain, fm_session_name(rail->session, way.from),
			  fm_session_name(rail->session, way.to), names_rail ? " on " : "",
			  names_rail ? rail->name.text : "");
	free(plain);
	attempt->job = fm_job_new(&(struct fm_point){.entries = &attempt->entry, .entry_count = 1});
	fm_job_forbid_probes(attempt->job);
}

static void discard(struct attempt *attempt)
{
	fm_job_free(attempt->job);
	fm_entry_free(&attempt->entry);
}

static unsigned oddities_of(const struct fm_scan_rail *rail, struct fm_way way,
			    const struct fm_row *row)
{
	unsigned oddities = 0;

	FM_FOR(end, row->ends)
		if (end->crowded)
			oddities |= FM_PAIR_CROWDED;
	if (fm_sites_share_host(fm_session_site(rail->session, way.from),
				fm_session_site(rail->session, way.to)))
		oddities |= FM_PAIR_ON_ONE_HOST;
	if (fm_latency_has_kind(&row->figures.latency, FM_LATENCY_COMPLETION))
		oddities |= FM_PAIR_TIMED_ONE_WAY;
	return oddities;
}

/* Its figure then says nothing about the device that the scan is to test. */
static bool missed_its_device(const struct fm_scan_rail *rail, const struct fm_row *row)
{
	FM_FOR(end, row->ends)
		if (fm_scan_detour(end))
			return rail->ports || *rail->settings.device;
	return false;
}

static struct fm_scan_cell read_cell(const struct fm_scan_rail *rail, const struct attempt *attempt,
				     const struct fm_row *row)
{
	enum fm_fault fault = fm_job_error(attempt->job)->fault;
	double value = attempt->way.metric == FM_SCAN_LATENCY ? row->figures.latency.p50_ns
							      : row->figures.bytes_per_second;

	if (fault == FM_INTERRUPTED || fault == FM_BAD_INPUT)
		return (struct fm_scan_cell){.state = FM_CELL_UNTRIED};
	if (fault == FM_UNSUPPORTED)
		return (struct fm_scan_cell){.state = FM_CELL_REFUSED};
	if (fault == FM_FAILED || !isfinite(value))
		return (struct fm_scan_cell){.state = FM_CELL_FAILED};
	if (missed_its_device(rail, row))
		return (struct fm_scan_cell){.state = FM_CELL_UNTRIED};
	return (struct fm_scan_cell){.state = FM_CELL_MEASURED,
				     .value = value,
				     .oddities = oddities_of(rail, attempt->way, row)};
}

static void keep(struct fm_scan_rail *rail, struct fm_way way, const struct fm_row *row)
{
	struct fm_scan_case *kept = &rail->cases[fm_scan_index(rail, way)];

	fm_scan_store_row(rail->store, fm_way_id(way), row, kept->tried || !fm_row_ok(row));
	fm_set_text(&kept->failure, row->reason);
	kept->tried = true;
	kept->given_up = false;
}

static void note_failure(struct fm_row *row, const char *reason)
{
	fm_row_notices_add(&row->notices, "intermittent", "another attempt at this case failed: %s",
			   reason);
}

/* Noise only ever makes a link look worse, so the best try is the truest. */
static void keep_better(struct fm_scan_rail *rail, struct fm_way way, struct fm_scan_cell cell,
			struct fm_row *row)
{
	struct fm_scan_cell *old = &rail->matrix.cells[fm_scan_index(rail, way)];
	const struct fm_scan_case *kept = &rail->cases[fm_scan_index(rail, way)];
	bool better = old->state == FM_CELL_MEASURED
			      ? cell.state == FM_CELL_MEASURED &&
					fm_scan_is_better(way.metric, cell.value, old->value)
			      : !kept->tried || cell.state != FM_CELL_UNTRIED;
	struct fm_row best;

	if (better) {
		if (cell.state == FM_CELL_MEASURED && old->state == FM_CELL_FAILED &&
		    !kept->given_up)
			note_failure(row, kept->failure);
		*old = cell;
		keep(rail, way, row);
	} else if (old->state == FM_CELL_MEASURED && row->status == FM_ROW_FAILED &&
		   fm_scan_store_fetch(rail->store, fm_way_id(way), &best)) {
		note_failure(&best, row->reason);
		keep(rail, way, &best);
		FM_CLEAR(fm_row, &best);
	}
}

void fm_scan_measure(struct fm_scan_rail *rail, const struct fm_host_pair *pairs, size_t count,
		     unsigned step)
{
	struct attempt *attempts = fm_alloc(count, sizeof(*attempts));
	struct fm_job **jobs = fm_alloc(count, sizeof(struct fm_job *));

	for (size_t i = 0; i < count; i++) {
		prepare(rail, fm_pair_way(pairs[i], step), &attempts[i]);
		jobs[i] = attempts[i].job;
	}
	fm_session_run(rail->session, jobs, count);
	for (struct attempt *attempt = attempts; attempt < attempts + count; attempt++) {
		struct fm_row row;

		fm_job_row(attempt->job, 0, &row);
		keep_better(rail, attempt->way, read_cell(rail, attempt, &row), &row);
		FM_CLEAR(fm_row, &row);
		discard(attempt);
	}
	free(jobs);
	free(attempts);
}

void fm_scan_give_up(struct fm_scan_rail *rail, struct fm_way way, const char *reason)
{
	struct fm_scan_case *untried = &rail->cases[fm_scan_index(rail, way)];
	struct attempt attempt;
	struct fm_row row;

	if (untried->tried)
		return;
	prepare(rail, way, &attempt);
	fm_job_row(attempt.job, 0, &row);
	row.status = FM_ROW_SKIPPED;
	fm_set_text(&row.reason, reason);
	keep(rail, way, &row);
	FM_CLEAR(fm_row, &row);
	untried->given_up = true;
	rail->matrix.cells[fm_scan_index(rail, way)].state = FM_CELL_FAILED;
	discard(&attempt);
}
