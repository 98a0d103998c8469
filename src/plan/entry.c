#include "entry.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/collective.h"
#include "fabmark/gpu.h"

struct fm_agent_list fm_agent_list_copy(const struct fm_agent_list *list)
{
	struct fm_agent_list copy = {NULL, list->count};

	if (list->count) {
		copy.agents = fm_alloc(list->count, sizeof(*list->agents));
		memcpy(copy.agents, list->agents, list->count * sizeof(*list->agents));
	}
	return copy;
}

void fm_agent_list_add(struct fm_agent_list *list, uint32_t agent)
{
	if ((list->count & (list->count - 1)) == 0)
		list->agents = fm_resize(list->agents, 2 * list->count, sizeof(*list->agents));
	list->agents[list->count++] = agent;
}

_Static_assert((int)FM_MAX_SIZE_CLASSES <= FM_MAX_PARTS, "a part per class");

static void make_size_classes(struct fm_entry *entry, const struct fm_distribution *distribution)
{
	struct fm_settings *settings = &entry->settings;

	entry->part_count = distribution->class_count;
	for (size_t i = 0; i < entry->part_count; i++) {
		const struct fm_size_range *range = &distribution->classes[i].whole;

		settings->size = range->most;
		entry->parts[i] = (struct fm_part){settings->op, range->most,
						   range->to - range->from, settings->reply_size};
	}
	if (distribution->three_columns)
		fm_notice(fm_entry_notices(entry), "distribution-units",
			  "the first of the distribution's three columns was read as bytes; if it "
			  "counts packets, as ns-2's often do, multiply it by the packet size");
}

void fm_entry_init(struct fm_entry *entry, const char *name, const struct fm_settings *settings)
{
	*entry = (struct fm_entry){
		.name = fm_format("%s", name), .settings = *settings, .part_count = 1};
	if (fm_op_in(settings->op, FM_OPS_ATOMIC))
		entry->settings.size = FM_ATOMIC_SIZE;
	if (settings->pattern == FM_PATTERN_COLLECTIVE &&
	    settings->collective == FM_COLLECTIVE_BARRIER)
		entry->settings.size = FM_ELEMENT_BYTES;
	entry->parts[0] =
		(struct fm_part){settings->op, entry->settings.size, 1, settings->reply_size};
	if (settings->distribution)
		make_size_classes(entry, settings->distribution);
}

/* "Verbs;ofi_rxm" and "verbs+rxm" are one case. */
static void write_stack(FILE *out, const struct fm_settings *settings)
{
	static const char layer[] = ";ofi_";

	for (const char *at = *settings->provider ? settings->provider : "auto"; *at; at++) {
		if (strncmp(at, layer, strlen(layer)) == 0) {
			fputc('+', out);
			at += strlen(layer) - 1;
		} else {
			fputc(tolower((unsigned char)*at), out);
		}
	}
	if (settings->endpoint != FM_ENDPOINT_AUTO)
		fprintf(out, "/%s", fm_endpoint_names[settings->endpoint]);
}

static void write_parts(FILE *out, const struct fm_entry *entry)
{
	const struct fm_distribution *distribution = entry->settings.distribution;

	for (size_t i = 0; i < (distribution ? 1 : entry->part_count); i++) {
		fprintf(out, "%c%s ", i ? '+' : ' ', fm_op_names[entry->parts[i].op]);
		if (distribution)
			fprintf(out, "sizes=%08" PRIx32, distribution->digest);
		else
			fprintf(out, "%" PRIu64, entry->parts[i].size);
		if (entry->parts[i].reply_size)
			fprintf(out, " reply=%" PRIu64, entry->parts[i].reply_size);
	}
	fputs(entry->settings.scatter ? " scatter" : "", out);
}

