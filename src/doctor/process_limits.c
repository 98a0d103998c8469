/* What a host lets a process have. */
#include "doctor/doctor.h"
#include "report/text.h"

enum {
	AMPLE_LOCKED_BYTES = 1 << 30,
	/* With less, not even `bandwidth` with its defaults is sure to start. */
	LEAST_LOCKED_BYTES = 8 << 20,
	AMPLE_FILES = 1024,
	AMPLE_PROCESSES = 256,
};

static void check_locked_memory(struct fm_checkup *checkup, const struct fm_locked_bytes *locked)
{
	double limit = fm_real(locked->bytes.limit);
	struct fm_text amount =
		isnan(limit) ? (struct fm_text){"any amount"} : fm_show_size((uint64_t)limit);
	enum fm_severity severity = FM_SEVERITY_NOTE;
	const char *effect = "would limit an RDMA device if there were one";

	if (isnan(limit) || limit >= AMPLE_LOCKED_BYTES) {
		fm_checkup_add(checkup, "memlock", FM_SEVERITY_OK, NULL,
			       "%s of memory may be locked", amount.text);
		return;
	}
	for (size_t i = 0; i < checkup->offers->count; i++) {
		if (checkup->offers->items[i].medium != FM_MEDIUM_RDMA)
			continue;

		bool fails = limit < LEAST_LOCKED_BYTES && !locked->exempt;

		severity = fails ? FM_SEVERITY_PROBLEM : FM_SEVERITY_WARNING;
		effect = fails ? "is too little for the queues and buffers of RDMA"
			       : "limits the queues and buffers of RDMA";
	}
	fm_checkup_add(checkup, "memlock", severity,
		       "run `ulimit -l unlimited`, after raising memlock in "
		       "/etc/security/limits.conf or the service's LimitMEMLOCK",
		       "only %s of memory may be locked, which %s", amount.text, effect);
}

static void check_open_files(struct fm_checkup *checkup, double limit)
{
	if (limit < AMPLE_FILES)
		fm_checkup_add(checkup, "open-files", FM_SEVERITY_WARNING,
			       "raise `ulimit -n`, or the service's LimitNOFILE",
			       "a process may open only %.0f files, and each connection takes one",
			       limit);
	else if (!isnan(limit))
		fm_checkup_add(checkup, "open-files", FM_SEVERITY_OK, NULL,
			       "a process may open %.0f files", limit);
}

static void check_processes(struct fm_checkup *checkup, const struct fm_process_limit *processes)
{
	static const char advice[] = "raise `ulimit -u`, or the cgroup's pids.max";
	double limit = fm_real(processes->limit);
	struct fm_phrase most =
		isnan(limit) ? fm_phrase("any number of") : fm_phrase("%.0f", limit);

	if (processes->exhausted)
		fm_checkup_add(checkup, "processes", FM_SEVERITY_PROBLEM, advice,
			       "no more threads can be started, and the user may have %s processes "
			       "and threads",
			       most.text);
	else if (limit < AMPLE_PROCESSES)
		fm_checkup_add(checkup, "processes", FM_SEVERITY_WARNING, advice,
			       "the user may have only %s processes and threads in all", most.text);
	else
		fm_checkup_add(checkup, "processes", FM_SEVERITY_OK, NULL,
			       "the user may have %s processes and threads", most.text);
}

void fm_check_limits(struct fm_checkup *checkup, const struct fm_host_resources *resources)
{
	check_locked_memory(checkup, &resources->locked_bytes);
	check_open_files(checkup, fm_real(resources->open_files.limit));
	check_processes(checkup, &resources->processes);
}
