/*
 * The payload crossed some device, so one that alone counted as much has carried it. Some drivers
 * update their counters only once a second, so a quiet device loses its name only if the kernel's
 * route, or the other end's count, points to the same culprit.
 */
#include "leader/proof.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/lookup.h"

#define LOOPBACK "lo"

/* A sender's count over its receiver's: drivers count headers differently, and packets get lost. */
static const double least_ratio = 0.9, greatest_ratio = 2;
/* Control traffic, which both ends count too, stays below this. */
static const double telling_bytes = 64 << 10;

static const char *const direction_keys[] = {"sent", "received"};

/* Where the user left the choice open, an address may be meant for another interface than its own.
 */
static struct fm_device_label expected_device(const struct fm_witness *witness)
{
	const struct fm_offer *offer = witness->offer;
	const struct fm_route *route = &witness->route;
	struct fm_device_label label = fm_offer_label(offer);
	bool floats = strcmp(offer->device.interface, LOOPBACK) == 0 ||
		      (route->own_source && !witness->device_named);

	if (offer->medium == FM_MEDIUM_IP && floats && route->interface[0])
		fm_copy(label.text, sizeof(label.text), route->interface);
	else if (offer->medium == FM_MEDIUM_IP && offer->device.interface[0])
		fm_copy(label.text, sizeof(label.text), offer->device.interface);
	return label;
}

json_t *fm_witness_watch(const struct fm_witness *witness, size_t count)
{
	const struct fm_offer *own = witness->offer;
	const struct fm_offers *offers = fm_site_offers(witness->site);

	if (own->medium == FM_MEDIUM_MEMORY || own->loopback)
		return json_object();
	if (own->medium == FM_MEDIUM_IP)
		return json_pack("{ss}", "interface", expected_device(witness).text);

	json_t *ports = json_object();

	/* Some providers choose a card themselves, which only a pair's matching counts can show. */
	for (const struct fm_offer *offer = offers->items; offer < offers->items + offers->count;
	     offer++)
		if (offer == own || (count == 2 && offer->endpoint == own->endpoint &&
				     strcmp(offer->provider, own->provider) == 0))
			json_object_set_new(ports, fm_offer_label(offer).text,
					    fm_offer_to_json(offer));
	return json_pack("{so}", "ports", ports);
}

static bool is_watched(const json_t *device)
{
	return fm_at(device, "stacked") || fm_at(device, "packets");
}

void fm_witness_add_traffic(struct fm_witness *witness, const json_t *traffic, bool first)
{
	json_t *sum = json_is_object(traffic) && (first || witness->traffic)
			      ? json_deep_copy(traffic)
			      : NULL;
	const char *name = NULL;
	json_t *earlier = NULL;

	json_object_foreach(sum ? witness->traffic : NULL, name, earlier) {
		json_t *device = json_object_get(sum, name);

		/* Any other interface is left out just for having been idle. */
		if (!device && !is_watched(earlier))
			json_object_set(sum, name, earlier);
		for (size_t i = 0; device && i < FM_DIRECTIONS; i++) {
			double total = fm_number_at(device, direction_keys[i]) +
				       fm_number_at(earlier, direction_keys[i]);

			json_object_set_new(device, direction_keys[i], fm_json_number(total));
		}
	}
	json_decref(witness->traffic);
	witness->traffic = sum;
}

void fm_witnesses_free(struct fm_witness *witnesses, size_t count)
{
	for (size_t i = 0; witnesses && i < count; i++)
		json_decref(witnesses[i].traffic);
	free(witnesses);
}

/* One direction of one end. */
struct inquiry {
	const struct fm_witness *witnesses, *own;
	size_t count;
	enum fm_direction direction;
	const char *expected, *routed;
};

/* What a device counted, as a multiple of the payload; NAN if it has no counters. */
static double load_of(const struct inquiry *inquiry, const char *name)
{
	const json_t *device = json_object_get(inquiry->own->traffic, name);
	const struct fm_payload *payload = &inquiry->own->payload[inquiry->direction];

	return fm_number_at(device, direction_keys[inquiry->direction]) /
	       (json_is_true(fm_at(device, "packets")) ? payload->messages : payload->bytes);
}

/* Whether the payload could have crossed it in place of the expected device. */
static bool is_rival(const struct inquiry *inquiry, const char *name)
{
	const struct fm_witness *own = inquiry->own;

	if (!(load_of(inquiry, name) >= 1) || strcmp(name, inquiry->expected) == 0 ||
	    (strcmp(name, LOOPBACK) == 0 && !own->stays_on_host))
		return false;
	/* A peer on the same host keeps its own port busy. */
	for (size_t i = 0; own->offer->medium == FM_MEDIUM_RDMA && i < inquiry->count; i++)
		if (strcmp(name, fm_offer_label(inquiry->witnesses[i].offer).text) == 0 &&
		    fm_sites_share_host(own->site, inquiry->witnesses[i].site))
			return false;
	return true;
}

static bool is_swamped(const struct inquiry *inquiry)
{
	const char *name = NULL;
	json_t *device = NULL;

	json_object_foreach(inquiry->own->traffic, name, device)
		if (!fm_at(device, "stacked") && is_rival(inquiry, name))
			return true;
	return false;
}

