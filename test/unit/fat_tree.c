#include "fat_tree.h"

#include <stdlib.h>

static const double case_seconds = 0.3, timeout_seconds = 10, packets = 8000;

/* Of a host's cable or a leaf's uplink. Index 0 is the direction away from the hosts. */
struct hop {
	double rate[2], loss[2];
	uint32_t streams[2];
	double delay, preempted;
	bool dead, lost;
	uint64_t lost_after;
	struct hop *shared; /* The cable of the first agent on its host. */
};

struct simulation {
	struct fat_tree *tree;
	struct fm_planner planner;
	struct fm_random random;
	struct hop *cables, *uplinks;
	struct fm_row rows[2];
};

static double normal(struct fm_random *random)
{
	return sqrt(-2 * log(1 - fm_random_unit(random))) * cos(2 * M_PI * fm_random_unit(random));
}

uint32_t *fat_tree_leaves(const struct fat_tree *tree)
{
	struct fm_random random = fm_random_stream(tree->seed, 1);
	uint32_t *leaf_of = fm_alloc(tree->hosts, sizeof(*leaf_of));

	for (uint32_t host = 0; host < tree->hosts; host++) {
		uint32_t other = tree->shuffled ? fm_random_below(&random, host + 1) : host;

		leaf_of[host] = leaf_of[other];
		leaf_of[other] = host * FM_MAX(tree->leaves, 1U) / tree->hosts;
	}
	return leaf_of;
}

static void plant(struct simulation *sim, const struct fault *fault)
{
	enum fault_kind kind = fault->kind;
	bool of_leaf = kind >= SLOW_UPLINK && kind <= WEAK_UPLINK;
	struct hop *hop = &(of_leaf ? sim->uplinks : sim->cables)[fault->at];

	for (int way = 0; way < 2; way++) {
		if (kind < SLOW_LINK && fault->to == (way ? OUTWARD_ONLY : INWARD_ONLY))
			continue;
		if (kind == LOSSY_HOST || kind == LOSSY_UPLINK)
			hop->loss[way] += fault->amount;
		if (kind == SLOW_HOST || kind == WEAK_UPLINK ||
		    kind == (way ? SLOW_RECEIVER : SLOW_SENDER))
			hop->rate[way] *= fault->amount;
		if (kind == SLOW_UPLINK)
			hop->rate[way] = fault->amount * HOST_BYTES_PER_SECOND;
	}
	hop->delay += kind == LATE_HOST ? fault->amount - 1 : 0;
	hop->preempted += kind == BUSY_HOST ? 1 - fault->amount : 0;
	hop->dead |= kind == DEAD_HOST || kind == DEAD_UPLINK;
	hop->lost |= kind == LOST_HOST;
	hop->lost_after += kind == LOST_HOST ? (uint64_t)fault->amount : 0;
	if (kind == SECOND_AGENT)
		hop->shared = &sim->cables[fault->to];
}

static void build(struct simulation *sim)
{
	const struct fat_tree *tree = sim->tree;

	sim->cables = fm_alloc(tree->hosts, sizeof(*sim->cables));
	sim->uplinks = fm_alloc(tree->leaves + 1, sizeof(*sim->uplinks));
	for (uint32_t i = 0; i < 2 * tree->hosts; i++) {
		sim->cables[i / 2].shared = &sim->cables[i / 2];
		sim->cables[i / 2].rate[i % 2] =
			HOST_BYTES_PER_SECOND * (1 + tree->spread * normal(&sim->random));
		sim->uplinks[tree->leaf_of[i / 2]].rate[i % 2] +=
			HOST_BYTES_PER_SECOND / fmax(tree->oversubscription, 1);
	}
	for (size_t i = 0; i < MOST_FAULTS; i++)
		plant(sim, &tree->faults[i]);
}

static bool is_lost(const struct simulation *sim, uint32_t host)
{
	return sim->cables[host].lost && sim->tree->batches >= sim->cables[host].lost_after;
}

/* The hops of a path, the even ones leading away from the hosts. Returns how many. */
static size_t path_of(const struct simulation *sim, struct fm_way way, struct hop *hops[4])
{
	hops[0] = sim->cables[way.from].shared;
	hops[1] = sim->cables[way.to].shared;
	hops[2] = &sim->uplinks[sim->tree->leaf_of[way.from]];
	hops[3] = &sim->uplinks[sim->tree->leaf_of[way.to]];
	return hops[0] == hops[1] ? 0 : hops[2] == hops[3] ? 2 : 4;
}

/* A path as one hop. Streams share each hop evenly. */
static struct hop follow(const struct simulation *sim, struct fm_way way)
{
	struct hop *hops[4], path = {.rate = {4 * HOST_BYTES_PER_SECOND}};
	size_t count = path_of(sim, way, hops);

