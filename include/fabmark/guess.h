/* Suggestions for what users misspell. */
#ifndef FABMARK_GUESS_H
#define FABMARK_GUESS_H

#include "fabmark/error.h"

/* Finds the candidate nearest to a misspelt word. Starts with only `word` set. */
struct fm_guess {
	const char *word, *best;
	size_t distance;
};

void fm_guess_offer(struct fm_guess *guess, const char *candidate);
void fm_guess_offer_all(struct fm_guess *guess, const char *const *candidates);
/* Adds "did you mean" to the error, or else `otherwise`. */
void fm_guess_advise(const struct fm_guess *guess, const char *prefix, const char *otherwise,
		     struct fm_error *error);

#endif
