/* A running fleet: messages out, events in. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/member.h"
#include "fabmark/limit.h"

#define CLOSE_GRACE_NS (3 * FM_SECOND)

/* A queued event. Messages are parsed one at a time, as they are asked for. */
struct fm_queued_event {
	STAILQ_ENTRY(fm_queued_event) next;
	enum fm_event_kind kind;
	struct fm_member *member;
	uint64_t resets; /* The member's count on arrival. A later reset voids the event. */
	struct fm_frame frame;
};

static void queue_event(struct fm_member *member, enum fm_event_kind kind, struct fm_frame *frame)
{
	struct fm_queued_event *queued = fm_alloc(1, sizeof(*queued));

	*queued = (struct fm_queued_event){
		.kind = kind, .member = member, .resets = member->resets_done};
	if (frame) {
		queued->frame = *frame;
		frame->bytes = NULL;
	}
	STAILQ_INSERT_TAIL(&member->fleet->events, queued, next);
}

static void disconnect(struct fm_member *member, uint64_t deadline, struct fm_error *cause)
{
	if (member->channel)
		member->fleet->connected--;
	fm_channel_close(member->channel);
	member->channel = NULL;
	if (member->release)
		member->release(member, deadline, cause);
	member->release = NULL;
}

void fm_member_end(struct fm_member *member, uint64_t deadline, struct fm_error *cause)
{
	if (member->loss)
		return;
	if (!member->channel)
		member->fleet->awaited--;
	disconnect(member, deadline, cause);
	member->loss = fm_format("%s: %s", member->name, cause->text);
	queue_event(member, FM_EVENT_AGENT_LOST, NULL);
}

void fm_member_lose(struct fm_member *member, const char *format, ...)
{
	struct fm_error cause = {.fault = FM_FAILED};
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause.text, sizeof(cause.text), format, arguments);
	va_end(arguments);
	fm_member_end(member, 0, &cause);
}

static void on_frame(void *owner, struct fm_frame *frame)
{
	struct fm_member *member = owner;
	char reason[sizeof(struct fm_error) / 2];

	if (frame->kind == FM_FRAME_MESSAGE) {
		queue_event(member, FM_EVENT_MESSAGE, frame);
	} else if (frame->kind == FM_FRAME_WORKER_LOST) {
		queue_event(member, FM_EVENT_WORKER_LOST, frame);
	} else if (frame->kind == FM_FRAME_RESET) {
		member->resets_done++;
	} else {
		fm_copy_printable(reason, sizeof(reason), frame->bytes);
		fm_member_lose(member, "its agent %s", reason);
	}
}

static void on_lost(void *owner, enum fm_channel_loss loss)
{
	struct fm_member *member = owner;
	struct fm_error closed = {FM_FAILED, "the control connection was closed"};

	if (loss == FM_CHANNEL_CLOSED)
		fm_member_end(member, fm_monotonic() + FM_EXIT_GRACE_NS, &closed);
	else if (loss == FM_CHANNEL_SILENT)
		fm_member_lose(member,
			       "no sign of life within --timeout (%g s); it is frozen or cut off",
			       (double)member->fleet->spec.timeout_ns / FM_SECOND);
	else
		fm_member_lose(member, "it sent a frame that is not valid");
}

void fm_member_join(struct fm_member *member, struct fm_channel *channel)
{
	static const struct fm_channel_handler handler = {on_frame, on_lost};

	member->channel = channel;
	member->fleet->awaited--;
	member->fleet->connected++;
	fm_channel_handle(channel, &handler, member);
	fm_channel_watch(channel, member->fleet->spec.timeout_ns, true);
}

static void release_agent(struct fm_member *member, uint64_t deadline, struct fm_error *cause)
{
	char fate[FM_FATE_SIZE];

	fm_agent_end(member->carrier, deadline, fate);
	free(member->carrier);
	if (deadline && *fate)
		fm_error_set(cause, FM_FAILED, "its process %s", fate);
}

