#include "topology/ledger.h"

#include <stdlib.h>
#include <string.h>

struct usage {
	unsigned cpu, core; /* Threads on the CPU of this number, and on the core that it begins. */
	size_t owner;	    /* Of all threads on the CPU; 0 if they have none in common. */
};

struct machine {
	struct usage *usage;
	size_t size;
};

struct fm_ledger {
	json_t *places; /* In `machines`, by identity. */
	struct machine *machines;
	size_t room;
	json_t *devices; /* By network namespace and name: the set of agents on each. */
};

struct fm_ledger *fm_ledger_new(void)
{
	struct fm_ledger *ledger = fm_alloc(1, sizeof(*ledger));

	ledger->places = json_object();
	ledger->devices = json_object();
	return ledger;
}

void fm_ledger_free(struct fm_ledger *ledger)
{
	for (size_t i = 0; i < json_object_size(ledger->places); i++)
		free(ledger->machines[i].usage);
	free(ledger->machines);
	json_decref(ledger->places);
	json_decref(ledger->devices);
	free(ledger);
}

static struct machine *machine_of(struct fm_ledger *ledger, const struct fm_layout *layout)
{
	const json_t *place = json_object_get(ledger->places, layout->machine);
	size_t count = json_object_size(ledger->places);

	if (place)
		return &ledger->machines[json_integer_value(place)];
	if (count == ledger->room) {
		ledger->room = 2 * count + 1;
		ledger->machines =
			fm_resize(ledger->machines, ledger->room, sizeof(struct machine));
	}
	json_object_set_new_nocheck(ledger->places, layout->machine,
				    json_integer((json_int_t)count));
	ledger->machines[count] = (struct machine){0};
	return &ledger->machines[count];
}

/* By CPU number. Agents in different cgroups see different parts of one machine. */
static struct usage *usage_of(struct fm_ledger *ledger, const struct fm_site *site)
{
	struct machine *machine = machine_of(ledger, &site->layout);
	size_t size = (size_t)site->layout.cpu_limit;

	if (size > machine->size) {
		machine->usage = fm_resize(machine->usage, size, sizeof(struct usage));
		memset(machine->usage + machine->size, 0,
		       (size - machine->size) * sizeof(struct usage));
		machine->size = size;
	}
	return machine->usage;
}

struct fm_cpu_set fm_ledger_spare_cpus(struct fm_ledger *ledger, const struct fm_site *site,
				       const struct fm_cpu_set *set)
{
	const struct usage *usage = usage_of(ledger, site);
	struct fm_cpu_set spare = {fm_alloc(set->count, sizeof(struct fm_cpu)), 0};
	uint64_t least = UINT64_MAX;

	for (const struct fm_cpu *cpu = set->cpus; cpu < set->cpus + set->count; cpu++) {
		uint64_t use = (uint64_t)usage[cpu->number].cpu << 32 | usage[cpu->core].core;

		if (use < least) {
			least = use;
			spare.count = 0;
		}
		if (use == least)
			spare.cpus[spare.count++] = *cpu;
	}
	return spare;
}

static void use_cpu(struct usage *usage, struct fm_cpu cpu, size_t owner)
{
	struct usage *own = &usage[cpu.number];

	own->owner = own->cpu == 0 || own->owner == owner ? owner : 0;
	own->cpu++;
	usage[cpu.core].core++;
}

struct fm_cpu fm_ledger_take_cpu(struct fm_ledger *ledger, const struct fm_site *site,
				 const struct fm_cpu_set *set, int near_node)
{
	struct fm_cpu_set spare = fm_ledger_spare_cpus(ledger, site, set);
	struct usage *usage = usage_of(ledger, site);
	struct fm_cpu best = spare.cpus[0];

	for (size_t i = 1; near_node != FM_UNKNOWN && i < spare.count; i++)
		if (spare.cpus[i].node != spare.cpus[i - 1].node &&
		    fm_layout_distance(&site->layout, spare.cpus[i].node, near_node) <
			    fm_layout_distance(&site->layout, best.node, near_node))
			best = spare.cpus[i];
	use_cpu(usage, best, 0);
	free(spare.cpus);
	return best;
}

/* What a CPU costs a rail, weightiest first. */
struct rail_cost {
	unsigned busy, distance, foreign, threads, core_threads;
};

static bool costs_less(struct rail_cost a, struct rail_cost b)
{
	const unsigned left[] = {a.busy, a.distance, a.foreign, a.threads, a.core_threads};
	const unsigned right[] = {b.busy, b.distance, b.foreign, b.threads, b.core_threads};

	for (size_t i = 0; i < FM_COUNT(left); i++)
		if (left[i] != right[i])
			return left[i] < right[i];
	return false;
}

bool fm_ledger_take_rail_cpu(struct fm_ledger *ledger, const struct fm_placement *placement,
			     const struct fm_cpu_set *set, size_t owner, bool must,
			     struct fm_cpu *cpu)
{
	const struct fm_layout *layout = &placement->site->layout;
	struct usage *usage = usage_of(ledger, placement->site);
	int node = placement->offer->node;
	struct rail_cost least = {.busy = UINT32_MAX};

	for (const struct fm_cpu *each = set->cpus; each < set->cpus + set->count; each++) {
		const struct usage *own = &usage[each->number];
		struct rail_cost cost = {own->cpu > 0,
					 (unsigned)fm_layout_distance(layout, each->node, node),
					 own->owner != owner, own->cpu, usage[each->core].core};

		if (costs_less(cost, least)) {
			least = cost;
			*cpu = *each;
		}
	}
	if (!must && (least.busy ||
		      least.distance != (unsigned)fm_layout_nearness(layout, set, node).nearest))
		return false;
	use_cpu(usage, *cpu, owner);
	return true;
}

bool fm_ledger_has_one_owner(struct fm_ledger *ledger, const struct fm_site *site, int cpu)
{
	return usage_of(ledger, site)[cpu].owner != 0;
}

unsigned fm_ledger_threads_on(struct fm_ledger *ledger, const struct fm_site *site, int cpu)
{
	return usage_of(ledger, site)[cpu].cpu;
}

struct keys {
	char device[256], agent[16];
};

static struct keys keys_of(const struct fm_placement *placement, const struct fm_offer *offer)
{
	struct keys keys;

	fm_print(keys.device, sizeof(keys.device), "%s %s", placement->site->layout.network,
		 offer->device.name);
	fm_print(keys.agent, sizeof(keys.agent), "%u", placement->agent);
	return keys;
}

void fm_ledger_take_device(struct fm_ledger *ledger, const struct fm_placement *placement)
{
	struct keys keys = keys_of(placement, placement->offer);

	if (!json_object_get(ledger->devices, keys.device))
		json_object_set_new_nocheck(ledger->devices, keys.device, json_object());
	json_object_set_new(json_object_get(ledger->devices, keys.device), keys.agent, json_true());
}

int fm_ledger_device_users(struct fm_ledger *ledger, const struct fm_placement *placement,
			   const struct fm_offer *offer)
{
	struct keys keys = keys_of(placement, offer);
	const json_t *users = json_object_get(ledger->devices, keys.device);

	return json_object_get(users, keys.agent) ? -1 : (int)json_object_size(users);
}
