/* From facts to a cause. An unknown number reads as NAN, for which no comparison holds. */
#include "diagnosis/causes.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>

#include "fabmark/plan.h"

enum {
	/* A call that failed for want of descriptors gives back those that it had taken. */
	SPARE_FILES = 4,
	LITTLE_LOCKED_BYTES = 64 << 20,
	/* More than a quiet interface's chatter and a stalled connection's retransmissions. */
	MOVING_BYTES_PER_SECOND = 16000,
	THREADS_PER_BUSY_CPU = 8,
};

/* One host, as a cause is looked for on it. */
struct host {
	const struct fm_failure_facts *facts; /* NULL outside a case. */
	const char *name;
	const struct fm_host_resources *resources;
	const char *error; /* "" unless it is this host's own. */
};

bool fm_conclude(struct fm_diagnosis *diagnosis, const char *cause, const char *format, ...)
{
	va_list arguments;

	diagnosis->cause = cause;
	va_start(arguments, format);
	vsnprintf(diagnosis->text, sizeof(diagnosis->text), format, arguments);
	va_end(arguments);
	return true;
}

static struct fm_text show_bytes(double bytes)
{
	return fm_show_memory(bytes > 0 ? (uint64_t)bytes : 0);
}

static bool lacks_files(const struct host *host, struct fm_diagnosis *diagnosis)
{
	double limit = fm_real(host->resources->open_files.limit),
	       used = fm_real(host->resources->open_files.used);
	bool told = strstr(host->error, strerror(EMFILE)) && used <= limit;
	bool advised = strstr(host->error, "ulimit -n");

	return (told || used + SPARE_FILES >= limit) &&
	       fm_conclude(diagnosis, "open-files",
			   "%s ran out of open files, with %.0f of its limit of %.0f in use%s",
			   host->name, used, limit, advised ? "" : "; raise `ulimit -n` there");
}

static bool lacks_threads(const struct host *host, struct fm_diagnosis *diagnosis)
{
	double limit = fm_real(host->resources->processes.limit);

	if (!host->resources->processes.exhausted)
		return false;
	if (isnan(limit))
		return fm_conclude(
			diagnosis, "processes",
			"%s can start no more threads or processes, although `ulimit -u` "
			"is unlimited; look at its cgroup's pids.max",
			host->name);
	return fm_conclude(diagnosis, "processes",
			   "%s can start no more threads or processes; its user may have %.0f in "
			   "total, so raise `ulimit -u` there, or else its cgroup's pids.max",
			   host->name, limit);
}

/* The files are sparse, so the room runs out when a page is first touched, with SIGBUS. */
static bool lacks_shared_memory(const struct host *host, struct fm_diagnosis *diagnosis)
{
	double room = fm_real(host->resources->shared_memory_bytes.free);
	double least = fm_real(host->resources->shared_memory_bytes.least);
	double each = fm_real(host->resources->shared_memory_bytes.per_endpoint);
	bool used = host->facts && host->facts->medium == FM_OVER_MEMORY;
	bool bus_error = strstr(host->error, strsignal(SIGBUS));
	bool withdrawn = used && host->facts->during == FM_DURING_OPEN && room < least;
	double endpoints = 0;

	for (size_t i = 0; used && i < host->facts->ends.count; i++)
		endpoints += fm_real(host->facts->ends.items[i].endpoints);
	if (!withdrawn && !(bus_error && room < fmax(least, endpoints * each)))
		return false;

	struct fm_phrase need = fm_phrase(", while shm needs %s free to open an endpoint, and each "
					  "of this case's %.0f endpoints takes up to %s",
					  show_bytes(least).text, endpoints, show_bytes(each).text);

	return fm_conclude(diagnosis, "shared-memory",
			   "/dev/shm on %s has %s free of %s%s; remove old files from it, or "
			   "enlarge it (`mount -o remount,size=4G /dev/shm`, or a container's "
			   "--shm-size)",
			   host->name, show_bytes(room).text,
			   show_bytes(fm_real(host->resources->shared_memory_bytes.size)).text,
			   used ? need.text : "");
}

static bool may_lock_little(const struct host *host)
{
	return host->facts && host->facts->medium == FM_OVER_RDMA &&
	       !host->resources->locked_bytes.exempt &&
	       fm_real(host->resources->locked_bytes.bytes.limit) >= 0;
}

static bool lacks_locked_memory(const struct host *host, struct fm_diagnosis *diagnosis)
{
	double limit = fm_real(host->resources->locked_bytes.bytes.limit);
	double used = fm_real(host->resources->locked_bytes.bytes.used);

	return may_lock_little(host) &&
	       (strstr(host->error, strerror(ENOMEM)) || used > 0.95 * limit) &&
	       fm_conclude(diagnosis, "locked-memory",
			   "%s may lock only %s of memory, and had locked %s; raise `ulimit -l` "
			   "there",
			   host->name, show_bytes(limit).text, show_bytes(used).text);
}

