/* A fleet on this machine, with a worker that does as it is told. */
#include "fabmark/fleet.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/process.h"
#include "fabmark/sysfs.h"
#include "unit.h"

#define SHORT_NS (800 * FM_MILLISECOND)
#define LONG_NS (30 * FM_SECOND)

static struct fm_fleet *fleet;
static struct fm_event event;

struct reply {
	int worker, agent, descriptors;
};

static int count_descriptors(void)
{
	int count = 0;

	for (int descriptor = 0; descriptor < 256; descriptor++)
		count += fcntl(descriptor, F_GETFD) >= 0;
	return count;
}

static const char *shm_file(int pid)
{
	static char path[64];

	fm_print(path, sizeof(path), "/dev/shm/%d:0:0", pid);
	return path;
}

static void *spin_until(void *deadline)
{
	while (fm_monotonic() < *(uint64_t *)deadline)
		continue;
	return NULL;
}

/* The thread that should send heartbeats sleeps, waiting for others that have too little CPU. */
static void starve(uint64_t for_ns)
{
	uint64_t deadline = fm_monotonic() + for_ns;
	pthread_t threads[8];
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET((unsigned)sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);
	for (size_t i = 0; i < FM_COUNT(threads); i++)
		pthread_create(&threads[i], NULL, spin_until, &deadline);
	for (size_t i = 0; i < FM_COUNT(threads); i++)
		pthread_join(threads[i], NULL);
}

/* Each starts with a call that it has announced. */
static void load(struct fm_line *line, const char *type)
{
	bool stuck = strcmp(type, "load for ever") == 0;

	fm_line_excuse(line, stuck ? 2 * SHORT_NS : 2 * LONG_NS, "loading");
	if (strcmp(type, "load and stop") == 0)
		raise(SIGSTOP);
	if (strcmp(type, "load and hang") == 0)
		fm_line_beat(line);
	fm_sleep(strcmp(type, "load") == 0 ? 2 * SHORT_NS : 2 * LONG_NS);
	fm_line_beat(line);
}

static int obey(int socket)
{
	struct fm_line *line = fm_line_open(socket);
	json_t *message = NULL;

	while (fm_line_receive(line, FM_NEVER, &message) > 0) {
		const char *type = json_string_value(json_object_get(message, "type"));
		bool hang = strcmp(type, "hang") == 0;

		if (strcmp(type, "exit") == 0)
			_exit(7);
		if (strcmp(type, "starve") == 0)
			starve(SHORT_NS * 3 / 2);
		if (strncmp(type, "load", strlen("load")) == 0)
			load(line, type);
		if (hang) {
			close(open(shm_file(getpid()), O_CREAT | O_WRONLY | O_CLOEXEC, 0600));
			signal(SIGTERM, SIG_IGN);
		}
		json_object_set_new(message, "reply",
				    json_pack("[iii]", getpid(), getppid(), count_descriptors()));
		fm_line_send(line, message);
		if (hang)
			fm_sleep(2 * LONG_NS);
	}
	fm_line_close(line);
	/* Ended during LeakSanitizer's check, it would leave that one's helper process behind. */
	_exit(0);
}

static void open_fleet(uint32_t agents, uint64_t timeout_ns)
{
	static const struct fm_options options;
	struct fm_fleet_spec spec = {.options = &options,
				     .local_agents = agents,
				     .timeout_ns = timeout_ns,
				     .worker_main = obey};

	ck_assert_msg(fm_fleet_open(&spec, &fleet, &event.error) == 0, "%s", event.error.text);
}

static void close_fleet(void)
{
	fm_fleet_close(fleet);
	ck_assert_msg(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD, "a child is left");
}

static void tell(uint32_t agent, const char *type)
{
	fm_fleet_send(fleet, agent, json_pack("{ss}", "type", type));
}

static void expect(enum fm_event_kind kind, const char *text)
{
	fm_fleet_next(fleet, fm_monotonic() + LONG_NS, &event);
	ck_assert_msg(event.kind == kind && strstr(event.error.text, text), "event %d: %s",
		      event.kind, event.error.text);
}

static void expect_nothing(uint64_t for_ns)
{
	fm_fleet_next(fleet, fm_monotonic() + for_ns, &event);
	ck_assert_msg(event.kind == FM_EVENT_DEADLINE, "event %d: %s", event.kind,
		      event.error.text);
}

static struct reply ask(uint32_t agent, const char *type)
{
	struct reply reply;

	tell(agent, type);
	expect(FM_EVENT_MESSAGE, "");
	ck_assert_uint_eq(event.agent, agent);
	ck_assert_str_eq(json_string_value(json_object_get(event.message, "type")), type);
	ck_assert_int_eq(json_unpack(event.message, "{s[iii]}", "reply", &reply.worker,
				     &reply.agent, &reply.descriptors),
			 0);
	json_decref(event.message);
	return reply;
}

static void assert_gone(int worker)
{
	ck_assert_int_eq(kill(worker, 0), -1);
	ck_assert_int_eq(access(shm_file(worker), F_OK), -1);
}

