/* The session as the planner's measurer: it runs the tries, and reads their rows. */
#include <stdlib.h>

#include "fabmark/clock.h"
#include "fabmark/objective.h"
#include "scan/scan.h"

#define LONG_SCAN (600 * FM_SECOND)

static bool would_crowd(const struct fm_scan_rail *rail, const struct fm_scan_try *tries,
			size_t count)
{
	struct fm_place_request *requests = fm_alloc(count, sizeof(*requests));
	struct fm_placement *placements = fm_alloc(2 * count, sizeof(*placements));
	uint32_t threads = (uint32_t)FM_MIN(rail->settings.threads, rail->settings.endpoints);
	bool crowded = false;

	for (size_t i = 0; i < 2 * count; i++) {
		uint32_t agent = i % 2 ? tries[i / 2].way.to : tries[i / 2].way.from;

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

static bool share_a_machine(const struct fm_scan_rail *rail, const struct fm_scan_try *tries,
			    size_t count)
{
	json_t *machines = json_object();

	for (size_t i = 0; i < 2 * count; i++) {
		uint32_t agent = i % 2 ? tries[i / 2].way.to : tries[i / 2].way.from;

		json_object_set_new_nocheck(machines,
					    fm_site_machine(fm_session_site(rail->session, agent)),
					    json_true());
	}

	bool shared = json_object_size(machines) < 2 * count;

	json_decref(machines);
	return shared;
}

static size_t room(void *context, const struct fm_scan_try *tries, size_t count)
{
	const struct fm_scan_rail *rail = context;
	size_t fit = 1, too_many = count;

	/* After an interrupt nothing runs, and each case only gets its row. */
	if (count == 1 || fm_session_interrupted(rail->session) ||
	    !share_a_machine(rail, tries, count) || !would_crowd(rail, tries, count))
		return count;
	while (fit + 1 < too_many) {
		size_t middle = (fit + too_many) / 2;

		*(would_crowd(rail, tries, middle) ? &too_many : &fit) = middle;
	}
	return fit;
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

static enum fm_cell_state state_of(const struct fm_scan_rail *rail, const struct fm_job *job,
				   const struct fm_row *row, double value)
{
	enum fm_fault fault = fm_job_error(job)->fault;

	if (fault == FM_INTERRUPTED || fault == FM_BAD_INPUT)
		return FM_CELL_UNTRIED;
	if (fault == FM_UNSUPPORTED)
		return FM_CELL_REFUSED;
	if (fault == FM_FAILED || !isfinite(value))
		return FM_CELL_FAILED;
	return missed_its_device(rail, row) ? FM_CELL_UNTRIED : FM_CELL_MEASURED;
}

/* A percentile with too few samples also misses --slo, but that is no fault of the link. */
static bool exceeds_slo(const struct fm_row *row)
{
	FM_FOR(limit, row->limits)
		if (limit->value > limit->bound)
			return true;
	return false;
}

static void take_result(struct fm_scan_rail *rail, const struct fm_job *job,
			struct fm_scan_try *tried)
{
	struct fm_way way = tried->way;
	struct fm_row row;

	fm_job_row(job, 0, &row);

	double value = way.metric == FM_SCAN_LATENCY ? row.figures.latency.p50_ns
						     : row.figures.bytes_per_second;

	tried->reading = (struct fm_scan_reading){.state = state_of(rail, job, &row, value)};
	if (tried->reading.state == FM_CELL_MEASURED) {
		tried->reading.value = value;
		tried->reading.oddities = oddities_of(rail, way, &row);
		tried->reading.missed_slo = exceeds_slo(&row);
		tried->reading.signs = fm_scan_signs_of(&row, way.from, way.to);
	}
	fm_planner_take(&rail->planner, tried, &row);
	FM_CLEAR(fm_row, &row);
}

static void run_at_once(struct fm_scan_rail *rail, struct fm_scan_try *tries, size_t count)
{
	struct fm_scan_job *own = fm_alloc(count, sizeof(*own));
	struct fm_job **jobs = fm_alloc(count, sizeof(struct fm_job *));

	for (size_t i = 0; i < count; i++) {
		fm_scan_job_init(&own[i], rail, &tries[i]);
		jobs[i] = own[i].job;
	}
	fm_session_run(rail->session, jobs, count);
	for (size_t i = 0; i < count; i++) {
		take_result(rail, jobs[i], &tries[i]);
		fm_scan_job_free(&own[i]);
	}
	free(jobs);
	free(own);
}

static void run(void *context, struct fm_scan_try *tries, size_t count)
{
	for (size_t done = 0, fit = 0; done < count; done += fit) {
		fit = room(context, tries + done, count - done);
		run_at_once(context, tries + done, fit);
	}
}

/* A row lists its flows in the order of the entry, unless it has only one. */
static void load(void *context, struct fm_scan_try *streams, size_t count)
{
	struct fm_scan_rail *rail = context;
	double *preempted = fm_alloc(fm_session_size(rail->session), sizeof(*preempted));
	struct fm_scan_job own;
	struct fm_row row;

	fm_scan_job_init_load(&own, rail, streams, count);
	fm_session_run(rail->session, &own.job, 1);
	fm_job_row(own.job, 0, &row);
	FM_FOR(end, row.ends)
		preempted[end->agent] = end->preempted_share;

	enum fm_cell_state state = state_of(rail, own.job, &row, row.figures.bytes_per_second);

	for (size_t i = 0; i < count; i++) {
		const struct fm_row_flow *flow = FM_ITEM(row.flows, i);
		struct fm_way way = streams[i].way;

		streams[i].reading = (struct fm_scan_reading){
			.state = state,
			.value = fmax((flow ? &flow->figures : &row.figures)->bytes_per_second, 0),
			.signs.preempted = {preempted[way.from], preempted[way.to]}};
	}
	FM_CLEAR(fm_row, &row);
	fm_scan_job_free(&own);
	free(preempted);
}

static void skip(void *context, struct fm_scan_try *skipped, const char *reason)
{
	struct fm_scan_rail *rail = context;
	struct fm_scan_job own;
	struct fm_row row;

	fm_scan_job_init(&own, rail, skipped);
	fm_job_row(own.job, 0, &row);
	row.status = FM_ROW_SKIPPED;
	fm_set_text(&row.reason, reason);
	fm_planner_take(&rail->planner, skipped, &row);
	FM_CLEAR(fm_row, &row);
	fm_scan_job_free(&own);
}

static const char *loss(void *context, uint32_t host)
{
	return fm_session_loss(((const struct fm_scan_rail *)context)->session, host);
}

static const char *host_of(void *context, uint32_t agent)
{
	return fm_site_network(
		fm_session_site(((const struct fm_scan_rail *)context)->session, agent));
}

static bool interrupted(void *context)
{
	return fm_session_interrupted(((const struct fm_scan_rail *)context)->session);
}

static void progress(void *context, double done, const char *step)
{
	const struct fm_scan_rail *rail = context;

	fm_session_progress(rail->session, rail->begins + rail->share * done, "%s%s%s", step,
			    *rail->name.text ? " on " : "", rail->name.text);
}

static const struct fm_measurer session_measurer = {run,  room,	   load,	skip,
						    loss, host_of, interrupted, progress};

void fm_scan_run_rail(struct fm_scan_rail *rail, const struct fm_options *options,
		      struct fm_result *result)
{
	double link_speed = fm_session_link_speed(rail->session, &rail->settings, rail->ports);

	rail->planner = (struct fm_planner){
		.measurer = &session_measurer,
		.context = rail,
		.result = result,
		.store = rail->store,
		.rail = rail->name.text,
		.quick = options->quick,
		.max_latency_ns = (double)options->settings.max_latency_ns,
		.min_bytes_per_second =
			fm_least_bytes_per_second(&options->settings.min_bandwidth, link_speed),
		.link_speed = link_speed,
	};
	fm_planner_scan(&rail->planner);
}

/* How many batches a round takes for lack of CPUs. */
static size_t count_batches(const struct fm_scan_rail *rail)
{
	uint32_t hosts = fm_session_size(rail->session);
	struct fm_scan_try *tries = fm_alloc(hosts / 2 + 1, sizeof(*tries));
	size_t live = 0;

	for (uint32_t host = 0; host < hosts; host++) {
		struct fm_way *way = &tries[live / 2].way;

		if (!fm_session_loss(rail->session, host))
			*(live++ % 2 ? &way->to : &way->from) = host;
	}

	size_t fit = live < 2 ? 1 : room((void *)rail, tries, live / 2);

	free(tries);
	return (live / 2 + fit - 1) / fit;
}

void fm_scan_warn_of_time(const struct fm_scan_rail *rail, size_t rails, bool quick)
{
	const struct fm_settings *settings = &rail->settings;
	uint32_t hosts = fm_session_size(rail->session);
	double each =
		(double)(settings->warmup_ns + (settings->iterations ? 0 : settings->duration_ns) +
			 FM_SCAN_SET_UP_NS);

	if (quick)
		return;

	double round = each * FM_PAIR_CASES * (double)(rails * count_batches(rail));
	double all = round * fm_planner_rounds(hosts, false);

	if (all > LONG_SCAN)
		fprintf(stderr,
			"fabmark: measuring all pairs of %u hosts on %zu rail%s will take at least "
			"%.0f minutes; with --quick it would take about %.0f\n",
			hosts, rails, fm_plural(rails), floor(all / FM_SECOND / 60),
			ceil(round * (fm_planner_rounds(hosts, true) + 3) / FM_SECOND / 60));
}
