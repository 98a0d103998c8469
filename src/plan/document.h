/* A YAML file as JSON whose scalars are all strings, with the line that each value came from. */
#ifndef FABMARK_PLAN_DOCUMENT_H
#define FABMARK_PLAN_DOCUMENT_H

#include <jansson.h>

#include "fabmark/base.h"

enum {
	FM_MAX_FILE_SIZE = 1 << 20,
	FM_MAX_EXPANDED_SIZE = 2 << 20, /* With aliases expanded. */
	FM_MAX_NESTING = 16,
};

struct fm_document {
	const char *path; /* NULL if there is no file to name in errors. */
	json_t *root;
	json_t *lines; /* By a value's address; NULL if there is no file. */
};

/* Free the document even if this fails. */
int fm_document_parse(const char *path, const char *text, size_t size, struct fm_document *document,
		      struct fm_error *error);
void fm_document_free(struct fm_document *document);

/* The program that unpacks a file with these first bytes, or NULL if it is not compressed. */
const char *fm_unpacker_for(const char *start, size_t size);

/* "FILE:LINE" of a value, which the caller frees; NULL if the document is no file. */
char *fm_document_place(const struct fm_document *document, const json_t *value);

/* Puts "FILE:LINE: " before the error's text. */
void fm_document_locate(const struct fm_document *document, const json_t *value,
			struct fm_error *error);

/* Like fm_fail, for bad input at a value. */
#define fm_fail_at(document, value, error, ...) \
	(fm_error_set(error, FM_BAD_INPUT, __VA_ARGS__), \
	 fm_document_locate(document, value, error), -1)

#endif
