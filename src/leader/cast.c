/* From a job to its agents' orders: shares, placement, and who writes to whom. */
#include <stdlib.h>

#include "fabmark/clock.h"
#include "leader/job.h"

/* One party and one list of shares to each entry of the jobs that can run. */
struct casting {
	struct fm_session *session;
	struct fm_party *parties;
	struct fm_share **shares;
	size_t count;
};

static int compare_agents(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

/* Sorted, each once. It reads the entry and not the fleet, of which a pair is a small part. */
static struct fm_agent_list participants(const struct fm_entry *entry)
{
	size_t count = 0;
	uint32_t *agents = fm_alloc(2 * entry->flow_count + entry->members.count, sizeof(*agents));
	struct fm_agent_list list = {agents, 0};

	for (size_t i = 0; i < entry->flow_count; i++) {
		agents[count++] = entry->flows[i].from;
		agents[count++] = entry->flows[i].to;
	}
	for (size_t i = 0; i < entry->members.count; i++)
		agents[count++] = entry->members.agents[i];
	qsort(agents, count, sizeof(*agents), compare_agents);
	for (size_t i = 0; i < count; i++)
		if (i == 0 || agents[i] != agents[list.count - 1])
			agents[list.count++] = agents[i];
	return list;
}

static int check_agents(const struct fm_session *session, const struct fm_entry *entry,
			struct fm_error *error)
{
	struct fm_agent_list list = participants(entry);
	int status = list.count > 0 ? 0 : fm_fail(error, FM_UNSUPPORTED, "no agent takes part");

	for (size_t i = 0; status == 0 && i < list.count; i++) {
		if (list.agents[i] >= fm_session_size(session))
			status =
				fm_fail(error, FM_BAD_INPUT, "it needs %u agents, and there are %u",
					list.agents[list.count - 1] + 1, fm_session_size(session));
		else if (fm_session_loss(session, list.agents[i]))
			status = fm_fail(error, FM_FAILED, "%s",
					 fm_session_loss(session, list.agents[i]));
	}
	free(list.agents);
	return status;
}

static bool can_run(const struct fm_session *session, struct fm_job *job)
{
	struct fm_error error = {0};

	if (fm_session_interrupted(session))
		fm_error_set(&error, FM_INTERRUPTED, "interrupted before it ran");
	for (size_t i = 0; !error.fault && i < job->point.entry_count; i++)
		check_agents(session, &job->point.entries[i], &error);
	if (error.fault)
		fm_job_halt(job, &error);
	return job->error.fault == FM_NO_FAULT;
}

static void add_party(struct casting *casting, const struct fm_job *job,
		      const struct fm_entry *entry)
{
	struct fm_share *shares = fm_entry_shares(entry, fm_session_size(casting->session));
	struct fm_agent_list list = participants(entry);
	struct fm_party *party = &casting->parties[casting->count];
	const struct fm_offer *const *given = job->pinned ? job->pinned : job->beside;
	const struct fm_offer **by_seat =
		given ? fm_alloc(list.count, sizeof(const struct fm_offer *)) : NULL;

	casting->shares[casting->count++] = shares;
	party->settings = &entry->settings;
	party->ops = entry->settings.pattern == FM_PATTERN_SST ? FM_OP_BIT(FM_OP_SEND)
							       : fm_entry_ops(entry);
	*(job->pinned ? &party->pinned : &party->beside) = by_seat;
	party->no_probes = job->no_probes;
	party->seats = fm_alloc(list.count, sizeof(*party->seats));
	for (size_t i = 0; i < list.count; i++) {
		uint32_t agent = list.agents[i];

		if (shares[agent].threads == 0)
			continue;
		if (by_seat)
			by_seat[party->seat_count] = given[agent];
		party->seats[party->seat_count++] = (struct fm_seat){
			.site = fm_session_site(casting->session, agent),
			.agent = agent,
			.threads = shares[agent].threads,
		};
	}
	free(list.agents);
}

static void free_casting(struct casting *casting)
{
	for (size_t i = 0; i < casting->count; i++) {
		struct fm_party *party = &casting->parties[i];

		for (size_t seat = 0; seat < party->seat_count; seat++)
			free(party->seats[seat].cpus);
		free(party->seats);
		free((void *)party->beside);
		free((void *)party->pinned);
		fm_shares_free(casting->shares[i], fm_session_size(casting->session));
	}
	free(casting->parties);
	free((void *)casting->shares);
}

static void add_name(const struct fm_session *session, json_t *order, uint32_t agent)
{
	char number[16];

	fm_print(number, sizeof(number), "%u", agent);
	json_object_set_new(json_object_get(order, "names"), number,
			    fm_json_text(fm_session_name(session, agent)));
}

static struct fm_player *enlist(struct fm_repeat *repeat, uint32_t agent)
{
	struct fm_player *player = fm_repeat_player(repeat, agent);

	if (player)
		return player;
	player = &repeat->players[repeat->player_count++];
	*player = (struct fm_player){
		.repeat = repeat,
		.agent = agent,
		.order = json_pack("{ss s{} s[]}", "type", "open", "names", "tasks"),
	};
	add_name(repeat->session, player->order, agent);
	repeat->session->agents[agent].player = player;
	return player;
}

static void add_task(struct fm_repeat *repeat, struct fm_role role, const struct fm_seat *seat,
		     const struct fm_share *share)
{
	struct fm_record *record = &repeat->job->records[role.entry];
	struct fm_player *player = enlist(repeat, seat->agent);
	const json_t *survey = fm_session_survey(repeat->session, seat->agent);
	struct fm_witness *witness = &repeat->job->witnesses[role.entry][role.end];

	*witness = (struct fm_witness){seat->site, seat->offer, seat->route, seat->device_named,
				       .traffic = witness->traffic};
	fm_record_seat(record, role.end, seat, share, fm_text_at(survey, "host"));
	player->roles = fm_resize(player->roles, player->role_count + 1, sizeof(*player->roles));
	player->roles[player->role_count++] = role;
	json_array_append_new(json_object_get(player->order, "tasks"),
			      json_pack("{so so so si sb so}", "share", fm_share_to_json(share),
					"offer", fm_offer_to_json(seat->offer), "cpus",
					fm_json_member(record->ends[role.end].facts, "cpus"),
					"node", seat->node, "crowded", seat->crowded, "watch",
					fm_witness_watch(witness, record->end_count)));
	for (size_t i = 0; i < share->link_count; i++)
		add_name(repeat->session, player->order, share->links[i].peer);
	for (size_t i = 0; i < share->members.count; i++)
		add_name(repeat->session, player->order, share->members.agents[i]);
}

static bool placed(struct fm_job *job, const struct fm_party *parties)
{
	for (size_t i = 0; i < job->point.entry_count; i++) {
		struct fm_error error = parties[i].error;

		if (error.fault == FM_NO_FAULT)
			continue;
		if (job->point.entry_count > 1)
			fm_error_locate(&error, "%s", job->point.entries[i].name);
		fm_job_halt(job, &error);
	}
	return job->error.fault == FM_NO_FAULT;
}

/* The job's entries are those of the casting from `first` on. */
static void cast(struct fm_repeat *repeat, const struct casting *casting, size_t first)
{
	struct fm_job *job = repeat->job;
	const struct fm_party *parties = &casting->parties[first];
	struct fm_error error = {0};
	size_t seats = 0;

	/* Placement asks the agents, so meanwhile one may have been lost. */
	if (!can_run(repeat->session, job) || !placed(job, parties))
		return;
	if (fm_job_check_memory(repeat->session, job, parties, &casting->shares[first], &error) <
	    0) {
		fm_job_halt(job, &error);
		return;
	}
	for (size_t i = 0; i < job->point.entry_count; i++)
		seats += parties[i].seat_count;
	repeat->players = fm_alloc(seats, sizeof(*repeat->players));
	for (size_t i = 0; i < job->point.entry_count; i++) {
		const struct fm_party *party = &parties[i];

		repeat->timeout_ns = FM_MAX(repeat->timeout_ns, party->settings->timeout_ns);
		fm_record_begin(&job->records[i], party->seat_count);
		if (!job->witnesses[i])
			job->witnesses[i] = fm_alloc(party->seat_count, sizeof(struct fm_witness));
		fm_record_add_notices(&job->records[i], &party->notices);
		for (size_t end = 0; end < party->seat_count; end++)
			add_task(repeat, (struct fm_role){i, end}, &party->seats[end],
				 &casting->shares[first + i][party->seats[end].agent]);
	}
}

void fm_repeats_cast(struct fm_session *session, struct fm_job *const *jobs, size_t count,
		     struct fm_repeat *repeats)
{
	struct casting casting = {.session = session};
	size_t entries = 0;

	for (size_t i = 0; i < count; i++)
		entries += jobs[i]->point.entry_count;
	casting.parties = fm_alloc(entries, sizeof(*casting.parties));
	casting.shares = (struct fm_share **)fm_alloc(entries, sizeof(struct fm_share *));
	for (size_t i = 0; i < count; i++) {
		if (!can_run(session, jobs[i]))
			continue;
		repeats[i] = (struct fm_repeat){
			.session = session, .job = jobs[i], .settle_at = FM_NEVER};
		for (size_t entry = 0; entry < jobs[i]->point.entry_count; entry++)
			add_party(&casting, jobs[i], &jobs[i]->point.entries[entry]);
	}
	if (casting.count > 0)
		fm_place(casting.parties, casting.count);
	for (size_t i = 0, first = 0; i < count; i++) {
		if (repeats[i].job) {
			cast(&repeats[i], &casting, first);
			first += jobs[i]->point.entry_count;
		}
		if (jobs[i]->error.fault == FM_BAD_INPUT && !session->refusal.fault)
			session->refusal = jobs[i]->error;
	}
	free_casting(&casting);
}

int fm_session_place_pair(const struct fm_session *session, const struct fm_settings *settings,
			  const struct fm_offer *const *beside, const struct fm_offer *offers[2],
			  struct fm_error *error)
{
	struct fm_seat seats[2] = {0};
	struct fm_party party = {
		.settings = settings,
		.ops = FM_OP_BIT(settings->op),
		.beside = beside,
		.seats = seats,
		.seat_count = FM_COUNT(seats),
	};

	if (fm_session_size(session) < FM_COUNT(seats))
		return fm_fail(error, FM_BAD_INPUT, "it needs two agents, and there is one");
	for (uint32_t i = 0; i < FM_COUNT(seats); i++)
		seats[i] = (struct fm_seat){
			.site = fm_session_site(session, i), .agent = i, .threads = 1};
	fm_place(&party, 1);
	for (size_t i = 0; i < FM_COUNT(seats); i++) {
		offers[i] = party.error.fault ? NULL : seats[i].offer;
		free(seats[i].cpus);
	}
	return party.error.fault ? fm_fail(error, party.error.fault, "%s", party.error.text) : 0;
}

void fm_repeat_free(struct fm_repeat *repeat)
{
	for (size_t i = 0; i < repeat->player_count; i++) {
		struct fm_player *player = &repeat->players[i];

		repeat->session->agents[player->agent].player = NULL;
		json_decref(player->order);
		free(player->roles);
	}
	free(repeat->players);
	repeat->players = NULL;
	repeat->player_count = 0;
}

struct fm_player *fm_repeat_player(const struct fm_repeat *repeat, uint64_t agent)
{
	if (agent >= fm_session_size(repeat->session))
		return NULL;

	struct fm_player *player = repeat->session->agents[agent].player;

	return player && player->repeat == repeat ? player : NULL;
}

static size_t task_for(const struct fm_player *player, size_t entry)
{
	size_t task = 0;

	while (task < player->role_count && player->roles[task].entry != entry)
		task++;
	return task;
}

/* The body is shared, not copied, so the leader holds each address once. */
static int forward(const struct fm_player *sender, const json_t *letter, const json_t *to,
		   json_t *detail)
{
	uint64_t task = fm_json_unsigned(letter, "task");
	struct fm_player *addressee =
		fm_repeat_player(sender->repeat, (uint64_t)json_integer_value(to));

	if (!json_is_integer(to) || !addressee || task >= sender->role_count)
		return -1;
	task = task_for(addressee, sender->roles[task].entry);
	if (task == addressee->role_count)
		return -1;
	json_array_append_new(json_object_get(addressee->order, "mail"),
			      json_pack("{si si so sO*}", "task", (int)task, "from",
					(int)sender->agent, "body", fm_json_member(letter, "body"),
					"detail", detail));
	return 0;
}

int fm_repeat_route_mail(struct fm_player *sender, const json_t *message)
{
	const json_t *mail = json_object_get(message, "mail");
	int status = 0;

	for (size_t i = 0; status == 0 && i < json_array_size(mail); i++) {
		const json_t *letter = json_array_get(mail, i);
		const json_t *to = json_object_get(letter, "to");

		if (!json_is_array(to))
			status = forward(sender, letter, to, NULL);
		for (size_t j = 0; status == 0 && j < json_array_size(to); j++) {
			const json_t *each = json_array_get(to, j);

			status = forward(sender, letter, json_array_get(each, 0),
					 json_array_get(each, 1));
		}
	}
	return status;
}
