#include "fabmark/json.h"

#include <stdlib.h>

#include "fabmark/base.h"

json_t *fm_json_string(const char *text)
{
	json_t *json = json_string(text);

	if (json)
		return json;

	char *ascii = fm_format("%s", text);

	for (char *at = ascii; *at; at++)
		if ((unsigned char)*at > 0x7f)
			*at = '?';
	json = json_string(ascii);
	free(ascii);
	return json;
}
