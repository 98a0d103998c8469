#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "cli/commands.h"
#include "fabmark/fleet.h"
#include "fabmark/protocol.h"
#include "report/prometheus.h"

static fm_command_fn *const commands[FM_COMMAND_COUNT] = {
	[FM_COMMAND_COMPARE] = fm_command_compare,   [FM_COMMAND_LATENCY] = fm_command_measure,
	[FM_COMMAND_BANDWIDTH] = fm_command_measure, [FM_COMMAND_INFO] = fm_command_info,
	[FM_COMMAND_SERVE] = fm_command_serve,	     [FM_COMMAND_RUN] = fm_command_run,
	[FM_COMMAND_SCAN] = fm_command_scan,	     [FM_COMMAND_SST] = fm_command_measure,
	[FM_COMMAND_LOAD] = fm_command_load,	     [FM_COMMAND_DIFF] = fm_command_diff,
	[FM_COMMAND_REPORT] = fm_command_report,     [FM_COMMAND_DOCTOR] = fm_command_doctor,
	[FM_COMMAND_AGENT] = fm_command_agent,	     [FM_COMMAND_COLLECTIVE] = fm_command_measure,
};

void fm_command_tell_unused(const struct fm_options *options)
{
	struct fm_notices notices = {0};

	if (options->quiet || fm_fleet_is_follower())
		return;
	fm_options_notice_unused(options, &notices);
	for (size_t i = 0; i < notices.count; i++)
		fprintf(stderr, "fabmark: %s\n", notices.items[i].text);
}

enum fm_exit fm_command_dispatch(struct fm_options *options, struct fm_error *error)
{
	/* What `run` stands for is known only once it has read its file. */
	if (options->command != FM_COMMAND_RUN)
		fm_command_tell_unused(options);
	return commands[options->command](options, error);
}

/* libpsm_infinipath, which some builds of libfabric load, turns these into exit status 1. */
static void reclaim_signals(void)
{
	static const int taken[] = {SIGINT, SIGTERM, SIGILL, SIGABRT, SIGBUS, SIGSEGV};

	for (size_t i = 0; i < FM_COUNT(taken); i++)
		signal(taken[i], SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
}

/* Each agent, and on some providers each endpoint, takes descriptors. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static void *allocate(size_t size)
{
	return fm_resize(NULL, 1, size);
}

/* A command can fail before it has a result. The metrics must not go on saying that all is well. */
static enum fm_exit run_parsed(struct fm_options *options, struct fm_error *error)
{
	struct stat metrics = fm_prometheus_note_file(options);
	enum fm_exit status = fm_command_dispatch(options, error);

	if (status != FM_EXIT_OK && !options->dry_run && !fm_fleet_is_follower())
		fm_prometheus_withdraw(options, &metrics);
	return status;
}

static enum fm_exit run(int argc, char **argv, struct fm_error *error)
{
	struct fm_options options = {0};
	int parsed = fm_options_parse(argc, argv, &options, error);
	enum fm_exit status = FM_EXIT_OK;

	if (parsed < 0)
		status = fm_exit_for(error);
	else if (parsed == 0)
		status = run_parsed(&options, error);
	fm_options_free(&options);
	if (status == FM_EXIT_OK && (fflush(stdout) != 0 || ferror(stdout))) {
		fm_error_set(error, FM_FAILED, "cannot write to standard output");
		status = FM_EXIT_FAILED;
	}
	return status;
}

int main(int argc, char **argv)
{
	struct fm_error error = {0};

	reclaim_signals();
	raise_descriptor_limit();
	json_set_alloc_funcs(allocate, free);
	if (argc == 3 && strcmp(argv[1], FM_WORKER_ARGUMENT) == 0)
		return fm_worker_resume(argv[2]);

	enum fm_exit status = run(argc, argv, &error);

	if (status != FM_EXIT_OK && error.fault != FM_NO_FAULT && !fm_fleet_is_follower()) {
		fflush(stdout);
		fputs("fabmark: ", stderr);
		fm_write_plain(stderr, error.text);
		fputc('\n', stderr);
	}
	return (int)status;
}
