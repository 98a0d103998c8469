/* Text on its way into JSON. */
#ifndef FABMARK_JSON_H
#define FABMARK_JSON_H

#include <jansson.h>

/* Text from the environment or a provider need not be UTF-8; then all but its ASCII becomes '?'. */
json_t *fm_json_string(const char *text);

#endif
