/*
 * First each party gets a stack. Then the seats whose node is settled get their CPUs, the most
 * tightly bound first, and look for a device from there. The others take a device and move to it.
 */
#include "fabmark/placement.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "topology/ledger.h"
#include "topology/stack.h"

struct claim {
	struct fm_seat *seat;
	struct fm_cpu_set binding;
	struct fm_cpu_set taken; /* One to each thread, or none yet. */
	bool settled;
};

struct draft {
	struct fm_party *party;
	struct fm_device_list devices;
	struct fm_trial trial;
	struct claim *claims; /* One to each seat. */
};

/* What a port is judged by, weightiest first. Lower is better, and a network has its seats' sum. */
enum {
	OFF_BASELINE,
	DISTANCE,
	OFF_CONTROL_IP, /* Who names a host by one of its addresses expects sockets to go there. */
	SLOWNESS,
	USERS,
	OFF_CONTROL,
	NOT_IPV4,
	CRITERIA,
};

struct score {
	double of[CRITERIA];
};

static bool is_better(const struct score *a, const struct score *b)
{
	for (size_t i = 0; i < CRITERIA; i++)
		if (a->of[i] != b->of[i])
			return a->of[i] < b->of[i];
	return false;
}

static bool has_place(const struct fm_offer *offer)
{
	return !offer->loopback && offer->medium != FM_MEDIUM_MEMORY;
}

static struct score score_port(const struct draft *draft, size_t index, const struct fm_port *port,
			       const struct fm_cpu_set *from, struct fm_ledger *ledger)
{
	const struct fm_seat *seat = &draft->party->seats[index];
	const struct fm_offer *offer = port->offer;
	const struct fm_offer *beside = draft->party->beside ? draft->party->beside[index] : NULL;
	struct fm_nearness nearness = fm_layout_nearness(&seat->site->layout, from, offer->node);

	return (struct score){{
		[OFF_BASELINE] = beside && !fm_offers_share_port(offer, beside),
		[DISTANCE] = (double)(draft->claims[index].settled ? nearness.cost
								   : nearness.cost_to_move),
		[OFF_CONTROL_IP] = offer->medium == FM_MEDIUM_IP && !port->carries_control,
		[SLOWNESS] = -(double)offer->link_speed,
		[USERS] = fm_ledger_device_users(ledger, seat, offer),
		[OFF_CONTROL] = !port->carries_control,
		[NOT_IPV4] = port->address.family != AF_INET,
	}};
}

static const struct fm_offer *best_offer(const struct draft *draft, size_t index,
					 const struct fm_network *network, struct fm_ledger *ledger,
					 struct score *best)
{
	const struct claim *claim = &draft->claims[index];
	const struct fm_site *site = claim->seat->site;
	const struct fm_offer *offer = NULL;
	struct fm_cpu_set spare = {0};

	if (!claim->settled)
		spare = fm_ledger_spare_cpus(ledger, site, &claim->binding);
	for (const struct fm_port *port = site->ports; port < site->ports + site->offers.count;
	     port++) {
		if (!fm_network_holds(network, &draft->trial, index, port))
			continue;

		struct score score = score_port(draft, index, port,
						claim->settled ? &claim->taken : &spare, ledger);

		if (!offer || is_better(&score, best)) {
			offer = port->offer;
			*best = score;
		}
	}
	free(spare.cpus);
	return offer;
}

static struct fm_network best_network(const struct draft *draft, struct fm_ledger *ledger)
{
	size_t count;
	struct fm_network *networks = fm_networks_find(&draft->trial, &count);
	struct fm_network chosen = networks[0];
	struct score best = {{0}};

	for (size_t n = 0; count > 1 && n < count; n++) {
		struct score sum = {{0}};

		for (size_t seat = 0; seat < draft->party->seat_count; seat++) {
			struct score score = {{0}};

			best_offer(draft, seat, &networks[n], ledger, &score);
			for (size_t i = 0; i < CRITERIA; i++)
				sum.of[i] += score.of[i];
		}
		if (n == 0 || is_better(&sum, &best)) {
			chosen = networks[n];
			best = sum;
		}
	}
	free(networks);
	return chosen;
}

