/* What rows have in common is said once; what tells them apart becomes columns and labels. */
#ifndef FABMARK_REPORT_TRAITS_H
#define FABMARK_REPORT_TRAITS_H

#include "report/page.h"

static inline bool fm_json_row_ok(const json_t *row)
{
	return fm_text_is(row, "status", "ok");
}

/* "tcp+rxm/rdm", as --provider takes it, from anything with a provider and an endpoint. */
struct fm_phrase fm_stack_of(const json_t *row);

/* How a row ran, as against what was asked for: "device lo, depth 64, ...". A bit for each. */
#define FM_DEVICE_CONDITION 1U
struct fm_phrase fm_row_conditions(const json_t *row, unsigned which);

/* Those in which some of the rows that ran differ. */
unsigned fm_conditions_varying(const json_t *rows);

/* The name, provider, operation, size and swept settings of some rows. */
struct fm_traits {
	json_t *values; /* By header, how many rows have each value. */
	size_t row_count;
};

struct fm_traits fm_traits_survey(const json_t *rows);
void fm_traits_free(struct fm_traits *traits);
bool fm_traits_vary(const struct fm_traits *traits, const char *header);

/* The values that all rows share, between commas. */
struct fm_phrase fm_traits_common(const struct fm_traits *traits);

/* The row's values of the traits that vary, but for one header if that is not NULL. */
struct fm_phrase fm_traits_label(const struct fm_traits *traits, const json_t *row,
				 const char *except);

/* All of a row's traits. */
struct fm_phrase fm_row_title(const json_t *row);

/* The row's label, or its title if nothing varies. */
struct fm_phrase fm_traits_subject(const struct fm_traits *traits, const json_t *row);

/* What sets some rows apart from all that were surveyed: "udp/dgram, 2 KiB to 1 MiB". */
struct fm_phrase fm_traits_label_group(const struct fm_traits *traits, const json_t *rows);

/* Adds a key cell for each trait that varies. With a NULL row they are blank. */
void fm_traits_cells(const struct fm_traits *traits, const json_t *row, struct fm_table *table);

#endif
