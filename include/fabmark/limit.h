/* Naming the limit of the system that a call ran into. */
#ifndef FABMARK_LIMIT_H
#define FABMARK_LIMIT_H

#include "fabmark/base.h"

/* Sets "cannot AIM: CAUSE", and the limit that the errno points to, if there is one. */
void fm_limit_explain(struct fm_error *error, const char *aim, int failure);

static inline int fm_limit_fail(struct fm_error *error, const char *aim, int failure)
{
	fm_limit_explain(error, aim, failure);
	return -1;
}

/* Fails in that way unless so many more descriptors can be opened. */
int fm_limit_check_descriptors(int count, const char *aim, struct fm_error *error);

#endif
