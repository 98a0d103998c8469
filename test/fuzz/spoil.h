/* For targets whose input is JSON: a mutator that changes one value and keeps the syntax. */
#ifndef FABMARK_TEST_SPOIL_H
#define FABMARK_TEST_SPOIL_H

#include "fabmark/random.h"
#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static json_t *odd_value(struct fm_random *random)
{
	static const char *const values[] = {
		"null", "0",	"-1",	  "1e308", "-1e308", "1e-308", "9223372036854775807",
		"true", "\"\"", "[]",	  "{}",	   "[[]]",   "[{}]",   "\"<script>\\u001b\"",
		"1",	"4097", "[0, 1]",
	};

	return json_loads(values[fm_random_below(random, FM_COUNT(values))], JSON_DECODE_ANY, NULL);
}

static void spoil_one_value(json_t *root, struct fm_random *random)
{
	json_t *containers = json_pack("[O]", root);
	const char *key = NULL;
	json_t *value = NULL;

	for (size_t i = 0; i < json_array_size(containers); i++) {
		size_t index = 0;

		json_array_foreach(json_array_get(containers, i), index, value)
			if (json_object_size(value) || (index < 2 && json_array_size(value)))
				json_array_append(containers, value);
		json_object_foreach(json_array_get(containers, i), key, value)
			if (json_object_size(value) || json_array_size(value))
				json_array_append(containers, value);
	}

	json_t *victim = json_array_get(
		containers, fm_random_below(random, (uint32_t)json_array_size(containers)));
	uint32_t place = fm_random_below(
		random, (uint32_t)(json_array_size(victim) + json_object_size(victim)));
	void *member = json_object_iter(victim);

	for (uint32_t i = 0; member && i < place; i++)
		member = json_object_iter_next(victim, member);
	if (member)
		json_object_iter_set_new(victim, member, odd_value(random));
	else
		json_array_set_new(victim, place, odd_value(random));
	json_decref(containers);
}

/* Most changes of bytes only break the JSON, and so never get past its parser. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	struct fm_random random = fm_random_stream(seed, 0);
	json_t *root = seed % 8 ? json_loadb((const char *)data, size, 0, NULL) : NULL;

	if (!root)
		return LLVMFuzzerMutate(data, size, room);
	spoil_one_value(root, &random);
	size = json_dumpb(root, (char *)data, room, JSON_COMPACT);
	json_decref(root);
	return FM_MIN(size, room);
}

#endif
