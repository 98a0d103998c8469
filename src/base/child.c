#include "fabmark/child.h"

#include <signal.h>
#include <sys/wait.h>

#include "fabmark/clock.h"

void fm_end_child(pid_t pid)
{
	uint64_t deadline = fm_monotonic() + FM_SECOND;

	kill(pid, SIGKILL);
	while (waitpid(pid, NULL, WNOHANG) == 0 && fm_monotonic() < deadline)
		fm_sleep(FM_MILLISECOND / 4);
}