START_TEST(a_worker_lasts_and_holds_only_its_own_line)
{
	open_fleet(8, LONG_NS);

	struct reply first = ask(7, "echo");

	ck_assert_int_eq(ask(7, "echo").worker, first.worker);
	ck_assert_int_ne(ask(0, "echo").worker, first.worker);
	/* The standard streams and the line's socket. */
	ck_assert_int_eq(first.descriptors, 4);
	ck_assert_str_eq(fm_fleet_name(fleet, 7), "agent 7");
}

START_TEST(large_messages_cross_without_blocking)
{
	enum { LENGTH = 4 << 20, MESSAGES = 3 };
	char *text = memset(fm_alloc(LENGTH + 1, 1), 'x', LENGTH);

	open_fleet(1, LONG_NS);
	for (int i = 0; i < MESSAGES; i++)
		fm_fleet_send(fleet, 0, json_pack("{ss ss}", "type", "echo", "text", text));
	for (int i = 0; i < MESSAGES; i++) {
		expect(FM_EVENT_MESSAGE, "");
		ck_assert_uint_eq(json_string_length(json_object_get(event.message, "text")),
				  LENGTH);
		json_decref(event.message);
	}
	free(text);
}

START_TEST(what_was_meant_for_a_lost_worker_does_not_reach_the_next)
{
	open_fleet(1, LONG_NS);
	tell(0, "exit");
	fm_sleep(50 * FM_MILLISECOND);
	tell(0, "stale");
	expect(FM_EVENT_WORKER_LOST, "agent 0: its worker exited with status 7");
	ask(0, "fresh");
	ck_assert_ptr_null(fm_fleet_loss(fleet, 0));
}

START_TEST(nothing_of_a_worker_is_told_after_a_reset)
{
	open_fleet(1, LONG_NS);

	int old = ask(0, "echo").worker;

	tell(0, "stale");
	tell(0, "hang");
	fm_fleet_reset(fleet, 0);
	ck_assert_int_ne(ask(0, "fresh").worker, old);
	assert_gone(old);
}

START_TEST(a_hung_worker_is_ended_and_cleaned_up_after)
{
	open_fleet(1, SHORT_NS);

	int worker = ask(0, "hang").worker;

	expect(FM_EVENT_WORKER_LOST, "did not respond within the timeout of 0.8 s");
	ask(0, "fresh");
	assert_gone(worker);
}

START_TEST(a_worker_that_starves_may_outlast_the_timeout)
{
	open_fleet(1, SHORT_NS);
	ask(0, "starve");
}

START_TEST(a_slow_call_that_was_announced_may_outlast_the_timeout)
{
	open_fleet(1, SHORT_NS);
	ask(0, "load");
}

static const char *const bad_loads[][2] = {
	{"load for ever", "its worker had not finished loading after 1.6 s"},
	{"load and stop", "timeout of 0.8 s, and was ended; a signal or a debugger had stopped it"},
	{"load and hang", "timeout of 0.8 s, and was ended; it was asleep in a call"},
};

START_TEST(an_announcement_excuses_nothing_else)
{
	open_fleet(1, SHORT_NS);
	tell(0, bad_loads[_i][0]);
	expect(FM_EVENT_WORKER_LOST, bad_loads[_i][1]);
	ask(0, "fresh");
}

/* Of one second, in hundredths, after a past that must not matter. */
static const struct {
	int64_t ran, waited;
	bool busy, starved;
} silences[] = {
	{0, 0, false, false},	/* Asleep or stopped. */
	{1, 9, false, false},	/* Asleep but for a thread that wakes now and then. */
	{99, 1, true, false},	/* Spinning. */
	{50, 50, true, false},	/* Spinning beside another. */
	{0, 0, true, true},	/* Still in one long wait. */
	{5, 90, false, true},	/* Caught asleep between waits. */
	{100, 700, true, true}, /* Eight threads on one CPU. */
};

START_TEST(starvation_is_judged_over_the_silence_alone)
{
	const int64_t hundredth = 10 * FM_MILLISECOND, long_ago = 1000 * FM_SECOND;
	const struct fm_cpu_demand pasts[] = {{.ran_ns = long_ago}, {.waited_ns = long_ago}};

	for (const struct fm_cpu_demand *past = pasts; past < pasts + FM_COUNT(pasts); past++) {
		const struct fm_cpu_demand now = {
			FM_SECOND, past->ran_ns + silences[_i].ran * hundredth,
			past->waited_ns + silences[_i].waited * hundredth, silences[_i].busy};

		ck_assert_int_eq(fm_demand_is_starved(past, &now), silences[_i].starved);
	}
}

START_TEST(a_worker_is_the_first_to_go_when_memory_runs_out)
{
	open_fleet(1, LONG_NS);
	ck_assert_str_eq(fm_sysfs_read("/proc/%d/oom_score_adj", ask(0, "echo").worker).text,
			 "1000");
}

static const struct {
	int to_agent, to_worker;
	const char *cause;
} faults[] = {
	{SIGKILL, 0, "agent 1: its process was ended by signal 9"},
	{SIGKILL, SIGSTOP, "signal 9"},
	{SIGKILL, SIGKILL, "signal 9"},
	{SIGSTOP, 0, "agent 1: no sign of life"},
	{SIGSTOP, SIGSTOP, "no sign of life"},
};

