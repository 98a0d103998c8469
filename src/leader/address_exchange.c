/*
 * Passes each endpoint's address on to its peers. The leader holds an address once, however many
 * peers get it, and makes one agent's `connect` request at a time.
 */
#include <stdlib.h>

#include "leader/repeat.h"

static size_t task_for(const struct fm_participant *participant, size_t entry)
{
	size_t ordinal = 0;

	while (ordinal < participant->task_count && participant->tasks[ordinal].entry != entry)
		ordinal++;
	return ordinal;
}

static int add_addressee(const struct fm_participant *sender, size_t entry, json_t *body,
			 const json_t *to, json_t *detail)
{
	struct fm_participant *addressee =
		fm_repeat_participant(sender->repeat, (uint64_t)json_integer_value(to));
	size_t task = addressee ? task_for(addressee, entry) : 0;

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

static int take_address(const struct fm_participant *sender, const json_t *item)
{
	uint64_t task = fm_json_unsigned(item, "task");
	const json_t *to = json_object_get(item, "to");

	if (task >= sender->task_count)
		return -1;

	size_t entry = sender->tasks[task].entry;
	json_t *body = fm_json_member(item, "body");

	json_array_append_new(sender->repeat->addresses, body);
	if (!json_is_array(to))
		return add_addressee(sender, entry, body, to, NULL);
	FM_EACH(each, to)
		if (add_addressee(sender, entry, body, json_array_get(each, 0),
				  json_array_get(each, 1)) < 0)
			return -1;
	return 0;
}

int fm_repeat_take_addresses(struct fm_participant *sender, const json_t *message)
{
	if (!sender->repeat->addresses)
		sender->repeat->addresses = json_array();
	FM_EACH(item, json_object_get(message, "addresses"))
		if (take_address(sender, item) < 0)
			return -1;
	return 0;
}

json_t *fm_participant_connect_request(struct fm_participant *participant)
{
	json_t *addresses = json_array();

	for (size_t i = 0; i < participant->address_count; i++) {
		const struct fm_address_ref *address = &participant->addresses[i];

		json_array_append_new(addresses,
				      json_pack("{si si sO sO*}", "task", (int)address->task,
						"from", (int)address->from, "body", address->body,
						"detail", address->detail));
	}
	fm_participant_drop_addresses(participant);
	return json_pack("{ss so}", "type", "connect", "addresses", addresses);
}

void fm_participant_drop_addresses(struct fm_participant *participant)
{
	for (size_t i = 0; i < participant->address_count; i++)
		json_decref(participant->addresses[i].detail);
	free(participant->addresses);
	participant->addresses = NULL;
	participant->address_count = 0;
}
