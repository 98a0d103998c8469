/* Whole sets of settings: defaults, layers and the wire. */
#include <inttypes.h>
#include <string.h>

#include "table.h"

static const struct {
	const char *pattern, *name, *value;
} pattern_defaults[] = {
	{"pingpong", "size", "8"},
	{"uniform", "choice", "random"},
	{"sst", "size", "64"},
	{"rpc", "size", "64"},
};

const char *fm_pattern_default(const char *pattern, const char *name)
{
	for (size_t i = 0; pattern && i < FM_COUNT(pattern_defaults); i++)
		if (fm_same_key(pattern_defaults[i].pattern, pattern) &&
		    strcmp(pattern_defaults[i].name, name) == 0)
			return pattern_defaults[i].value;
	return NULL;
}

void fm_settings_init(struct fm_settings *settings)
{
	struct fm_error never;

	memset(settings, 0, sizeof(*settings));
	for (const struct fm_setting *row = fm_setting_table; row->name; row++)
		if (row->scope == FM_SCOPE_CASE && row->initial)
			fm_setting_read(row, settings, row->initial, &never);
}

int fm_settings_set(struct fm_settings *settings, const char *key, const char *text,
		    struct fm_error *error)
{
	const struct fm_setting *row = fm_setting_find(key);

	if (!row || row->scope != FM_SCOPE_CASE)
		return fm_fail(error, FM_BAD_INPUT, "'%.64s' is not a setting of a case", key);
	if (fm_setting_read(row, settings, text, error) == 0)
		return 0;
	fm_error_locate(error, "%s", row->name);
	return -1;
}

static const char *text_in(const json_t *layer, const char *name)
{
	return json_string_value(json_object_get(layer, name));
}

void fm_layer_stack(json_t *layer, const json_t *upper)
{
	const char *provider = text_in(layer, "provider");
	const char *name = NULL;
	json_t *value = NULL;

	if (json_object_get(upper, "iterations"))
		json_object_del(layer, "duration");
	if (json_object_get(upper, "duration"))
		json_object_del(layer, "iterations");
	if (json_object_get(upper, "size"))
		json_object_del(layer, "size-distribution");
	if (json_object_get(upper, "size-distribution"))
		json_object_del(layer, "size");
	if (json_object_get(upper, "device"))
		json_object_del(layer, "rails");
	if (text_in(upper, "rails") && !fm_same_key(text_in(upper, "rails"), "off"))
		json_object_del(layer, "device");
	if (json_object_get(upper, "endpoint") && provider && !strchr(provider, ','))
		json_object_set_new(layer, "provider",
				    json_stringn(provider, strcspn(provider, "/")));
	json_object_foreach((json_t *)upper, name, value)
		json_object_set(layer, name, value);
}

int fm_layer_check(const json_t *layer, struct fm_error *error)
{
	if (json_object_get(layer, "iterations") && json_object_get(layer, "duration"))
		return fm_fail(error, FM_BAD_INPUT,
			       "iterations (-n) and duration (-D) exclude each other; give only "
			       "one, or limit a duration with --max-ops");
	return 0;
}

static int spread_contexts(const json_t *layer, struct fm_settings *settings,
			   struct fm_error *error)
{
	if ((text_in(layer, "endpoints") && settings->endpoints != settings->contexts) ||
	    (text_in(layer, "threads") && settings->threads != settings->contexts))
		return fm_fail(error, FM_BAD_INPUT,
			       "--contexts also sets the number of endpoints and threads; leave "
			       "out --endpoints and --threads");
	settings->endpoints = settings->threads = settings->contexts;
	return 0;
}

bool fm_settings_imply_endpoint_per_flow(const struct fm_settings *s)
{
	return s->endpoints > 1 || s->contexts || s->receives || s->regions > 1 || s->working_set ||
	       s->cq == FM_CQ_PRIVATE || s->domain == FM_DOMAIN_ENDPOINT;
}

bool fm_settings_untimed(const struct fm_settings *s)
{
	return (FM_PATTERNS_STREAMING >> s->pattern & 1) && s->pattern != FM_PATTERN_RPC &&
	       s->rate.per_second == 0 && !*s->size_distribution && !s->time_ops && !s->trace;
}

void fm_settings_time_for_slo(struct fm_settings *settings)
{
	settings->time_ops |= *settings->slo && fm_settings_untimed(settings);
}

/* `-q 1` counts too, so that a sweep from 1 up changes only the number. */
static void settle_endpoint_per(const json_t *layer, struct fm_settings *settings)
{
	if (settings->endpoint_per == FM_ENDPOINT_PER_AUTO &&
	    (text_in(layer, "endpoints") || text_in(layer, "regions") ||
	     fm_settings_imply_endpoint_per_flow(settings)))
		settings->endpoint_per = FM_ENDPOINT_PER_FLOW;
}

