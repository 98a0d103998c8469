/* The fake driver's copies, which happen as late as they may. */
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

#include "gpu.h"

enum { STRUCK_COPY = 50, SLOW_NS = 2000000 };

struct work {
	STAILQ_ENTRY(work) entry;
	char *to;
	const char *from; /* NULL for a fill. */
	size_t size;
	unsigned char byte;
	uint64_t due_ns;
};

struct stream {
	STAILQ_HEAD(, work) pending;
	uint64_t queued, done;
	int error;
};

struct event {
	struct stream *stream;
	uint64_t after;
	bool asked;
};

/* A thread's own, so that no other thread's synchronisation covers for it. */
static _Thread_local struct stream default_stream;

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void *zeroed(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		gpu_violation("no memory");
	return memory;
}

static int enqueue(void *handle, struct work value)
{
	struct stream *stream = handle ? handle : &default_stream;
	struct work *work = zeroed(sizeof(*work));

	if (stream->queued++ == stream->done)
		STAILQ_INIT(&stream->pending);
	*work = value;
	STAILQ_INSERT_TAIL(&stream->pending, work, entry);
	return 0;
}

static void run_first(struct stream *stream)
{
	struct work *work = STAILQ_FIRST(&stream->pending);

	STAILQ_REMOVE_HEAD(&stream->pending, entry);
	if (work->from)
		memcpy(work->to, work->from, work->size);
	else
		memset(work->to, work->byte, work->size);
	gpu_release(work->to);
	gpu_release(work->from);
	free(work);
	stream->done++;
}

int gpu_set(void *at, unsigned char byte, size_t size, void *stream)
{
	if (gpu_check_thread())
		return gpu_check_thread();
	return enqueue(stream,
		       (struct work){.to = gpu_hold(at, size, true), .size = size, .byte = byte});
}

static int copy(void *to, const void *from, size_t size, struct stream *stream, bool in)
{
	struct work work = {.to = to, .from = from, .size = size};

	if (gpu_check_thread())
		return gpu_check_thread();
	if (in || stream)
		work.to = gpu_hold(to, size, in);
	if (!in || stream)
		work.from = gpu_hold(from, size, !in);
	if (stream && gpu_has_fault(in ? "slow-in" : "slow-out"))
		work.due_ns = now_ns() + SLOW_NS;
	if (stream && stream->queued + 1 == STRUCK_COPY) {
		work.size = gpu_has_fault(in ? "lose-in" : "lose-out") ? 0 : size;
		stream->error = gpu_has_fault("error") ? GPU_ILLEGAL_ADDRESS : 0;
	}
	return enqueue(stream, work);
}

int gpu_copy_in(void *to, const void *from, size_t size, void *stream)
{
	return copy(to, from, size, stream, true);
}

int gpu_copy_out(void *to, const void *from, size_t size, void *stream)
{
	return copy(to, from, size, stream, false);
}

int gpu_stream_new(void **stream, unsigned flags)
{
	if (gpu_check_thread() == 0)
		*stream = zeroed(sizeof(struct stream));
	return gpu_check_thread();
}

int gpu_stream_wait(void *handle)
{
	struct stream *stream = handle ? handle : &default_stream;

	while (stream->done < stream->queued)
		run_first(stream);
	return stream->error ? stream->error : gpu_check_thread();
}

int gpu_stream_free(void *stream)
{
	free(stream);
	return 0;
}

int gpu_event_new(void **event, unsigned flags)
{
	if (gpu_check_thread() == 0)
		*event = zeroed(sizeof(struct event));
	return gpu_check_thread();
}

int gpu_event_record(void *event, void *handle)
{
	struct stream *stream = handle ? handle : &default_stream;

	*(struct event *)event = (struct event){stream, stream->queued, false};
	return gpu_check_thread();
}

int gpu_event_query(void *handle)
{
	struct event *event = handle;
	struct stream *stream = event->stream;
	bool asked = event->asked;

	event->asked = true;
	if (!stream || stream->error)
		return stream ? stream->error : 0;
	while (asked && stream->done < event->after &&
	       STAILQ_FIRST(&stream->pending)->due_ns <= now_ns())
		run_first(stream);
	return stream->done < event->after ? GPU_NOT_READY : 0;
}

int gpu_event_free(void *event)
{
	free(event);
	return 0;
}
