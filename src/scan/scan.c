/* The course of a scan: its rails, one after another, and the exit status. */
#include "scan/scan.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/memory_limits.h"
#include "report/matrix.h"

/* Puts the hosts that are lost first among the bad ones. */
static void add_losses(struct fm_verdict *verdict, const struct fm_session *session)
{
	struct fm_verdict lost;

	FM_INIT(fm_verdict, &lost);
	for (uint32_t host = 0; host < fm_session_size(session); host++) {
		const char *loss = fm_session_loss(session, host),
			   *name = fm_session_name(session, host);

		if (!loss)
			continue;
		if (strncmp(loss, name, strlen(name)) == 0 &&
		    strncmp(loss + strlen(name), ": ", 2) == 0)
			loss += strlen(name) + 2;

		struct fm_bad_host *bad = FM_APPEND(fm_bad_host, &lost.bad_hosts);

		bad->agent = host;
		bad->finding = FM_FINDING_DEAD;
		fm_set_text(&bad->host, name);
		fm_set_text(&bad->reason, loss);
	}
	FM_EXTEND(fm_bad_host, &lost.bad_hosts, &verdict->bad_hosts);
	FM_CLEAR_LIST(fm_bad_host, &verdict->bad_hosts);
	verdict->bad_hosts = lost.bad_hosts;
}

static uint32_t count_live(const struct fm_session *session)
{
	uint32_t live = 0;

	for (uint32_t host = 0; host < fm_session_size(session); host++)
		live += !fm_session_loss(session, host);
	return live;
}

/* The one line that a script's log keeps. It says why, at least for the first finding. */
static void tell_findings(const struct fm_verdict *verdict, struct fm_error *error)
{
	const struct fm_bad_host *host = verdict->bad_hosts.items;
	const struct fm_bad_cut *cut = verdict->bad_cuts.items;
	const struct fm_bad_link *link = verdict->bad_links.items;

	fm_error_set(error, FM_FAILED, "the scan found %s", fm_count_causes(verdict).text);
	if (verdict->bad_hosts.count > 0)
		fm_error_advise(error, "bad host %s%s: %s", host->host, fm_on_rail(host->rail).text,
				host->reason);
	else if (verdict->bad_cuts.count > 0)
		fm_error_advise(error, "bad cut%s: %s", fm_on_rail(cut->side.rail).text,
				cut->reason);
	else
		fm_error_advise(error, "bad link %s -> %s%s: %s", link->pair.from_host,
				link->pair.to_host, fm_on_rail(link->pair.rail).text, link->reason);
}

/* Frees the store and the rails. */
static int conclude(const struct fm_session *session, struct fm_scan_store *store,
		    struct fm_scan_rails *rails, struct fm_result *result, struct fm_error *error)
{
	const struct fm_options *options = fm_session_options(session);
	struct fm_verdict *verdict = result->verdict;

	if (!fm_session_interrupted(session))
		fm_scan_check_cards(result, session, rails, fm_scan_store_uses(store));

	size_t bypassed =
		fm_verdict_add_untested(verdict, session, rails, fm_scan_store_uses(store));

	fm_scan_store_close(store);
	fm_scan_rails_free(rails);
	add_losses(verdict, session);
	if (verdict->bad_hosts.count + verdict->bad_links.count + verdict->bad_cuts.count > 0) {
		tell_findings(verdict, error);
		return FM_EXIT_VERDICT;
	}
	if (bypassed == 0 || !(options->all_devices || *options->settings.device))
		return 0;
	return fm_fail(
		error, FM_FAILED,
		"%zu of the devices that were to be scanned could not be tested, because their "
		"traffic crossed another device; the notices say how to fix the routing",
		bypassed);
}

int fm_scan(struct fm_session *session, struct fm_result *result, void *context,
	    struct fm_error *error)
{
	const struct fm_options *options = context;
	struct fm_scan_rail rail = {
		.session = session, .asked = &options->settings, .settings = options->settings};

	if (fm_session_size(session) < 2)
		return fm_fail(error, FM_BAD_INPUT, "a scan needs at least two hosts");
	/* Then the fault is more likely here, as with a wrong key or port, than with every host. */
	if (count_live(session) == 0)
		return fm_fail(error, FM_FAILED, "no host could be reached; the first error was %s",
			       fm_session_loss(session, 0));

	struct fm_scan_rails rails = fm_scan_choose_rails(session, options, &rail.settings);
	size_t count = FM_MAX(rails.scanned.count, 1U);

	if (fm_scan_check_size(fm_session_size(session), count, options->quick,
			       fm_memory_available(), error) < 0) {
		fm_scan_rails_free(&rails);
		return -1;
	}
	fm_scan_warn_of_time(&rail, count, options->quick);
	result->verdict = FM_NEW(fm_verdict);
	rail.store = fm_scan_store_open(result, count, options->quick);
	rail.share = 1.0 / (double)count;
	for (size_t i = 0; i < count; i++) {
		rail.ports = rails.scanned.count ? &rails.scanned.items[i] : NULL;
		if (rail.ports)
			rail.name = rail.ports->name;
		rail.begins = (double)i * rail.share;
		fm_scan_store_begin_rail(rail.store, rail.name.text);
		fm_scan_run_rail(&rail, options, result);
	}
	return conclude(session, rail.store, &rails, result, error);
}
