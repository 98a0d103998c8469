/* hwloc's own parser gives a set, and --cpus has an order. */
#include <ctype.h>
#include <stdlib.h>

#include "fabmark/topology.h"

static void skip_spaces(const char **at)
{
	while (isspace((unsigned char)**at))
		(*at)++;
}

static bool take_mark(const char **at, char mark)
{
	skip_spaces(at);
	if (**at != mark)
		return false;
	(*at)++;
	return true;
}

static bool take_number(const char **at, long *number)
{
	char *end;

	skip_spaces(at);
	if (!isdigit((unsigned char)**at))
		return false;
	*number = strtol(*at, &end, 10);
	*at = end;
	return *number < FM_MAX_CPUS;
}

static bool take_range(const char **at, struct fm_cpu_list *list)
{
	long first, last, stride = 1;

	if (!take_number(at, &first))
		return false;
	last = first;
	if (take_mark(at, '-') &&
	    (!take_number(at, &last) || (take_mark(at, ':') && !take_number(at, &stride))))
		return false;
	if (last < first || stride == 0)
		return false;

	size_t count = list->count + (size_t)((last - first) / stride) + 1;

	if (count > FM_MAX_CPUS)
		return false;
	list->cpus = fm_resize(list->cpus, count, sizeof(*list->cpus));
	for (long cpu = first; list->count < count; cpu += stride)
		list->cpus[list->count++] = (int)cpu;
	return true;
}

int fm_cpu_list_parse(const char *text, struct fm_cpu_list *list, struct fm_error *error)
{
	struct fm_cpu_list made = {0};
	const char *at = text;
	bool valid = take_range(&at, &made);

	while (valid && take_mark(&at, ','))
		valid = take_range(&at, &made);
	if (!valid || *at) {
		free(made.cpus);
		return fm_fail(
			error, FM_BAD_INPUT,
			"\"%s\" is not a list of CPUs below %d, such as 0,2 or 4-7 or 0-15:2", text,
			FM_MAX_CPUS);
	}
	*list = made;
	return 0;
}
