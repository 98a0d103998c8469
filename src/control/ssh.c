/* Starting an agent with ssh, whose standard input and output then carry the frames. */
#include "control/ssh.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "fabmark/limit.h"

/* Many logins at once cannot ask for passwords. */
#define DEFAULT_COMMAND "ssh -T -o BatchMode=yes"
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
#define TERM_GRACE_NS (100 * FM_MILLISECOND)

enum {
	MAX_BANNER = 1 << 20,
	STDERR_TAIL = 400,
	NOT_EXECUTABLE = 126,
	NOT_FOUND = 127,
	SSH_ERROR = 255
};

struct login {
	struct fm_member *member;
	pid_t pid;
	int stderr_file; /* In memory. */
	struct event *banner;
	size_t skipped, matched;
	struct fm_handshake handshake;
	fm_ssh_done_fn *done;
	void *owner;
};

/* What OpenSSH says when it fails. The first match counts: a gateway's report ends in a close. */
static const struct symptom {
	const char *text;
	enum fm_ssh_outcome outcome;
	const char *advice;
} symptoms[] = {
	{"Permission denied", FM_SSH_FAILED,
	 "ssh must log in there without a prompt; set up a key"},
	{"Host key verification", FM_SSH_FAILED,
	 "log in once by hand, so that ssh knows the host's key"},
	{"Access denied", FM_SSH_FAILED, NULL},
	{"resolve hostname", FM_SSH_FAILED, "check the name"},
	{"connect to host", FM_SSH_UNREACHED, NULL},
	{"open failed", FM_SSH_UNREACHED, "the gateway could not reach it"},
	{"Connection refused", FM_SSH_UNREACHED, NULL},
	{"No route to host", FM_SSH_UNREACHED, NULL},
	{"timed out", FM_SSH_FAILED, NULL},
	{"exchange_identification", FM_SSH_DROPPED, NULL},
	{"MaxStartups", FM_SSH_DROPPED, NULL},
	{"Connection closed by", FM_SSH_DROPPED, NULL},
	{"Connection reset by", FM_SSH_DROPPED, NULL},
};

/* For the remote shell, which may still expand a leading "~/". */
static char *quote(const char *path)
{
	size_t home = strncmp(path, "~/", 2) == 0 ? 2 : 0;

	if (!path[home + strspn(path + home, PLAIN)])
		return fm_format("%s", path);

	char *quoted = fm_alloc(4 * strlen(path) + 3, 1);
	char *end = mempcpy(quoted, path, home);

	*end++ = '\'';
	for (const char *at = path + home; *at; at++)
		end = *at == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, at, 1);
	*end = '\'';
	return quoted;
}

static char *remote_program(const struct fm_options *options)
{
	char own[PATH_MAX] = "";

	if (options->remote_program)
		return quote(options->remote_program);
	return quote(readlink("/proc/self/exe", own, sizeof(own) - 1) > 0 ? own : "fabmark");
}

/* The user's command is shell text, as it is for git and rsync. All else goes as arguments. */
static _Noreturn void become_ssh(const struct fm_options *options, const char *host, uint16_t port)
{
	char *script = fm_format("exec %s \"$@\"",
				 options->ssh_command ? options->ssh_command : DEFAULT_COMMAND);
	char *program = remote_program(options);
	sigset_t none;

	/* Detach from the terminal, because the leader handles Ctrl-C. */
	setsid();
	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (port)
		execl("/bin/sh", "sh", "-c", script, "sh", "-p", fm_format("%u", port), host,
		      program, "agent", NULL);
	else
		execl("/bin/sh", "sh", "-c", script, "sh", host, program, "agent", NULL);
	_exit(NOT_FOUND);
}

/* The end of the standard error of ssh and the remote side, on one line. */
static void read_stderr(int file, char *text, size_t size)
{
	char raw[STDERR_TAIL + 1] = "";
	off_t end = lseek(file, 0, SEEK_END);
	ssize_t length = pread(file, raw, STDERR_TAIL, FM_MAX(end - STDERR_TAIL, 0));

	for (ssize_t i = 0; i < length; i++)
		if (raw[i] == '\n' || raw[i] == '\r')
			raw[i] = ' ';
	while (length > 0 && (raw[length - 1] == ' ' || raw[length - 1] == '.'))
		raw[--length] = '\0';
	fm_copy_printable(text, size, raw);
}

/* Explains a login that started no agent. The status is -1 if ssh had not exited. */
static struct symptom diagnose(int status, const char *errors)
{
	struct symptom other = {.outcome = FM_SSH_FAILED};

	if (status == NOT_FOUND || status == NOT_EXECUTABLE)
		other.advice = "check that ssh is installed here, and that --remote-program names "
			       "fabmark's path there";
	else if (status < 0)
		other.advice = "ssh was still connecting or logging in; `ssh -v` to that host "
			       "shows where it waits";
	if (status != SSH_ERROR)
		return other;
	for (size_t i = 0; i < FM_COUNT(symptoms); i++)
		if (strstr(errors, symptoms[i].text))
			return symptoms[i];
	if (!*errors)
		other.outcome = FM_SSH_UNEXPLAINED;
	return other;
}

