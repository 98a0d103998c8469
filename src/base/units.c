#include "fabmark/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define KIB UINT64_C(1024)
#define SECOND UINT64_C(1000000000)

struct quantity {
	double value;
	uint64_t whole; /* Exact, where a double is not. */
	bool is_whole;
	char unit[24]; /* Without spaces. */
};

struct unit {
	const char *spellings; /* With a space on both sides of each. */
	uint64_t factor;
};

static const struct unit count_units[] = {
	{"  ", 1}, {" k ki ", KIB}, {" m mi ", KIB << 10}, {" g gi ", KIB << 20}, {NULL, 0},
};

static const struct unit size_units[] = {
	{"  b byte bytes ", 1},	   {" k ki kib ", KIB},
	{" m mi mib ", KIB << 10}, {" g gi gib ", KIB << 20},
	{" t ti tib ", KIB << 30}, {" kb ", 1000},
	{" mb ", 1000000},	   {" gb ", 1000000000},
	{" tb ", 1000000000000},   {NULL, 0},
};

static const struct unit time_units[] = {
	{" ns nsec ", 1},
	{" us usec \u00b5s \u03bcs ", 1000},
	{" ms msec ", 1000000},
	{"  s sec secs second seconds ", SECOND},
	{" m min mins minute minutes ", 60 * SECOND},
	{" h hr hour hours ", 3600 * SECOND},
	{NULL, 0},
};

/* Bytes of white space at the start, with the no-break spaces that text from a document has. */
static size_t space_at(const char *text)
{
	if (strncmp(text, "\u00a0", 2) == 0)
		return 2;
	if (strncmp(text, "\u202f", 3) == 0)
		return 3;
	return isspace((unsigned char)*text) ? 1 : 0;
}

static bool split_quantity(const char *text, struct quantity *quantity)
{
	while (space_at(text))
		text += space_at(text);
	text += *text == '+';
	/* strtod alone would also take signs, hexadecimal, "inf" and "nan". */
	if (strspn(text, DIGITS ".") == 0 || strncasecmp(text, "0x", 2) == 0)
		return false;

	char *end = NULL;

	*quantity = (struct quantity){.value = strtod(text, &end)};
	if (end == text)
		return false;
	errno = 0;
	quantity->whole = strtoull(text, NULL, 10);
	quantity->is_whole = errno == 0 && text + strspn(text, DIGITS) == end;

	for (size_t length = 0; *end; end += FM_MAX(space_at(end), 1U)) {
		if (length == sizeof(quantity->unit) - 1)
			return false;
		if (!space_at(end))
			quantity->unit[length++] = *end;
	}
	return true;
}

static bool is_one_of(const char *word, const char *spellings)
{
	char spaced[32];

	fm_print(spaced, sizeof(spaced), " %s ", word);
	return strcasestr(spellings, spaced) != NULL;
}

static int scale_exactly(const struct quantity *quantity, uint64_t factor, const char *text,
			 const char *base_unit, uint64_t *result, struct fm_error *error)
{
	double scaled = quantity->value * (double)factor;

	if (quantity->is_whole && quantity->whole <= UINT64_MAX / factor) {
		*result = quantity->whole * factor;
		return 0;
	}
	if (scaled >= 0x1p64)
		return fm_fail(error, FM_BAD_INPUT, "'%.64s' is too large", text);
	if (fabs(scaled - round(scaled)) > scaled * 1e-14)
		return fm_fail(error, FM_BAD_INPUT, "'%.64s' is not a whole number%s", text,
			       base_unit);
	*result = (uint64_t)round(scaled);
	return 0;
}

static int parse_whole(const char *text, const struct unit *units, const char *expected,
		       const char *base_unit, uint64_t *result, struct fm_error *error)
{
	struct quantity quantity;

	if (split_quantity(text, &quantity))
		for (const struct unit *unit = units; unit->spellings; unit++)
			if (is_one_of(quantity.unit, unit->spellings))
				return scale_exactly(&quantity, unit->factor, text, base_unit,
						     result, error);
	return fm_fail(error, FM_BAD_INPUT, "'%.64s' is not %s", text, expected);
}

int fm_parse_count(const char *text, uint64_t *count, struct fm_error *error)
{
	return parse_whole(text, count_units, "a count such as 16, 1000 or 1e6", "", count, error);
}

int fm_parse_size(const char *text, uint64_t *bytes, struct fm_error *error)
{
	return parse_whole(text, size_units, "a size such as 64, 4KiB or 1MB", " of bytes", bytes,
			   error);
}

int fm_parse_time(const char *text, uint64_t *ns, struct fm_error *error)
{
	return parse_whole(text, time_units, "a time such as 50us, 200ms or 2s", " of nanoseconds",
			   ns, error);
}