static void take_cpus(struct claim *claim, int near_node, struct fm_ledger *ledger)
{
	struct fm_seat *seat = claim->seat;

	claim->taken =
		(struct fm_cpu_set){fm_alloc(seat->threads, sizeof(struct fm_cpu)), seat->threads};
	seat->cpus = fm_alloc(seat->threads, sizeof(*seat->cpus));
	for (uint32_t i = 0; i < seat->threads; i++) {
		claim->taken.cpus[i] =
			fm_ledger_take_cpu(ledger, seat->site, &claim->binding, near_node);
		seat->cpus[i] = claim->taken.cpus[i].number;
	}
}

/* A device is far if it is on another node than the CPUs. */
static void note_distance(struct draft *draft, const struct fm_seat *seat, const char *place)
{
	const struct fm_layout *layout = &seat->site->layout;

	if (seat->distance > fm_layout_distance(layout, seat->offer->node, seat->offer->node))
		fm_notice(&draft->party->notices, "far-device",
			  "%s on %s is %s, so data crosses between NUMA nodes; see `fabmark info` "
			  "for the choice of --cpus and --device",
			  seat->offer->device.name, seat->site->name, place);
}

static void describe_seat(struct draft *draft, size_t index, const struct score *score)
{
	const struct claim *claim = &draft->claims[index];
	struct fm_seat *seat = claim->seat;
	const struct fm_layout *layout = &seat->site->layout;
	const char *wish = fm_trial_wish(&draft->trial, index);
	bool beside =
		draft->party->beside && draft->party->beside[index] && score->of[OFF_BASELINE] == 0;
	char place[sizeof(seat->reason)];

	seat->node = layout->has_memory_policy ? layout->memory_node : claim->taken.cpus[0].node;
	seat->distance = FM_UNKNOWN;
	if (!has_place(seat->offer)) {
		fm_copy(seat->reason, sizeof(seat->reason), "all agents are on one machine");
		if (wish && !fm_site_names_offer(seat->site, seat->offer, wish))
			fm_notice(&draft->party->notices, "device-ignored",
				  "%s uses no device, so --device %s does not apply",
				  seat->offer->provider, wish);
		return;
	}
	seat->distance = fm_layout_nearness(layout, &claim->taken, seat->offer->node).farthest;
	fm_layout_explain(layout, &claim->taken, seat->offer->node, place, sizeof(place));
	fm_print(seat->reason, sizeof(seat->reason), "%s: %s",
		 wish	  ? "named by --device"
		 : beside ? "the baseline's port"
			  : "the nearest that reaches its peers",
		 place);
	note_distance(draft, seat, place);
}

static void place_devices(struct draft *draft, struct fm_ledger *ledger)
{
	struct fm_network network = best_network(draft, ledger);

	for (size_t i = 0; i < draft->party->seat_count; i++) {
		struct claim *claim = &draft->claims[i];
		struct score score = {{0}};

		claim->seat->offer = best_offer(draft, i, &network, ledger, &score);
		fm_ledger_take_device(ledger, claim->seat);
		if (!claim->settled)
			take_cpus(claim, claim->seat->offer->node, ledger);
		describe_seat(draft, i, &score);
	}
}

static void mark_crowding(struct fm_party *party, struct fm_ledger *ledger)
{
	for (struct fm_seat *seat = party->seats; seat < party->seats + party->seat_count; seat++) {
		for (uint32_t i = 0; i < seat->threads && !seat->crowded; i++) {
			unsigned threads = fm_ledger_threads_on(ledger, seat->site, seat->cpus[i]);

			seat->crowded = threads > 1;
			if (seat->crowded)
				fm_notice(&party->notices, "crowded",
					  "%u threads share CPU %d of %s and take turns, so the "
					  "figures show the scheduler too; use fewer agents or "
					  "threads, or allow more CPUs",
					  threads, seat->cpus[i], seat->site->name);
		}
	}
}

