/* Rails that carry less together than alone, and what they share. */
#include "fabmark/rails.h"

#include <string.h>

#include "fabmark/units.h"
#include "topology/site.h"
#include "topology/words.h"

/* Fractions of the rates alone. One rail's figure is noisier than the total. */
static const double short_total = 0.9, short_rail = 0.75;
/* Headers and flow control take up to a quarter of a PCIe link's raw speed. */
static const double full_link = 0.75;

struct shortfall {
	const struct fm_rail_reading *rails;
	size_t count, end_count;
	size_t slowed;
};

/* Some rails that have one thing in common on one host. */
struct group {
	size_t end, size;
	const struct fm_rail_reading *first;
	struct fm_words names;
	double bytes_per_second;
	struct fm_junction junction;
};

typedef bool shares_fn(const struct fm_rail_end *a, const struct fm_rail_end *b,
		       const struct fm_junction *junction);

static bool is_slowed(const struct fm_rail_reading *rail)
{
	return rail->together < short_total * rail->alone;
}

/* The kernel may have sent one rail's data through another's port. */
static bool shares_port(const struct fm_rail_end *a, const struct fm_rail_end *b,
			const struct fm_junction *junction)
{
	(void)junction;
	return fm_offers_share_port(a->offer, b->offer);
}

static bool shares_cpu(const struct fm_rail_end *a, const struct fm_rail_end *b,
		       const struct fm_junction *junction)
{
	(void)junction;
	return a->cpu == b->cpu;
}

static bool shares_node(const struct fm_rail_end *a, const struct fm_rail_end *b,
			const struct fm_junction *junction)
{
	(void)junction;
	return a->node == b->node && a->node != FM_UNKNOWN;
}

static bool shares_junction(const struct fm_rail_end *a, const struct fm_rail_end *b,
			    const struct fm_junction *junction)
{
	struct fm_junction own = fm_site_junction(a->site, a->offer, b->offer);

	return own.kind > junction->kind || strcmp(own.address, junction->address) == 0;
}

/* Empty unless it can explain something: it needs two slowed rails, or the only one and another. */
static struct group gather(const struct shortfall *shortfall, struct group group, shares_fn *shares)
{
	size_t slowed = 0;

	for (const struct fm_rail_reading *rail = shortfall->rails;
	     rail < shortfall->rails + shortfall->count; rail++) {
		const struct fm_rail_end *end = &rail->ends[group.end];

		if (rail != group.first &&
		    !shares(&group.first->ends[group.end], end, &group.junction))
			continue;
		fm_words_add(&group.names, "%s", fm_offer_label(end->offer).text);
		group.bytes_per_second += end->bytes_per_second;
		group.size++;
		slowed += is_slowed(rail);
	}
	return group.size > 1 && slowed >= FM_MIN(shortfall->slowed, 2U) ? group
									 : (struct group){0};
}

static struct group find_largest(const struct shortfall *shortfall, shares_fn *shares)
{
	struct group best = {0};

	for (size_t end = 0; end < shortfall->end_count; end++) {
		for (size_t i = 0; i < shortfall->count; i++) {
			struct group group =
				gather(shortfall,
				       (struct group){end, .first = &shortfall->rails[i]}, shares);

			best = group.size > best.size ? group : best;
		}
	}
	return best;
}

static bool fills_link(const struct group *group)
{
	double limit = group->junction.bytes_per_second;

	return group->size > 0 && limit > 0 && group->bytes_per_second >= full_link * limit;
}

/* A link that they fill comes first, and then the nearest junction. */
static int weight_of(const struct group *group)
{
	return fills_link(group) * (FM_JUNCTION_LINK + 1) + (int)group->junction.kind;
}

static struct group find_junction(const struct shortfall *shortfall, size_t end, struct group best)
{
	const struct fm_rail_reading *last = shortfall->rails + shortfall->count;

	for (const struct fm_rail_reading *a = shortfall->rails; a < last; a++) {
		for (const struct fm_rail_reading *b = a + 1; b < last && !fills_link(&best); b++) {
			struct group group = {end, .first = a};

			group.junction = fm_site_junction(a->ends[end].site, a->ends[end].offer,
							  b->ends[end].offer);
			if (group.junction.kind == FM_JUNCTION_NONE)
				continue;
			group = gather(shortfall, group, shares_junction);
			best = weight_of(&group) > weight_of(&best) ? group : best;
		}
	}
	return best;
}

