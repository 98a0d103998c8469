/* From one entry's stacked layers to its parts and flows. */
#include <stdlib.h>
#include <string.h>

#include "experiment.h"

const char *const fm_shape_keys[] = {
	"participants", "members", "sources", "sinks", "flows", "mix", NULL,
};

static unsigned patterns_taking(const char *key)
{
	enum {
		WITHOUT_SIDES = FM_PATTERN_BIT(SST) | FM_PATTERN_BIT(RING) |
				FM_PATTERN_BIT(PERMUTATION) | FM_PATTERN_BIT(BISECTION) |
				FM_PATTERN_BIT(MATRIX) | FM_PATTERN_BIT(COLLECTIVE)
	};
	static const struct {
		const char *key;
		unsigned patterns;
	} shapes[] = {
		{"members", FM_PATTERN_BIT(SST)},
		{"sources", ~(unsigned)WITHOUT_SIDES},
		{"sinks", ~(unsigned)WITHOUT_SIDES},
		{"flows", FM_PATTERN_BIT(FLOWS) | FM_PATTERN_BIT(PINGPONG) | FM_PATTERN_BIT(RPC)},
		{"mix", FM_PATTERNS_STREAMING | FM_PATTERN_BIT(INCAST)},
	};

	for (size_t i = 0; i < FM_COUNT(shapes); i++)
		if (strcmp(shapes[i].key, key) == 0)
			return shapes[i].patterns;

	const struct fm_setting *row = fm_setting_find(key);

	return row && row->patterns ? row->patterns : ~0U;
}

bool fm_pattern_takes(const json_t *layer, const char *key)
{
	const char *name = json_string_value(json_object_get(layer, "pattern"));
	struct fm_settings settings = {.pattern = FM_PATTERN_FLOWS};
	struct fm_error never; /* Each value was checked when it entered its layer. */

	if (name)
		fm_settings_set(&settings, "pattern", name, &never);
	return (patterns_taking(key) >> settings.pattern & 1) != 0;
}

static bool table_uses(const struct fm_settings *settings, const json_t *layer, const char *key)
{
	static const char *const of_multicast[] = {"size", "slots", "senders", NULL};
	static const char *const of_rows[] = {"row-size", NULL};
	bool multicast = settings->workload == FM_WORKLOAD_MULTICAST;

	if (strcmp(key, "size") == 0 &&
	    json_object_get(layer, "size") == json_object_get(layer, "row-size"))
		return true;
	return !fm_key_among(multicast ? of_rows : of_multicast, key);
}

bool fm_entry_uses(const struct fm_entry *entry, const json_t *layer, const char *key)
{
	const json_t *mix = json_object_get(layer, "mix");
	bool is_size = strcmp(key, "size") == 0;

	/* A ping-pong has this limit only where no other entry takes it, and then judges it. */
	if (strcmp(key, "min-bandwidth") == 0)
		return true;
	if (!fm_pattern_takes(layer, key))
		return false;
	if (entry->settings.pattern == FM_PATTERN_SST)
		return table_uses(&entry->settings, layer, key);
	if (is_size && entry->settings.pattern == FM_PATTERN_COLLECTIVE)
		return !entry->refusal && entry->settings.collective != FM_COLLECTIVE_BARRIER;
	if (is_size && entry->settings.distribution)
		return false;
	if (!is_size && strcmp(key, "op") != 0 && strcmp(key, "reply-size") != 0)
		return true;
	for (size_t i = 0; i < entry->part_count; i++)
		if (!fm_member(json_array_get(mix, i), key) &&
		    !(is_size && fm_op_in(entry->parts[i].op, FM_OPS_ATOMIC)))
			return true;
	return false;
}

/* Checks that a value is a mapping of these keys, each at most once. */
static int check_keys(const struct fm_agent_scope *scope, const json_t *mapping, const char *what,
		      const char *const *keys, struct fm_error *error)
{
	const char *key = NULL;
	json_t *value = NULL;
	char all[96];

	fm_join(keys, ", ", all, sizeof(all));
	if (!json_is_object(mapping))
		return fm_fail_at(scope->document, mapping, error, "%s must be a mapping of {%s}",
				  what, all);
	json_object_foreach((json_t *)mapping, key, value) {
		struct fm_guess guess = {.word = key};

		if (fm_member(mapping, key) != value)
			return fm_fail_at(scope->document, value, error,
					  "'%.64s' is given twice; keep one", key);
		if (fm_key_among(keys, key))
			continue;
		fm_guess_offer_all(&guess, keys);
		fm_error_set(error, FM_BAD_INPUT, "unknown key '%.64s': %s has %s", key, what, all);
		fm_guess_advise(&guess, "", "settings go in the traffic entry", error);
		fm_document_locate(scope->document, value, error);
		return -1;
	}
	return 0;
}