	for (size_t i = 0; i < count; i++) {
		path.rate[0] = fmin(path.rate[0],
				    hops[i]->rate[i % 2] / FM_MAX(hops[i]->streams[i % 2], 1U));
		path.loss[0] += hops[i]->loss[i % 2];
		path.delay += hops[i]->delay + (i > 1 ? 0.2 : 0);
		path.dead |= hops[i]->dead;
	}
	for (const struct fault *each = sim->tree->faults; each < sim->tree->faults + MOST_FAULTS;
	     each++) {
		bool there = each->at == way.from && each->to == way.to;

		if (each->kind == SLOW_LINK && there)
			path.rate[0] = fmin(path.rate[0], each->amount * HOST_BYTES_PER_SECOND);
		path.loss[0] += each->kind == LOSSY_LINK && there ? each->amount : 0;
		path.dead |= each->kind == DEAD_LINK &&
			     (there || (each->at == way.to && each->to == way.from));
	}
	path.dead |= is_lost(sim, way.from) || is_lost(sim, way.to);
	return path;
}

static double poisson(struct fm_random *random, double mean)
{
	unsigned count = 0;

	if (mean > 20)
		return round(mean + sqrt(mean) * normal(random));
	for (double left = exp(mean) * fm_random_unit(random); left > 1; count++)
		left *= fm_random_unit(random);
	return count;
}

static double chance_factor(struct simulation *sim, double preempted)
{
	const struct fat_tree *tree = sim->tree;
	double factor = exp(tree->noise * normal(&sim->random)) * (1 - preempted);

	if (fm_random_unit(&sim->random) < tree->dips + tree->preempted / 4)
		factor *= 1 - 0.5 * fm_random_unit(&sim->random);
	return factor;
}

static struct fm_scan_reading read_case(struct simulation *sim, struct fm_way way)
{
	struct hop path = follow(sim, way);
	struct fm_scan_reading reading = {.state = path.dead ? FM_CELL_FAILED : FM_CELL_MEASURED};
	const struct hop *ends[] = {&sim->cables[way.from], &sim->cables[way.to]};
	double factor = chance_factor(sim, fmax(ends[0]->preempted, ends[1]->preempted));
	/* A stream overflows the queue before a hop that is narrower than its sender. */
	bool overflows = way.metric == FM_SCAN_BANDWIDTH && path.rate[0] < 0.9 * ends[0]->rate[0];

	if (path.dead)
		return reading;
	reading.oddities = ends[0]->shared == ends[1]->shared ? FM_PAIR_ON_ONE_HOST : 0;
	for (int i = 0; i < 2; i++)
		reading.signs.preempted[i] =
			ends[i]->preempted +
			(sim->tree->preempted + 0.005) * (0.8 + 0.4 * fm_random_unit(&sim->random));
	/* A ping-pong waits long after each loss, so it sends little. */
	reading.signs.packets =
		way.metric == FM_SCAN_LATENCY && path.loss[0] > 0 ? 2 / path.loss[0] : packets;
	reading.signs.lost = poisson(
		&sim->random, reading.signs.packets * (path.loss[0] + (overflows ? 0.02 : 1e-6)));
	reading.value = way.metric == FM_SCAN_LATENCY
				? 2000 * (1 + path.delay) / sqrt(factor)
				: path.rate[0] * factor * (1 - 3 * path.loss[0]);
	return reading;
}

static void count_streams(struct simulation *sim, const struct fm_scan_try *tries, size_t count,
			  int step)
{
	for (const struct fm_scan_try *each = tries; each < tries + count; each++) {
		struct hop *hops[4];
		size_t length =
			each->way.metric == FM_SCAN_BANDWIDTH ? path_of(sim, each->way, hops) : 0;

		for (size_t i = 0; i < length; i++)
			hops[i]->streams[i % 2] += (uint32_t)step;
	}
}

/* Returns whether any failed. */
static bool run_at_once(struct simulation *sim, struct fm_scan_try *tries, size_t count)
{
	bool failed = false;

	count_streams(sim, tries, count, 1);
	for (size_t i = 0; i < count; i++) {
		tries[i].reading = read_case(sim, tries[i].way);
		failed |= tries[i].reading.state == FM_CELL_FAILED;
	}
	count_streams(sim, tries, count, -1);
	sim->tree->cases += count;
	sim->tree->batches++;
	sim->tree->seconds += FM_SCAN_SET_UP_NS / 1e9;
	if (failed)
		sim->tree->seconds += timeout_seconds;
	else if (sim->tree->quick && tries->way.metric == FM_SCAN_LATENCY)
		sim->tree->seconds += 1.2 * FM_QUICK_PINGPONG_NS / 1e9;
	else
		sim->tree->seconds += case_seconds;
	return failed;
}