static const struct fm_rail_end *end_of(const struct group *group)
{
	return &group->first->ends[group->end];
}

static void say_junction(const struct group *group, struct fm_error *words)
{
	static const char *const names[] = {
		[FM_JUNCTION_HOST_BRIDGE] = "PCIe host bridge",
		[FM_JUNCTION_SWITCH] = "PCIe switch",
		[FM_JUNCTION_LINK] = "PCIe link",
	};
	const struct fm_junction *junction = &group->junction;
	char speed[96] = "";

	if (junction->bytes_per_second > 0)
		fm_print(speed, sizeof(speed), ", and moved %s of its %s",
			 fm_show_bandwidth(group->bytes_per_second).text,
			 fm_show_bandwidth(junction->bytes_per_second).text);
	fm_error_advise(words, "on %s, %s share the %s %s%s", end_of(group)->site->name,
			group->names.text, names[junction->kind], junction->address, speed);
}

/* Returns whether that accounts for all the slowed rails. */
static bool say_port(const struct shortfall *shortfall, struct fm_error *words)
{
	struct group port = find_largest(shortfall, shares_port);

	if (port.size)
		fm_error_advise(words, "on %s, the data of %zu rails crossed one port, %s",
				end_of(&port)->site->name, port.size, port.names.text);
	return port.size >= shortfall->slowed;
}

static void say_what_they_share(const struct shortfall *shortfall, struct fm_error *words)
{
	struct group cpu = find_largest(shortfall, shares_cpu);
	struct group node = find_largest(shortfall, shares_node), pcie = {0};

	for (size_t end = 0; end < shortfall->end_count; end++)
		pcie = find_junction(shortfall, end, pcie);
	if (pcie.size)
		say_junction(&pcie, words);
	if (fills_link(&pcie)) {
		fm_error_advise(words, "that link is the limit");
		return;
	}
	if (cpu.size)
		fm_error_advise(words, "on %s, %s share CPU %d", end_of(&cpu)->site->name,
				cpu.names.text, end_of(&cpu)->cpu);
	if (node.size)
		fm_error_advise(words, "on %s, %s share the memory of NUMA node %d",
				end_of(&node)->site->name, node.names.text, end_of(&node)->node);
	if (pcie.size + cpu.size + node.size == 0)
		fm_error_advise(words,
				"they share no CPU, PCIe bridge or NUMA node in any host, so "
				"look for a shared link or switch in the network");
	else
		fm_error_advise(words,
				"it is not known whether the limit is there or in the network%s",
				cpu.size ? "; give each rail its own CPU to rule that out" : "");
}

bool fm_rails_fall_short(const struct fm_rail_reading *rails, size_t count, size_t end_count,
			 double doubt, struct fm_error *words)
{
	struct shortfall shortfall = {rails, count, end_count, 0};
	struct fm_words names = {""};
	double together = 0, alone = 0;
	bool one_is_short = false;

	for (const struct fm_rail_reading *rail = rails; rail < rails + count; rail++) {
		together += rail->together;
		alone += rail->alone;
		one_is_short |= (1 + doubt) * rail->together < short_rail * rail->alone;
		shortfall.slowed += is_slowed(rail);
		if (is_slowed(rail))
			fm_words_add(&names, "%s", rail->name);
	}
	if (count < 2 || !(one_is_short || (1 + doubt) * together < short_total * alone))
		return false;
	fm_error_set(words, FM_NO_FAULT,
		     "together the rails carried %s, which is %.0f%% of the %s that they carry one "
		     "at a time, so %s %s",
		     fm_show_bandwidth(together).text, 100 * together / alone,
		     fm_show_bandwidth(alone).text, names.text,
		     shortfall.slowed > 1 ? "share a limit"
					  : "must share a limit with another rail");
	if (!say_port(&shortfall, words))
		say_what_they_share(&shortfall, words);
	return true;
}
