/* The secret that both ends of a connection prove they hold. */
#ifndef FABMARK_CONTROL_KEY_H
#define FABMARK_CONTROL_KEY_H

#include <limits.h>

#include "fabmark/base.h"

enum { FM_KEY_MIN_CHARACTERS = 32, FM_KEY_MAX_BYTES = 4096, FM_KEY_MADE_LENGTH = 64 };

struct fm_key {
	char text[FM_KEY_MAX_BYTES + 1];
	char path[PATH_MAX]; /* "" for a one-time key. */
};

int fm_key_generate(struct fm_key *key, struct fm_error *error);

/*
 * Reads the key at `path`, or with NULL the one in the user's config folder. That one is made if it
 * is missing; a named one only if `create` is set.
 */
int fm_key_load(const char *path, bool create, struct fm_key *key, struct fm_error *error);

/* Whether fm_key_load could read or make the key in the config folder. It makes nothing. */
int fm_key_check(struct fm_error *error);

#endif
