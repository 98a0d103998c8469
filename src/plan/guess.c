/* Keys as people spell them, and suggestions for those that they misspell. */
#include <ctype.h>
#include <string.h>

#include "table.h"

enum { LONGEST = 40 };

static int folded(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

bool fm_same_key(const char *a, const char *b)
{
	for (; *a && folded(*a) == folded(*b); a++)
		b++;
	return *a == *b;
}

const json_t *fm_member(const json_t *mapping, const char *name)
{
	const char *key = NULL;
	json_t *value = NULL;

	json_object_foreach((json_t *)mapping, key, value)
		if (fm_same_key(key, name))
			return value;
	return NULL;
}

const char *fm_key_among(const char *const *keys, const char *key)
{
	while (*keys && !fm_same_key(*keys, key))
		keys++;
	return *keys;
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[LONGEST + 1][LONGEST + 1] = {{0}};

	for (size_t i = 0; i <= LONGEST; i++)
		cost[i][0] = cost[0][i] = i;
	for (size_t i = 1; i <= a_length; i++) {
		for (size_t j = 1; j <= b_length; j++) {
			size_t best = cost[i - 1][j - 1] + (folded(a[i - 1]) != folded(b[j - 1]));

			best = FM_MIN(best, FM_MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && folded(a[i - 1]) == folded(b[j - 2]) &&
			    folded(a[i - 2]) == folded(b[j - 1]))
				best = FM_MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void fm_guess_offer(struct fm_guess *guess, const char *candidate)
{
	size_t length = strlen(guess->word);
	size_t candidate_length = strlen(candidate);

	if (length > LONGEST || candidate_length > LONGEST)
		return;

	size_t distance = edit_distance(guess->word, length, candidate, candidate_length);
	bool contained = FM_MIN(length, candidate_length) >= 3 &&
			 (strcasestr(candidate, guess->word) || strcasestr(guess->word, candidate));

	if ((contained || distance <= (length + 1) / 3) &&
	    (!guess->best || distance < guess->distance)) {
		guess->best = candidate;
		guess->distance = distance;
	}
}

void fm_guess_offer_all(struct fm_guess *guess, const char *const *candidates)
{
	for (; *candidates; candidates++)
		fm_guess_offer(guess, *candidates);
}

void fm_guess_advise(const struct fm_guess *guess, const char *prefix, const char *otherwise,
		     struct fm_error *error)
{
	if (guess->best)
		fm_error_advise(error, "did you mean %s%s?", prefix, guess->best);
	else
		fm_error_advise(error, "%s", otherwise);
}

void fm_join(const char *const *names, const char *separator, char *text, size_t size)
{
	text[0] = '\0';
	for (size_t i = 0; names[i]; i++)
		fm_print(text + strlen(text), size - strlen(text), "%s%s", i ? separator : "",
			 names[i]);
}
