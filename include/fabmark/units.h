/* Quantities as people type and read them. Parsers fail with FM_BAD_INPUT. */
#ifndef FABMARK_UNITS_H
#define FABMARK_UNITS_H

#include <math.h>

#include "fabmark/base.h"

struct fm_rate {
	double per_second; /* 0 for none. */
	bool in_bits;	   /* Otherwise operations. */
};

int fm_parse_count(const char *text, uint64_t *count, struct fm_error *error);
int fm_parse_size(const char *text, uint64_t *bytes, struct fm_error *error);
/* A bare number is seconds. */
int fm_parse_time(const char *text, uint64_t *ns, struct fm_error *error);
int fm_parse_rate(const char *text, struct fm_rate *rate, struct fm_error *error);
/* "2%" or "0.02". */
int fm_parse_fraction(const char *text, double *fraction, struct fm_error *error);

/* One direction's share of a link's speed, which is in bits per second. NAN if that is 0. */
static inline double fm_link_share(double bytes_per_second, double link_speed)
{
	return link_speed > 0 ? 8 * bytes_per_second / link_speed : NAN;
}

/* --units. With auto, each table and chart shows bandwidth in the unit that is usual for it. */
enum fm_units { FM_UNITS_AUTO, FM_UNITS_BITS, FM_UNITS_BYTES };
extern const char *const fm_units_names[];

/* Returned by value, so that a call can stand among printf's arguments. */
struct fm_text {
	char text[32];
};

struct fm_text fm_show_size(uint64_t bytes);		   /* "4 KiB", "1472 B": exact */
struct fm_text fm_show_memory(uint64_t bytes);		   /* "1.5 GiB": rounded */
struct fm_text fm_show_time(double ns);			   /* "731 ns", "6.21 us" */
struct fm_text fm_show_rate(double ops_per_second);	   /* "1.85 M/s" */
struct fm_text fm_show_bandwidth(double bytes_per_second); /* "13.3 GB/s": decimal */
struct fm_text fm_show_bit_rate(double bits_per_second);   /* "100 Gb/s" */
/* In bytes, unless the units are bits. */
struct fm_text fm_show_bandwidth_in(enum fm_units units, double bytes_per_second);

#endif