/* Reads a key of a flow or of a part, if it is there, as the setting of that name is read. */
static int read_as_setting(const struct fm_agent_scope *scope, const json_t *mapping,
			   const char *key, struct fm_settings *settings, struct fm_error *error)
{
	const json_t *value = fm_member(mapping, key);

	if (!value)
		return 0;
	if (!json_is_string(value))
		return fm_fail_at(scope->document, value, error, "%s takes a single value here",
				  key);
	if (fm_settings_set(settings, key, json_string_value(value), error) == 0)
		return 0;
	fm_document_locate(scope->document, value, error);
	return -1;
}

static int read_weight(const struct fm_agent_scope *scope, const json_t *value, double *weight,
		       struct fm_error *error)
{
	const char *text = json_is_string(value) ? json_string_value(value) : "";
	char *end = NULL;

	*weight = value ? strtod(text, &end) : 1;
	if (!value || (*weight >= 1.0 / FM_MAX_WEIGHT && *weight <= FM_MAX_WEIGHT &&
		       end[strspn(end, "% ")] == '\0'))
		return 0;
	return fm_fail_at(scope->document, value, error,
			  "weight: '%.64s' is not a number above 0, such as 3 or 0.25", text);
}

static int read_part(const struct fm_agent_scope *scope, const json_t *source,
		     struct fm_settings settings, struct fm_entry *entry, struct fm_error *error)
{
	static const char *const keys[] = {"op",     "size",	   "reply-size",
					   "weight", "initiators", NULL};
	size_t index = entry->part_count++;
	double weight = 0;

	if (check_keys(scope, source, "a part of a mix", keys, error) ||
	    read_as_setting(scope, source, "op", &settings, error) ||
	    read_as_setting(scope, source, "size", &settings, error) ||
	    read_as_setting(scope, source, "reply-size", &settings, error) ||
	    read_weight(scope, fm_member(source, "weight"), &weight, error) ||
	    fm_agents_read(scope, "initiators", fm_member(source, "initiators"),
			   &entry->initiators[index], error))
		return -1;
	if (fm_op_in(settings.op, FM_OPS_ATOMIC) && settings.size != FM_ATOMIC_SIZE) {
		if (fm_member(source, "size"))
			return fm_fail_at(scope->document, source, error,
					  "atomics are always 8 bytes; leave out size");
		settings.size = FM_ATOMIC_SIZE;
	}
	if (settings.reply_size && settings.pattern != FM_PATTERN_RPC)
		return fm_fail_at(
			scope->document, source, error,
			"only a call has a reply; leave out reply-size, or use pattern rpc");
	entry->parts[index] =
		(struct fm_part){settings.op, settings.size, weight, settings.reply_size};
	return 0;
}

static int read_mix(const struct fm_agent_scope *scope, const json_t *mix,
		    const struct fm_settings *settings, struct fm_entry *entry,
		    struct fm_error *error)
{
	if (!mix)
		return 0;
	if (settings->distribution)
		return fm_fail_at(scope->document, mix, error,
				  "mix and size-distribution both give the sizes; leave out one of "
				  "them, or use two entries");
	if (json_array_size(mix) == 0 || json_array_size(mix) > FM_MAX_PARTS)
		return fm_fail_at(scope->document, mix, error,
				  "mix must be a list of 1 to %d parts, such as [{op: send, size: "
				  "64, weight: 3}]",
				  FM_MAX_PARTS);
	entry->part_count = 0;
	for (size_t i = 0; i < json_array_size(mix); i++)
		if (read_part(scope, json_array_get(mix, i), *settings, entry, error))
			return -1;
	entry->settings.op = entry->parts[0].op;
	entry->settings.size = entry->parts[0].size;
	return 0;
}

static int connect_both(struct fm_entry *entry, const struct fm_agent_sets *ends,
			const struct fm_settings *own, struct fm_error *error)
{
	if (fm_entry_connect(entry, &ends->sources, &ends->sinks, own->repeat, error))
		return -1;
	if (own->bidirectional)
		return fm_entry_connect(entry, &ends->sinks, &ends->sources, own->repeat, error);
	return 0;
}

static int read_flow(const struct fm_agent_scope *scope, const json_t *source,
		     struct fm_entry *entry, struct fm_error *error)
{
	static const char *const keys[] = {"from", "to", "repeat", "bidirectional", NULL};
	struct fm_settings own = {.repeat = 1};
	struct fm_agent_sets ends = {0};

	if (check_keys(scope, source, "a flow", keys, error) ||
	    read_as_setting(scope, source, "repeat", &own, error) ||
	    read_as_setting(scope, source, "bidirectional", &own, error))
		return -1;
	if (!fm_member(source, "from") || !fm_member(source, "to"))
		return fm_fail_at(scope->document, source, error,
				  "a flow needs both ends, as in {from: 0, to: 1}");