int fm_member_start_here(struct fm_member *member, struct fm_error *error)
{
	struct fm_fleet *fleet = member->fleet;
	struct fm_agent agent;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fm_limit_fail(error, "start an agent", errno);

	int status = fm_agent_start(&agent, ends[1], ends[1], fleet->spec.timeout_ns,
				    fleet->spec.worker_main, error);

	close(ends[1]);
	if (status < 0) {
		close(ends[0]);
		return -1;
	}
	member->carrier = memcpy(fm_alloc(1, sizeof(agent)), &agent, sizeof(agent));
	member->release = release_agent;
	fm_member_join(member, fm_channel_open(fleet->loop.base, ends[0], ends[0]));
	return 0;
}

static void *pace(void *context)
{
	struct fm_fleet *fleet = context;
	uint64_t interval_ns = fm_beat_interval(fleet->spec.timeout_ns);

	pthread_mutex_lock(&fleet->lock);
	while (fleet->paced) {
		struct timespec next = fm_timespec(fm_next_beat(fm_monotonic(), interval_ns));

		for (uint32_t i = 0; i < fleet->size; i++)
			if (fleet->members[i].channel)
				fm_channel_beat(fleet->members[i].channel);
		pthread_cond_timedwait(&fleet->closing, &fleet->lock, &next);
	}
	pthread_mutex_unlock(&fleet->lock);
	return NULL;
}

int fm_fleet_create(const struct fm_fleet_spec *spec, struct fm_fleet **fleet,
		    struct fm_error *error)
{
	struct fm_fleet *made = fm_alloc(1, sizeof(*made));
	pthread_condattr_t monotonic;

	if (fm_loop_open(&made->loop, error) < 0) {
		free(made);
		return -1;
	}
	made->spec = *spec;
	STAILQ_INIT(&made->events);
	pthread_mutex_init(&made->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&made->closing, &monotonic);
	pthread_condattr_destroy(&monotonic);
	*fleet = made;
	return 0;
}

static void drop_event(struct fm_fleet *fleet)
{
	struct fm_queued_event *queued = STAILQ_FIRST(&fleet->events);

	STAILQ_REMOVE_HEAD(&fleet->events, next);
	free(queued->frame.bytes);
	free(queued);
}

int fm_fleet_commission(struct fm_fleet *fleet, struct fm_error *error)
{
	/* Absent members start out as lost, without an event. */
	while (!STAILQ_EMPTY(&fleet->events))
		drop_event(fleet);
	for (uint32_t i = 0; i < fleet->size; i++)
		fleet->members[i].loss_told = fleet->members[i].loss != NULL;
	fleet->paced = true;

	int failure = pthread_create(&fleet->pacemaker, NULL, pace, fleet);

	if (!failure)
		return 0;
	fleet->paced = false;
	return fm_limit_fail(error, "start a thread", failure);
}

static void stop_pacemaker(struct fm_fleet *fleet)
{
	if (!fleet->paced)
		return;
	pthread_mutex_lock(&fleet->lock);
	fleet->paced = false;
	pthread_cond_signal(&fleet->closing);
	pthread_mutex_unlock(&fleet->lock);
	pthread_join(fleet->pacemaker, NULL);
}

/* An agent hangs up once its worker is gone, so a server is free again when this returns. */
static void dismiss_agents(struct fm_fleet *fleet)
{
	uint64_t deadline = fm_monotonic() + FM_MIN(fleet->spec.timeout_ns, CLOSE_GRACE_NS);
	struct fm_error cause = {0};

	for (uint32_t i = 0; i < fleet->size; i++) {
		if (fleet->members[i].channel)
			fm_channel_send_text(fleet->members[i].channel, FM_FRAME_BYE, "");
		else
			disconnect(&fleet->members[i], 0, &cause);
	}
	while (fleet->connected && fm_monotonic() < deadline)
		fm_loop_turn(&fleet->loop, deadline);
	for (uint32_t i = 0; i < fleet->size; i++)
		disconnect(&fleet->members[i], 0, &cause);
}

void fm_fleet_close(struct fm_fleet *fleet)
{
	if (!fleet)
		return;
	stop_pacemaker(fleet);
	dismiss_agents(fleet);
	while (!STAILQ_EMPTY(&fleet->events))
		drop_event(fleet);
	for (uint32_t i = 0; i < fleet->size; i++) {
		free(fleet->members[i].name);
		free(fleet->members[i].loss);
	}
	fm_loop_close(&fleet->loop);
	pthread_cond_destroy(&fleet->closing);
	pthread_mutex_destroy(&fleet->lock);
	free(fleet->members);
	free(fleet);
}