static void hand_over(struct simulation *sim, const struct fm_scan_try *tried, const char *failure)
{
	struct fm_row *row = &sim->rows[tried->way.metric != FM_SCAN_LATENCY];
	bool ok = tried->reading.state == FM_CELL_MEASURED;
	bool stream = tried->way.metric != FM_SCAN_LATENCY;

	if (ok && !sim->tree->samples[0]) {
		fm_planner_take(&sim->planner, tried, NULL);
		return;
	}
	row->status = ok				       ? FM_ROW_OK
		      : tried->reading.state == FM_CELL_FAILED ? FM_ROW_FAILED
							       : FM_ROW_SKIPPED;
	fm_set_text(&row->reason, ok ? "" : failure);
	fm_set_format(&row->key, "%s %u->%u %s", row->name, tried->way.from, tried->way.to,
		      sim->planner.rail);
	*(stream ? &row->figures.bytes_per_second : &row->figures.latency.p50_ns) =
		ok ? tried->reading.value : NAN;
	for (size_t i = 0; i < row->ends.count; i++)
		row->ends.items[i].agent = i ? tried->way.to : tried->way.from;
	fm_planner_take(&sim->planner, tried, row);
}

static size_t room(void *context, const struct fm_scan_try *tries, size_t count)
{
	(void)tries;
	return ((const struct simulation *)context)->tree->one_at_a_time ? 1 : count;
}

static void run(void *context, struct fm_scan_try *tries, size_t count)
{
	for (size_t done = 0, fit = room(context, tries, count); done < count; done += fit)
		run_at_once(context, tries + done, fit);
	for (size_t i = 0; i < count; i++)
		hand_over(context, &tries[i], "no data arrived");
}

/* It is one job, so it fails as a whole. Its start waits 250 us for each of its agents. */
static void load(void *context, struct fm_scan_try *streams, size_t count)
{
	struct simulation *sim = context;
	bool failed = run_at_once(sim, streams, count);

	sim->tree->seconds += 250e-6 * fmin(2 * (double)count, sim->tree->hosts);
	for (size_t i = 0; failed && i < count; i++)
		streams[i].reading.state = FM_CELL_FAILED;
}

static void skip(void *context, struct fm_scan_try *skipped, const char *reason)
{
	hand_over(context, skipped, reason);
}

static const char *loss(void *context, uint32_t host)
{
	return is_lost(context, host) ? "it is lost" : NULL;
}

static const char *host_of(void *context, uint32_t agent)
{
	const struct simulation *sim = context;

	return fm_planner_name(&sim->planner, (uint32_t)(sim->cables[agent].shared - sim->cables));
}

static bool interrupted(void *context)
{
	(void)context;
	return false;
}

static void progress(void *context, double done, const char *step)
{
	(void)context, (void)done, (void)step;
}

static void start_result(const struct fat_tree *tree, struct fm_result *result)
{
	fm_result_start(result, FM_COMMAND_SCAN, json_object());
	result->verdict = FM_NEW(fm_verdict);
	for (uint32_t host = 0; host < tree->hosts; host++) {
		struct fm_result_agent *agent = FM_APPEND(fm_result_agent, &result->agents);

		agent->agent = host;
		fm_set_format(&agent->name, "n%u", host);
		if (tree->switches)
			fm_set_format(&agent->switches, "core.leaf%u", tree->leaf_of[host]);
	}
}

void fat_tree_scan(struct fat_tree *tree, struct fm_result *result)
{
	static const struct fm_measurer measurer = {run,  room,	   load,	skip,
						    loss, host_of, interrupted, progress};
	struct simulation sim = {.tree = tree, .random = fm_random_stream(tree->seed, 2)};
	uint32_t rails = FM_MAX(tree->rails, 1U);

	tree->leaf_of = fat_tree_leaves(tree);
	start_result(tree, result);
	build(&sim);
	for (int i = 0; i < 2; i++) {
		FM_INIT(fm_row, &sim.rows[i]);
		if (tree->samples[i])
			FM_COPY(fm_row, &sim.rows[i], tree->samples[i]);
		fm_set_text(&sim.rows[i].name, i ? "bandwidth" : "latency");
	}

	struct fm_scan_store *store = fm_scan_store_open(result, rails, tree->quick);

	for (uint32_t rail = 0; rail < rails; rail++) {
		char name[16] = "";

		if (rails > 1)
			fm_print(name, sizeof(name), "ib%u", rail);
		fm_scan_store_begin_rail(store, name);
		sim.planner =
			(struct fm_planner){.measurer = &measurer,
					    .context = &sim,
					    .result = result,
					    .store = store,
					    .rail = name,
					    .quick = tree->quick,
					    .max_latency_ns = tree->max_latency_ns,
					    .min_bytes_per_second = tree->min_bytes_per_second,
					    .link_speed = tree->link_speed};
		fm_planner_scan(&sim.planner);
	}
	fm_scan_store_close(store);
	for (int i = 0; i < 2; i++)
		FM_CLEAR(fm_row, &sim.rows[i]);
	free(sim.cables);
	free(sim.uplinks);
}
