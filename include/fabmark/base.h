/* Memory and text helpers. Running out of heap ends the process with a message. */
#ifndef FABMARK_BASE_H
#define FABMARK_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fabmark/error.h"

#define FM_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define FM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define FM_MAX(a, b) ((a) > (b) ? (a) : (b))
#define FM_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FM_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum { FM_CACHE_LINE = 64 };

static inline uint64_t fm_round_up(uint64_t value, uint64_t multiple)
{
	return (value + multiple - 1) / multiple * multiple;
}

/* Zeroed. All three results go to free(). */
void *fm_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *fm_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *fm_format(const char *format, ...) FM_PRINTF(1, 2) __attribute__((returns_nonnull));

/* Both cut the text to fit, and always end it. fm_copy takes NULL for "". */
void fm_print(char *buffer, size_t size, const char *format, ...) FM_PRINTF(3, 4);
void fm_copy(char *buffer, size_t size, const char *text);

static inline const char *fm_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
