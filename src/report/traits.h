/* What rows have in common is said once. What tells them apart becomes columns and labels. */
#ifndef FABMARK_REPORT_TRAITS_H
#define FABMARK_REPORT_TRAITS_H

#include "report/page.h"
#include "report/wording.h"

/* The name, provider, operation, size and swept settings of some rows. */
struct fm_traits {
	struct fm_groups headers; /* Within each, a group per value, to count its rows. */
	size_t row_count;
};

struct fm_traits fm_traits_survey(const struct fm_selection *rows);
void fm_traits_free(struct fm_traits *traits);
bool fm_traits_vary(const struct fm_traits *traits, const char *header);

/* The values that all rows share, separated by commas. */
struct fm_phrase fm_traits_common(const struct fm_traits *traits);

/* The row's values of the traits that vary, leaving out `except` unless that is NULL. */
struct fm_phrase fm_traits_label(const struct fm_traits *traits, const struct fm_row *row,
				 const char *except);

/* All of a row's traits. */
struct fm_phrase fm_row_title(const struct fm_row *row);

/* The row's label, or its title if nothing varies. */
struct fm_phrase fm_traits_subject(const struct fm_traits *traits, const struct fm_row *row);

/* What sets some rows apart from all that were surveyed: "udp/dgram, 2 KiB to 1 MiB". */
struct fm_phrase fm_traits_label_group(const struct fm_traits *traits,
				       const struct fm_selection *rows);

/* Adds a key cell for each trait that varies. With a NULL row they are blank. */
void fm_traits_cells(const struct fm_traits *traits, const struct fm_row *row,
		     struct fm_table *table);

/* A row with only the traits of a load curve or a search. It borrows their texts. */
struct fm_row fm_row_of_work(const struct fm_work *work);
struct fm_phrase fm_work_title(const struct fm_work *work);

#endif
