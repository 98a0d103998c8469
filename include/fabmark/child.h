/* Child processes that ask a driver a question, so that its crash or hang harms nothing else. */
#ifndef FABMARK_CHILD_H
#define FABMARK_CHILD_H

#include <sys/types.h>

/* Kills and reaps it. One that is stuck in a driver is given up after a second. */
void fm_end_child(pid_t pid);

#endif
