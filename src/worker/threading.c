/*
 * Until a process starts its first thread, glibc leaves the atomic instructions out of its locks
 * and system calls. They never go away again, and a forked child inherits them.
 */
#include "worker/threading.h"

#include <fcntl.h>
#include <unistd.h>
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

#include "fabmark/protocol.h"

bool fm_process_has_had_threads(void)
{
#if __has_include(<sys/single_threaded.h>)
	return !__libc_single_threaded;
#else
	return true;
#endif
}

void fm_worker_start_afresh(int socket)
{
	char number[16];

	fm_print(number, sizeof(number), "%d", socket);
	fcntl(socket, F_SETFD, 0);
	execl("/proc/self/exe", "fabmark", FM_WORKER_ARGUMENT, number, NULL);
}
