/*
 * The payload crossed some device, so one that alone counted as much has carried it. Some drivers
 * update their counters only once a second, so a quiet device loses its name only if the kernel's
 * route, or the other end's count, points to the same other device.
 */
#include "leader/path_proof.h"

#include <math.h>
#include <string.h>

#define LOOPBACK "lo"

/* A sender's count over its receiver's: drivers count headers differently, and packets get lost. */
static const double least_ratio = 0.9, greatest_ratio = 2;
/* Control traffic, which both ends count too, stays below this. */
static const double least_payload_bytes = 64 << 10;

/* Where the user left the choice open, an address may be meant for another interface than its own.
 */
static struct fm_device_label expected_device(const struct fm_path_end *path_end)
{
	const struct fm_offer *offer = path_end->offer;
	const struct fm_route *route = &path_end->route;
	struct fm_device_label label = fm_offer_label(offer);
	bool floats = strcmp(offer->device.interface, LOOPBACK) == 0 ||
		      (route->own_source && !path_end->device_named);

	if (offer->medium == FM_MEDIUM_IP && floats && route->interface[0])
		fm_copy(label.text, sizeof(label.text), route->interface);
	else if (offer->medium == FM_MEDIUM_IP && offer->device.interface[0])
		fm_copy(label.text, sizeof(label.text), offer->device.interface);
	return label;
}

json_t *fm_path_end_watch(const struct fm_path_end *path_end, size_t count)
{
	const struct fm_offer *own = path_end->offer;
	const struct fm_offers *offers = fm_site_offers(path_end->site);

	if (own->medium != FM_MEDIUM_RDMA)
		return fm_counter_watch(own, expected_device(path_end).text);

	json_t *watch = fm_counter_watch(own, own->device.interface);

	/* Some providers choose a card themselves, which only a pair's matching counts can show. */
	for (const struct fm_offer *offer = offers->items;
	     count == 2 && offer < offers->items + offers->count; offer++)
		if (offer->endpoint == own->endpoint && strcmp(offer->provider, own->provider) == 0)
			fm_counter_watch_port(watch, &offer->device);
	return watch;
}

/* One direction of one end. */
struct side {
	const struct fm_path_end *path_ends, *own;
	size_t count;
	enum fm_direction direction;
	const char *expected, *routed;
};

static double count_of(struct fm_carried carried, enum fm_direction direction)
{
	return direction == FM_SENT ? carried.sent : carried.received;
}

/* What a device counted, as a multiple of the payload; NAN if it has no counters. */
static double load_of(const struct side *side, const char *name)
{
	struct fm_carried carried = fm_counters_carried(fm_counters_of(side->own->counters, name));
	const struct fm_payload *payload = &side->own->payload[side->direction];

	return count_of(carried, side->direction) /
	       (carried.packets ? payload->messages : payload->bytes);
}

/* Whether the payload could have crossed it in place of the expected device. */
static bool is_candidate(const struct side *side, const char *name)
{
	const struct fm_path_end *own = side->own;

	if (!(load_of(side, name) >= 1) || strcmp(name, side->expected) == 0 ||
	    (strcmp(name, LOOPBACK) == 0 && !own->stays_on_host))
		return false;
	/* A peer on the same host keeps its own port busy. */
	for (size_t i = 0; own->offer->medium == FM_MEDIUM_RDMA && i < side->count; i++)
		if (strcmp(name, fm_offer_label(side->path_ends[i].offer).text) == 0 &&
		    fm_sites_share_host(own->site, side->path_ends[i].site))
			return false;
	return true;
}

/* Such a device is busy with its own rail's payload, which says nothing about this one's. */
static bool is_other_rail(const struct side *side, const char *name)
{
	for (size_t rail = 0; rail < side->own->rail_count; rail++) {
		const struct fm_path_end *other = &side->own->first_rail[rail * side->count];
		const struct fm_counter_set *set = fm_counters_of(other->counters, name);

		if (other != side->own && set && set->stacked)
			return true;
	}
	return false;
}

static bool is_swamped(const struct side *side)
{
	const struct fm_counters *counters = side->own->counters;

	for (size_t i = 0; i < counters->count; i++)
		if (!counters->sets[i].stacked && is_candidate(side, counters->sets[i].device) &&
		    !is_other_rail(side, counters->sets[i].device))
			return true;
	return false;
}

static bool peer_counted_the_same(const struct side *side, const struct fm_counter_set *device)
{
	const struct fm_path_end *peer = &side->path_ends[side->own == side->path_ends];
	double count = count_of(fm_counters_carried(device), side->direction);

	if (side->count != 2 || side->own->payload[side->direction].bytes < least_payload_bytes)
		return false;
	for (size_t i = 0; i < peer->counters->count; i++) {
		double other = count_of(fm_counters_carried(&peer->counters->sets[i]),
					side->direction == FM_SENT ? FM_RECEIVED : FM_SENT);
		double ratio = side->direction == FM_SENT ? count / other : other / count;

		if (ratio >= least_ratio && ratio <= greatest_ratio)
			return true;
	}
	return false;
}

