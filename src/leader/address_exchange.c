/*
 * Passes each endpoint's address on to its peers. The leader holds an address once, however many
 * peers get it, and makes one agent's `connect` request at a time.
 */
#include <stdlib.h>

#include "fabmark/json.h"
#include "leader/repeat.h"

/* Its task in the same entry and on the same rail. */
static size_t task_for(const struct fm_participant *participant, const struct fm_task_ref *like)
{
	size_t ordinal = 0;

	while (ordinal < participant->task_count &&
	       (participant->tasks[ordinal].entry != like->entry ||
		participant->tasks[ordinal].rail != like->rail))
		ordinal++;
	return ordinal;
}

static int add_addressee(const struct fm_participant *sender, const struct fm_task_ref *from,
			 json_t *body, const json_t *to, json_t *detail)
{
	struct fm_participant *addressee =
		fm_repeat_participant(sender->repeat, (uint64_t)json_integer_value(to));
	size_t task = addressee ? task_for(addressee, from) : 0;

	if (!json_is_integer(to) || !addressee || task == addressee->task_count)
		return -1;

	size_t count = addressee->address_count++;

	if ((count & (count - 1)) == 0)
		addressee->addresses = fm_resize(addressee->addresses, 2 * count + 1,
						 sizeof(*addressee->addresses));
	addressee->addresses[count] =
		(struct fm_address_ref){(uint32_t)task, sender->agent, body, json_incref(detail)};
	return 0;
}

static int take_address(const struct fm_participant *sender, const struct fm_task_address *address)
{
	if (address->task < 0 || (size_t)address->task >= sender->task_count || !address->body)
		return -1;

	const struct fm_task_ref *from = &sender->tasks[address->task];

	json_array_append(sender->repeat->addresses, address->body);
	if (!json_is_array(address->to))
		return add_addressee(sender, from, address->body, address->to, NULL);
	FM_EACH(each, address->to)
		if (add_addressee(sender, from, address->body, json_array_get(each, 0),
				  json_array_get(each, 1)) < 0)
			return -1;
	return 0;
}

int fm_repeat_take_addresses(struct fm_participant *sender, const json_t *message)
{
	struct fm_address_message opened;
	int status = 0;

	if (!sender->repeat->addresses)
		sender->repeat->addresses = json_array();
	FM_READ(fm_address_message, &opened, message);
	for (size_t i = 0; status == 0 && i < opened.addresses.count; i++)
		status = take_address(sender, &opened.addresses.items[i]);
	FM_CLEAR(fm_address_message, &opened);
	return status;
}

json_t *fm_participant_connect_request(struct fm_participant *participant)
{
	struct fm_address_message request = {0};

	for (size_t i = 0; i < participant->address_count; i++) {
		const struct fm_address_ref *ref = &participant->addresses[i];
		struct fm_task_address *address = FM_APPEND(fm_task_address, &request.addresses);

		address->task = ref->task;
		address->from = ref->from;
		address->body = json_incref(ref->body);
		address->detail = json_incref(ref->detail);
	}

	json_t *message = FM_MESSAGE(FM_MESSAGE_CONNECT, fm_address_message, &request);

	FM_CLEAR(fm_address_message, &request);
	fm_participant_drop_addresses(participant);
	return message;
}

void fm_participant_drop_addresses(struct fm_participant *participant)
{
	for (size_t i = 0; i < participant->address_count; i++)
		json_decref(participant->addresses[i].detail);
	free(participant->addresses);
	participant->addresses = NULL;
	participant->address_count = 0;
}
