#include "engine_rig.h"

#include <stdlib.h>
#include <string.h>

#include "unit.h"

enum { INITIATOR, TARGET };

struct end {
	struct fm_clock clock;
	struct fm_meter meter;
	struct fm_notices notices;
	struct fm_task_setup setup;
	void *task;
	json_t *addresses;
};

static struct {
	const struct rig_script *script;
	struct end ends[2];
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
	fm_entry_init_pair(&entry, "rig", &settings, INITIATOR, TARGET);
	for (size_t i = 0; i < script->mix_count; i++)
		entry.parts[i] = script->mix[i];
	entry.part_count = FM_MAX(script->mix_count, 1U);

	struct fm_task *tasks = fm_entry_tasks(&entry, 2);

	tasks[INITIATOR].concurrent = tasks[TARGET].concurrent = script->concurrent;
	tasks[TARGET].settings.timeout_ns = 1000000 * FM_SECOND;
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
		.clock.read = task->agent == TARGET ? read_target_clock : read_initiator_clock,
		.setup = {.task = task,
			  .offer = find_offer(rig.script->provider),
			  .clock = &end->clock,
			  .signals = &rig.signals,
			  .names = names,
			  .meters = &end->meter,
			  .notices = &end->notices,
			  .beat = beat},
		.addresses = json_array(),
	};
	fm_meter_init(&end->meter, task->settings.interval_ns, false);
	ck_assert_msg(!fm_traffic_task.open(&end->setup, &end->task, end->addresses, &error), "%s",
		      error.text);
}

static void deliver(uint32_t from, const json_t *address_item)
{
	const json_t *to = json_object_get(address_item, "to");
	struct fm_error error;

	for (size_t i = 0; i < json_array_size(to); i++)
		ck_assert_msg(!fm_traffic_task.deliver(rig.ends[!from].task, from,
						       json_object_get(address_item, "body"),
						       json_array_get(json_array_get(to, i), 1),
						       &error),
			      "%s", error.text);
}

static void connect_ends(void)
{
	struct fm_error error;
	uint32_t peer = 0;

	for (uint32_t from = 0; from < 2; from++) {
		const json_t *addresses = rig.ends[from].addresses;

		for (size_t i = 0; i < json_array_size(addresses); i++)
			deliver(from, json_array_get(addresses, i));
	}
	for (uint32_t i = 0; i < 2; i++)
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
	outcome->report = json_pack("{s{}}", "end");
	fm_traffic_task.report(end->task, outcome->report);
	take_intervals(&end->meter, outcome);
	outcome->notices = end->notices;
	outcome->begin = end->meter.begin - RIG_START;
	outcome->end = end->meter.end - RIG_START;
}

const struct rig_outcome *rig_run(const struct rig_script *script)
{
	json_t *names = json_pack("{ss ss}", "0", "alpha", "1", "beta");
	struct fm_task *tasks = make_tasks(script);

	json_decref(rig.outcome.report);
	memset(&rig.outcome, 0, sizeof(rig.outcome));
	rig.script = script;
	rig.signals.start_at = RIG_START;
	rig.target_now = FM_SECOND;
	for (uint32_t i = 0; i < 2; i++)
		open_end(&rig.ends[i], &tasks[i], names);
	connect_ends();
	drive(&rig.ends[INITIATOR], &rig.outcome);
	for (struct end *end = rig.ends; end < rig.ends + 2; end++) {
		fm_traffic_task.close(end->task);
		fm_meter_free(&end->meter);
		json_decref(end->addresses);
	}
	fm_tasks_free(tasks, 2);
	json_decref(names);
	return &rig.outcome;
}
