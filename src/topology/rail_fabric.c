#include "topology/rail_fabric.h"

#include <stdlib.h>
#include <string.h>

#include "topology/paths.h"

/* A link that trained low runs at half or a quarter of its speed, and should be measured. */
enum { SLOWEST_FRACTION = 4 };

struct fabric {
	const struct fm_place_request *request;
	struct fm_rail_candidate *rails;
	size_t count;
};

bool fm_rail_is_too_slow(uint64_t speed, uint64_t fastest)
{
	return speed > 0 && speed * SLOWEST_FRACTION < fastest;
}

static void check_port(struct fm_rail_ports *rail, const struct fm_place_request *request,
		       size_t index)
{
	const struct fm_site *site = request->placements[index].site;
	const struct fm_offer *offer = rail->offers[index];

	if (offer ? !offer->up : fm_site_has_interface(site, rail->model->device.interface))
		fm_print(rail->failure, sizeof(rail->failure), "it is down%s on %s",
			 offer ? "" : " or has no address", site->name);
	else if (!offer)
		fm_print(rail->failure, sizeof(rail->failure), "%s has no matching device",
			 site->name);
	else if ((offer->ops & request->ops) != request->ops)
		fm_print(rail->failure, sizeof(rail->failure),
			 "it cannot do this operation on %s%s%s", site->name,
			 *offer->fault ? ": " : "", offer->fault);
}

static void check_routes(struct fm_rail_ports *rail, const struct fm_place_request *request,
			 size_t index)
{
	const struct fm_site *sites[] = {request->placements[0].site,
					 request->placements[index].site};
	const struct fm_offer *offers[] = {rail->offers[0], rail->offers[index]};

	if (!fm_sites_are_joined(sites, offers))
		fm_print(rail->failure, sizeof(rail->failure),
			 "no route or common fabric joins its ports on %s and %s", sites[0]->name,
			 sites[1]->name);
}

static void add_port(struct fm_rail_candidate *rail, const struct fm_site *site,
		     const struct fm_offer *offer)
{
	rail->speed = FM_MAX(rail->speed, offer->link_speed);
	rail->carries_control |= fm_site_port(site, offer)->carries_control;
}

void fm_rail_examine(struct fm_rail_candidate *rail, const struct fm_place_request *request)
{
	struct fm_rail_ports *ports = &rail->ports;
	size_t present = 0, up = 0, count = request->agent_count;
	bool one_address = false;

	for (size_t i = 0; i < count; i++) {
		const struct fm_site *site = request->placements[i].site;
		const struct fm_offer *offer = ports->offers[i];

		if (!*ports->failure)
			check_port(ports, request, i);
		present += offer || fm_site_has_interface(site, ports->model->device.interface);
		if (!offer || !offer->up)
			continue;
		up++;
		add_port(rail, site, offer);
		one_address |= *offer->address && offer != ports->model &&
			       strcmp(offer->address, ports->model->address) == 0;
	}
	for (size_t i = 1; !*ports->failure && i < count; i++)
		check_routes(ports, request, i);
	if (up == 0)
		rail->outside = "down on every host";
	else if (2 * present <= count)
		rail->outside = "not on most hosts";
	else if (*ports->failure && one_address)
		rail->outside = "the hosts have the same address on it";
}

/* "hsi0" and "hsi3" are of one family, and so are "enp71s0" and "enp72s0". */
static bool same_family(const struct fm_rail_candidate *a, const struct fm_rail_candidate *b)
{
	size_t length = strcspn(a->ports.name.text, "0123456789");

	return length == strcspn(b->ports.name.text, "0123456789") &&
	       strncmp(a->ports.name.text, b->ports.name.text, length) == 0;
}

static bool works(const struct fm_rail_candidate *rail)
{
	return !rail->outside && !*rail->ports.failure;
}

