/* Reads the values of limits and of tags. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fabmark/objective.h"
#include "table.h"

enum { MAX_TAGS = 32, MAX_TAG_KEY = 64, MAX_TAG_VALUE = 256 };

static int read_share(const char *text, double *share, struct fm_error *error)
{
	if (fm_parse_fraction(text, share, error) == 0 && *share >= 1e-6 && *share <= 1)
		return 0;
	return fm_fail(
		error, FM_BAD_INPUT,
		"'%.64s' is not a share of line rate above 0%% and up to 100%%, such as 95%%",
		text);
}

static int read_bits(const char *text, double *bits_per_second, struct fm_error *error)
{
	struct fm_rate rate = {0};

	if (fm_parse_rate(text, &rate, error) || !rate.in_bits)
		return fm_fail(
			error, FM_BAD_INPUT,
			"'%.64s' needs bits or bytes per second, such as 90Gb/s or 11GB/s, or "
			"a share of line rate, such as 95%%",
			text);
	if (rate.per_second < 1e-3 || rate.per_second > 1e15)
		return fm_fail(error, FM_BAD_INPUT,
			       "'%.64s' is not between 0.001 and 1e15 bits per second; use off for "
			       "no limit",
			       text);
	*bits_per_second = rate.per_second;
	return 0;
}

int fm_read_min_bandwidth(void *base, const char *text, struct fm_error *error)
{
	struct fm_least_bandwidth least = {0};

	if (strcasecmp(text, "off") != 0 &&
	    (strchr(text, '%') ? read_share(text, &least.link_share, error)
			       : read_bits(text, &least.bits_per_second, error)))
		return -1;
	((struct fm_settings *)base)->min_bandwidth = least;
	return 0;
}

int fm_read_max_latency(void *base, const char *text, struct fm_error *error)
{
	struct fm_setting as_time = *fm_setting_find("max-latency");

	as_time.read = NULL;
	if (strcasecmp(text, "off") != 0)
		return fm_setting_read(&as_time, base, text, error);
	((struct fm_settings *)base)->max_latency_ns = 0;
	return 0;
}

int fm_read_slo(void *base, const char *text, struct fm_error *error)
{
	struct fm_settings *settings = base;
	bool off = strcasecmp(text, "off") == 0;

	if (strlen(text) >= sizeof(settings->slo))
		return fm_fail(error, FM_BAD_INPUT, "'%.32s...' is longer than %zu bytes", text,
			       sizeof(settings->slo) - 1);
	if (!off && fm_objective_parse(text, &(struct fm_objective){0}, error))
		return -1;
	memset(settings->slo, 0, sizeof(settings->slo));
	fm_copy(settings->slo, sizeof(settings->slo), off ? "" : text);
	return 0;
}

static int add_tag(json_t *tags, const char *key, const char *value, struct fm_error *error)
{
	const char *earlier = json_string_value(json_object_get(tags, key));

	if (strlen(key) > MAX_TAG_KEY || strlen(value) > MAX_TAG_VALUE)
		return fm_fail(error, FM_BAD_INPUT,
			       "'%.32s' is too long; a key may have %d bytes and a value %d", key,
			       MAX_TAG_KEY, MAX_TAG_VALUE);
	for (const char *at = key; *at; at++)
		if (isspace((unsigned char)*at) || iscntrl((unsigned char)*at) ||
		    strchr("\"'\\", *at))
			return fm_fail(error, FM_BAD_INPUT,
				       "the key '%s' may have no space, quote or backslash", key);
	if (earlier && strcmp(earlier, value) != 0)
		return fm_fail(error, FM_BAD_INPUT, "%s is given twice, as '%s' and '%s'; keep one",
			       key, earlier, value);
	if (json_object_set_new(tags, key, json_string(value)))
		return fm_fail(error, FM_BAD_INPUT, "the tag is not UTF-8 text");
	if (json_object_size(tags) > MAX_TAGS)
		return fm_fail(error, FM_BAD_INPUT, "a run may have up to %d tags", MAX_TAGS);
	return 0;
}

int fm_read_tag(void *base, const char *text, struct fm_error *error)
{
	struct fm_options *options = base;
	const char *equals = strchr(text, '=');

	if (!equals || equals == text)
		return fm_fail(error, FM_BAD_INPUT, "'%.64s' is not KEY=VALUE, such as rack=a3",
			       text);
	if (!options->tags)
		options->tags = json_object();

	char *key = fm_trimmed(text, (size_t)(equals - text));
	char *value = fm_trimmed(equals + 1, strlen(equals + 1));
	int status = add_tag(options->tags, key, value, error);

	free(key);
	free(value);
	return status;
}
