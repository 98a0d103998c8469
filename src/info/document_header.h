/* What the documents of `info` and `doctor` have in common. */
#ifndef FABMARK_INFO_DOCUMENT_H
#define FABMARK_INFO_DOCUMENT_H

#include "fabmark/result.h"

struct fm_document_header {
	int64_t format;
	char *version, *command;
	char *host; /* Absent for another machine's topology. */
	char *libfabric;
};

FM_DECLARE_SCHEMA(fm_document_header);

void fm_document_set_header(struct fm_document_header *header, enum fm_command command);

/* Shows a document, and writes it where --json says. Takes over `json`, its encoding. */
int fm_document_publish(const void *document, fm_render_fn *show, json_t *json,
			const struct fm_options *options, struct fm_error *error);

#endif
