/* Lists of names for placement's messages. */
#ifndef FABMARK_TOPOLOGY_WORDS_H
#define FABMARK_TOPOLOGY_WORDS_H

#include "fabmark/offer.h"

/* "a, b, c", without repeats. A list that is too long ends with "...". */
struct fm_words {
	char text[256];
};

void fm_words_add(struct fm_words *words, const char *format, ...) FM_PRINTF(2, 3);
const char *fm_words_or_none(const struct fm_words *words);

/* The offer's stack as users type it. */
struct fm_words fm_words_of_stack(const struct fm_offer *offer);

#endif
