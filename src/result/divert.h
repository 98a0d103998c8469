/*
 * Spares the JSON library from holding a whole result. It stands between the file and the library,
 * and takes out each object of the document's two long arrays, to be parsed on its own. The library
 * sees {} and the same line ends in its place. An object that does not parse is left in, so every
 * fault of syntax is still the library's to find and to word.
 */
#ifndef FABMARK_RESULT_DIVERT_H
#define FABMARK_RESULT_DIVERT_H

#include "fabmark/schema.h"

enum fm_long_array { FM_ARRAY_OTHER, FM_ARRAY_RESULTS, FM_ARRAY_PAIRS };

struct fm_bytes {
	FM_ITEMS(char);
};

/* Starts zeroed but for the first three. */
struct fm_diverter {
	json_load_callback_t read;
	void (*take)(void *context, enum fm_long_array array, const json_t *object,
		     const struct fm_bytes *text);
	void *context; /* For both. */

	size_t passed; /* Bytes that the library has been given. */
	struct fm_bytes ready, object;
	size_t ready_passed, depth;
	bool in_string, escaped, in_object, stopped;
	char key[16]; /* The latest text at the top level. */
	size_t key_length;
	enum fm_long_array array;
};

/* For json_load_callback, with the diverter as its data. */
size_t fm_divert_read(void *buffer, size_t size, void *data);
void fm_diverter_free(struct fm_diverter *diverter);

#endif
