/* Sets of counters, and their forms on the wire and in a result. */
#include "counters/counter_set.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/json.h"

static const char *const state_names[] = {"exact", "saturated", "reset", "unreadable", "cached"};

void fm_counters_free(struct fm_counters *counters)
{
	for (size_t i = 0; i < counters->count; i++)
		free(counters->sets[i].items);
	free(counters->sets);
	*counters = (struct fm_counters){0};
}

const struct fm_counter_set *fm_counters_of(const struct fm_counters *counters, const char *device)
{
	for (size_t i = 0; i < counters->count; i++)
		if (strcmp(counters->sets[i].device, device) == 0)
			return &counters->sets[i];
	return NULL;
}

struct fm_counter_set *fm_counters_ensure(struct fm_counters *counters, const char *device)
{
	struct fm_counter_set *set = (struct fm_counter_set *)fm_counters_of(counters, device);

	if (set)
		return set;
	counters->sets = fm_resize(counters->sets, counters->count + 1, sizeof(*set));
	set = &counters->sets[counters->count++];
	*set = (struct fm_counter_set){0};
	fm_copy(set->device, sizeof(set->device), device);
	return set;
}

struct fm_counter *fm_counter_find(const struct fm_counter_set *set, const char *name)
{
	for (size_t i = 0; set && i < set->count; i++)
		if (strcmp(set->items[i].name, name) == 0)
			return &set->items[i];
	return NULL;
}

void fm_counter_append(struct fm_counter_set *set, const struct fm_counter *counter)
{
	set->items = fm_resize(set->items, set->count + 1, sizeof(*counter));
	set->items[set->count++] = *counter;
}

void fm_counter_merge(struct fm_counter *sum, const struct fm_counter *more)
{
	sum->value += more->value;
	if (sum->state == FM_COUNTER_EXACT)
		sum->state = more->state;
}

const struct fm_counter_rule *fm_counter_rule_for(const struct fm_counter_source *source,
						  const char *name)
{
	const char *slash = strchr(name, '/');

	for (const struct fm_counter_rule *rule = source->rules; rule->names; rule++)
		if (fnmatch(rule->names, slash ? slash + 1 : name, 0) == 0)
			return rule->meaning == FM_MEANS_NO_COUNTER ? NULL : rule;
	return NULL;
}

/* On the wire, each of the three structs is an array of its members. */

json_t *fm_counters_to_json(const struct fm_counters *counters)
{
	json_t *sets = json_array();

	for (size_t i = 0; i < counters->count; i++) {
		const struct fm_counter_set *set = &counters->sets[i];
		json_t *items = json_array();

		for (size_t j = 0; j < set->count; j++)
			json_array_append_new(items, json_pack("[oIiI]",
							       fm_json_string(set->items[j].name),
							       (json_int_t)set->items[j].value,
							       (int)set->items[j].state,
							       (json_int_t)set->items[j].source));
		json_array_append_new(sets, json_pack("[obbo]", fm_json_string(set->device),
						      set->stacked, set->optional, items));
	}
	return json_pack("[oIIb]", sets, (json_int_t)counters->ns,
			 (json_int_t)counters->lifespan_ns, counters->missed);
}

static void decode_counter(const json_t *json, const char *provider, struct fm_counter_set *set)
{
	const char *name = NULL;
	json_int_t value = 0, index = 0;
	int state = 0;

	if (json_unpack((json_t *)json, "[sIiI]", &name, &value, &state, &index) || state < 0 ||
	    state >= (int)FM_COUNT(state_names))
		return;

	const struct fm_counter_source *source = fm_counter_source_of(provider, (size_t)index);
	struct fm_counter counter = {.value = (uint64_t)value,
				     .state = (enum fm_counter_state)state,
				     .source = (size_t)index,
				     .rule = source ? fm_counter_rule_for(source, name) : NULL};

	fm_copy(counter.name, sizeof(counter.name), name);
	if (counter.rule)
		fm_counter_append(set, &counter);
}

struct fm_counters fm_counters_from_json(const json_t *json, const char *provider)
{
	json_t *sets = NULL;
	json_int_t ns = 0, lifespan_ns = 0;
	int missed = 0;

	if (json_unpack((json_t *)json, "[oIIb]", &sets, &ns, &lifespan_ns, &missed) || missed)
		return (struct fm_counters){.missed = true};

	struct fm_counters counters = {.ns = (uint64_t)ns, .lifespan_ns = (uint64_t)lifespan_ns};

	FM_EACH(each, sets) {
		const char *device = NULL;
		json_t *items = NULL;
		int stacked = 0, optional = 0;

		if (json_unpack((json_t *)each, "[sbbo]", &device, &stacked, &optional, &items))
			continue;

		struct fm_counter_set *set = fm_counters_ensure(&counters, device);

		set->stacked = stacked;
		set->optional = optional;
		FM_EACH(item, items)
			decode_counter(item, provider, set);
	}
	return counters;
}

static json_t *amount(uint64_t value)
{
	return json_integer((json_int_t)FM_MIN(value, (uint64_t)INT64_MAX));
}

static void list_counter(const struct fm_counter *counter, json_t *moved, json_t *inexact)
{
	const struct fm_counter_rule *rule = counter->rule;

	if (counter->state != FM_COUNTER_EXACT)
		json_object_set_new(inexact, counter->name,
				    json_string(state_names[counter->state]));
	if (counter->value == 0)
		return;
	json_object_set_new(moved, counter->name, amount(counter->value));
	/* A counter keeps its own unit, so that it agrees with other tools. */
	if (fm_meaning_is_traffic(rule->meaning) && rule->scale > 1) {
		char *name = fm_format("%s_bytes", counter->name);

		json_object_set_new(moved, name, amount(counter->value * rule->scale));
		free(name);
	}
}

void fm_counters_list(const struct fm_counters *change, const char *device, json_t *moved,
		      json_t *inexact)
{
	const struct fm_counter_set *sets[] = {fm_counters_of(change, device),
					       fm_counters_of(change, "")};

	for (size_t i = 0; i < FM_COUNT(sets); i++)
		for (size_t j = 0; sets[i] && j < sets[i]->count; j++)
			list_counter(&sets[i]->items[j], moved, inexact);
}
