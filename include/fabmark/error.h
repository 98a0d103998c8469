/* Errors are made once, where they are found, and printed once, by the command. */
#ifndef FABMARK_ERROR_H
#define FABMARK_ERROR_H

#include <stddef.h>

#define FM_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

enum fm_fault {
	FM_NO_FAULT,
	FM_BAD_INPUT,	/* The user's flags or files: exit status 2. */
	FM_UNSUPPORTED, /* This provider or host cannot do it: the case is skipped. */
	FM_FAILED,
	FM_INTERRUPTED,
};

struct fm_error {
	enum fm_fault fault;
	char text[1024]; /* The cause, then what to try. */
};

void fm_error_set(struct fm_error *error, enum fm_fault fault, const char *format, ...)
	FM_PRINTF(3, 4);

/* Fills in the error and gives -1, which is how every function that takes an error fails. */
#define fm_fail(...) (fm_error_set(__VA_ARGS__), -1)

/* Puts "PLACE: " before the text. */
void fm_error_locate(struct fm_error *error, const char *format, ...) FM_PRINTF(2, 3);

/* Puts "; ADVICE" after the text. */
void fm_error_advise(struct fm_error *error, const char *format, ...) FM_PRINTF(2, 3);

enum { FM_MAX_NOTICES = 16 };

/* What was changed or is doubtful about a case that still ran. Starts zeroed. */
struct fm_notices {
	size_t count;
	struct fm_notice {
		char code[32]; /* Stable, in lower case with hyphens. */
		char text[288];
	} items[FM_MAX_NOTICES];
};

/* Keeps the first notice of each code. */
void fm_notice(struct fm_notices *notices, const char *code, const char *format, ...)
	FM_PRINTF(3, 4);

#endif