	bool failed =
		fm_agents_read(scope, "from", fm_member(source, "from"), &ends.sources, error) ||
		fm_agents_read(scope, "to", fm_member(source, "to"), &ends.sinks, error);

	if (!failed && connect_both(entry, &ends, &own, error)) {
		fm_document_locate(scope->document, source, error);
		failed = true;
	}
	fm_agent_sets_free(&ends);
	return failed ? -1 : 0;
}

static int read_flows(const struct fm_agent_scope *scope, const json_t *layer,
		      struct fm_entry *entry, struct fm_error *error)
{
	const json_t *flows = json_object_get(layer, "flows");

	if (!flows)
		return 0;
	if (json_object_get(layer, "sources") || json_object_get(layer, "sinks"))
		return fm_fail_at(
			scope->document, flows, error,
			"flows already says who sends to whom; leave out sources and sinks");
	if (json_array_size(flows) == 0)
		return fm_fail_at(scope->document, flows, error,
				  "flows must be a list such as [{from: 0, to: 1}]");
	for (size_t i = 0; i < json_array_size(flows); i++)
		if (read_flow(scope, json_array_get(flows, i), entry, error))
			return -1;
	return 0;
}

static int read_agent_sets(const struct fm_agent_scope *scope, const json_t *layer,
			   struct fm_agent_sets *sets, struct fm_error *error)
{
	const char *all = json_object_get(layer, "members") ? "members" : "participants";

	if (fm_agents_read(scope, all, json_object_get(layer, all), &sets->participants, error) ||
	    fm_agents_read(scope, "sources", json_object_get(layer, "sources"), &sets->sources,
			   error) ||
	    fm_agents_read(scope, "sinks", json_object_get(layer, "sinks"), &sets->sinks, error))
		return -1;
	for (uint32_t agent = 0; !json_object_get(layer, all) && agent < scope->agent_count;
	     agent++)
		fm_agent_list_add(&sets->participants, agent);
	return 0;
}

/* A layer holds only a setting's text, so look up its line in the document. */
static const json_t *where_given(const struct fm_agent_scope *scope,
				 const struct fm_traffic *traffic, const char *key)
{
	const json_t *own = fm_member(traffic->source, key);
	const json_t *top = fm_member(scope->document->root, key);

	if (own)
		return own;
	return top ? top : traffic->source;
}

/* Where a stream's setting does not suit another kind of traffic, fm_settings_check says why. */
static int check_uses(const struct fm_agent_scope *scope, const struct fm_traffic *traffic,
		      const json_t *layer, enum fm_pattern pattern, struct fm_error *error)
{
	const unsigned strict =
		FM_PATTERN_BIT(SST) | FM_PATTERN_BIT(COLLECTIVE) | FM_PATTERN_BIT(MATRIX);
	const char *key = NULL;
	json_t *value = NULL;

	json_object_foreach((json_t *)layer, key, value) {
		unsigned patterns = patterns_taking(key);
		bool is_shape = fm_key_among(fm_shape_keys, key) != NULL;

		if (!(patterns >> pattern & 1) &&
		    ((strict >> pattern & 1) || !(patterns & ~strict) || is_shape))
			return fm_fail_at(
				scope->document,
				is_shape ? value : where_given(scope, traffic, key), error,
				"pattern %s takes no %s; leave it out, or change the pattern",
				fm_pattern_names[pattern], key);
	}
	return 0;
}

static int fail_in(const struct fm_agent_scope *scope, const struct fm_traffic *traffic,
		   struct fm_error *error)
{
	if (scope->document->path)
		fm_error_locate(error, "traffic '%s'", traffic->name);
	fm_document_locate(scope->document, traffic->source, error);
	return -1;
}

int fm_entry_read(const struct fm_agent_scope *scope, const struct fm_traffic *traffic,
		  const json_t *layer, struct fm_entry *entry, struct fm_error *error)
{
	struct fm_settings settings;
	struct fm_agent_sets sets = {.matrix = scope->matrix};

	if (fm_layer_settings(layer, &settings, error))
		return fail_in(scope, traffic, error);
	fm_settings_time_for_slo(&settings);
	settings.distribution = scope->distribution;
	fm_entry_init(entry, traffic->name, &settings);

	int status = 0;

	if (check_uses(scope, traffic, layer, settings.pattern, error) ||
	    read_mix(scope, json_object_get(layer, "mix"), &settings, entry, error) ||
	    read_flows(scope, layer, entry, error) || read_agent_sets(scope, layer, &sets, error))
		status = -1;
	else if (fm_entry_check(entry, error) || fm_entry_lay_out(entry, &sets, error))
		status = fail_in(scope, traffic, error);
	else
		fm_entry_make_key(entry);
	fm_agent_sets_free(&sets);
	return status;
}
