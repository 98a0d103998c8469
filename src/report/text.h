/* Text from users and peers stays text, and numbers read the same in every rendering. */
#ifndef FABMARK_REPORT_TEXT_H
#define FABMARK_REPORT_TEXT_H

#include "fabmark/json.h"
#include "fabmark/result.h"

/* A copy, to be freed, in which controls and bytes that are not UTF-8 read like \x1b. */
char *fm_plain(const char *text);

/* Terminal columns taken by plain text, and the bytes of it that fit into so many. */
size_t fm_text_width(const char *plain);
size_t fm_text_fit(const char *plain, size_t width);
/* Likewise, but up to the last space if not all of it fits. */
size_t fm_text_line(const char *plain, size_t width);

/* Makes text plain, and safe in an HTML or XML element or a quoted attribute. */
void fm_write_html(FILE *out, const char *text);

/* A short text, returned by value so that a call can stand among printf's arguments. */
struct fm_phrase {
	char text[512];
};

struct fm_phrase fm_phrase(const char *format, ...) FM_PRINTF(1, 2);

/* Appends an item that is not empty, after the separator unless it is the first. */
void fm_phrase_add(struct fm_phrase *phrase, const char *separator, const char *item);

/* Plain, and in at most `width` columns, which is 4 or more. Its middle goes first. */
struct fm_phrase fm_text_shortened(const char *text, size_t width);

/* Any value as a person would type it; "" for null. */
struct fm_phrase fm_phrase_of(const json_t *value);

enum fm_unit {
	FM_UNIT_COUNT,
	FM_UNIT_SIZE,
	FM_UNIT_NS,
	FM_UNIT_SECONDS,
	FM_UNIT_RATE,
	/* Both take bytes per second. They show bytes and bits, unless --units says otherwise. */
	FM_UNIT_BANDWIDTH,
	FM_UNIT_BANDWIDTH_BITS,
	FM_UNIT_BIT_RATE, /* Bits per second, such as a link's speed. --units leaves it alone. */
	FM_UNIT_PERCENT,  /* Of a fraction. */
	FM_UNIT_RATIO,
	FM_UNIT_DATE, /* Seconds since 1970, as "2026-03-14 02:00" in UTC. */
};

/* "" for NAN or a negative value. */
struct fm_text fm_show(enum fm_unit unit, double value);

/* Of a fraction: "-4.2%", or "12x" for a large rise. "" for NAN. */
struct fm_phrase fm_show_change(double change);

enum fm_date_form { FM_DATE_WHOLE, FM_DATE_MONTH, FM_DATE_DAY, FM_DATE_MINUTE, FM_DATE_SECOND };

/* Seconds since 1970, in UTC: "2026-03-14 02:00", "Mar 2026", "Mar 14", "02:00", "02:00:30". */
struct fm_text fm_show_date(enum fm_date_form form, double seconds);

/* The unit that --units makes of one. Tables and charts apply it by themselves. */
enum fm_unit fm_unit_in(enum fm_units units, enum fm_unit unit);

static inline struct fm_text fm_show_in(enum fm_units units, enum fm_unit unit, double value)
{
	return fm_show(fm_unit_in(units, unit), value);
}

static inline struct fm_text fm_show_count(int64_t count)
{
	return fm_show(FM_UNIT_COUNT, fm_real(count));
}

static inline struct fm_text fm_show_bytes(int64_t size)
{
	return fm_show(FM_UNIT_SIZE, fm_real(size));
}

#endif