int fm_layer_settings(const json_t *layer, struct fm_settings *settings, struct fm_error *error)
{
	const char *provider = text_in(layer, "provider");

	fm_settings_init(settings);
	for (const struct fm_setting *row = fm_setting_table; row->name; row++) {
		const char *text = text_in(layer, row->name);

		if (!text)
			text = fm_pattern_default(fm_pattern_names[settings->pattern], row->name);
		if (text && row->scope == FM_SCOPE_CASE &&
		    fm_settings_set(settings, row->name, text, error))
			return -1;
	}
	/* Again, because the type in NAME/ENDPOINT overrides --endpoint. */
	if (provider && fm_settings_set(settings, "provider", provider, error))
		return -1;
	if (settings->iterations)
		settings->duration_ns = 0;
	settle_endpoint_per(layer, settings);
	return settings->contexts ? spread_contexts(layer, settings, error) : 0;
}

static json_t *rate_to_json(const struct fm_rate *rate)
{
	if (rate->per_second == 0)
		return json_null();
	return json_pack("{sf}", rate->in_bits ? "bits_per_second" : "ops_per_second",
			 rate->per_second);
}

static json_t *bandwidth_to_json(const struct fm_least_bandwidth *least)
{
	if (least->link_share > 0)
		return json_pack("{sf}", "link_share", least->link_share);
	return rate_to_json(&(struct fm_rate){least->bits_per_second, true});
}

static json_t *text_to_json(const char *text)
{
	return text && *text ? json_string(text) : json_null();
}

static json_t *number_to_json(const struct fm_setting *row, uint64_t number)
{
	if (row->type == FM_TYPE_INJECT && number == FM_AUTO)
		return json_string("auto");
	if (number == 0 && row->min > 0)
		return json_null();
	/* JSON's integers are signed, and a seed may fill all 64 bits. */
	return number > INT64_MAX ? json_sprintf("%" PRIu64, number)
				  : json_integer((json_int_t)number);
}

json_t *fm_setting_to_json(const struct fm_setting *row, const void *base)
{
	const void *field = (const char *)base + row->offset;

	switch (row->type) {
	case FM_TYPE_SWITCH:
		return json_boolean(*(const bool *)field);
	case FM_TYPE_RATE:
		return rate_to_json(field);
	case FM_TYPE_BANDWIDTH:
		return bandwidth_to_json(field);
	case FM_TYPE_FRACTION:
		return *(const double *)field > 0 ? json_real(*(const double *)field) : json_null();
	case FM_TYPE_CHOICE:
		return json_string(row->choices[*(const int *)field]);
	case FM_TYPE_TEXT:
		return text_to_json(field);
	case FM_TYPE_POINTER:
		return text_to_json(*(const char *const *)field);
	default:
		return number_to_json(row, *(const uint64_t *)field);
	}
}

json_t *fm_settings_to_json(const struct fm_settings *settings)
{
	json_t *json = json_object();

	for (const struct fm_setting *row = fm_setting_table; row->name; row++)
		if (row->scope == FM_SCOPE_CASE)
			json_object_set_new(json, row->field, fm_setting_to_json(row, settings));
	return json;
}

/* Values from the wire pass through the same reader as those that users type. */
const char *fm_setting_as_typed(const struct fm_setting *row, const json_t *value, char *text,
				size_t size)
{
	const json_t *bits = json_object_get(value, "bits_per_second");
	const json_t *rate = bits ? bits : json_object_get(value, "ops_per_second");
	const json_t *share = json_object_get(value, "link_share");

	if (json_is_string(value))
		return json_string_value(value);
	if (json_is_boolean(value))
		return json_is_true(value) ? "true" : "false";
	if (json_is_integer(value))
		fm_print(text, size, "%" JSON_INTEGER_FORMAT "%s", json_integer_value(value),
			 row->type == FM_TYPE_TIME ? "ns" : "");
	else if (json_is_number(share))
		fm_print(text, size, "%.17g%%", 100 * json_number_value(share));
	else if (json_is_number(rate))
		fm_print(text, size, "%.17g%s/s", json_number_value(rate), bits ? "b" : "");
	else
		return "";
	return text;
}

int fm_settings_from_json(const json_t *json, struct fm_settings *settings, struct fm_error *error)
{
	if (!json_is_object(json))
		return fm_fail(error, FM_BAD_INPUT, "the settings are not an object");
	fm_settings_init(settings);
	for (const struct fm_setting *row = fm_setting_table; row->name; row++) {
		const json_t *value =
			row->scope == FM_SCOPE_CASE ? json_object_get(json, row->field) : NULL;
		char text[48];

		if (json_is_null(value) && strcmp(row->name, "duration") == 0)
			settings->duration_ns = 0;
		if (value && !json_is_null(value) &&
		    fm_settings_set(settings, row->name,
				    fm_setting_as_typed(row, value, text, sizeof(text)), error))
			return -1;
	}
	return 0;
}