static void write_work(FILE *out, const struct fm_entry *entry)
{
	const struct fm_settings *settings = &entry->settings;

	if (settings->pattern == FM_PATTERN_COLLECTIVE)
		fprintf(out, " %s %s%s ranks=%zu", fm_collective_names[settings->collective],
			fm_algorithm_names[settings->algorithm],
			settings->reduce && fm_collective_reduces(settings->collective) ? " reduce"
											: "",
			entry->members.count);
	if (settings->pattern == FM_PATTERN_MATRIX)
		fprintf(out, " ranks=%zu bytes=%" PRIu64, entry->members.count,
			fm_entry_exchange_bytes(entry));
	if (settings->pattern != FM_PATTERN_SST) {
		write_parts(out, entry);
		fputs(settings->bidirectional ? " bidirectional" : "", out);
		if (fm_memory_list_has_gpu(settings->memory))
			fprintf(out, " memory=%s%s", settings->memory,
				settings->staged ? " staged" : "");
		if (*settings->rails)
			fprintf(out, " rails=%s", settings->rails);
		return;
	}
	fprintf(out, " %s", fm_workload_names[settings->workload]);
	if (settings->workload == FM_WORKLOAD_MULTICAST)
		fprintf(out, " %" PRIu64 " senders=%s", settings->size,
			fm_senders_names[settings->senders]);
	else
		fprintf(out, " row-size=%" PRIu64, settings->row_size);
	fprintf(out, " predicates=%" PRIu64, settings->predicates);
}

void fm_entry_make_key(struct fm_entry *entry)
{
	char tail[1024 + sizeof(entry->settings.rails)] = "";
	FILE *out = fmemopen(tail, sizeof(tail) - 1, "w");

	if (out) {
		write_stack(out, &entry->settings);
		write_work(out, entry);
		fclose(out);
	}
	entry->key = fm_format("%s %s", entry->name, tail);
}

void fm_entry_key_endpoint_per(struct fm_entry *entry)
{
	char *key = entry->key;

	if (entry->settings.endpoint_per == FM_ENDPOINT_PER_AUTO)
		return;
	entry->key = fm_format("%s endpoint-per=%s", key,
			       fm_endpoint_scope_names[entry->settings.endpoint_per]);
	free(key);
}

void fm_entry_init_pair(struct fm_entry *entry, const char *name,
			const struct fm_settings *settings, uint32_t from, uint32_t to)
{
	uint32_t endpoints = (uint32_t)settings->endpoints;

	fm_entry_init(entry, name, settings);
	fm_entry_make_key(entry);
	if (settings->endpoint_per_given)
		fm_entry_key_endpoint_per(entry);

	char *work = entry->key;

	entry->key = fm_format("%s %u->%u", work, from, to);
	free(work);
	entry->flows = fm_alloc(2, sizeof(*entry->flows));
	entry->flows[entry->flow_count++] = (struct fm_flow){from, to, endpoints, 0};
	if (settings->bidirectional)
		entry->flows[entry->flow_count++] = (struct fm_flow){to, from, endpoints, 0};
}

struct fm_notices *fm_entry_notices(struct fm_entry *entry)
{
	if (!entry->notices)
		entry->notices = fm_alloc(1, sizeof(*entry->notices));
	return entry->notices;
}

void fm_entry_free(struct fm_entry *entry)
{
	free(entry->name);
	free(entry->key);
	for (size_t i = 0; i < FM_MAX_PARTS; i++)
		free(entry->initiators[i].agents);
	free(entry->flows);
	free(entry->members.agents);
	free(entry->refusal);
	free(entry->notices);
	*entry = (struct fm_entry){0};
}

void fm_point_free(struct fm_point *point)
{
	for (size_t i = 0; i < point->entry_count; i++)
		fm_entry_free(&point->entries[i]);
	free(point->entries);
	json_decref(point->sweep);
	json_decref(point->sweep_labels);
}

void fm_plan_free(struct fm_plan *plan)
{
	for (size_t i = 0; i < plan->point_count; i++)
		fm_point_free(&plan->points[i]);
	for (uint32_t agent = 0; plan->aliases && agent < plan->agent_count; agent++)
		free(plan->aliases[agent]);
	for (struct fm_plan_distribution *each = plan->distributions, *next; each; each = next) {
		next = each->next;
		fm_distribution_free(each->distribution);
		free(each);
	}
	free((void *)plan->aliases);
	free(plan->points);
	free(plan->origin);
	json_decref(plan->settings);
	*plan = (struct fm_plan){0};
}
