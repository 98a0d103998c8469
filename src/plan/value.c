/* From text to a setting's field. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fabmark/gpu.h"
#include "fabmark/rails.h"
#include "table.h"

_Static_assert(sizeof(enum fm_op) == sizeof(int), "choices are stored as ints");

const struct fm_setting *fm_setting_find(const char *name)
{
	for (const struct fm_setting *row = fm_setting_table; row->name; row++)
		if (fm_same_key(row->name, name))
			return row;
	return NULL;
}

const struct fm_setting *fm_setting_of_flag(const char *flag)
{
	if (strncmp(flag, "--", 2) == 0)
		return fm_setting_find(flag + 2);
	for (const struct fm_setting *row = fm_setting_table; row->name; row++)
		if (row->letter && strcmp(flag, (char[]){'-', row->letter, '\0'}) == 0)
			return row;
	return NULL;
}

char *fm_trimmed(const char *text, size_t length)
{
	for (; length > 0 && isspace((unsigned char)*text); length--)
		text++;
	while (length > 0 && isspace((unsigned char)text[length - 1]))
		length--;
	return fm_format("%.*s", (int)length, text);
}

int fm_parse_switch(const char *text, bool *on, struct fm_error *error)
{
	static const char *const words[] = {
		"false", "true", "no", "yes", "off", "on", "0", "1", NULL,
	};
	int index = fm_name_index(words, text);

	if (index < 0)
		return fm_fail(error, FM_BAD_INPUT, "'%.64s' is neither true nor false", text);
	*on = index % 2 == 1;
	return 0;
}

/* "AllReduce", "all_reduce" and "all-reduce" are one name. */
static bool same_choice(const char *name, const char *text)
{
	for (;; name++, text++) {
		if (*name == '-') {
			name++;
			text += *text && strchr("-_ ", *text);
		}
		if (tolower((unsigned char)*name) != tolower((unsigned char)*text))
			return false;
		if (!*name)
			return true;
	}
}

static int parse_choice(const char *const *names, const char *text, int *index,
			struct fm_error *error)
{
	for (int i = 0; names[i]; i++) {
		if (same_choice(names[i], text)) {
			*index = i;
			return 0;
		}
	}

	struct fm_guess guess = {.word = text};
	char all[256];

	fm_join(names, ", ", all, sizeof(all));
	fm_error_set(error, FM_BAD_INPUT, "'%.64s' is not one of %s", text, all);
	fm_guess_offer_all(&guess, names);
	if (guess.best)
		fm_guess_advise(&guess, "", "", error);
	return -1;
}

static struct fm_text show_bound(const struct fm_setting *row, uint64_t bound)
{
	struct fm_text shown;

	if (row->type == FM_TYPE_TIME)
		return fm_show_time((double)bound);
	if (row->type == FM_TYPE_SIZE || row->type == FM_TYPE_INJECT)
		return fm_show_size(bound);
	if (row->type == FM_TYPE_FRACTION)
		fm_print(shown.text, sizeof(shown.text), "%g%%", (double)bound / 1e4);
	else
		fm_print(shown.text, sizeof(shown.text), "%" PRIu64, bound);
	return shown;
}

static int out_of_bounds(const struct fm_setting *row, const char *text, bool low,
			 struct fm_error *error)
{
	return fm_fail(error, FM_BAD_INPUT, "'%.64s' is too %s; the %s is %s", text,
		       low ? "small" : "large", low ? "minimum" : "limit",
		       show_bound(row, low ? row->min : row->max).text);
}

static int read_number(const struct fm_setting *row, const char *text, void *field,
		       struct fm_error *error)
{
	int (*parse)(const char *, uint64_t *, struct fm_error *) = fm_parse_size;
	uint64_t value = 0;

	if (row->type == FM_TYPE_COUNT)
		parse = fm_parse_count;
	if (row->type == FM_TYPE_TIME)
		parse = fm_parse_time;
	if (parse(text, &value, error))
		return -1;
	if (row->needs_unit && value != 0 && !strpbrk(text, "sSmMhH"))
		return fm_fail(error, FM_BAD_INPUT,
			       "'%.64s' needs a unit: it is a time, such as 200ms, not a count",
			       text);
	if (value < row->min || value > row->max)
		return out_of_bounds(row, text, value < row->min, error);
	*(uint64_t *)field = value;
	return 0;
}

static int read_inject(const struct fm_setting *row, const char *text, void *field,
		       struct fm_error *error)
{
	if (strcasecmp(text, "auto") == 0) {
		*(uint64_t *)field = FM_AUTO;
	} else if (strcasecmp(text, "off") == 0) {
		*(uint64_t *)field = 0;
	} else if (read_number(row, text, field, error)) {
		fm_error_advise(error, "auto and off also work");
		return -1;
	}
	return 0;
}

