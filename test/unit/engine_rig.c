#include "engine_rig.h"

#include <stdlib.h>
#include <string.h>

#include "unit.h"

enum { INITIATOR, TARGET, MOST_ENDS = 4 };

struct end {
	struct fm_clock clock;
	struct fm_meter meter;
	struct fm_notices notices;
	struct fm_task_setup setup;
	void *task;
	struct fm_address_message opened;
};

static struct {
	const struct rig_script *script;
	struct end ends[MOST_ENDS];
	uint32_t end_count;
	struct fm_signals signals;
	uint64_t now, target_now;
	struct rig_outcome outcome;
	struct fm_offers offers;
} rig;

/* It races, so that each of the target's steps is a single turn. Nothing may compare the clocks. */
static uint64_t read_target_clock(void)
{
	return rig.target_now += FM_MILLISECOND;
}

static bool has_come(uint64_t from_start)
{
	return from_start != 0 && rig.now >= RIG_START + from_start;
}

static uint64_t read_initiator_clock(void)
{
	struct fm_failure failure;

	if (!has_come(rig.script->stall_from) || has_come(rig.script->stall_until))
		fm_traffic_task.step(rig.ends[TARGET].task, 0, &failure);
	for (uint32_t i = TARGET + 1; i < rig.end_count; i++)
		fm_traffic_task.step(rig.ends[i].task, 0, &failure);
	rig.signals.stop = has_come(rig.script->stop_at);
	return rig.now += RIG_TICK;
}

static const struct fm_offer *find_offer(const char *provider)
{
	struct fm_topology *topology = NULL;
	struct fm_error error;

	if (rig.offers.count == 0) {
		fm_fabric_prepare_process();
		ck_assert_int_eq(fm_topology_load(NULL, &topology, &error), 0);
		ck_assert_int_eq(fm_survey(topology, &rig.offers, &error), 0);
		fm_topology_free(topology);
	}
	for (const struct fm_offer *offer = rig.offers.items;
	     offer < rig.offers.items + rig.offers.count; offer++)
		if (strcmp(offer->provider, provider) == 0 &&
		    (offer->loopback || !offer->address[0]))
			return offer;
	ck_abort_msg("%s is not on offer", provider);
	return NULL;
}

static struct fm_task *make_tasks(const struct rig_script *script)
{
	char *words = fm_format("pattern=flows size=8 warmup=0 %s", script->settings);
	struct fm_settings settings;
	struct fm_error error;
	struct fm_entry entry;
	char *rest = NULL;

	fm_settings_init(&settings);
	for (char *key = strtok_r(words, "=", &rest); key; key = strtok_r(NULL, "=", &rest))
		ck_assert_msg(!fm_settings_set(&settings, key, strtok_r(NULL, " ", &rest), &error),
			      "%s", error.text);
	free(words);
	settings.distribution = script->sizes;
	fm_entry_init_pair(&entry, "rig", &settings, INITIATOR, TARGET);
	entry.flows = fm_resize(entry.flows, MOST_ENDS, sizeof(*entry.flows));
	for (uint32_t i = TARGET + 1; i < rig.end_count; i++)
		entry.flows[entry.flow_count++] =
			(struct fm_flow){INITIATOR, i, entry.flows->endpoints, 0};
	if (settings.pattern == FM_PATTERN_INCAST) {
		entry.members.agents = fm_alloc(1, sizeof(*entry.members.agents));
		entry.members.agents[entry.members.count++] = TARGET;
	}
	for (size_t i = 0; i < script->mix_count; i++)
		entry.parts[i] = script->mix[i];
	entry.part_count = FM_MAX(script->mix_count, entry.part_count);

	struct fm_task *tasks = fm_entry_tasks(&entry, rig.end_count);

	for (uint32_t i = 0; i < rig.end_count; i++) {
		tasks[i].concurrent |= script->concurrent;
		if (i != INITIATOR)
			tasks[i].settings.timeout_ns = 1000000 * FM_SECOND;
	}
	fm_entry_free(&entry);
	return tasks;
}

static void beat(void *argument)
{
	(void)argument;
}

static void open_end(struct end *end, const struct fm_task *task, const json_t *names)
{
	struct fm_error error;

	*end = (struct end){
		.clock.read = task->agent == INITIATOR ? read_initiator_clock : read_target_clock,
		.setup = {.task = task,
			  .offer = find_offer(rig.script->provider),
			  .memory = rig.script->memory,
			  .clock = &end->clock,
			  .signals = &rig.signals,
			  .names = names,
			  .meters = &end->meter,
			  .notices = &end->notices,
			  /* Or they would sleep, in real time, while the first is stalled. */
			  .shares_thread = task->agent > TARGET,
			  .beat = beat},
	};
	fm_meter_init(&end->meter, task->settings.interval_ns, false);
	ck_assert_msg(!fm_traffic_task.open(&end->setup, &end->task, &end->opened, &error), "%s",
		      error.text);
}