START_TEST(a_lost_agent_is_told_once_and_leaves_nothing)
{
	open_fleet(2, faults[_i].to_agent == SIGSTOP ? SHORT_NS : LONG_NS);

	struct reply victim = ask(1, "hang");

	kill(victim.agent, faults[_i].to_agent);
	kill(victim.worker, faults[_i].to_worker);
	expect(FM_EVENT_AGENT_LOST, faults[_i].cause);
	ck_assert_str_eq(fm_fleet_loss(fleet, 1), event.error.text);
	assert_gone(victim.worker);
	tell(1, "dropped");
	ask(0, "echo");
	expect_nothing(0);
}

START_TEST(a_busy_leader_neither_loses_nor_blames_its_agents)
{
	open_fleet(2, SHORT_NS);

	int worker = ask(0, "echo").worker;

	tell(1, "early");
	fm_sleep(2 * SHORT_NS);
	fm_fleet_next(fleet, 0, &event);
	ck_assert_int_eq(event.kind, FM_EVENT_MESSAGE);
	json_decref(event.message);
	ck_assert_int_eq(ask(0, "echo").worker, worker);
}

START_TEST(a_pause_shorter_than_the_timeout_is_no_loss)
{
	open_fleet(1, 3 * SHORT_NS);

	struct reply paused = ask(0, "echo");

	kill(paused.agent, SIGSTOP);
	kill(paused.worker, SIGSTOP);
	expect_nothing(SHORT_NS);
	kill(paused.worker, SIGCONT);
	kill(paused.agent, SIGCONT);
	ck_assert_int_eq(ask(0, "echo").worker, paused.worker);
}

START_TEST(only_the_leader_acts_on_an_interrupt)
{
	open_fleet(1, LONG_NS);

	struct reply before = ask(0, "echo");

	kill(before.worker, SIGINT);
	kill(before.agent, SIGINT);
	kill(getpid(), SIGINT);
	kill(getpid(), SIGTERM);
	expect(FM_EVENT_INTERRUPT, "");
	expect(FM_EVENT_INTERRUPT, "");
	ck_assert_int_eq(ask(0, "echo").worker, before.worker);
}

START_TEST(sigterm_for_the_whole_job_is_one_interrupt_and_spares_the_worker)
{
	open_fleet(1, LONG_NS);

	struct reply before = ask(0, "echo");
	uint64_t echo_until = fm_monotonic() + 250 * FM_MILLISECOND;

	kill(getpid(), SIGTERM);
	expect(FM_EVENT_INTERRUPT, "");
	kill(getpid(), SIGTERM);
	fm_fleet_next(fleet, 0, &event);
	ck_assert(event.kind == FM_EVENT_DEADLINE || fm_monotonic() >= echo_until);
	kill(before.worker, SIGTERM);
	kill(before.agent, SIGTERM);
	ck_assert_int_eq(ask(0, "echo").worker, before.worker);
}

START_TEST(an_agent_that_alone_gets_sigterm_leaves)
{
	open_fleet(1, SHORT_NS);

	struct reply victim = ask(0, "echo");

	kill(victim.agent, SIGTERM);
	expect(FM_EVENT_AGENT_LOST, "was told to stop");
	assert_gone(victim.worker);
}

FM_SUITE(fleet)
{
	tcase_add_checked_fixture(tests, NULL, close_fleet);
	tcase_add_test(tests, a_worker_lasts_and_holds_only_its_own_line);
	tcase_add_test(tests, large_messages_cross_without_blocking);
	tcase_add_test(tests, what_was_meant_for_a_lost_worker_does_not_reach_the_next);
	tcase_add_test(tests, nothing_of_a_worker_is_told_after_a_reset);
	tcase_add_test(tests, a_hung_worker_is_ended_and_cleaned_up_after);
	tcase_add_test(tests, a_worker_that_starves_may_outlast_the_timeout);
	tcase_add_test(tests, a_slow_call_that_was_announced_may_outlast_the_timeout);
	tcase_add_loop_test(tests, an_announcement_excuses_nothing_else, 0, FM_COUNT(bad_loads));
	tcase_add_loop_test(tests, starvation_is_judged_over_the_silence_alone, 0,
			    FM_COUNT(silences));
	tcase_add_test(tests, a_worker_is_the_first_to_go_when_memory_runs_out);
	tcase_add_loop_test(tests, a_lost_agent_is_told_once_and_leaves_nothing, 0,
			    FM_COUNT(faults));
	tcase_add_test(tests, a_busy_leader_neither_loses_nor_blames_its_agents);
	tcase_add_test(tests, a_pause_shorter_than_the_timeout_is_no_loss);
	tcase_add_test(tests, only_the_leader_acts_on_an_interrupt);
	tcase_add_test(tests, sigterm_for_the_whole_job_is_one_interrupt_and_spares_the_worker);
	tcase_add_test(tests, an_agent_that_alone_gets_sigterm_leaves);
}