static bool cut_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text);

	if (length < strlen(suffix) || strcasecmp(text + length - strlen(suffix), suffix) != 0)
		return false;
	text[length - strlen(suffix)] = '\0';
	return true;
}

static bool rate_of(double value, const char *counted, struct fm_rate *rate)
{
	if (strcmp(counted, "B") == 0 || is_one_of(counted, " byte bytes "))
		*rate = (struct fm_rate){value * 8, true};
	else if (is_one_of(counted, " b bit bits "))
		*rate = (struct fm_rate){value, true};
	else if (is_one_of(counted, "  op ops msg msgs hz "))
		*rate = (struct fm_rate){value, false};
	else
		return false;
	return true;
}

static bool split_rate(double value, const char *unit, struct fm_rate *rate)
{
	static const char prefixes[] = "kmgt";

	if (rate_of(value, unit, rate))
		return true;

	const char *prefix = strchr(prefixes, tolower((unsigned char)unit[0]));

	if (!prefix)
		return false;

	bool binary = tolower((unsigned char)unit[1]) == 'i';
	double factor = pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));

	return rate_of(value * factor, unit + 1 + binary, rate);
}

int fm_parse_rate(const char *text, struct fm_rate *rate, struct fm_error *error)
{
	struct quantity quantity;
	struct fm_rate parsed;

	if (split_quantity(text, &quantity)) {
		if (is_one_of(quantity.unit, " m g t "))
			return fm_fail(error, FM_BAD_INPUT,
				       "'%.64s' could be operations or bits; add /s or b/s", text);
		if (!cut_suffix(quantity.unit, "/s") && !cut_suffix(quantity.unit, "/sec") &&
		    strcasestr(quantity.unit, "bps"))
			cut_suffix(quantity.unit, "ps");
		if (split_rate(quantity.value, quantity.unit, &parsed) &&
		    isfinite(parsed.per_second)) {
			*rate = parsed;
			return 0;
		}
	}
	return fm_fail(error, FM_BAD_INPUT, "'%.64s' is not a rate such as 1000/s, 5Gb/s or 1GB/s",
		       text);
}

int fm_parse_fraction(const char *text, double *fraction, struct fm_error *error)
{
	struct quantity quantity;

	if (!split_quantity(text, &quantity) || !is_one_of(quantity.unit, "  % ") ||
	    !isfinite(quantity.value) || (!quantity.unit[0] && quantity.value >= 1))
		return fm_fail(error, FM_BAD_INPUT,
			       "'%.64s' is not a percentage or fraction such as 2%% or 0.02", text);
	*fraction = quantity.unit[0] ? quantity.value / 100 : quantity.value;
	return 0;
}

struct fm_text fm_show_size(uint64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
	struct fm_text shown;
	size_t unit = 0;

	for (; bytes != 0 && bytes % KIB == 0 && unit + 1 < FM_COUNT(units); unit++)
		bytes /= KIB;
	fm_print(shown.text, sizeof(shown.text), "%" PRIu64 " %s", bytes, units[unit]);
	return shown;
}

/* Three significant digits. Each unit is a thousand of the one before, and NULL ends them. */
static struct fm_text show_scaled(double value, const char *const *units)
{
	struct fm_text shown = {"-"};

	if (!isfinite(value))
		return shown;
	for (; fabs(value) >= 999.5 && units[1]; units++)
		value /= 1000;

	int decimals = (fabs(value) < 99.95) + (fabs(value) < 9.995);

	fm_print(shown.text, sizeof(shown.text), "%.*f %s", value == 0 ? 0 : decimals, value,
		 *units);
	return shown;
}

struct fm_text fm_show_time(double ns)
{
	return show_scaled(ns, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

struct fm_text fm_show_rate(double ops_per_second)
{
	return show_scaled(ops_per_second, (const char *const[]){"/s", "k/s", "M/s", "G/s", NULL});
}

struct fm_text fm_show_bandwidth(double bytes_per_second)
{
	return show_scaled(bytes_per_second,
			   (const char *const[]){"B/s", "kB/s", "MB/s", "GB/s", "TB/s", NULL});
}

struct fm_text fm_show_bit_rate(double bits_per_second)
{
	return show_scaled(bits_per_second,
			   (const char *const[]){"b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s", NULL});
}

const char *const fm_units_names[] = {"auto", "bits", "bytes", NULL};

struct fm_text fm_show_bandwidth_in(enum fm_units units, double bytes_per_second)
{
	return units == FM_UNITS_BITS ? fm_show_bit_rate(8 * bytes_per_second)
				      : fm_show_bandwidth(bytes_per_second);
}

struct fm_text fm_show_memory(uint64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
	double value = (double)bytes;
	struct fm_text shown;
	size_t unit = 0;

	for (; value >= 999.5; unit++)
		value /= 1024;
	fm_print(shown.text, sizeof(shown.text), "%.3g %s", value, units[unit]);
	return shown;
}
