/* Where a result comes from, in few enough words to go on every line of a file. */
#ifndef FABMARK_REPORT_ORIGIN_H
#define FABMARK_REPORT_ORIGIN_H

#include "fabmark/result.h"

struct fm_origin {
	char *started;
	/* Each host once. Many become one word, such as node[001-512], or end with "...". */
	struct fm_texts hosts;
	int64_t host_count;
	json_t *tags;
};

FM_DECLARE_SCHEMA(fm_origin);

/* Free it with FM_CLEAR. */
struct fm_origin fm_origin_of(const struct fm_result *result);

/* The hosts, separated by spaces. The caller frees the text. */
char *fm_host_words(const struct fm_origin *origin);

/* KEY=VALUE for each tag, separated by spaces and quoted as for a shell. The caller frees it. */
char *fm_tag_words(const json_t *tags);

#endif
