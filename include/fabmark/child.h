/* Child processes that ask a driver a question, so that its crash or hang harms nothing else. */
#ifndef FABMARK_CHILD_H
#define FABMARK_CHILD_H

#include <sys/types.h>

#include "fabmark/base.h"

/* It answers in records of one size. They must be smaller than PIPE_BUF, to arrive whole. */
struct fm_child {
	pid_t pid; /* 0 in the child itself. */
	int pipe;
	/* Called several times a second while the parent waits. It may be NULL. */
	void (*beat)(void *argument);
	void *argument;
};

/* Returns in both processes, as fork does. The child dies with its parent. */
int fm_child_start(struct fm_child *child, struct fm_error *error);
/* In the child, which exits if nobody listens. */
void fm_child_tell(const struct fm_child *child, const void *record, size_t size);
/* Gives NULL if a record came, and otherwise what the child did instead: "crashed" or "hung". */
const char *fm_child_hear(const struct fm_child *child, void *record, size_t size,
			  uint64_t deadline);
/* Kills and reaps it. One that is stuck in a driver is given up after a second. */
void fm_child_end(const struct fm_child *child);

#endif
