/* Files are replaced whole or not at all. Pipes and devices are written as they are. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fabmark/result.h"

enum { MAX_LINKS = 40, MAX_TEMPORARIES = 100, READER_WAIT_MS = 10000, READER_POLL_MS = 20 };

struct target {
	FILE *stream; /* Standard output or error, under whatever name. */
	bool exists;
	bool shared; /* If it is new, every user may read it. */
	struct stat status;
	char path[PATH_MAX]; /* Of a regular or new file, the place that any links lead to. */
};

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_open_as(const struct stat *status, FILE *stream)
{
	struct stat open;

	return fstat(fileno(stream), &open) == 0 && same_file(status, &open);
}

static bool is_null_device(const struct stat *status)
{
	struct stat null;

	return stat("/dev/null", &null) == 0 && same_file(status, &null);
}

static bool is_replaced(const struct target *target)
{
	return !target->stream && (!target->exists || S_ISREG(target->status.st_mode));
}

/* With its slash, and so 0 for a bare name. */
static int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash - path) + 1 : 0;
}

/* Unlike realpath, this follows a link to a file that does not exist yet. */
static void follow_links(char *path)
{
	char link[PATH_MAX];
	ssize_t length;

	for (int i = 0; i < MAX_LINKS && (length = readlink(path, link, PATH_MAX - 1)) > 0; i++) {
		int keep = link[0] == '/' ? 0 : folder_length(path);

		fm_print(path + keep, (size_t)(PATH_MAX - keep), "%.*s", (int)length, link);
	}
}

/* This and the functions below give 0 or an errno. */
static int locate(const char *path, struct target *target)
{
	char folder[PATH_MAX];

	*target = (struct target){0};
	if (strcmp(path, "-") == 0) {
		target->stream = stdout;
		target->exists = fstat(STDOUT_FILENO, &target->status) == 0;
		return 0;
	}
	target->exists = stat(path, &target->status) == 0;
	if (!target->exists && (errno != ENOENT || !*path))
		return errno;
	if (target->exists && S_ISDIR(target->status.st_mode))
		return EISDIR;
	if (target->exists && !is_null_device(&target->status)) {
		if (is_open_as(&target->status, stdout))
			target->stream = stdout;
		else if (is_open_as(&target->status, stderr))
			target->stream = stderr;
	}
	if (target->exists && !target->stream && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
		return errno;
	fm_copy(target->path, PATH_MAX, path);
	if (!is_replaced(target))
		return 0;
	follow_links(target->path);

	int length = folder_length(target->path);
	char *given = fm_format("%.*s.", length, target->path);
	char *name = fm_format("%s", target->path + length);
	int failure = realpath(given, folder) ? 0 : errno;

	if (!failure)
		fm_print(target->path, PATH_MAX, "%s/%s", folder, name);
	free(given);
	free(name);
	return failure;
}

static int open_temporary(const struct target *target, char *name, int *descriptor)
{
	for (int i = 0; i < MAX_TEMPORARIES; i++) {
		fm_print(name, PATH_MAX, "%.*s.fabmark-%d-%d", folder_length(target->path),
			 target->path, (int)getpid(), i);
		*descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				   target->exists ? 0600 : 0666);
		if (*descriptor >= 0 || errno != EEXIST)
			break;
	}
	return *descriptor < 0 ? errno : 0;
}

static int render_to(FILE *out, fm_render_fn *render, const void *data)
{
	errno = 0;
	render(out, data);
	if (fflush(out) == 0 && !ferror(out))
		return 0;
	return errno ? errno : EIO;
}

/* Closes the descriptor. */
static int render_to_descriptor(int descriptor, bool durable, fm_render_fn *render,
				const void *data)
{
	FILE *out = fdopen(descriptor, "w");

	if (!out) {
		close(descriptor);
		return ENOMEM;
	}
	int failure = render_to(out, render, data);

	if (!failure && durable && fsync(descriptor) != 0 && errno != EINVAL)
		failure = errno;
	if (fclose(out) != 0 && !failure)
		failure = errno;
	return failure;
}

static int replace(const struct target *target, fm_render_fn *render, const void *data)
{
	char name[PATH_MAX];
	int descriptor;
	int failure = open_temporary(target, name, &descriptor);

	if (failure)
		return failure;
	if (target->exists) {
		bool same_owner =
			fchown(descriptor, target->status.st_uid, target->status.st_gid) == 0 ||
			fchown(descriptor, (uid_t)-1, target->status.st_gid) == 0;

		/* What the old group was allowed must not pass to another. */
		fchmod(descriptor, target->status.st_mode & (same_owner ? 0777U : 0707U));
	} else if (target->shared) {
		fchmod(descriptor, 0644);
	}
	failure = render_to_descriptor(descriptor, true, render, data);
	if (!failure && rename(name, target->path) != 0)
		failure = errno;
	if (failure)
		unlink(name);
	return failure;
}

