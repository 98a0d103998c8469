/*
 * A read of a card's counter is a firmware command, which no signal interrupts. So a child process
 * reads them, and a worker that waits too long goes on without. A thread would not do: it would
 * make the C library take its locks for the rest of the worker's life.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/process.h"
#include "counters/sources.h"
#include "fabmark/fleet.h"
#include "fabmark/sysfs.h"

#define BEAT_PERIOD FM_MILLISECOND
/* The kernel counts a lifespan in timer ticks, which are at most this long. */
#define TICK (10 * FM_MILLISECOND)
/* With a longer lifespan, only another program's reading could leave stale values behind. */
#define USUAL_LIFESPAN (10 * FM_MILLISECOND)
#define KEY "counters"

struct fm_counter_reader {
	const char *root;
	void (*beat)(void *context);
	void *context;

	bool prepared;
	pid_t child;
	struct fm_line *line; /* NULL if there is no child. */
	bool late;	      /* The child still owes a reading that was given up on. */
};

struct fm_counter_reader *fm_counter_reader_new(const char *root, void (*beat)(void *context),
						void *context)
{
	struct fm_counter_reader *reader = fm_alloc(1, sizeof(*reader));

	*reader = (struct fm_counter_reader){.root = root, .beat = beat, .context = context};
	return reader;
}

void fm_counter_reader_free(struct fm_counter_reader *reader)
{
	if (reader && reader->line) {
		kill(reader->child, SIGKILL);
		fm_process_end(reader->child, fm_monotonic(), NULL, NULL);
		fm_line_close(reader->line);
	}
	free(reader);
}

static _Noreturn void serve(const char *root, int socket)
{
	struct fm_line *line = fm_line_open(socket);
	json_t *request = NULL;

	for (int got; (got = fm_line_receive(line, FM_NEVER, &request)) >= 0;) {
		if (got == 0)
			continue;

		struct fm_counters counters = fm_counters_read(root, json_object_get(request, KEY));

		fm_line_send(line, json_pack("{ss so}", "type", KEY, KEY,
					     fm_counters_to_json(&counters)));
		fm_counters_free(&counters);
		json_decref(request);
	}
	_exit(0);
}

static bool may_block(const char *root, const struct fm_offer *offer)
{
	const struct fm_counter_source *source = NULL;
	bool has_card = offer->medium == FM_MEDIUM_IP || offer->device.interface[0];

	for (size_t i = 0; !has_card && (source = fm_counter_source_of(offer->provider, i)); i++) {
		glob_t devices;

		if (source->origin != FM_ORIGIN_SYSFS)
			continue;
		has_card = fm_sysfs_find(&devices, "%s%s/*", root, source->path) > 0;
		globfree(&devices);
	}
	return has_card && fm_offer_has_counted_device(offer);
}

bool fm_counter_reader_would_fork(const struct fm_counter_reader *reader,
				  const struct fm_offer *offer)
{
	return !reader->prepared && may_block(reader->root, offer);
}

void fm_counter_reader_prepare(struct fm_counter_reader *reader, const struct fm_offer *offer)
{
	int ends[2];

	if (!fm_counter_reader_would_fork(reader, offer))
		return;
	reader->prepared = true;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return;
	reader->child = fm_process_fork(ends[1], -1);
	if (reader->child == 0)
		serve(reader->root, ends[1]);
	close(ends[1]);
	if (reader->child > 0)
		reader->line = fm_line_open(ends[0]);
	else
		close(ends[0]);
}

/* NULL if the deadline passes or the child is gone. */
static json_t *await_reply(struct fm_counter_reader *reader, uint64_t deadline)
{
	json_t *reply = NULL;

	while (fm_line_receive(reader->line, FM_MIN(deadline, fm_monotonic() + BEAT_PERIOD),
			       &reply) == 0 &&
	       fm_monotonic() < deadline)
		reader->beat(reader->context);
	reader->late = !reply;
	return reply;
}

struct fm_counters fm_counter_reader_read(struct fm_counter_reader *reader, const json_t *watch,
					  uint64_t deadline)
{
	struct fm_offer offer;

	if (!fm_counter_watch_offer(watch, &offer) || !fm_offer_has_counted_device(&offer) ||
	    !reader->line)
		return fm_counters_read(reader->root, watch);
	/* A child that is stuck costs one wait, and not one per case. */
	if (reader->late)
		json_decref(await_reply(reader, 0));
	if (reader->late)
		return (struct fm_counters){.missed = true};
	fm_line_send(reader->line, json_pack("{ss sO}", "type", KEY, KEY, watch));

	json_t *reply = await_reply(reader, deadline);
	struct fm_counters counters =
		fm_counters_from_json(json_object_get(reply, KEY), offer.provider);

	json_decref(reply);
	return counters;
}

/* Returns false, at once, if that would leave too little time for the reading itself. */
static bool await_fresh_values(struct fm_counter_reader *reader, const struct fm_counters *before,
			       uint64_t until, uint64_t deadline)
{
	if (before->lifespan_ns == 0)
		return true;

	uint64_t now = fm_monotonic();
	uint64_t fresh_at = FM_MAX(before->ns + before->lifespan_ns, until + USUAL_LIFESPAN) + TICK;

	if (fresh_at > now && 2 * (fresh_at - now) + now > deadline)
		return false;
	for (; now < fresh_at; now = fm_monotonic()) {
		reader->beat(reader->context);
		fm_sleep(FM_MIN(fresh_at - now, BEAT_PERIOD));
	}
	return true;
}

static void mark_cached(struct fm_counters *change, const json_t *watch)
{
	struct fm_offer offer;

	fm_counter_watch_offer(watch, &offer);
	for (size_t i = 0; i < change->count; i++) {
		for (size_t j = 0; j < change->sets[i].count; j++) {
			struct fm_counter *counter = &change->sets[i].items[j];

			if (counter->state == FM_COUNTER_EXACT &&
			    fm_counter_source_of(offer.provider, counter->source)->cached)
				counter->state = FM_COUNTER_CACHED;
		}
	}
}

struct fm_counters fm_counter_reader_since(struct fm_counter_reader *reader, const json_t *watch,
					   const struct fm_counters *before, uint64_t until,
					   uint64_t deadline)
{
	/* There is nothing to read, or the first reading was never taken. */
	if (before->count == 0)
		return (struct fm_counters){.missed = before->missed};

	bool fresh = await_fresh_values(reader, before, until, deadline);
	struct fm_counters after = fm_counter_reader_read(reader, watch, deadline);
	struct fm_counters change = fm_counters_change(before, &after);

	if (!fresh)
		mark_cached(&change, watch);
	fm_counters_free(&after);
	return change;
}