static const char *why_outside(const struct fabric *fabric, const struct fm_rail_candidate *rail)
{
	const struct fm_rail_candidate *fastest = NULL;
	size_t others = 0, relatives = 0;

	for (const struct fm_rail_candidate *other = fabric->rails;
	     other < fabric->rails + fabric->count; other++) {
		if (other == rail || other->outside)
			continue;
		others += !other->carries_control;
		relatives += same_family(rail, other);
		if (works(other) && (!fastest || other->speed > fastest->speed))
			fastest = other;
	}
	if (!fastest)
		return NULL;
	if (!works(rail) && relatives == 0 && rail->speed <= fastest->speed &&
	    (!fastest->carries_control || rail->speed < fastest->speed))
		return "it does not join the hosts";
	if (rail->carries_control && works(rail) &&
	    (rail->speed < fastest->speed ||
	     ((rail->speed == fastest->speed || fastest->speed == 0) && others > 1 &&
	      relatives == 0)))
		return "the management network";
	if (fm_rail_is_too_slow(rail->speed, fastest->speed))
		return "less than a quarter as fast";
	if (rail->speed < fastest->speed &&
	    !*rail->ports.model->subnet != !*fastest->ports.model->subnet)
		return "a slower fabric of another kind";
	return NULL;
}

/* Each is judged against the same others, so that their order does not matter. */
static void find_fast_fabric(const struct fabric *fabric)
{
	const char **reasons = fm_alloc(fabric->count, sizeof(*reasons));

	for (size_t i = 0; i < fabric->count; i++)
		reasons[i] = fabric->rails[i].outside ? fabric->rails[i].outside
						      : why_outside(fabric, &fabric->rails[i]);
	for (size_t i = 0; i < fabric->count; i++)
		fabric->rails[i].outside = reasons[i];
	free((void *)reasons);
}

void fm_rails_find_fast(struct fm_rail_list *list, const struct fm_site *const *sites,
			size_t site_count)
{
	struct fabric fabric = {NULL, fm_alloc(list->count, sizeof(*fabric.rails)), list->count};

	for (size_t i = 0; i < list->count; i++) {
		struct fm_rail_candidate *rail = &fabric.rails[i];

		rail->ports = list->items[i];
		rail->outside = *list->items[i].failure ? list->items[i].failure : NULL;
		for (size_t site = 0; site < site_count; site++)
			if (sites[site] && rail->ports.offers[site] && rail->ports.offers[site]->up)
				add_port(rail, sites[site], rail->ports.offers[site]);
	}
	find_fast_fabric(&fabric);
	for (size_t i = 0; i < list->count; i++)
		if (fabric.rails[i].outside && !*list->items[i].failure)
			fm_copy(list->items[i].failure, sizeof(list->items[i].failure),
				fabric.rails[i].outside);
	free(fabric.rails);
}

bool fm_sites_exchange_data(const struct fm_site *const sites[2],
			    const struct fm_offer *const offers[2])
{
	if (!fm_sites_are_joined(sites, offers))
		return false;

	struct fm_path path =
		fm_path_between((struct fm_terminal){sites[0], fm_site_port(sites[0], offers[0])},
				(struct fm_terminal){sites[1], fm_site_port(sites[1], offers[1])});

	return fm_path_answers(&path);
}

static int by_name(const void *left, const void *right)
{
	const struct fm_rail_candidate *a = left, *b = right;

	return strverscmp(a->ports.name.text, b->ports.name.text);
}

struct fm_rail_candidate *fm_rails_survey(const struct fm_place_request *request,
					  const struct fm_offer *best, size_t *count)
{
	const struct fm_site **sites =
		fm_alloc(request->agent_count, sizeof(const struct fm_site *));

	for (size_t i = 0; i < request->agent_count; i++) {
		sites[i] = request->placements[i].site;
		fm_paths_prefetch(sites[0], NULL, sites[i], best->medium);
	}

	struct fm_rail_list list = fm_rails_match(sites, request->agent_count, best);
	struct fabric fabric = {request, fm_alloc(list.count, sizeof(*fabric.rails)), 0};

	for (size_t i = 0; i < list.count; i++) {
		bool loopback = list.items[i].model->loopback;
		struct fm_rail_candidate *rail = &fabric.rails[fabric.count];

		if (loopback && !best->loopback) {
			free((void *)list.items[i].offers);
			continue;
		}
		fabric.count++;
		rail->ports = list.items[i];
		fm_rail_examine(rail, request);
		if (best->loopback && !loopback)
			rail->outside = "sockets between agents of one host cross lo";
	}
	qsort(fabric.rails, fabric.count, sizeof(*fabric.rails), by_name);
	find_fast_fabric(&fabric);
	free(list.items);
	free((void *)sites);
	*count = fabric.count;
	return fabric.rails;
}
