#include "report/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct range {
	uint32_t first, last;
};

/* Controls, line separators, marks that change the direction of text, and what XML forbids. */
static const struct range unsafe[] = {
	{0, 0x1f},	  {0x7f, 0x9f},	    {0x200e, 0x200f},
	{0x2028, 0x202e}, {0x2066, 0x2069}, {0xfffe, 0xffff},
};
static const struct range narrow[] = {{0x300, 0x36f}, {0x200b, 0x200d}, {0xfe00, 0xfe0f}};
static const struct range wide[] = {
	{0x1100, 0x115f}, {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
	{0xf900, 0xfaff}, {0xff00, 0xff60}, {0x1f300, 0x3fffd},
};

static bool among(uint32_t code, const struct range *ranges, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (code >= ranges[i].first && code <= ranges[i].last)
			return true;
	return false;
}

/* The length of the character at the start of the text, or 0 if it is not UTF-8. */
static size_t decode(const char *text, uint32_t *code)
{
	static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)text;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code >= 0xf8)
		return 0;

	size_t length = 2U + (*code >= 0xe0) + (*code >= 0xf0);

	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3fU);
	}
	bool surrogate = *code >= 0xd800 && *code <= 0xdfff;

	return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

char *fm_plain(const char *text)
{
	char *plain = fm_alloc(4 * strlen(text) + 1, 1);
	char *end = plain;

	while (*text) {
		uint32_t code;
		size_t length = decode(text, &code);

		if (length > 0 && !among(code, unsafe, FM_COUNT(unsafe))) {
			end = mempcpy(end, text, length);
			text += length;
		} else {
			fm_print(end, 5, "\\x%02x", (unsigned char)*text++);
			end += 4;
		}
	}
	return plain;
}

void fm_write_plain(FILE *out, const char *text)
{
	char *plain = fm_plain(text);

	fputs(plain, out);
	free(plain);
}

