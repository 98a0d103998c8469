/* Rows that wait to be written, as JSON in a temporary file that has no name. */
#ifndef FABMARK_RESULT_SPOOL_H
#define FABMARK_RESULT_SPOOL_H

#include <stdio.h>

#include "fabmark/row.h"

/* Where a row's text is, and what has been decided about the row since it was put there. */
struct fm_spooled {
	uint64_t offset;
	uint32_t length;
	uint8_t finding;
	bool remeasured, judged;
};

struct fm_spool {
	FM_LIST(struct fm_spooled) rows; /* The result's, in order. */
	int file;			 /* -1 until the texts have outgrown the memory. */
	uint64_t in_file;
	FM_LIST(char) recent; /* The texts that follow those in the file. */
};

struct fm_spool *fm_spool_new(void);
/* Takes NULL. */
void fm_spool_free(struct fm_spool *spool);

/* If the file cannot be written, the text stays in memory. */
struct fm_spooled fm_spool_put(struct fm_spool *spool, const char *text, size_t length);
/* Puts it as the result will have it, so that its length is that in the result. */
struct fm_spooled fm_spool_put_row(struct fm_spool *spool, const struct fm_row *row);

/* Makes it the next of the rows. */
void fm_spool_list(struct fm_spool *spool, struct fm_spooled spooled);

/* The text as it was put; the caller releases it. */
json_t *fm_spool_json(const struct fm_spool *spool, struct fm_spooled spooled);
/* Starts `row`. */
void fm_spool_row(const struct fm_spool *spool, struct fm_spooled spooled, struct fm_row *row);

/* write.c: as an element of `results`. */
void fm_write_row(FILE *out, const struct fm_row *row);

#endif
