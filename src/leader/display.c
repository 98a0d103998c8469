#include "leader/display.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fabmark/clock.h"
#include "leader/record.h"
#include "report/prometheus.h"

/* Short runs stay silent, and a log gets few lines. */
#define SILENT_FOR (1500 * FM_MILLISECOND)
#define LOG_EVERY (2 * FM_SECOND)
#define EXPOSE_EVERY (200 * FM_MILLISECOND)

int fm_display_open(struct fm_display *display, const struct fm_options *options,
		    struct fm_error *error)
{
	const char *path = options->json_lines;

	*display = (struct fm_display){
		.quiet = options->quiet,
		.units = options->units,
		.terminal = isatty(STDERR_FILENO),
		.began_at = fm_monotonic(),
		.lines_path = path,
		.options = options,
	};
	FM_INIT(fm_origin, &display->origin);
	if (!path)
		return 0;
	display->lines = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
	if (!display->lines)
		return fm_fail(error, FM_FAILED, "cannot write %s: %s", path, strerror(errno));
	return 0;
}

void fm_display_begin(struct fm_display *display, const struct fm_result *result)
{
	FM_CLEAR(fm_origin, &display->origin);
	display->origin = fm_origin_of(result);
	display->result = result;
}

static void clear_line(struct fm_display *display)
{
	if (display->line_open)
		fputs("\r\033[K", stderr);
	display->line_open = false;
}

int fm_display_close(struct fm_display *display, struct fm_error *error)
{
	clear_line(display);
	if (display->lines && display->lines != stdout && fclose(display->lines) != 0)
		display->lines_errno = errno;
	display->lines = NULL;
	display->result = NULL;
	FM_CLEAR_LIST(fm_row, &display->latest);
	FM_CLEAR(fm_origin, &display->origin);
	if (display->lines_errno != 0)
		return fm_fail(error, FM_FAILED, "cannot write %s: %s", display->lines_path,
			       strerror(display->lines_errno));
	return 0;
}

/* A line that wraps cannot be drawn over. */
static void fit_terminal(char *line)
{
	struct winsize size = {0};
	size_t width =
		ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;

	if (strlen(line) < width)
		return;
	do
		width--;
	while (width > 0 && ((unsigned char)line[width] & 0xc0U) == 0x80);
	line[width] = '\0';
}

static void show(struct fm_display *display, const char *text, uint64_t log_every)
{
	uint64_t now = fm_monotonic();
	char line[400];
	char left[48] = "";

	if (display->quiet || (!display->terminal && (now < display->began_at + SILENT_FOR ||
						      now < display->shown_at + log_every)))
		return;
	if (display->ends_at > now)
		fm_print(left, sizeof(left), " (about %.0f s left)",
			 ceil((double)(display->ends_at - now) / 1e9));
	fm_print(line, sizeof(line), "%s%s", text, left);
	if (display->terminal)
		fit_terminal(line);
	clear_line(display);
	fm_write_plain(stderr, line);
	if (!display->terminal)
		fputc('\n', stderr);
	display->line_open = display->terminal;
	display->shown_at = now;
}

void fm_display_step(struct fm_display *display, double done, const char *step)
{
	uint64_t spent = fm_monotonic() - display->began_at;
	char line[200];

	if (done > 0)
		display->ends_at = display->began_at + (uint64_t)((double)spent / done);
	fm_print(line, sizeof(line), "%3.0f%%  %s", 100 * done, step);
	show(display, line, LOG_EVERY);
}

static void show_interval(struct fm_display *display, const char *name,
			  const struct fm_row_interval *interval)
{
	const struct fm_row_figures *figures = &interval->figures;
	char tail[96] = "";
	char line[300];

	if (figures->latency.count > 0)
		fm_print(tail, sizeof(tail), ", p50 %s, p99 %s",
			 fm_show_time(figures->latency.p50_ns).text,
			 fm_show_time(figures->latency.p99_ns).text);
	fm_print(line, sizeof(line), "%s at %.1f s: %s, %s%s", name,
		 interval->start_seconds + figures->seconds,
		 fm_show_rate(figures->ops_per_second).text,
		 fm_show_bandwidth_in(display->units, figures->bytes_per_second).text, tail);
	show(display, line, figures->seconds < 0.5 ? FM_SECOND : 0);
}

/* A line of --json-lines. It only borrows what it points to. */
struct interval_line {
	char *key, *name;
	struct fm_row_interval interval;
	struct fm_origin origin;
};

static const struct fm_field line_fields[] = {
	FM_FIELD_AS(interval_line, key, "case"),
	FM_FIELD(interval_line, name),
	FM_INLINE(interval_line, interval, fm_row_interval),
	FM_INLINE(interval_line, origin, fm_origin),
};
static FM_SCHEMA(interval_line, line_fields);

static void write_line(struct fm_display *display, const struct interval_line *fields)
{
	json_t *line = FM_ENCODE(interval_line, fields);

	if ((json_dumpf(line, display->lines, JSON_COMPACT) != 0 ||
	     fputc('\n', display->lines) == EOF || fflush(display->lines) != 0) &&
	    display->lines_errno == 0)
		display->lines_errno = errno;
	json_decref(line);
}

static struct fm_row *latest_of(struct fm_display *display, const struct fm_record *record)
{
	FM_FOR(row, display->latest)
		if (strcmp(row->key, record->entry->key) == 0)
			return row;
	return FM_APPEND(fm_row, &display->latest);
}

/* Without --interval, short cases leave the last run's metrics in place until this one ends. */
static void keep_for_metrics(struct fm_display *display, const struct fm_record *record,
			     const struct fm_row_interval *interval)
{
	const struct fm_options *options = display->options;

	if (!display->result || !options->prometheus ||
	    (interval->index < 2 && !fm_options_given(options, "interval")))
		return;
	display->has_news = true;
	/* A scan has a case per pair, and shows only that it is running. */
	if (options->command == FM_COMMAND_SCAN)
		return;

	struct fm_row *row = latest_of(display, record);

	fm_record_identify(record, row);
	row->status = FM_ROW_OK;
	FM_COPY(fm_row_figures, &row->figures, &interval->figures);
}

void fm_display_update_metrics(struct fm_display *display)
{
	if (!display->has_news || fm_monotonic() < display->exposed_at + EXPOSE_EVERY)
		return;
	fm_prometheus_update(display->options->prometheus, display->result, &display->latest);
	display->has_news = false;
	display->exposed_at = fm_monotonic();
}

void fm_display_intervals(struct fm_display *display, const struct fm_record *record,
			  struct fm_row_intervals *settled, bool live)
{
	const struct fm_entry *entry = record->entry;

	for (size_t i = 0; display->lines && i < settled->count; i++)
		write_line(display, &(struct interval_line){entry->key, entry->name,
							    settled->items[i], display->origin});
	if (live && settled->count > 0)
		show_interval(display, entry->name ? entry->name : entry->key,
			      &settled->items[settled->count - 1]);
	if (live && settled->count > 0)
		keep_for_metrics(display, record, &settled->items[settled->count - 1]);
	FM_CLEAR_LIST(fm_row_interval, settled);
}
