#include "report/host_lists.h"

#include <stdlib.h>

#include "fabmark/pairs.h"
#include "report/launch.h"
#include "report/view.h"

/* A host with several agents is as bad as the worst of them. */
enum standing { GOOD, DOUBTFUL, BAD };

struct standings {
	enum standing *of;
	size_t count;
};

int fm_host_lists_check(const struct fm_options *options, const char *command,
			struct fm_error *error)
{
	const char *scan = fm_command_names[FM_COMMAND_SCAN];

	if ((!options->bad_hosts && !options->good_hosts) || strcmp(command, scan) == 0)
		return 0;
	return fm_fail(error, FM_BAD_INPUT, "--%s-hosts needs the result of a scan",
		       options->bad_hosts ? "bad" : "good");
}

static void lower(const struct standings *standings, int64_t agent, enum standing standing)
{
	if (agent >= 0 && (size_t)agent < standings->count)
		standings->of[agent] = FM_MAX(standings->of[agent], standing);
}

static void apply_verdict(const struct standings *standings, const struct fm_verdict *verdict)
{
	FM_FOR(host, verdict->bad_hosts)
		lower(standings, host->agent, BAD);
	FM_FOR(host, verdict->inconclusive)
		lower(standings, host->agent, DOUBTFUL);
	FM_FOR(cut, verdict->bad_cuts)
		FM_FOR(agent, cut->side.agents)
			lower(standings, *agent, DOUBTFUL);
	FM_FOR(link, verdict->bad_links) {
		lower(standings, link->pair.from, DOUBTFUL);
		lower(standings, link->pair.to, DOUBTFUL);
	}
}

/* A host must have passed a case on each rail on which any host did. Returns whether one did. */
static bool doubt_untested(const struct standings *standings, const struct fm_rail_pairs *rail)
{
	bool *passed = fm_alloc(standings->count, sizeof(*passed));
	bool any = false;

	for (size_t from = 0; from < FM_MIN(rail->senders.count, standings->count); from++)
		FM_FOR(cell, rail->senders.items[from])
			if (cell->to < standings->count &&
			    cell->marks[FM_PAIR_BANDWIDTH].finding == FM_FINDING_OK)
				any = passed[from] = passed[cell->to] = true;
	for (size_t agent = 0; any && agent < standings->count; agent++)
		if (!passed[agent])
			lower(standings, (int64_t)agent, DOUBTFUL);
	free(passed);
	return any;
}

static struct standings standings_of(const struct fm_result *result)
{
	struct standings standings = {fm_alloc(result->agents.count, sizeof(*standings.of)),
				      result->agents.count};
	struct fm_scan_pairs scratch;
	const struct fm_scan_pairs *pairs = fm_pairs_of(result, &scratch);
	bool tested = false;

	if (result->verdict)
		apply_verdict(&standings, result->verdict);
	FM_FOR(rail, pairs->rails)
		tested |= doubt_untested(&standings, rail);
	for (size_t agent = 0; agent < standings.count; agent++)
		if (!tested || !result->verdict || result->status != FM_RESULT_OK)
			lower(&standings, (int64_t)agent, DOUBTFUL);
	FM_CLEAR(fm_scan_pairs, &scratch);
	return standings;
}

static void write_hosts(FILE *out, const struct fm_result *result, enum standing wanted)
{
	struct standings standings = standings_of(result);
	struct fm_groups hosts = {0};

	for (size_t i = 0; i < standings.count; i++)
		fm_groups_add(&hosts, fm_agent_host(&result->agents.items[i]).text,
			      &standings.of[i]);
	FM_FOR(host, hosts) {
		enum standing worst = GOOD;

		FM_MEMBERS(enum standing, standing, host->members)
			worst = FM_MAX(worst, *standing);
		if (worst == wanted && *host->key)
			fprintf(out, "%s\n", host->key);
	}
	fm_groups_free(&hosts);
	free(standings.of);
}

void fm_render_bad_hosts(FILE *out, const void *result)
{
	write_hosts(out, result, BAD);
}

void fm_render_good_hosts(FILE *out, const void *result)
{
	write_hosts(out, result, GOOD);
}
