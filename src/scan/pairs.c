/* The settings, keys and jobs of a scan's cases. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/clock.h"
#include "fabmark/objective.h"
#include "scan/scan.h"

enum {
	LATENCY_BYTES = 8,
	LEAST_BYTES = 256,
	PACED_MESSAGES = 8000, /* Enough to see one packet in a thousand lost. */
	MOST_PACED_PER_SECOND = 100000,
	LOAD_MESSAGES = 512,
	LOAD_FLOWS = 4, /* Per pair. Each has its own ports, and so may take its own ECMP path. */
};

#define LEAST_WINDOW (250 * FM_MILLISECOND)
#define BRIEF_WINDOW (20 * FM_MILLISECOND)

static const char *const case_names[] = {"latency", "bandwidth", "loss"};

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
	if (way.metric == FM_SCAN_LATENCY && rail->planner.quick) {
		settings.duration_ns = FM_MIN(settings.duration_ns, FM_QUICK_PINGPONG_NS);
		settings.warmup_ns = FM_MIN(settings.warmup_ns, FM_QUICK_PINGPONG_NS / 5);
	}
	return settings;
}

/* That of a stream which gives no row, and so need not follow -n or a short -D. */
static uint64_t window_of(const struct fm_scan_rail *rail)
{
	const struct fm_settings *settings = &rail->settings;
	const struct fm_scan_norm *norm = &rail->planner.evidence.norm;

	if (norm->plainest & FM_PAIR_ON_ONE_HOST)
		return settings->iterations ? BRIEF_WINDOW : settings->duration_ns;
	return FM_MAX(settings->iterations ? 0 : settings->duration_ns, LEAST_WINDOW);
}

/* Sets a window in which a stream of this rate sends about so many messages, or more. */
static void set_window(const struct fm_scan_rail *rail, double bytes_per_second, double messages,
		       struct fm_settings *settings)
{
	settings->iterations = 0;
	settings->duration_ns = window_of(rail);

	double size = bytes_per_second * (double)settings->duration_ns / FM_SECOND / messages;

	settings->size = FM_MIN(settings->size, FM_MAX((uint64_t)size, LEAST_BYTES));
	settings->window = FM_WINDOW_SLIDING;
	settings->batch = settings->signal_every = 1;
	settings->bidirectional = false;
}

static void start(struct fm_scan_job *job)
{
	job->job = fm_job_new(&(struct fm_point){.entries = &job->entry, .entry_count = 1});
	fm_job_forbid_probes(job->job);
}

void fm_scan_job_init(struct fm_scan_job *job, const struct fm_scan_rail *rail,
		      const struct fm_scan_try *attempt)
{
	struct fm_way way = attempt->way;
	struct fm_settings settings = settings_of(rail, way);

	if (way.metric == FM_SCAN_LOSS) {
		set_window(rail, attempt->pace, PACED_MESSAGES, &settings);
		settings.rate = (struct fm_rate){
			fmin(attempt->pace / (double)settings.size, MOST_PACED_PER_SECOND), false};
	}

	struct fm_settings asked = settings;

	/* The key is made of what was asked for, so that it holds when another stack is chosen. */
	fm_copy(asked.provider, sizeof(asked.provider), rail->asked->provider);
	asked.endpoint = rail->asked->endpoint;
	fm_entry_init_pair(&job->entry, case_names[way.metric], &asked, way.from, way.to);
	job->entry.settings = settings;

	char *plain = job->entry.key;
	bool names_rail = rail->ports && !rail->ports->is_default;

	job->entry.key =
		fm_format("%s %s -> %s%s%s", plain, fm_session_name(rail->session, way.from),
			  fm_session_name(rail->session, way.to), names_rail ? " on " : "",
			  names_rail ? rail->name.text : "");
	free(plain);
	start(job);
}

/* Where the rail's ports have several names, only fm_job_stay_beside can hold a job to them. */
static void name_device(const struct fm_scan_rail *rail, const struct fm_scan_try *streams,
			size_t count, struct fm_settings *settings)
{
	struct fm_device_label first = device_of(rail, streams->way.from);

	fm_copy(settings->device, sizeof(settings->device), first.text);
	for (size_t i = 0; i < count; i++)
		if (strcmp(device_of(rail, streams[i].way.from).text, first.text) != 0 ||
		    strcmp(device_of(rail, streams[i].way.to).text, first.text) != 0)
			settings->device[0] = '\0';
}

void fm_scan_job_init_load(struct fm_scan_job *job, const struct fm_scan_rail *rail,
			   const struct fm_scan_try *streams, size_t count)
{
	const double seconds_in_flight = 0.02;
	double alone = rail->planner.evidence.norm.median[FM_SCAN_BANDWIDTH];
	struct fm_settings settings = settings_of(rail, streams->way);

	if (rail->ports)
		name_device(rail, streams, count, &settings);
	set_window(rail, alone, LOAD_MESSAGES, &settings);
	settings.warmup_ns = FM_MAX(settings.warmup_ns, settings.duration_ns / 4);
	settings.endpoints = FM_MAX(settings.endpoints, LOAD_FLOWS);
	/* What is in flight must drain through the uplink, which all pairs share. */
	settings.depth = (uint64_t)fmin(
		fmax(alone * seconds_in_flight / (double)(settings.size * settings.endpoints), 2),
		(double)settings.depth);
	fm_entry_init_pair(&job->entry, "load", &settings, streams->way.from, streams->way.to);
	job->entry.flows = fm_resize(job->entry.flows, count, sizeof(*job->entry.flows));
	job->entry.flow_count = count;
	for (size_t i = 0; i < count; i++)
		job->entry.flows[i] = (struct fm_flow){.from = streams[i].way.from,
						       .to = streams[i].way.to,
						       .endpoints = (uint32_t)settings.endpoints};
	start(job);
	if (rail->ports)
		fm_job_stay_beside(job->job, rail->ports->offers);
}

void fm_scan_job_free(struct fm_scan_job *job)
{
	fm_job_free(job->job);
	fm_entry_free(&job->entry);
}
