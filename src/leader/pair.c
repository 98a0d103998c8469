/* Jobs between agents 0 and 1. */
#include <stdlib.h>

#include "fabmark/footprint.h"
#include "fabmark/objective.h"
#include "leader/job.h"

struct fm_settings fm_as_stream(const struct fm_settings *settings)
{
	struct fm_settings stream = *settings;

	stream.pattern = FM_PATTERN_FLOWS;
	stream.reply_size = stream.degree = 0;
	stream.size_distribution[0] = '\0';
	stream.distribution = NULL;
	if (settings->distribution)
		stream.size = (uint64_t)settings->distribution->mean;
	return stream;
}

struct fm_settings fm_as_pingpong(const struct fm_settings *settings)
{
	struct fm_settings pingpong = fm_as_stream(settings);

	pingpong.pattern = FM_PATTERN_PINGPONG;
	pingpong.bidirectional = false;
	pingpong.first_rail_only = true;
	pingpong.window = FM_WINDOW_SLIDING;
	pingpong.batch = 1;
	pingpong.signal_every = 1;
	pingpong.total_depth = 0;
	fm_drop_bandwidth_limit(&pingpong);
	return pingpong;
}

struct fm_entry *fm_pair_add(struct fm_pair *pair, const char *name, const char *detail,
			     const struct fm_settings *settings)
{
	struct fm_entry *entry = &pair->entries[pair->entry_count++];

	fm_entry_init_pair(entry, name, settings, 0, 1);
	if (detail) {
		char *key = fm_format("%s %s", entry->key, detail);

		free(entry->key);
		entry->key = key;
	}
	return entry;
}

struct fm_job *fm_pair_start(struct fm_pair *pair)
{
	struct fm_error error = {0};
	uint32_t agents = 2;

	for (const struct fm_flow *flow = pair->entries->flows;
	     flow < pair->entries->flows + pair->entries->flow_count; flow++)
		agents = FM_MAX(agents, FM_MAX(flow->from, flow->to) + 1);
	pair->job = fm_job_new(
		&(struct fm_point){.entries = pair->entries, .entry_count = pair->entry_count});
	for (size_t i = 0; i < pair->entry_count; i++)
		if (fm_entry_check(&pair->entries[i], &error) < 0)
			fm_job_halt(pair->job, &error);
	if (!error.fault && fm_point_check_footprint(&pair->job->point, agents, &error) < 0)
		fm_job_halt(pair->job, &error);
	return pair->job;
}

void fm_pair_clamp(struct fm_pair *pair, size_t entry, const struct fm_offer *const offers[2])
{
	struct fm_entry *clamped = &pair->entries[entry];
	uint64_t largest = FM_MIN(offers[0]->max_message, offers[1]->max_message);

	if (clamped->settings.size <= largest)
		return;
	fm_row_notices_add(
		&pair->job->records[entry].row.notices, "size-clamped",
		"the provider carries at most %s per message, so that size was used instead of %s",
		fm_show_size(largest).text, fm_show_size(clamped->settings.size).text);
	clamped->settings.size = largest;
	clamped->parts[0].size = largest;
}

void fm_pairs_run(struct fm_session *session, const struct fm_pair *pairs, size_t count,
		  const struct fm_series_rules *rules)
{
	struct fm_job **jobs = (struct fm_job **)fm_alloc(count, sizeof(struct fm_job *));

	for (size_t i = 0; i < count; i++)
		jobs[i] = pairs[i].job;
	fm_session_run_series(session, jobs, count, rules);
	free((void *)jobs);
}

void fm_pair_free(struct fm_pair *pair)
{
	fm_job_free(pair->job);
	for (size_t i = 0; i < pair->entry_count; i++)
		fm_entry_free(&pair->entries[i]);
	*pair = (struct fm_pair){0};
}

int fm_pair_check_session(const struct fm_session *session, struct fm_error *error)
{
	if (fm_session_size(session) == 2)
		return 0;
	return fm_fail(error, FM_BAD_INPUT,
		       "%s measures between two agents, not %u; use `fabmark scan` or an "
		       "experiment file for more",
		       fm_command_names[session->options->command], fm_session_size(session));
}

int fm_session_place_pair(const struct fm_session *session, const struct fm_settings *settings,
			  const struct fm_offer *const *beside, const struct fm_offer *offers[2],
			  struct fm_error *error)
{
	struct fm_placement placements[2] = {0};
	struct fm_place_request request = {
		.settings = settings,
		.ops = FM_OP_BIT(settings->op),
		.beside = beside,
		.placements = placements,
		.agent_count = FM_COUNT(placements),
	};

	if (fm_session_size(session) < FM_COUNT(placements))
		return fm_fail(error, FM_BAD_INPUT,
			       "the case needs two agents, but there is only one");
	for (uint32_t i = 0; i < FM_COUNT(placements); i++)
		placements[i] = (struct fm_placement){
			.site = fm_session_site(session, i), .agent = i, .threads = 1};

	struct fm_rail_list rails =
		*settings->rails ? fm_rails_choose(&request) : (struct fm_rail_list){0};

	/* The first rail that works stands for all. */
	for (size_t i = 0; i < rails.count && !request.pinned; i++)
		request.pinned = *rails.items[i].failure ? NULL : rails.items[i].offers;
	if (!request.error.fault)
		fm_place(&request, 1);
	fm_rail_list_free(&rails);
	for (size_t i = 0; i < FM_COUNT(placements); i++) {
		offers[i] = request.error.fault ? NULL : placements[i].offer;
		free(placements[i].cpus);
	}
	return request.error.fault ? fm_fail(error, request.error.fault, "%s", request.error.text)
				   : 0;
}