/* The ports of a bond or a bridge count the same packets, but have no address. */
static bool has_offer(const struct fm_site *site, const char *name)
{
	const struct fm_offers *offers = fm_site_offers(site);

	for (size_t i = 0; i < offers->count; i++)
		if (strcmp(name, fm_offer_label(&offers->items[i]).text) == 0)
			return true;
	return false;
}

static const char *find_substitute(const struct side *side)
{
	const struct fm_counters *counters = side->own->counters;
	const char *substitute = NULL;
	size_t candidates = 0;

	if (is_candidate(side, side->routed))
		return side->routed;
	for (size_t i = 0; i < counters->count; i++) {
		const char *name = counters->sets[i].device;

		if (is_candidate(side, name) && !is_other_rail(side, name) &&
		    has_offer(side->own->site, name) &&
		    peer_counted_the_same(side, &counters->sets[i])) {
			substitute = name;
			candidates++;
		}
	}
	return candidates == 1 ? substitute : NULL;
}

/* The device that carried the payload, or NULL and the reason. */
static const char *find_carrier(const struct side *side, bool route_differs,
				const char **why_unproved)
{
	double load = load_of(side, side->expected);
	const char *substitute = load < 0.5 ? find_substitute(side) : NULL;

	if (substitute)
		return substitute;
	if (side->own->counters->missed)
		*why_unproved = "its counters could not be read in time";
	else if (isnan(load))
		*why_unproved = "its counters are absent, saturated or were reset";
	else if (load < 1)
		*why_unproved = "its counters show less than the payload; they may lag, or another "
				"device may share the load";
	else if (is_swamped(side))
		*why_unproved =
			"more than one device carried as much as the payload: other traffic "
			"swamped the counters, or one device is a tunnel through another";
	else if (route_differs && side->direction == FM_SENT)
		*why_unproved = "its counters and the kernel's route disagree";
	else
		return side->expected;
	return NULL;
}

static bool needs_no_wire(const struct fm_path_end *path_ends, size_t count, size_t end)
{
	const struct fm_path_end *own = &path_ends[end];
	bool one_port = own->offer->medium == FM_MEDIUM_RDMA && own->stays_on_host;

	for (size_t i = 0; one_port && i < count; i++)
		one_port = fm_offers_share_port(own->offer, path_ends[i].offer);
	return one_port || own->offer->medium == FM_MEDIUM_MEMORY || own->offer->loopback;
}

/*
 * An address that is not tied to a card asks for none, and a multipath route gives each connection
 * a card of its own. So the route's was only a guess, which the counters correct.
 */
static bool corrects_guess(const struct fm_path_end *own, struct fm_path_proof *proof)
{
	const struct fm_offer *offer = own->offer;

	if (offer->medium != FM_MEDIUM_IP || !offer->device.interface[0] ||
	    strcmp(proof->expected.text, offer->device.interface) == 0)
		return false;
	proof->expected = proof->carriers[proof->carriers[FM_SENT].text[0] ? FM_SENT : FM_RECEIVED];
	proof->routed = "";
	return true;
}

struct fm_path_proof fm_path_prove(const struct fm_path_end *path_ends, size_t count, size_t end)
{
	const struct fm_path_end *own = &path_ends[end];
	struct fm_path_proof proof = {
		.status = FM_PATH_UNPROVED, .expected = expected_device(own), .routed = ""};
	struct side side = {path_ends, own, count, FM_SENT, proof.expected.text, ""};
	bool counted = false, rerouted = false;

	if (needs_no_wire(path_ends, count, end)) {
		proof.status = FM_PATH_LOCAL;
		return proof;
	}
	if (own->offer->medium == FM_MEDIUM_IP)
		side.routed = own->stays_on_host ? LOOPBACK : own->route.interface;
	proof.routed = side.routed;
	proof.route_differs = *side.routed && strcmp(side.routed, side.expected) != 0;
	for (; side.direction < FM_DIRECTIONS; side.direction++) {
		struct fm_device_label *carrier = &proof.carriers[side.direction];

		if (!(own->payload[side.direction].bytes > 0))
			continue;
		counted = true;
		fm_copy(carrier->text, sizeof(carrier->text),
			find_carrier(&side, proof.route_differs, &proof.why_unproved));
		proof.off_wire |= own->offer->medium == FM_MEDIUM_RDMA && own->stays_on_host &&
				  !carrier->text[0] && load_of(&side, side.expected) < 0.5;
		rerouted |= carrier->text[0] && strcmp(carrier->text, side.expected) != 0;
	}
	side.direction = FM_SENT;
	proof.route_contradicted = proof.route_differs && own->payload[FM_SENT].bytes > 0 &&
				   load_of(&side, side.expected) >= 1 &&
				   !(load_of(&side, side.routed) >= 0.5);
	if (!counted)
		proof.why_unproved =
			"no payload was counted, so the counters cannot be checked against it";
	rerouted = rerouted && !corrects_guess(own, &proof);
	if (rerouted)
		proof.why_unproved = NULL;
	if (!proof.why_unproved)
		proof.status = rerouted ? FM_PATH_REROUTED : FM_PATH_PROVED;
	return proof;
}