static void deliver(uint32_t from, const struct fm_task_address *address)
{
	const json_t *to = address->to;
	struct fm_error error;

	for (size_t i = 0; i < json_array_size(to); i++) {
		const json_t *addressee = json_array_get(to, i);
		const struct end *end = &rig.ends[json_integer_value(json_array_get(addressee, 0))];

		ck_assert_msg(!fm_traffic_task.deliver(end->task, from, address->body,
						       json_array_get(addressee, 1), &error),
			      "%s", error.text);
	}
}

static void connect_ends(void)
{
	struct fm_error error;
	uint32_t peer = 0;

	for (uint32_t from = 0; from < rig.end_count; from++)
		FM_FOR(address, rig.ends[from].opened.addresses)
			deliver(from, address);
	for (uint32_t i = 0; i < rig.end_count; i++)
		ck_assert_int_eq(fm_traffic_task.connect(rig.ends[i].task, &peer, &error), 1);
}

static void take_intervals(struct fm_meter *meter, struct rig_outcome *outcome)
{
	for (const struct fm_interval *interval; (interval = fm_meter_peek(meter));) {
		if (interval->index < FM_COUNT(outcome->intervals))
			fm_tally_merge(&outcome->intervals[interval->index], &interval->tally);
		fm_tally_merge(&outcome->tally, &interval->tally);
		fm_histogram_merge(&outcome->latency, &interval->latency);
		fm_meter_release(meter);
	}
}

static void drive(struct end *end, struct rig_outcome *outcome)
{
	/* Time stands still through the probe, whose length is the provider's business. */
	while (outcome->state == FM_THREAD_PROBING) {
		rig.now = RIG_START - 100 * RIG_TICK;
		outcome->state = fm_traffic_task.step(end->task, 0, &outcome->failure);
	}
	while (outcome->state < FM_THREAD_DONE && !has_come(rig.script->halt_at)) {
		outcome->state = fm_traffic_task.step(end->task, 0, &outcome->failure);
		take_intervals(&end->meter, outcome);
	}
	outcome->ended_at = rig.now - RIG_START;

	struct fm_report report;

	FM_INIT(fm_report, &report);
	fm_traffic_task.report(end->task, &report);
	outcome->report = FM_ENCODE(fm_report, &report);
	FM_CLEAR(fm_report, &report);
	take_intervals(&end->meter, outcome);
	outcome->notices = end->notices;
	outcome->begin = end->meter.begin - RIG_START;
	outcome->end = end->meter.end - RIG_START;
}

static const json_t *flow_field(const struct rig_outcome *outcome, size_t flow, const char *key)
{
	const json_t *field = json_object_get(
		json_array_get(json_object_get(outcome->report, "flows"), flow), key);

	ck_assert_ptr_nonnull(field);
	return field;
}

struct fm_tally rig_flow_tally(const struct rig_outcome *outcome, size_t flow)
{
	struct fm_tally tally = {0};

	fm_tally_merge_json(&tally, flow_field(outcome, flow, "tally"));
	return tally;
}

uint64_t rig_flow_end(const struct rig_outcome *outcome, size_t flow)
{
	return (uint64_t)json_integer_value(flow_field(outcome, flow, "end_ns"));
}

const struct rig_outcome *rig_run(const struct rig_script *script)
{
	json_t *names = json_pack("{ss ss}", "0", "alpha", "1", "beta");

	rig.end_count = 2 + script->further_targets;
	ck_assert_uint_le(rig.end_count, MOST_ENDS);

	struct fm_task *tasks = make_tasks(script);

	json_decref(rig.outcome.report);
	memset(&rig.outcome, 0, sizeof(rig.outcome));
	rig.script = script;
	rig.signals.start_at = RIG_START;
	rig.target_now = FM_SECOND;
	for (uint32_t i = 0; i < rig.end_count; i++)
		open_end(&rig.ends[i], &tasks[i], names);
	connect_ends();
	drive(&rig.ends[INITIATOR], &rig.outcome);
	for (struct end *end = rig.ends; end < rig.ends + rig.end_count; end++) {
		fm_traffic_task.close(end->task);
		FM_CLEAR(fm_address_message, &end->opened);
	}
	fm_tasks_free(tasks, rig.end_count);
	json_decref(names);
	return &rig.outcome;
}
