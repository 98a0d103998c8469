/* The value of --device; placement.h gives its form. */
#ifndef FABMARK_TOPOLOGY_DEVICE_LIST_H
#define FABMARK_TOPOLOGY_DEVICE_LIST_H

#include "fabmark/placement.h"

/* It points into itself, so it is never copied. */
struct fm_device_list {
	char text[sizeof(((struct fm_settings *)0)->device)];
	struct fm_device_item {
		const char *scope; /* "" for none. */
		const char *name;
	} items[sizeof(((struct fm_settings *)0)->device) / 2];
	size_t count;
};

/* Cuts the white space around a name, in place. */
char *fm_trim_name(char *text);

int fm_device_list_parse(const char *text, struct fm_device_list *list, struct fm_error *error);

/* The name that holds for an agent on the stack of an offer, or NULL if the choice is open. */
const char *fm_device_list_find(const struct fm_device_list *list, const struct fm_offer *stack,
				uint32_t agent);

#endif
