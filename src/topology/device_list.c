#include "topology/device_list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum scope { NO_SCOPE_HOLDS, SCOPE_ALL, SCOPE_STACK, SCOPE_AGENT };

char *fm_trim_name(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--)
		text[end - 1] = '\0';
	return text;
}

int fm_device_list_parse(const char *text, struct fm_device_list *list, struct fm_error *error)
{
	const char *scope = "";

	list->count = 0;
	fm_copy(list->text, sizeof(list->text), text);
	for (char *rest = *text ? list->text : NULL; rest;) {
		char *name = strsep(&rest, ",");
		bool scoped = strchr(name, '=') != NULL;

		if (scoped)
			scope = fm_trim_name(strsep(&name, "="));
		name = fm_trim_name(name);
		if (!*name || (scoped && !*scope) || strchr(name, '='))
			return fm_fail(
				error, FM_BAD_INPUT,
				"\"%s\" is not a list of devices, such as mlx5_0, or eth0,eth1 "
				"for the two ends, or verbs=mlx5_0,tcp=eth0",
				text);
		list->items[list->count++] = (struct fm_device_item){scope, name};
	}
	return 0;
}

int fm_device_list_check(const char *text, struct fm_error *error)
{
	struct fm_device_list list;

	return fm_device_list_parse(text, &list, error);
}

static enum scope scope_for(const char *scope, const struct fm_offer *stack, uint32_t agent)
{
	if (!*scope)
		return SCOPE_ALL;
	if (scope[strspn(scope, "0123456789")] == '\0')
		return strtoull(scope, NULL, 10) == agent ? SCOPE_AGENT : NO_SCOPE_HOLDS;
	return fm_offer_matches(stack, scope) ? SCOPE_STACK : NO_SCOPE_HOLDS;
}

const char *fm_device_list_find(const struct fm_device_list *list, const struct fm_offer *stack,
				uint32_t agent)
{
	const char *names[FM_COUNT(list->items)];
	enum scope narrowest = SCOPE_ALL;
	size_t count = 0;

	for (size_t i = 0; i < list->count; i++) {
		enum scope scope = scope_for(list->items[i].scope, stack, agent);

		if (scope > narrowest) {
			narrowest = scope;
			count = 0;
		}
		if (scope == narrowest)
			names[count++] = list->items[i].name;
	}
	if (count == 0 || strcasecmp(names[agent % count], "auto") == 0)
		return NULL;
	return names[agent % count];
}