static int read_rate(const struct fm_setting *row, const char *text, void *field,
		     struct fm_error *error)
{
	struct fm_rate rate = {0};

	(void)row;
	if (strcasecmp(text, "off") != 0) {
		if (fm_parse_rate(text, &rate, error))
			return -1;
		if (rate.per_second < 1e-3 || rate.per_second > 1e15)
			return fm_fail(error, FM_BAD_INPUT,
				       "'%.64s' is not between 0.001 and 1e15 per second; use off "
				       "for no rate",
				       text);
	}
	*(struct fm_rate *)field = rate;
	return 0;
}

static int read_fraction(const struct fm_setting *row, const char *text, void *field,
			 struct fm_error *error)
{
	double fraction = 0;

	if (fm_parse_fraction(text, &fraction, error))
		return -1;

	bool low = fraction < (double)row->min / 1e6;

	if (low || fraction > (double)row->max / 1e6)
		return out_of_bounds(row, text, low, error);
	*(double *)field = fraction;
	return 0;
}

static int read_switch(const struct fm_setting *row, const char *text, void *field,
		       struct fm_error *error)
{
	(void)row;
	return fm_parse_switch(text, field, error);
}

static int read_choice(const struct fm_setting *row, const char *text, void *field,
		       struct fm_error *error)
{
	return parse_choice(row->choices, text, field, error);
}

static int read_text(const struct fm_setting *row, const char *text, void *field,
		     struct fm_error *error)
{
	if (strlen(text) >= row->size)
		return fm_fail(error, FM_BAD_INPUT, "'%.32s...' is longer than %zu bytes", text,
			       row->size - 1);
	for (const char *at = text; *at; at++)
		if (iscntrl((unsigned char)*at))
			return fm_fail(error, FM_BAD_INPUT, "the value has a control character");
	strncpy(field, text, row->size);
	return 0;
}

static int (*const readers[])(const struct fm_setting *, const char *, void *,
			      struct fm_error *) = {
	[FM_TYPE_SWITCH] = read_switch,	    [FM_TYPE_COUNT] = read_number,
	[FM_TYPE_SIZE] = read_number,	    [FM_TYPE_TIME] = read_number,
	[FM_TYPE_INJECT] = read_inject,	    [FM_TYPE_RATE] = read_rate,
	[FM_TYPE_FRACTION] = read_fraction, [FM_TYPE_CHOICE] = read_choice,
	[FM_TYPE_TEXT] = read_text,
};

int fm_setting_read(const struct fm_setting *row, void *base, const char *text,
		    struct fm_error *error)
{
	void *field = (char *)base + row->offset;

	if (row->type == FM_TYPE_SHORTHAND)
		return fm_fail(error, FM_BAD_INPUT, "it cannot be used here; give a size");
	if (row->type == FM_TYPE_POINTER && !row->read) {
		*(const char **)field = text;
		return *text ? 0 : fm_fail(error, FM_BAD_INPUT, "the value is empty");
	}

	char *value = fm_trimmed(text, strlen(text));
	int status = 0;

	if (!*value)
		status = fm_fail(error, FM_BAD_INPUT, "the value is empty");
	else if (row->read)
		status = row->read(base, value, error);
	else
		status = readers[row->type](row, value, field, error);
	free(value);
	return status;
}

int fm_read_provider(void *base, const char *text, struct fm_error *error)
{
	struct fm_settings *settings = base;
	const char *slash = strchrnul(text, '/');

	if (text[strspn(text, "0123456789")] == '\0')
		return fm_fail(error, FM_BAD_INPUT, "'%.64s' is not a provider such as tcp", text);
	if (slash == text)
		return fm_fail(error, FM_BAD_INPUT, "'%.64s' names no provider", text);
	if (*slash && fm_setting_read(fm_setting_find("endpoint"), settings, slash + 1, error))
		return -1;

	char *name = fm_trimmed(text, (size_t)(slash - text));
	int status = read_text(fm_setting_find("provider"), name, settings->provider, error);

	free(name);
	return status;
}

int fm_read_device(void *base, const char *text, struct fm_error *error)
{
	struct fm_settings *settings = base;

	if (read_text(fm_setting_find("device"), text, settings->device, error))
		return -1;
	return fm_device_list_check(text, error);
}

int fm_read_rails(void *base, const char *text, struct fm_error *error)
{
	struct fm_settings *settings = base;
	bool off = strcasecmp(text, "off") == 0;

	if (read_text(fm_setting_find("rails"), off ? "" : text, settings->rails, error))
		return -1;
	return off ? 0 : fm_rails_check(settings->rails, error);
}