uint32_t fm_fleet_size(const struct fm_fleet *fleet)
{
	return fleet->size;
}

const char *fm_fleet_name(const struct fm_fleet *fleet, uint32_t agent)
{
	return fleet->members[agent].name;
}

const char *fm_fleet_address(const struct fm_fleet *fleet, uint32_t agent)
{
	return fleet->members[agent].address;
}

const char *fm_fleet_named_address(const struct fm_fleet *fleet, uint32_t agent)
{
	return fleet->members[agent].named_address;
}

const char *fm_fleet_loss(const struct fm_fleet *fleet, uint32_t agent)
{
	return fleet->members[agent].loss_told ? fleet->members[agent].loss : NULL;
}

static void send_frame(struct fm_member *member, const struct fm_frame *frame)
{
	pthread_mutex_lock(&member->fleet->lock);
	if (member->channel)
		fm_channel_send(member->channel, frame->kind, frame->bytes, frame->length);
	pthread_mutex_unlock(&member->fleet->lock);
}

void fm_fleet_send(struct fm_fleet *fleet, uint32_t agent, json_t *message)
{
	struct fm_frame frame = fm_frame_from_json(FM_FRAME_MESSAGE, message);

	send_frame(&fleet->members[agent], &frame);
	free(frame.bytes);
}

void fm_fleet_reset(struct fm_fleet *fleet, uint32_t agent)
{
	fleet->members[agent].resets_sent++;
	send_frame(&fleet->members[agent], &(struct fm_frame){.kind = FM_FRAME_RESET});
}

/* Returns false if a reset has made the queued event obsolete. */
static bool make_event(const struct fm_queued_event *queued, struct fm_event *event)
{
	struct fm_member *member = queued->member;
	char cause[sizeof(event->error.text) / 2] = "its worker sent a message that is not valid";

	*event = (struct fm_event){.kind = queued->kind,
				   .agent = (uint32_t)(member - member->fleet->members)};
	if (queued->kind == FM_EVENT_AGENT_LOST) {
		member->loss_told = true;
		fm_error_set(&event->error, FM_FAILED, "%s", member->loss);
		return true;
	}
	if (queued->resets != member->resets_sent)
		return false;
	if (queued->kind == FM_EVENT_WORKER_LOST)
		fm_copy_printable(cause, sizeof(cause), queued->frame.bytes);
	else
		event->message = fm_frame_to_json(&queued->frame);
	if (!event->message) {
		event->kind = FM_EVENT_WORKER_LOST;
		fm_error_set(&event->error, FM_FAILED, "%s: %s", member->name, cause);
		fm_fleet_reset(member->fleet, event->agent);
	}
	return true;
}

static bool take_event(struct fm_fleet *fleet, struct fm_event *event)
{
	/* It goes first: a signal to the whole process group explains the losses that follow. */
	fm_loop_check_signals(&fleet->loop);
	if (fleet->loop.interrupts) {
		fleet->loop.interrupts--;
		*event = (struct fm_event){.kind = FM_EVENT_INTERRUPT,
					   .error = {FM_INTERRUPTED, "interrupted"}};
		return true;
	}

	bool made = false;

	while (!made && !STAILQ_EMPTY(&fleet->events)) {
		made = make_event(STAILQ_FIRST(&fleet->events), event);
		drop_event(fleet);
	}
	return made;
}

/* Returns false after the last turn, which reads what came in time while the leader was away. */
static bool turn(struct fm_fleet *fleet, uint64_t deadline)
{
	bool in_time = fm_monotonic() < deadline;

	pthread_mutex_lock(&fleet->lock);
	fm_loop_turn(&fleet->loop, deadline);
	pthread_mutex_unlock(&fleet->lock);
	return in_time;
}

void fm_fleet_next(struct fm_fleet *fleet, uint64_t deadline, struct fm_event *event)
{
	for (bool in_time = true; !take_event(fleet, event); in_time = turn(fleet, deadline)) {
		if (!in_time) {
			*event = (struct fm_event){.kind = FM_EVENT_DEADLINE};
			return;
		}
	}
}
