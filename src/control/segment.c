/* System V memory needs no descriptor, and neither a full /dev/shm nor `ulimit -f` limits it. */
#include "fabmark/segment.h"

#include <errno.h>
#include <sys/shm.h>

#define HEADER_SIZE fm_round_up(sizeof(struct fm_segment_header), FM_CACHE_LINE)
#define THREAD_SIZE (sizeof(struct fm_thread_status) + sizeof(struct fm_meter))

int fm_segment_create(struct fm_segment *segment, size_t count)
{
	int id = shmget(IPC_PRIVATE, HEADER_SIZE + count * THREAD_SIZE, 0600);

	if (id < 0)
		return -1;

	int status = fm_segment_attach(segment, id);
	int cause = errno;

	/* Linux lets others attach to a removed segment for as long as it exists. */
	shmctl(id, IPC_RMID, NULL);
	errno = cause;
	return status;
}

int fm_segment_attach(struct fm_segment *segment, int id)
{
	struct shmid_ds facts;

	if (shmctl(id, IPC_STAT, &facts) < 0)
		return -1;

	void *memory = shmat(id, NULL, 0);

	if ((intptr_t)memory == -1)
		return -1;
	segment->id = id;
	segment->count = (facts.shm_segsz - HEADER_SIZE) / THREAD_SIZE;
	segment->header = memory;
	segment->statuses = (void *)((char *)memory + HEADER_SIZE);
	segment->meters = (void *)(segment->statuses + segment->count);
	return 0;
}

void fm_segment_detach(struct fm_segment *segment)
{
	if (segment->header)
		shmdt(segment->header);
	*segment = (struct fm_segment){0};
}

enum fm_thread_state fm_segment_state(const struct fm_segment *segment)
{
	enum fm_thread_state least = FM_THREAD_DONE;

	for (size_t i = 0; i < segment->count; i++) {
		enum fm_thread_state state = segment->statuses[i].state;

		if (state == FM_THREAD_FAILED)
			return state;
		least = FM_MIN(least, state);
	}
	return least;
}

static json_t *interval_message(const struct fm_interval *interval, uint32_t task,
				uint64_t start_at)
{
	struct fm_interval_message fields;

	FM_INIT(fm_interval_message, &fields);
	fields.task = task;
	fields.index = (int64_t)interval->index;
	fields.measured = (struct fm_measured){fm_tally_to_json(&interval->tally),
					       fm_histogram_to_json(&interval->latency)};
	if (interval->kind != FM_LATENCY_NONE)
		fm_set_text(&fields.kind, fm_latency_kind_names[interval->kind]);
	if (interval->begin != 0)
		fields.begin_ns = fm_since_start(interval->begin, start_at);

	json_t *message = FM_MESSAGE(FM_MESSAGE_INTERVAL, fm_interval_message, &fields);

	FM_CLEAR(fm_interval_message, &fields);
	return message;
}

void fm_segment_send_intervals(const struct fm_segment *segment,
			       void (*send)(void *context, json_t *message), void *context)
{
	for (size_t i = 0; i < segment->count; i++) {
		struct fm_meter *meter = &segment->meters[i];

		/* A thread that publishes faster than this sends must not keep it here. */
		for (int sent = 0; sent < FM_METER_SLOTS && fm_meter_peek(meter); sent++) {
			send(context,
			     interval_message(fm_meter_peek(meter), segment->statuses[i].task,
					      segment->header->signals.start_at));
			fm_meter_release(meter);
		}
	}
}
