/* Small text files as people save them: key files and host lists. */
#ifndef FABMARK_CONTROL_TEXTFILE_H
#define FABMARK_CONTROL_TEXTFILE_H

#include "fabmark/base.h"

/* The text, without a byte-order mark and with plain line feeds, or NULL. The caller frees it. */
char *fm_textfile_read(const char *path, size_t limit, struct fm_error *error);

#endif