static bool peer_counted_the_same(const struct inquiry *inquiry, const json_t *device)
{
	const struct fm_witness *peer = &inquiry->witnesses[inquiry->own == inquiry->witnesses];
	double count = fm_number_at(device, direction_keys[inquiry->direction]);
	const char *name = NULL;
	json_t *far = NULL;

	if (inquiry->count != 2 || inquiry->own->payload[inquiry->direction].bytes < telling_bytes)
		return false;
	json_object_foreach(peer->traffic, name, far) {
		double other = fm_number_at(far, direction_keys[!inquiry->direction]);
		double ratio = inquiry->direction == FM_SENT ? count / other : other / count;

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

static const char *find_culprit(const struct inquiry *inquiry)
{
	const char *name = NULL, *culprit = NULL;
	json_t *device = NULL;
	size_t suspects = 0;

	if (is_rival(inquiry, inquiry->routed))
		return inquiry->routed;
	json_object_foreach(inquiry->own->traffic, name, device) {
		if (is_rival(inquiry, name) && has_offer(inquiry->own->site, name) &&
		    peer_counted_the_same(inquiry, device)) {
			culprit = name;
			suspects++;
		}
	}
	return suspects == 1 ? culprit : NULL;
}

/* The device that carried the payload, or NULL and a doubt. */
static const char *find_carrier(const struct inquiry *inquiry, bool astray, const char **doubt)
{
	double load = load_of(inquiry, inquiry->expected);
	const char *culprit = load < 0.5 ? find_culprit(inquiry) : NULL;

	if (culprit)
		return culprit;
	if (isnan(load))
		*doubt = "its counters are absent, saturated or were reset";
	else if (load < 1)
		*doubt = "its counters show less than the payload; they may lag, or share the load";
	else if (is_swamped(inquiry))
		*doubt = "more than one device carried as much as the payload: other traffic "
			 "swamped the counters, or one device is a tunnel through another";
	else if (astray && inquiry->direction == FM_SENT)
		*doubt = "its counters and the kernel's route disagree";
	else
		return inquiry->expected;
	return NULL;
}

static bool needs_no_wire(const struct fm_witness *witnesses, size_t count, size_t end)
{
	const struct fm_witness *own = &witnesses[end];
	bool one_port = own->offer->medium == FM_MEDIUM_RDMA && own->stays_on_host;

	for (size_t i = 0; one_port && i < count; i++)
		one_port = fm_offers_share_port(own->offer, witnesses[i].offer);
	return one_port || own->offer->medium == FM_MEDIUM_MEMORY || own->offer->loopback;
}

/*
 * An address that is not tied to a card asks for none, and a multipath route gives each connection
 * a card of its own. So the route's was only a guess, which the counters correct.
 */
static bool corrects_guess(const struct fm_witness *own, struct fm_path_proof *proof)
{
	const struct fm_offer *offer = own->offer;

	if (offer->medium != FM_MEDIUM_IP || !offer->device.interface[0] ||
	    strcmp(proof->expected.text, offer->device.interface) == 0)
		return false;
	proof->expected = proof->carriers[proof->carriers[FM_SENT].text[0] ? FM_SENT : FM_RECEIVED];
	proof->routed = "";
	return true;
}

struct fm_path_proof fm_path_prove(const struct fm_witness *witnesses, size_t count, size_t end)
{
	const struct fm_witness *own = &witnesses[end];
	struct fm_path_proof proof = {.expected = expected_device(own), .routed = ""};
	struct inquiry inquiry = {witnesses, own, count, FM_SENT, proof.expected.text, ""};
	bool counted = false, rerouted = false;

	if (needs_no_wire(witnesses, count, end)) {
		proof.status = FM_PATH_LOCAL;
		return proof;
	}
	if (own->offer->medium == FM_MEDIUM_IP)
		inquiry.routed = own->stays_on_host ? LOOPBACK : own->route.interface;
	proof.routed = inquiry.routed;
	proof.route_is_astray = *inquiry.routed && strcmp(inquiry.routed, inquiry.expected) != 0;
	for (; inquiry.direction < FM_DIRECTIONS; inquiry.direction++) {
		struct fm_device_label *carrier = &proof.carriers[inquiry.direction];

		if (!own->traffic || !(own->payload[inquiry.direction].bytes > 0))
			continue;
		counted = true;
		fm_copy(carrier->text, sizeof(carrier->text),
			find_carrier(&inquiry, proof.route_is_astray, &proof.doubt));
		rerouted |= carrier->text[0] && strcmp(carrier->text, inquiry.expected) != 0;
	}
	inquiry.direction = FM_SENT;
	proof.route_is_belied = proof.route_is_astray && own->payload[FM_SENT].bytes > 0 &&
				load_of(&inquiry, inquiry.expected) >= 1 &&
				!(load_of(&inquiry, inquiry.routed) >= 0.5);
	if (!counted)
		proof.doubt = "no payload was counted to compare the counters with";
	rerouted = rerouted && !corrects_guess(own, &proof);
	if (rerouted)
		proof.doubt = NULL;
	if (!proof.doubt)
		proof.status = rerouted ? FM_PATH_REROUTED : FM_PATH_PROVED;
	return proof;
}