static bool spans_nodes(const struct fm_cpu_set *set)
{
	for (size_t i = 1; i < set->count; i++)
		if (set->cpus[i].node != set->cpus[0].node)
			return true;
	return false;
}

static int prepare(struct draft *draft, struct fm_party *party)
{
	const struct fm_settings *settings = party->settings;

	draft->party = party;
	draft->trial = (struct fm_trial){.party = party, .devices = &draft->devices};
	draft->claims = fm_alloc(party->seat_count, sizeof(*draft->claims));
	party->error.fault = FM_NO_FAULT;
	if (party->seat_count == 0)
		return fm_fail(&party->error, FM_UNSUPPORTED, "no agent takes part");
	for (size_t i = 0; i < party->seat_count; i++) {
		struct fm_seat *seat = &party->seats[i];

		*seat = (struct fm_seat){
			.site = seat->site, .agent = seat->agent, .threads = seat->threads};
		draft->claims[i].seat = seat;
	}
	for (struct claim *claim = draft->claims; claim < draft->claims + party->seat_count;
	     claim++) {
		const struct fm_site *site = claim->seat->site;

		if (fm_layout_select(&site->layout, settings->cpus, &claim->binding,
				     &party->error)) {
			fm_error_locate(&party->error, "%s", site->name);
			return -1;
		}
		claim->settled = settings->cpus[0] || !spans_nodes(&claim->binding);
	}
	if (fm_device_list_parse(settings->device, &draft->devices, &party->error))
		return -1;
	return fm_stack_choose(&draft->trial, &party->notices, &party->error);
}

struct turn {
	struct claim *claim;
	size_t order;
};

static int tightest_first(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;

	if (a->claim->binding.count != b->claim->binding.count)
		return a->claim->binding.count < b->claim->binding.count ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static bool is_placeable(const struct draft *draft)
{
	return draft->party->error.fault == FM_NO_FAULT;
}

static void place_settled_cpus(const struct draft *drafts, size_t count, struct fm_ledger *ledger)
{
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += drafts[i].party->seat_count;

	struct turn *turns = fm_alloc(total, sizeof(*turns));

	total = 0;
	for (const struct draft *draft = drafts; draft < drafts + count; draft++) {
		for (size_t i = 0; is_placeable(draft) && i < draft->party->seat_count; i++) {
			turns[total] = (struct turn){&draft->claims[i], total};
			total += draft->claims[i].settled;
		}
	}
	qsort(turns, total, sizeof(*turns), tightest_first);
	for (size_t i = 0; i < total; i++)
		take_cpus(turns[i].claim, FM_UNKNOWN, ledger);
	free(turns);
}

static void free_draft(struct draft *draft)
{
	for (size_t i = 0; i < draft->party->seat_count; i++) {
		free(draft->claims[i].binding.cpus);
		free(draft->claims[i].taken.cpus);
	}
	free(draft->claims);
}

void fm_place(struct fm_party *parties, size_t count)
{
	struct draft *drafts = fm_alloc(count, sizeof(*drafts));
	struct fm_ledger *ledger = fm_ledger_new();

	for (size_t i = 0; i < count; i++)
		prepare(&drafts[i], &parties[i]);
	place_settled_cpus(drafts, count, ledger);
	for (size_t i = 0; i < count; i++)
		if (is_placeable(&drafts[i]))
			place_devices(&drafts[i], ledger);
	for (size_t i = 0; i < count; i++) {
		if (is_placeable(&drafts[i]))
			mark_crowding(&parties[i], ledger);
		free_draft(&drafts[i]);
	}
	fm_ledger_free(ledger);
	free(drafts);
}