int fm_read_cpus(void *base, const char *text, struct fm_error *error)
{
	struct fm_settings *settings = base;
	struct fm_cpu_list list;

	if (read_text(fm_setting_find("cpus"), text, settings->cpus, error) ||
	    fm_cpu_list_parse(text, &list, error))
		return -1;
	free(list.cpus);
	return 0;
}

/* It is kept in lower case and without spaces, since it becomes part of a case's key. */
int fm_read_memory(void *base, const char *text, struct fm_error *error)
{
	struct fm_settings *settings = base;
	char *to = settings->memory;

	if (read_text(fm_setting_find("memory"), text, settings->memory, error) ||
	    fm_memory_list_check(text, error))
		return -1;
	memset(settings->memory, 0, sizeof(settings->memory));
	for (const char *at = text; *at; at++)
		if (*at != ' ')
			*to++ = (char)tolower((unsigned char)*at);
	return 0;
}

int fm_read_traffic_class(void *base, const char *text, struct fm_error *error)
{
	static const char *const classes[] = {
		"best-effort", "low-latency",  "dedicated-access", "bulk-data",
		"scavenger",   "network-ctrl", "dscp:N",	   NULL,
	};
	static const char dscp[] = "dscp:";
	struct fm_settings *settings = base;
	char name[sizeof(settings->traffic_class)] = "";
	uint64_t code = 0;
	int index = 0;

	if (strncasecmp(text, dscp, strlen(dscp)) == 0) {
		if (fm_parse_count(text + strlen(dscp), &code, error) || code > 63)
			return fm_fail(error, FM_BAD_INPUT, "'%.64s' is not dscp:0 to dscp:63",
				       text);
		fm_print(name, sizeof(name), "%s%" PRIu64, dscp, code);
	} else {
		if (parse_choice(classes, text, &index, error))
			return -1;
		fm_copy(name, sizeof(name), classes[index]);
	}
	memcpy(settings->traffic_class, name, sizeof(name));
	return 0;
}

static int append_value(const struct fm_setting *row, const char *text, json_t *values,
			struct fm_error *error)
{
	struct fm_options scratch = {0};

	if (json_array_size(values) == FM_MAX_POINTS)
		return fm_fail(error, FM_BAD_INPUT, "the list exceeds the limit of %d values",
			       FM_MAX_POINTS);
	if (fm_setting_read(row, row->scope == FM_SCOPE_CASE ? (void *)&scratch.settings : &scratch,
			    text, error))
		return -1;
	if (json_array_append_new(values, json_string(text)))
		return fm_fail(error, FM_BAD_INPUT, "the value is not UTF-8 text");
	return 0;
}

/* Doubles from the first value, and always ends on the last. */
static int append_range(const struct fm_setting *row, const char *from, const char *to,
			json_t *values, struct fm_error *error)
{
	uint64_t first = 0;
	uint64_t last = 0;

	if (read_number(row, from, &first, error) || read_number(row, to, &last, error))
		return -1;
	if (first == 0 || first > last)
		return fm_fail(error, FM_BAD_INPUT,
			       "the range %.32s..%.32s must rise and start above 0, because it "
			       "doubles at each step",
			       from, to);
	for (uint64_t value = first;; value = value > last / 2 ? last : value * 2) {
		struct fm_text text;

		fm_print(text.text, sizeof(text.text), "%" PRIu64, value);
		if (append_value(row, text.text, values, error))
			return -1;
		if (value == last)
			return 0;
	}
}

static int append_item(const struct fm_setting *row, char *item, json_t *values,
		       struct fm_error *error)
{
	char *dots = strstr(item, "..");

	if (!dots || (row->type != FM_TYPE_COUNT && row->type != FM_TYPE_SIZE))
		return append_value(row, item, values, error);
	*dots = '\0';
	return append_range(row, item, dots + 2, values, error);
}

int fm_setting_expand(const struct fm_setting *row, const char *text, json_t *values,
		      struct fm_error *error)
{
	if (row->has_commas)
		return append_value(row, text, values, error);

	for (const char *at = text;; at++) {
		size_t length = strcspn(at, ",");

		if (at != text && at[0] == '0' && isdigit((unsigned char)at[1]))
			return fm_fail(error, FM_BAD_INPUT,
				       "in '%.64s', a comma separates values; write thousands "
				       "without one",
				       text);

		char *item = fm_trimmed(at, length);
		int status = append_item(row, item, values, error);

		free(item);
		at += length;
		if (status || !*at)
			return status;
	}
}
