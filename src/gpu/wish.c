/* The value of --memory. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/gpu.h"

static size_t count_items(const char *text)
{
	size_t count = 1;

	for (const char *at = text; *at; at++)
		count += *at == ',';
	return count;
}

/* Reads the item with this index, and returns false if it is malformed. */
static bool read_item(const char *text, size_t index, struct fm_memory_wish *wish)
{
	char item[32] = "";
	size_t length = 0;
	char *end = NULL;

	for (; *text && (index > 0 || *text != ','); text++) {
		if (index > 0)
			index -= *text == ',';
		else if (!isspace((unsigned char)*text) && length + 1 < sizeof(item))
			item[length++] = *text;
	}

	char *number = strchr(item, ':');

	if (number)
		*number++ = '\0';

	int type = fm_name_index(fm_memory_type_names, item);
	long ordinal = number ? strtol(number, &end, 10) : FM_ANY_GPU;

	if (type < 0 || (number && (type == FM_MEMORY_HOST || !isdigit((unsigned char)*number) ||
				    *end || ordinal >= FM_MAX_GPUS)))
		return false;
	*wish = (struct fm_memory_wish){(enum fm_memory_type)type, (int)ordinal};
	return true;
}

int fm_memory_list_check(const char *text, struct fm_error *error)
{
	struct fm_memory_wish wish;

	for (size_t i = 0; i < count_items(text); i++)
		if (!read_item(text, i, &wish))
			return fm_fail(error, FM_BAD_INPUT,
				       "'%.64s' is not a kind of memory; give host, cuda or rocm, "
				       "cuda:N for one GPU (0 to %d), or a list such as cuda,host",
				       text, FM_MAX_GPUS - 1);
	return 0;
}

struct fm_memory_wish fm_memory_wish_of(const char *text, uint32_t agent)
{
	struct fm_memory_wish wish = {FM_MEMORY_HOST, FM_ANY_GPU};

	read_item(text, agent % count_items(text), &wish);
	return wish;
}

bool fm_memory_list_has_gpu(const char *text)
{
	for (uint32_t i = 0; i < count_items(text); i++)
		if (fm_memory_wish_of(text, i).type != FM_MEMORY_HOST)
			return true;
	return false;
}
