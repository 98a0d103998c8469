/* The devices that a scan did not test, and so does not clear. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/json.h"
#include "scan/live_sites.h"
#include "scan/rails.h"

static bool is_among(const struct fm_site *site, const struct fm_offer *offer, const json_t *labels)
{
	const struct fm_offers *offers = fm_site_offers(site);

	for (size_t i = 0; i < offers->count; i++)
		if (fm_offers_share_port(offer, &offers->items[i]) &&
		    json_object_get(labels, fm_offer_label(&offers->items[i]).text))
			return true;
	return false;
}

static const struct fm_rail_ports *rail_with(const struct fm_rail_list *list, uint32_t host,
					     const struct fm_offer *offer)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct fm_offer *own = list->items[i].offers[host];

		if (own && fm_offers_share_port(own, offer))
			return &list->items[i];
	}
	return NULL;
}

/* Why a port that no row names is worth reporting, or NULL. */
static const char *why_left_out(const struct fm_session *session, const struct fm_scan_rails *rails,
				uint32_t host, const struct fm_offer *offer,
				const struct fm_device_use *use)
{
	const struct fm_options *options = fm_session_options(session);
	const struct fm_rail_ports *left_out = rail_with(&rails->left_out, host, offer);

	if (left_out)
		return left_out->failure;
	if (fm_session_interrupted(session) && rail_with(&rails->scanned, host, offer))
		return "the scan was interrupted first";

	bool faster = use->speed > 0 && (double)offer->link_speed > use->speed;
	bool joined = fm_scan_port_is_joined(session, host, offer);

	/* An address on lo is tested through whichever card the kernel routes it. */
	if (strcmp(offer->device.interface, "lo") == 0 || (*options->settings.device && !faster))
		return NULL;
	if (!joined && (options->all_devices || offer->medium == FM_MEDIUM_RDMA))
		return "it has no route to a matching device on the other hosts";
	if (!joined)
		return NULL;
	if (options->all_devices || rails->scanned.count > 0)
		return "most hosts do not have it, or it needs another --provider";
	return faster ? "it is faster than the one that was scanned; name it with --device, or use "
			"--all-devices"
		      : "another device was scanned; name it with --device, or use --all-devices";
}

static void add_finding(json_t *findings, const char *device, const char *reason, uint32_t host)
{
	char *key = fm_format("%s\n%s", device, reason);

	if (!json_object_get(findings, key))
		json_object_set_new_nocheck(findings, key, json_array());
	json_array_append_new(json_object_get(findings, key), json_integer(host));
	free(key);
}

/* Returns how many devices were tried in vain. */
static size_t examine_host(const struct fm_session *session, const struct fm_scan_rails *rails,
			   uint32_t host, struct fm_device_use *use, json_t *findings)
{
	const struct fm_site *site = fm_session_site(session, host);
	const struct fm_offers *offers = fm_site_offers(site);
	const char *device = NULL;
	json_t *carrier = NULL;
	size_t bypassed = 0;

	json_object_foreach(use->bypassed, device, carrier) {
		char *reason = fm_format("the traffic meant for it crossed %s",
					 json_string_value(carrier));

		/* That two agents share a host takes nothing from what other pairs have shown. */
		if (strcmp(json_string_value(carrier), "lo") != 0 ||
		    !json_object_get(use->tried, device)) {
			add_finding(findings, device, reason, host);
			bypassed++;
		}
		free(reason);
	}
	json_object_update(use->tried, use->bypassed);
	for (const struct fm_offer *offer = offers->items; offer < offers->items + offers->count;
	     offer++) {
		if (!offer->up || offer->loopback || offer->medium == FM_MEDIUM_MEMORY ||
		    is_among(site, offer, use->tried))
			continue;

		const char *reason = why_left_out(session, rails, host, offer, use);

		if (reason) {
			add_finding(findings, fm_offer_label(offer).text, reason, host);
			json_object_set_new(use->tried, fm_offer_label(offer).text, json_true());
		}
	}
	return bypassed;
}

/* What holds for all hosts is said once. */
static void list_findings(const struct fm_session *session, json_t *findings, size_t examined,
			  struct fm_verdict *verdict)
{
	const char *key = NULL;
	json_t *hosts = NULL;

	FM_START_LIST(&verdict->untested);
	json_object_foreach(findings, key, hosts) {
		size_t length = strcspn(key, "\n");
		bool everywhere = json_array_size(hosts) == examined;

		for (size_t i = 0; i < (everywhere ? 1 : json_array_size(hosts)); i++) {
			struct fm_untested *untested = FM_APPEND(fm_untested, &verdict->untested);

			fm_set_format(&untested->device, "%.*s", (int)length, key);
			fm_set_text(&untested->reason, key + length + 1);
			if (everywhere)
				continue;
			untested->agent = json_integer_value(json_array_get(hosts, i));
			fm_set_text(&untested->host,
				    fm_session_name(session, (uint32_t)untested->agent));
		}
	}
}

size_t fm_verdict_add_untested(struct fm_verdict *verdict, const struct fm_session *session,
			       const struct fm_scan_rails *rails, struct fm_device_use *uses)
{
	json_t *findings = json_object();
	size_t examined = 0, bypassed = 0;

	for (uint32_t host = 0; host < fm_session_size(session); host++)
		if (uses[host].tried) {
			bypassed += examine_host(session, rails, host, &uses[host], findings);
			examined++;
		}
	list_findings(session, findings, examined, verdict);
	FM_FOR(name, rails->missing) {
		struct fm_untested *untested = FM_APPEND(fm_untested, &verdict->untested);

		fm_set_text(&untested->device, *name);
		fm_set_text(&untested->reason, "the saved scan had it, but these hosts do not");
	}
	json_decref(findings);
	return bypassed;
}