/* A plain open would wait for ever for a pipe's reader. */
static int write_in_place(const struct target *target, fm_render_fn *render, const void *data)
{
	for (int waited = 0;; waited += READER_POLL_MS) {
		int descriptor = open(target->path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

		if (descriptor >= 0) {
			fcntl(descriptor, F_SETFL, 0);
			return render_to_descriptor(descriptor, false, render, data);
		}
		if (errno != ENXIO || !S_ISFIFO(target->status.st_mode))
			return errno;
		if (waited >= READER_WAIT_MS)
			return EPIPE;
		usleep(READER_POLL_MS * 1000);
	}
}

static int refuse(const char *path, int failure, struct fm_error *error)
{
	const char *cause = strerror(failure);

	if (failure == ENOENT && *path)
		cause = "its folder does not exist";
	else if (failure == EPIPE)
		cause = "nothing is reading the pipe";
	return fm_fail(error, FM_FAILED, "cannot write %s: %s",
		       strcmp(path, "-") == 0 ? "to standard output" : path, cause);
}

static int write_output(const char *path, bool shared, fm_render_fn *render, const void *data,
			struct fm_error *error)
{
	/* A closed pipe or a limit on file size must not end us before the other outputs. */
	const struct sigaction ignore = {.sa_handler = SIG_IGN};
	struct sigaction on_pipe;
	struct sigaction on_size;
	struct target target;
	int failure = locate(path, &target);

	if (failure)
		return refuse(path, failure, error);
	target.shared = shared;
	sigaction(SIGPIPE, &ignore, &on_pipe);
	sigaction(SIGXFSZ, &ignore, &on_size);
	if (target.stream)
		failure = render_to(target.stream, render, data);
	else
		failure = (is_replaced(&target) ? replace : write_in_place)(&target, render, data);
	sigaction(SIGPIPE, &on_pipe, NULL);
	sigaction(SIGXFSZ, &on_size, NULL);
	return failure ? refuse(path, failure, error) : 0;
}

int fm_output_write(const char *path, fm_render_fn *render, const void *data,
		    struct fm_error *error)
{
	return write_output(path, false, render, data, error);
}

int fm_output_share(const char *path, fm_render_fn *render, const void *data,
		    struct fm_error *error)
{
	return write_output(path, true, render, data, error);
}

bool fm_output_is_replaced(const char *path)
{
	struct target target;

	return locate(path, &target) == 0 && is_replaced(&target);
}

struct output {
	const char *flag, *path;
	struct target target;
};

enum { OUTPUT_COUNT = 7 };

/* Those that were asked for. */
static size_t list_outputs(const struct fm_options *options, struct output *outputs)
{
	const char *const all[OUTPUT_COUNT][2] = {
		{"--json", options->json},
		{"--csv", options->csv},
		{"--json-lines", options->json_lines},
		{"--output", options->output},
		{"--prometheus", options->prometheus},
		{"--bad-hosts", options->bad_hosts},
		{"--good-hosts", options->good_hosts},
	};
	size_t count = 0;

	for (size_t i = 0; i < OUTPUT_COUNT; i++)
		if (all[i][1])
			outputs[count++] = (struct output){.flag = all[i][0], .path = all[i][1]};
	return count;
}

bool fm_output_takes_stdout(const struct fm_options *options)
{
	struct output outputs[OUTPUT_COUNT];
	size_t count = list_outputs(options, outputs);

	for (size_t i = 0; i < count; i++)
		if (locate(outputs[i].path, &outputs[i].target) == 0 &&
		    outputs[i].target.stream == stdout)
			return true;
	return false;
}

bool fm_output_shares_stderr(void)
{
	struct stat out;

	return fstat(STDOUT_FILENO, &out) == 0 && is_open_as(&out, stderr);
}

static bool collide(const struct target *a, const struct target *b)
{
	if (a->stream && a->stream == b->stream)
		return true;
	if (a->exists && b->exists)
		return same_file(&a->status, &b->status) && !is_null_device(&a->status);
	return strcmp(a->path, b->path) == 0;
}

static bool is_input(const struct target *target, const char *path)
{
	struct stat status;

	return path && target->exists && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       same_file(&status, &target->status);
}

static bool overwrites_input(const struct target *target, const struct fm_options *options)
{
	bool reads_operands = options->command == FM_COMMAND_RUN ||
			      options->command == FM_COMMAND_DIFF ||
			      options->command == FM_COMMAND_REPORT;

	for (size_t i = 0; reads_operands && i < options->operand_count; i++)
		if (is_input(target, options->operands[i]))
			return true;
	return is_input(target, options->key_file) || is_input(target, options->topology) ||
	       is_input(target, options->switches) ||
	       (options->hosts && options->hosts[0] == '@' && is_input(target, options->hosts + 1));
}

static int try_output(struct output *output)
{
	char name[PATH_MAX];
	int descriptor;
	int failure = locate(output->path, &output->target);

	if (failure || !is_replaced(&output->target))
		return failure;
	failure = open_temporary(&output->target, name, &descriptor);
	if (!failure) {
		close(descriptor);
		unlink(name);
	}
	return failure;
}

int fm_output_check(const struct fm_options *options, struct fm_error *error)
{
	struct output outputs[OUTPUT_COUNT];
	size_t count = list_outputs(options, outputs);

	for (size_t i = 0; i < count; i++) {
		struct output *output = &outputs[i];
		int failure = try_output(output);

		if (failure)
			return refuse(output->path, failure, error);
		if (overwrites_input(&output->target, options))
			return fm_fail(error, FM_BAD_INPUT,
				       "%s %s would replace a file that this command reads; "
				       "choose another name",
				       output->flag, output->path);
		for (size_t j = 0; j < i; j++)
			if (collide(&outputs[j].target, &output->target))
				return fm_fail(error, FM_BAD_INPUT,
					       "%s and %s both write to %s; give each its own file",
					       outputs[j].flag, output->flag,
					       output->target.stream == stdout ? "standard output"
									       : output->path);
	}
	return 0;
}
