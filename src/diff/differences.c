#include "diff/differences.h"

#include <inttypes.h>
#include <stdlib.h>

#include "diff/scans.h"
#include "report/text.h"

enum { MAX_DEPTH = 6 };

/* Each list ends with a field that has no key. */
static const struct fm_field of_result[] = {
	FM_FIELD(fm_result, command),
	FM_FIELD(fm_result, version),
	FM_FIELD(fm_result, settings),
	{0},
};
static const struct fm_field of_agent[] = {
	FM_FIELD(fm_result_agent, host),
	FM_FIELD(fm_result_agent, libfabric),
	FM_FIELD(fm_result_agent, variables),
	{0},
};
static const struct fm_field of_row[] = {
	FM_FIELD(fm_row, provider),
	FM_FIELD(fm_row, endpoint),
	FM_FIELD(fm_row, device),
	FM_FIELD(fm_row, depth),
	FM_FIELD(fm_row, op),
	FM_FIELD(fm_row, size),
	FM_FIELD(fm_row, window),
	FM_FIELD(fm_row, details.transport),
	{0},
};
static const struct fm_field of_end[] = {
	FM_FIELD(fm_row_end, device),
	FM_FIELD(fm_row_end, link_speed),
	FM_VALUES(fm_row_end, cpus, FM_OR_NULL),
	FM_FIELD(fm_row_end, numa_node),
	FM_FIELD(fm_row_end, distance),
	FM_FIELD(fm_row_end, crowded),
	FM_STRUCT(fm_row_end, queues, fm_row_queues),
	FM_STRUCT(fm_row_end, applied, fm_row_applied),
	FM_FIELD(fm_row_end, clock.source),
	FM_FIELD(fm_row_end, longest_rest_ns),
	FM_FIELD(fm_row_end, memory.gpu),
	FM_FIELD(fm_row_end, memory.model),
	FM_FIELD(fm_row_end, memory.path),
	FM_FIELD(fm_row_end, memory.registration),
	{0},
};

static void record(struct fm_difference_search *search, const char *what, json_t *old, json_t *new)
{
	char *key = fm_format("%s\n%s\n%s", what, fm_phrase_of(old).text, fm_phrase_of(new).text);
	const struct fm_group *seen = fm_groups_at(&search->seen, key);
	size_t place = (size_t)(seen - search->seen.items);
	struct fm_diff *diff = search->diff;

	if (place == diff->differences.count) {
		struct fm_difference *added = FM_APPEND(fm_difference, &diff->differences);

		fm_set_text(&added->what, what);
		added->old = json_incref(old);
		added->new = json_incref(new);
	}

	struct fm_difference *difference = &diff->differences.items[place];

	if (search->in_case)
		difference->cases = FM_MAX(difference->cases, 0) + 1;
	free(key);
}

static bool same(const json_t *old, const json_t *new)
{
	if (json_is_number(old) && json_is_number(new))
		return json_number_value(old) == json_number_value(new);
	return old == new || json_equal(old, new);
}

static void compare(struct fm_difference_search *search, const char *what, json_t *old, json_t *new,
		    int depth)
{
	old = json_is_null(old) ? NULL : old;
	new = json_is_null(new) ? NULL : new;
	if (same(old, new))
		return;
	if (depth == MAX_DEPTH || (old && !json_is_object(old)) || (new && !json_is_object(new))) {
		record(search, what, old, new);
		return;
	}
	json_t *keys = json_object();
	const char *key;
	const json_t *value;

	json_object_update(keys, old);
	json_object_update(keys, new);
	/* The flags as typed only repeat the settings in effect. */
	json_object_del(keys, "given");
	/* What a file said is in the keys of the cases. */
	json_object_del(keys, "files");
	json_object_foreach(keys, key, value)
		compare(search, fm_phrase("%s.%s", what, key).text, json_object_get(old, key),
			json_object_get(new, key), depth + 1);
	json_decref(keys);
}

/* Either struct may be NULL. */
static void compare_fields(struct fm_difference_search *search, const char *prefix,
			   const struct fm_field *fields, const void *old, const void *new)
{
	for (const struct fm_field *field = fields; field->key; field++) {
		json_t *before = old ? fm_field_encode(field, old) : NULL;
		json_t *after = new ? fm_field_encode(field, new) : NULL;

		compare(search, fm_phrase("%s%s", prefix, field->key).text, before, after, 0);
		json_decref(before);
		json_decref(after);
	}
}

static struct fm_phrase agent_prefix(int64_t agent, size_t place)
{
	return fm_phrase("agent %" PRId64 " ", agent == FM_NO_COUNT ? (int64_t)place : agent);
}

/* The order of a scan's hosts means nothing. Returns false unless both have the same hosts. */
static bool compare_namesakes(struct fm_difference_search *search, const struct fm_result *old,
			      const struct fm_result *new)
{
	size_t *match = fm_diff_match_agents(old, new);
	bool same = old->agents.count == new->agents.count;

	for (size_t i = 0; i < old->agents.count; i++)
		same = same && match[i] != SIZE_MAX;
	for (size_t i = 0; same && i < old->agents.count; i++)
		compare_fields(search, agent_prefix(old->agents.items[i].agent, i).text, of_agent,
			       &old->agents.items[i], &new->agents.items[match[i]]);
	free(match);
	return same;
}

void fm_differences_of_results(struct fm_difference_search *search, const struct fm_result *old,
			       const struct fm_result *new)
{
	search->in_case = false;
	compare_fields(search, "", of_result, old, new);
	if (fm_result_is_of(old, FM_COMMAND_SCAN) && compare_namesakes(search, old, new))
		return;
	for (size_t i = 0; i < FM_MAX(old->agents.count, new->agents.count); i++) {
		const struct fm_result_agent *before = FM_ITEM(old->agents, i);
		const struct fm_result_agent *after = FM_ITEM(new->agents, i);

		compare_fields(search, agent_prefix((before ? before : after)->agent, i).text,
			       of_agent, before, after);
	}
}

/* Returns whether the same rails ran. */
static bool compare_rails(struct fm_difference_search *search, const struct fm_row *old,
			  const struct fm_row *new)
{
	const struct fm_row *rows[] = {old, new};
	json_t *names[FM_COUNT(rows)];

	for (size_t i = 0; i < FM_COUNT(rows); i++) {
		names[i] = json_array();
		FM_FOR(rail, rows[i]->rails)
			if (!*rail->reason)
				json_array_append_new(names[i], json_string(rail->device));
	}

	bool same_rails = json_equal(names[0], names[1]);

	compare(search, "working rails", names[0], names[1], 0);
	json_decref(names[0]);
	json_decref(names[1]);
	return same_rails;
}

void fm_differences_of_rows(struct fm_difference_search *search, const struct fm_row *old,
			    const struct fm_row *new)
{
	search->in_case = true;
	compare_fields(search, "", of_row, old, new);
	if (!compare_rails(search, old, new))
		return;
	for (size_t i = 0; i < FM_MAX(old->ends.count, new->ends.count); i++) {
		const struct fm_row_end *before = FM_ITEM(old->ends, i);
		const struct fm_row_end *after = FM_ITEM(new->ends, i);

		const struct fm_row_end *end = before ? before : after;
		struct fm_phrase prefix = agent_prefix(end->agent, i);

		if (end->rail != FM_NO_COUNT)
			prefix = fm_phrase("%s%s ", prefix.text, end->device);
		compare_fields(search, prefix.text, of_end, before, after);
	}
}
