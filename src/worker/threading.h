/* Keeping glibc's fast paths for single-threaded processes. */
#ifndef FABMARK_WORKER_THREADING_H
#define FABMARK_WORKER_THREADING_H

#include "fabmark/base.h"

/* True also where the C library does not tell. */
bool fm_process_has_had_threads(void);

/* Executes this program again, as a worker on that socket. Returns only if it cannot. */
void fm_worker_start_afresh(int socket);

#endif