void fm_write_html(FILE *out, const char *text)
{
	char *plain = fm_plain(text);

	for (const char *at = plain; *at; at++)
		if (strchr("<>&\"'", *at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
	free(plain);
}

/* Takes characters while they fit. Gives their bytes, and leaves the unused room. */
static size_t take(const char *plain, size_t *room)
{
	size_t bytes = 0;

	while (plain[bytes]) {
		uint32_t code;
		size_t length = decode(plain + bytes, &code);
		size_t width = 1U + among(code, wide, FM_COUNT(wide)) -
			       among(code, narrow, FM_COUNT(narrow));

		if (width > *room)
			break;
		*room -= width;
		bytes += FM_MAX(length, 1U);
	}
	return bytes;
}

size_t fm_text_width(const char *plain)
{
	size_t room = SIZE_MAX;

	take(plain, &room);
	return SIZE_MAX - room;
}

size_t fm_text_fit(const char *plain, size_t width)
{
	return take(plain, &width);
}

size_t fm_text_line(const char *plain, size_t width)
{
	size_t length = fm_text_fit(plain, width);
	const char *space = plain[length] ? memrchr(plain, ' ', length + 1) : NULL;

	return space && space > plain ? (size_t)(space - plain) : length;
}

/* Long names often differ only at their ends. */
struct fm_phrase fm_text_shortened(const char *text, size_t width)
{
	char *plain = fm_plain(text);
	size_t whole = fm_text_width(plain);
	struct fm_phrase shown = fm_phrase("%s", plain);

	if (whole > width) {
		const char *end = plain + fm_text_fit(plain, whole - (width - 3) / 2 + 1);
		size_t start = fm_text_fit(plain, width - 3 - fm_text_width(end));

		shown = fm_phrase("%.*s...%s", (int)start, plain, end);
	}
	free(plain);
	return shown;
}

static void mark_cut(struct fm_phrase *phrase)
{
	size_t end = sizeof(phrase->text) - sizeof("...");

	while (end > 0 && (phrase->text[end] & 0xc0) == 0x80)
		end--;
	fm_copy(phrase->text + end, sizeof("..."), "...");
}

struct fm_phrase fm_phrase(const char *format, ...)
{
	struct fm_phrase phrase;
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(phrase.text, sizeof(phrase.text), format, arguments);

	va_end(arguments);
	if (length >= (int)sizeof(phrase.text))
		mark_cut(&phrase);
	return phrase;
}

void fm_phrase_add(struct fm_phrase *phrase, const char *separator, const char *item)
{
	if (*item)
		*phrase = fm_phrase("%s%s%s", phrase->text, phrase->text[0] ? separator : "", item);
}

struct fm_phrase fm_phrase_of(const json_t *value)
{
	if (!value || json_is_null(value))
		return fm_phrase("%s", "");
	if (json_is_string(value))
		return fm_phrase("%s", json_string_value(value));

	char *dump = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(12));
	struct fm_phrase phrase = fm_phrase("%s", dump ? dump : "");

	free(dump);
	return phrase;
}

struct fm_phrase fm_show_change(double change)
{
	if (isnan(change))
		return fm_phrase("%s", "");
	if (change >= 1000)
		return fm_phrase(">1000x");
	if (change >= 9)
		return fm_phrase("%.0fx", change + 1);
	return fm_phrase("%+.*f%%", fabs(change) < 0.1995, 100 * change);
}

struct fm_text fm_show_date(enum fm_date_form form, double seconds)
{
	const time_t time = (time_t)seconds;
	struct fm_text shown = {""};
	struct tm utc;

	if (!gmtime_r(&time, &utc))
		return shown;
	strftime(shown.text, sizeof(shown.text),
		 form == FM_DATE_MONTH	  ? "%b %Y"
		 : form == FM_DATE_DAY	  ? "%b %d"
		 : form == FM_DATE_MINUTE ? "%H:%M"
		 : form == FM_DATE_SECOND ? "%H:%M:%S"
					  : "%Y-%m-%d %H:%M",
		 &utc);
	return shown;
}

enum fm_unit fm_unit_in(enum fm_units units, enum fm_unit unit)
{
	if (units == FM_UNITS_AUTO || (unit != FM_UNIT_BANDWIDTH && unit != FM_UNIT_BANDWIDTH_BITS))
		return unit;
	return units == FM_UNITS_BITS ? FM_UNIT_BANDWIDTH_BITS : FM_UNIT_BANDWIDTH;
}

struct fm_text fm_show(enum fm_unit unit, double value)
{
	struct fm_text shown = {""};

	if (!(value >= 0 && value < 0x1p63))
		return shown;
	switch (unit) {
	case FM_UNIT_SIZE:
		return fm_show_size((uint64_t)value);
	case FM_UNIT_NS:
		return fm_show_time(value);
	case FM_UNIT_SECONDS:
		return fm_show_time(value * 1e9);
	case FM_UNIT_RATE:
		return fm_show_rate(value);
	case FM_UNIT_BANDWIDTH:
		return fm_show_bandwidth(value);
	case FM_UNIT_BANDWIDTH_BITS:
		return fm_show_bit_rate(8 * value);
	case FM_UNIT_BIT_RATE:
		return fm_show_bit_rate(value);
	case FM_UNIT_DATE:
		return fm_show_date(FM_DATE_WHOLE, value);
	case FM_UNIT_COUNT:
		fm_print(shown.text, sizeof(shown.text), "%.0f", value);
		break;
	case FM_UNIT_PERCENT:
		fm_print(shown.text, sizeof(shown.text), "%.*f%%", value < 0.0995, 100 * value);
		break;
	case FM_UNIT_RATIO:
		fm_print(shown.text, sizeof(shown.text), "%.*fx",
			 (value < 99.95) + (value < 9.995) + (value < 0.0995), value);
		break;
	}
	return shown;
}
