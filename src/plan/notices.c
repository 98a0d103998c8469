/* The notices that a plan's entries have before they run. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "experiment.h"

/* One value, as the user gave it, that one entry has no use for. */
struct fm_disuse {
	struct fm_entry *entry;
	const struct fm_setting *row;
	const json_t *value;
	const char *why;
};

/* The operations and sizes of an entry's parts override the entry's own. */
static const char *why_overruled(const struct fm_entry *entry, const json_t *layer, const char *key)
{
	uint64_t size = 0;
	struct fm_error never;

	if (fm_entry_uses(entry, layer, key))
		return NULL;
	if (entry->settings.pattern == FM_PATTERN_SST)
		return "this workload takes its size from --row-size";
	if (entry->settings.pattern == FM_PATTERN_COLLECTIVE)
		return entry->refusal ? NULL : "a barrier has no size";
	if (entry->settings.distribution)
		return "--size-distribution gives the sizes";
	if (json_object_get(layer, "mix"))
		return "each part of the mix has its own";
	fm_parse_size(json_string_value(json_object_get(layer, key)), &size, &never);
	return size == FM_ATOMIC_SIZE ? NULL : "atomics are always 8 bytes";
}

static const char *why_unused(const struct fm_setting *row, const struct fm_entry *entry,
			      const json_t *layer, const struct fm_options *options)
{
	struct fm_situation here = {options, &entry->settings, 0};

	if (strcmp(row->name, "size") == 0 || strcmp(row->name, "op") == 0 ||
	    strcmp(row->name, "reply-size") == 0)
		return why_overruled(entry, layer, row->name);
	for (size_t i = 0; i < entry->part_count; i++)
		here.ops |= FM_OP_BIT(entry->parts[i].op);
	return row->needs && !fm_setting_is_off(row, &entry->settings)
		       ? fm_setting_why_unused(row, &here)
		       : NULL;
}

/* `sst -s` puts one value under two names, so the name is part of what was used. */
static struct fm_text use_of(const struct fm_setting *row, const json_t *value)
{
	struct fm_text use;

	fm_print(use.text, sizeof(use.text), "%td %p", row - fm_setting_table, (const void *)value);
	return use;
}

void fm_usage_add(struct fm_usage *usage, struct fm_entry *entry, const json_t *layer)
{
	const struct fm_options *options = &usage->options;
	const char *key = NULL;
	json_t *value = NULL;

	json_object_foreach((json_t *)layer, key, value) {
		const struct fm_setting *row = fm_setting_find(key);

		if (!row || value == json_object_get(options->old_defaults, key) ||
		    (row->scope != FM_SCOPE_CASE && options->command != FM_COMMAND_RUN))
			continue;

		const char *why = why_unused(row, entry, layer, options);

		if (!why) {
			json_object_set(usage->used, use_of(row, value).text, value);
			continue;
		}
		if ((usage->count & (usage->count - 1)) == 0)
			usage->disuses = fm_resize(usage->disuses, 2 * usage->count,
						   sizeof(*usage->disuses));
		usage->disuses[usage->count++] = (struct fm_disuse){entry, row, value, why};
	}
}

int fm_usage_conclude(struct fm_usage *usage, struct fm_error *error)
{
	int status = 0;

	for (size_t i = 0; i < usage->count; i++) {
		const struct fm_disuse *each = &usage->disuses[i];

		if (json_object_get(usage->used, use_of(each->row, each->value).text))
			continue;
		if (fm_setting_is_limit(each->row))
			status = fm_fail(error, FM_BAD_INPUT, "--%s cannot be judged for %s: %s",
					 each->row->name, each->entry->name, each->why);
		else
			fm_setting_notice_unused(each->row, each->why,
						 fm_entry_notices(each->entry));
	}
	free(usage->disuses);
	json_decref(usage->used);
	return status;
}

static bool takes_agents_domain(const struct fm_entry *entry)
{
	return entry->settings.domain == FM_DOMAIN_AGENT &&
	       entry->settings.pattern != FM_PATTERN_SST;
}

/* An unspecified provider or endpoint type may turn out to be the same as the other entry's. */
static bool may_share_stack(const struct fm_settings *a, const struct fm_settings *b)
{
	size_t core = strcspn(a->provider, "+;");

	return (!core || !*b->provider ||
		(core == strcspn(b->provider, "+;") &&
		 strncasecmp(a->provider, b->provider, core) == 0)) &&
	       (!a->endpoint || !b->endpoint || a->endpoint == b->endpoint);
}

/* A bit for each of the rows whose values differ. */
static unsigned domain_differences(const struct fm_settings *a, const struct fm_settings *b,
				   const struct fm_setting *const *rows, size_t count)
{
	unsigned differing = 0;

	for (size_t i = 0; i < count; i++)
		if (memcmp((const char *)a + rows[i]->offset, (const char *)b + rows[i]->offset,
			   rows[i]->size) != 0)
			differing |= 1U << i;
	return differing;
}

void fm_point_notice_merging(struct fm_point *point)
{
	static const char *const keys[] = {"traffic-class", "wait", "contexts", "tx-size",
					   "rx-size"};
	const struct fm_setting *rows[FM_COUNT(keys)];
	struct fm_entry *end = point->entries + point->entry_count;

	for (size_t i = 0; i < FM_COUNT(keys); i++)
		rows[i] = fm_setting_find(keys[i]);
	for (struct fm_entry *entry = point->entries; entry < end; entry++) {
		const char *names[FM_COUNT(keys) + 1] = {NULL};
		unsigned differing = 0;
		char list[96];

		for (const struct fm_entry *other = point->entries;
		     takes_agents_domain(entry) && other < end; other++)
			if (takes_agents_domain(other) &&
			    may_share_stack(&entry->settings, &other->settings))
				differing |= domain_differences(&entry->settings, &other->settings,
								rows, FM_COUNT(rows));
		for (size_t i = 0, count = 0; i < FM_COUNT(keys); i++)
			if (differing >> i & 1)
				names[count++] = keys[i];
		fm_join(names, ", ", list, sizeof(list));
		if (differing)
			fm_notice(fm_entry_notices(entry), "domain-merged",
				  "with --domain agent, all entries on one device must use the "
				  "same %s; use --domain entry to let them differ",
				  list);
	}
}