static bool lacks_address_space(const struct host *host, struct fm_diagnosis *diagnosis)
{
	double limit = fm_real(host->resources->address_space_bytes.limit);
	double used = fm_real(host->resources->address_space_bytes.used);

	return (strstr(host->error, strerror(ENOMEM)) ? limit > 0 : used > 0.9 * limit) &&
	       fm_conclude(diagnosis, "address-space",
			   "a process on %s may map only %s of memory, and it had mapped %s; raise "
			   "`ulimit -v` there",
			   host->name, show_bytes(limit).text, show_bytes(used).text);
}

/* A thread needs room for its stack too, so address space comes first. */
static bool lacks_something(const struct host *host, struct fm_diagnosis *diagnosis)
{
	return lacks_files(host, diagnosis) || lacks_shared_memory(host, diagnosis) ||
	       lacks_locked_memory(host, diagnosis) || lacks_address_space(host, diagnosis) ||
	       lacks_threads(host, diagnosis);
}

static struct host host_at(const struct fm_failure_facts *facts, const struct fm_failed_end *end,
			   const char *error)
{
	return (struct host){facts, end->name, &end->resources,
			     end == facts->ends.items ? error : ""};
}

static bool is_slow(const struct fm_failure_facts *facts, struct fm_diagnosis *diagnosis)
{
	double rate = facts->moving_bytes_per_second;
	double bytes = fm_real(facts->bytes_in_flight);
	double needed_ns = 1e9 * bytes / rate;

	return facts->ends.count > 0 && rate >= MOVING_BYTES_PER_SECOND &&
	       2 * needed_ns >= fm_real(facts->timeout_ns) &&
	       fm_conclude(
		       diagnosis, "slow-link",
		       "%s on %s was still carrying %s, and at that rate the %s in flight take %s; "
		       "raise --timeout, or lower --size or --depth",
		       facts->ends.items->device, facts->ends.items->name,
		       fm_show_bit_rate(8 * rate).text, show_bytes(bytes).text,
		       fm_show_time(needed_ns).text);
}

/* A busy host proves nothing, so what was seen of the path is told too. */
static bool is_overloaded(const struct fm_failure_facts *facts, struct fm_diagnosis *diagnosis)
{
	struct fm_phrase path = fm_describe_path(facts);

	FM_FOR(end, facts->ends) {
		double runnable = fm_real(end->resources.load.runnable);
		double cpus = fm_real(end->resources.load.cpus);

		if (runnable > THREADS_PER_BUSY_CPU * cpus)
			return fm_conclude(
				diagnosis, "overload",
				"%s has %.0f threads waiting for its %.0f CPUs, so it may just be "
				"slow; stop other work there, or raise --timeout%s%s",
				end->name, runnable, cpus, path.text[0] ? "; " : "", path.text);
	}
	return false;
}

static void say_what_was_seen(const struct fm_failure_facts *facts, struct fm_diagnosis *diagnosis)
{
	struct fm_phrase seen = {"the cause is not known"};

	fm_phrase_add(&seen, "; ", fm_describe_path(facts).text);
	FM_FOR(end, facts->ends) {
		struct host host = host_at(facts, end, "");
		double limit = fm_real(end->resources.locked_bytes.bytes.limit);

		if (end - facts->ends.items < 2 && may_lock_little(&host) &&
		    limit < LITTLE_LOCKED_BYTES)
			fm_phrase_add(&seen, "; ",
				      fm_phrase("%s may lock only %s (`ulimit -l`)", host.name,
						show_bytes(limit).text)
					      .text);
	}

	const char *advice = facts->provider_advice;

	fm_conclude(diagnosis, NULL, "%s%s%s", seen.text, *advice ? "; " : "", advice);
}

struct fm_diagnosis fm_diagnose(const struct fm_failure_facts *facts, const char *error)
{
	struct fm_diagnosis diagnosis = {0};
	bool stalled = facts->stalled;
	bool unconnected = facts->during == FM_DURING_CONNECT && !facts->lost;

	FM_FOR(end, facts->ends) {
		struct host host = host_at(facts, end, error);

		if (lacks_something(&host, &diagnosis))
			return diagnosis;
	}

	/* A slow link holds up probes too, but what moves may be retransmissions that get lost. */
	bool slow = stalled && is_slow(facts, &diagnosis);

	if ((!slow && fm_find_blockage(facts, &diagnosis)) ||
	    fm_find_mtu_fault(facts, &diagnosis) || slow ||
	    (stalled && is_overloaded(facts, &diagnosis)))
		return diagnosis;
	/* Any other error has named its own cause. */
	if (stalled || unconnected)
		say_what_was_seen(facts, &diagnosis);
	return diagnosis;
}

struct fm_diagnosis fm_diagnose_host(const char *name, const struct fm_host_resources *resources,
				     const char *error)
{
	struct fm_diagnosis diagnosis = {0};

	lacks_something(&(struct host){NULL, name, resources, error}, &diagnosis);
	return diagnosis;
}
