/* The value of --rails. */
#ifndef FABMARK_TOPOLOGY_RAIL_WISH_H
#define FABMARK_TOPOLOGY_RAIL_WISH_H

#include "fabmark/rails.h"

enum { FM_MAX_RAILS = 256 };

/* With neither a count nor names it asks for all. It points into itself, so it is never copied. */
struct fm_rail_wish {
	size_t count;
	char text[sizeof(((struct fm_settings *)0)->rails)];
	const char *names[FM_MAX_RAILS];
	size_t name_count;
};

int fm_rail_wish_parse(const char *text, struct fm_rail_wish *wish, struct fm_error *error);

#endif
