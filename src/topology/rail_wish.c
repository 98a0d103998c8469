#include "topology/rail_wish.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "topology/device_list.h"

static bool is_count(const char *word)
{
	word += *word == '-' || *word == '+';
	return *word && word[strspn(word, "0123456789")] == '\0';
}

static int add_name(struct fm_rail_wish *wish, const char *name, const char *text,
		    struct fm_error *error)
{
	if (!*name || strpbrk(name, "= \t") || is_count(name) || strcasecmp(name, "all") == 0 ||
	    strcasecmp(name, "off") == 0)
		return fm_fail(error, FM_BAD_INPUT,
			       "'%.64s' is not all, a count, or a list of devices such as "
			       "mlx5_0,mlx5_1",
			       text);
	if (wish->name_count == FM_MAX_RAILS)
		return fm_fail(error, FM_BAD_INPUT, "the list has more than %d devices",
			       FM_MAX_RAILS);
	for (size_t i = 0; i < wish->name_count; i++)
		if (strcasecmp(wish->names[i], name) == 0)
			return fm_fail(error, FM_BAD_INPUT, "%.64s is listed twice", name);
	wish->names[wish->name_count++] = name;
	return 0;
}

int fm_rail_wish_parse(const char *text, struct fm_rail_wish *wish, struct fm_error *error)
{
	wish->count = wish->name_count = 0;
	fm_copy(wish->text, sizeof(wish->text), text);

	char *rest = fm_trim_name(wish->text);

	if (strcasecmp(rest, "all") == 0)
		return 0;
	if (is_count(rest)) {
		long count = strtol(rest, NULL, 10);

		if (count < 1 || count > FM_MAX_RAILS)
			return fm_fail(error, FM_BAD_INPUT, "'%.64s' is not a count from 1 to %d",
				       rest, FM_MAX_RAILS);
		wish->count = (size_t)count;
		return 0;
	}
	while (rest)
		if (add_name(wish, fm_trim_name(strsep(&rest, ",")), text, error))
			return -1;
	return 0;
}

int fm_rails_check(char *text, struct fm_error *error)
{
	size_t size = strlen(text) + 1;
	struct fm_rail_wish wish;

	if (fm_rail_wish_parse(text, &wish, error))
		return -1;
	memset(text, 0, size);
	if (wish.count)
		fm_print(text, size, "%zu", wish.count);
	else if (wish.name_count == 0)
		fm_copy(text, size, "all");
	for (size_t i = 0; i < wish.name_count; i++)
		fm_print(text + strlen(text), size - strlen(text), "%s%s", i ? "," : "",
			 wish.names[i]);
	return 0;
}

size_t fm_rails_asked_for(const char *text)
{
	struct fm_rail_wish wish;
	struct fm_error never;

	fm_rail_wish_parse(text, &wish, &never);
	return wish.count + wish.name_count;
}
