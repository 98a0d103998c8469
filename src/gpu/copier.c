/* A stream of copies, and a ring of events that tell how far it has got. */
#include <stdlib.h>

#include "gpu/driver.h"

/* With more copies in flight than this, one event stands for several. */
enum { EVENTS = 64 };

struct fm_copier {
	struct fm_gpu_device *device;
	int (*copy)(void *to, const void *from, size_t size, void *stream);
	void *stream;
	uint64_t started, marked, finished; /* Copies. An event follows those that are marked. */
	uint64_t recorded, passed;	    /* Events. */
	struct {
		void *event;
		uint64_t after;
	} ring[EVENTS];
};

int fm_copier_open(struct fm_gpu_device *device, enum fm_copy_direction direction,
		   struct fm_copier **copier, struct fm_error *error)
{
	const struct fm_driver *driver = &device->driver;
	struct fm_copier *opened = *copier = fm_alloc(1, sizeof(*opened));
	int result = driver->stream_new(&opened->stream, FM_DRIVER_STREAM_NON_BLOCKING);

	opened->device = device;
	opened->copy = direction == FM_COPY_IN ? driver->copy_in : driver->copy_out;
	for (size_t i = 0; result == 0 && i < EVENTS; i++)
		result = driver->event_new(&opened->ring[i].event, FM_DRIVER_EVENT_WITHOUT_TIMING);
	return fm_gpu_expect(device, result, "creating a stream", error);
}

void fm_copier_close(struct fm_copier *copier)
{
	if (!copier)
		return;

	const struct fm_driver *driver = &copier->device->driver;

	if (copier->stream) {
		driver->stream_wait(copier->stream);
		driver->stream_free(copier->stream);
	}
	for (size_t i = 0; i < EVENTS && copier->ring[i].event; i++)
		driver->event_free(copier->ring[i].event);
	free(copier);
}

static void mark(struct fm_copier *copier)
{
	size_t next = copier->recorded % EVENTS;

	if (copier->marked == copier->started || copier->recorded - copier->passed == EVENTS)
		return;
	fm_gpu_note(copier->device,
		    copier->device->driver.event_record(copier->ring[next].event, copier->stream));
	copier->ring[next].after = copier->marked = copier->started;
	copier->recorded++;
}

uint64_t fm_copier_start(struct fm_copier *copier, void *to, const void *from, size_t size)
{
	fm_gpu_note(copier->device, copier->copy(to, from, size, copier->stream));
	copier->started++;
	mark(copier);
	return copier->started;
}

bool fm_copier_reached(struct fm_copier *copier, uint64_t number)
{
	/* After a failure nothing finishes, so no operation can count whose copy was not made. */
	while (copier->finished < number && copier->device->failure == 0) {
		size_t oldest = copier->passed % EVENTS;
		int result = copier->device->driver.event_query(copier->ring[oldest].event);

		if (result == FM_DRIVER_NOT_READY || !fm_gpu_note(copier->device, result))
			return false;
		copier->finished = copier->ring[oldest].after;
		copier->passed++;
		mark(copier);
	}
	return copier->finished >= number;
}
