/*
 * A result, and how it is read and written. fabmark-result(5) explains its fields. Every rendering
 * reads only what the JSON holds too, so a saved result shows as it did when it was new.
 */
#ifndef FABMARK_RESULT_H
#define FABMARK_RESULT_H

#include <stdio.h>

#include "fabmark/estimate.h"
#include "fabmark/sections.h"
#include "fabmark/settings.h"

enum { FM_RESULT_FORMAT = 1 };

enum fm_exit {
	FM_EXIT_OK = 0,
	FM_EXIT_FAILED = 1,
	FM_EXIT_USAGE = 2,
	FM_EXIT_VERDICT = 3,
	FM_EXIT_INTERRUPTED = 130,
};

static inline enum fm_exit fm_exit_for(const struct fm_error *error)
{
	if (error->fault == FM_BAD_INPUT)
		return FM_EXIT_USAGE;
	return error->fault == FM_INTERRUPTED ? FM_EXIT_INTERRUPTED : FM_EXIT_FAILED;
}

struct fm_result_agent {
	int64_t agent;
	char *name, *alias, *host, *libfabric, *lost;
	json_t *variables;
	char *switches; /* Its path, as in switches.h. */
};

enum fm_launch {
	FM_LAUNCH_UNKNOWN,
	FM_LAUNCH_LOCAL,
	FM_LAUNCH_SERVE,
	FM_LAUNCH_SSH,
	FM_LAUNCH_LAUNCHER,
};
extern const char *const fm_launch_names[];

struct fm_result_launch {
	enum fm_launch by;
	char *host, *hosts;
	int64_t port;
};

enum fm_result_status { FM_RESULT_UNKNOWN, FM_RESULT_OK, FM_RESULT_FAILED, FM_RESULT_INTERRUPTED };
extern const char *const fm_result_status_names[];

struct fm_result {
	int64_t format;
	char *version, *command, *started;
	enum fm_result_status status;
	char *error;
	json_t *settings, *tags;
	struct fm_result_launch launch;
	FM_LIST(struct fm_result_agent) agents;
	struct fm_rows results;

	/* Each is written only by its own command. */
	struct fm_compare_section compare;
	FM_LIST(struct fm_load_curve) load;
	FM_LIST(struct fm_tune_search) tune;
	struct fm_verdict *verdict;
	/* Only for a large scan, whose `results` hold just some of its rows. See pairs.h. */
	struct fm_scan_pairs *pairs;
};

FM_DECLARE_SCHEMA(fm_result_agent);
FM_DECLARE_SCHEMA(fm_result_launch);
FM_DECLARE_SCHEMA(fm_result);

/* With status ok, and no agents or rows. Takes over `settings`. Free it with FM_CLEAR. */
void fm_result_start(struct fm_result *result, enum fm_command command, json_t *settings);

/* Once a result has its agents: warns on standard error if a replay lacks its original hosts. */
void fm_warn_of_replay(const struct fm_result *result, const struct fm_options *options);

/* Once it has its rows: sets `launch`, and adds that warning as a notice. `host` may be NULL. */
void fm_result_set_launch(struct fm_result *result, const struct fm_options *options,
			  const char *host);

/*
 * Writes the table and the files of a result, and tries each even if another fails. `told` is the
 * error that will follow on standard error, so that it is not printed twice; or NULL.
 */
int fm_publish(const struct fm_result *result, const struct fm_options *options, const char *told,
	       struct fm_error *error);

/* Such as "latency (tcp/msg, send, 8 B)". The caller frees it. */
char *fm_row_describe(const struct fm_row *row);

/* Fills in the error for `count` failed rows, naming this one, and returns -1. */
int fm_fail_for_row(const struct fm_row *row, size_t count, struct fm_error *error);

/*
 * Gives FM_EXIT_USAGE if no row could judge one of the limits, or else FM_EXIT_VERDICT if a row
 * missed one. The error then says which.
 */
enum fm_exit fm_result_check_limits(const struct fm_result *result, enum fm_units units,
				    struct fm_error *error);

/* Fails with FM_BAD_INPUT for a file that is cut short, foreign or of a newer format. */
int fm_result_read(const char *path, struct fm_result *result, struct fm_error *error);
/*
 * Likewise, and it can write every row again, however large a scan is. `rest`, unless NULL, gets
 * the document for fm_write_copy, with any fields that this version does not know.
 */
int fm_result_read_all(const char *path, struct fm_result *result, json_t **rest,
		       struct fm_error *error);
void fm_write_copy(FILE *out, const struct fm_result *result, json_t *rest);
/* Like fm_result_read, for a file whose start has been read already. */
struct fm_file_text;
int fm_result_finish_reading(const struct fm_file_text *file, struct fm_result *result,
			     struct fm_error *error);

/* Finds out before a run whether the files that the options name can be written. */
int fm_output_check(const struct fm_options *options, struct fm_error *error);

/* Whether one of them is "-", so that standard output must hold nothing else. */
bool fm_output_takes_stdout(const struct fm_options *options);

/* Whether standard output and error go to one place, where nothing should be said twice. */
bool fm_output_shares_stderr(void);

/* Replaces a file atomically with what `render` writes. "-" is standard output. */
typedef void fm_render_fn(FILE *out, const void *data);
int fm_output_write(const char *path, fm_render_fn *render, const void *data,
		    struct fm_error *error);

/* Likewise, but a new file can be read by every user, whatever the umask. */
int fm_output_share(const char *path, fm_render_fn *render, const void *data,
		    struct fm_error *error);

/* Whether it is a regular or a new file, and not a pipe or a device. */
bool fm_output_is_replaced(const char *path);

/* Takes a json_t. */
fm_render_fn fm_render_json;
/* These take a struct fm_result. The first writes it as JSON. */
fm_render_fn fm_render_result, fm_render_csv, fm_render_table;
/* Without the header. */
void fm_write_csv_rows(FILE *out, const struct fm_result *result);

/* Writes text from users or peers to a terminal, with control characters made visible. */
void fm_write_plain(FILE *out, const char *text);

#endif