static enum fm_ssh_outcome end_login(struct fm_member *member, uint64_t deadline,
				     struct fm_error *cause)
{
	struct login *login = member->carrier;
	bool unanswered = login->banner != NULL;
	struct symptom symptom = {.outcome = FM_SSH_FAILED};
	char errors[STDERR_TAIL + 1];
	char fate[FM_FATE_SIZE];

	fm_event_close(&login->banner);
	fm_channel_close(login->handshake.channel);

	bool by_itself = fm_process_await(login->pid, deadline, NULL);
	int status = fm_process_exit_status(login->pid);

	if (!by_itself)
		kill(-login->pid, SIGTERM);
	fm_process_end(login->pid, fm_monotonic() + TERM_GRACE_NS, NULL, fate);
	if (by_itself && deadline)
		fm_error_advise(cause, "ssh %s", fate);
	read_stderr(login->stderr_file, errors, sizeof(errors));
	if (*errors)
		fm_error_set(cause, cause->fault, "%s: %s", cause->text, errors);
	if (unanswered && (status >= 0 || !by_itself))
		symptom = diagnose(status, errors);
	if (symptom.advice)
		fm_error_advise(cause, "%s", symptom.advice);
	close(login->stderr_file);
	free(login);
	member->release = NULL;
	return symptom.outcome;
}

static void release(struct fm_member *member, uint64_t deadline, struct fm_error *cause)
{
	end_login(member, deadline, cause);
}

void fm_ssh_abandon(struct fm_member *member, struct fm_error *cause)
{
	end_login(member, 0, cause);
}

static void fail(struct login *login, uint64_t deadline, struct fm_error cause)
{
	fm_ssh_done_fn *done = login->done;
	void *owner = login->owner;

	done(owner, end_login(login->member, deadline, &cause), &cause);
}

static void on_handshake(void *owner, const struct fm_introduction *agent,
			 const struct fm_error *error)
{
	struct login *login = owner;
	struct fm_channel *channel = login->handshake.channel;

	if (!agent) {
		fail(login, 0, *error);
		return;
	}
	login->handshake.channel = NULL;
	if (!*login->member->named_address)
		fm_copy(login->member->named_address, FM_ADDRESS_SIZE, agent->address);
	fm_member_welcome(login->member, channel, agent);
	login->done(login->owner, FM_SSH_JOINED, NULL);
}

static void start_handshake(struct login *login, int socket)
{
	struct fm_fleet *fleet = login->member->fleet;

	event_free(login->banner);
	login->banner = NULL;
	login->handshake =
		(struct fm_handshake){.channel = fm_channel_open(fleet->loop.base, socket, socket),
				      .key = &fleet->key,
				      .done = on_handshake,
				      .owner = login,
				      .own.timeout_ns = fleet->spec.timeout_ns};
	fm_handshake_call(&login->handshake);
}

/* Skips what login scripts print, a byte at a time so as to take nothing after the mark. */
static void on_banner(evutil_socket_t socket, short what, void *context)
{
	struct login *login = context;
	ssize_t count = 0;
	char byte = 0;

	(void)what;
	while (login->skipped++ < MAX_BANNER &&
	       (count = recv(socket, &byte, 1, MSG_DONTWAIT)) > 0) {
		if (byte != FM_AGENT_MARK[login->matched])
			login->matched = 0;
		if (byte == FM_AGENT_MARK[login->matched] && !FM_AGENT_MARK[++login->matched]) {
			start_handshake(login, socket);
			return;
		}
	}
	if (count < 0 && errno == EAGAIN)
		return;
	fail(login, fm_monotonic() + FM_EXIT_GRACE_NS,
	     (struct fm_error){FM_FAILED, "no agent started"});
}

static pid_t spawn(const struct fm_options *options, const char *host, uint16_t port, int socket,
		   int stderr_file)
{
	pid_t pid = fm_process_fork(socket, stderr_file);

	if (pid == 0) {
		dup2(socket, STDIN_FILENO);
		dup2(socket, STDOUT_FILENO);
		dup2(stderr_file, STDERR_FILENO);
		become_ssh(options, host, port);
	}
	return pid;
}

int fm_ssh_start(struct fm_member *member, const char *host, uint16_t port, fm_ssh_done_fn *done,
		 void *owner, struct fm_error *error)
{
	struct fm_fleet *fleet = member->fleet;
	int stderr_file = memfd_create("ssh", MFD_CLOEXEC);
	const char *at = strchr(host, '@');
	int ends[2] = {-1, -1};
	pid_t pid = -1;

	fm_address_copy(member->named_address, at ? at + 1 : host);
	if (stderr_file >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0)
		pid = spawn(fleet->spec.options, host, port, ends[1], stderr_file);
	if (pid < 0) {
		fm_limit_fail(error, "start ssh", errno);
		close(stderr_file);
		close(ends[0]);
		close(ends[1]);
		return -1;
	}
	dprintf(ends[0], "%s %" PRIu64 "\n", fleet->key.text, fleet->spec.timeout_ns);
	close(ends[1]);

	struct login *login = fm_alloc(1, sizeof(*login));

	*login = (struct login){.member = member,
				.pid = pid,
				.stderr_file = stderr_file,
				.done = done,
				.owner = owner};
	login->banner =
		event_new(fleet->loop.base, ends[0], EV_READ | EV_PERSIST, on_banner, login);
	event_add(login->banner, NULL);
	member->carrier = login;
	member->release = release;
	return 0;
}
