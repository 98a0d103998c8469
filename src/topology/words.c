#include "topology/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void fm_words_add(struct fm_words *words, const char *format, ...)
{
	static const char cut[] = ", ...";
	char word[160], padded[sizeof(words->text) + 4], sought[sizeof(word) + 4];
	size_t length = strlen(words->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(word, sizeof(word), format, arguments);
	va_end(arguments);
	fm_print(padded, sizeof(padded), ", %s,", words->text);
	fm_print(sought, sizeof(sought), ", %s,", word);
	if (strstr(padded, sought) || strstr(words->text, cut))
		return;
	if (length + strlen(sought) + strlen(cut) > sizeof(words->text))
		fm_copy(word, sizeof(word), "...");
	fm_print(words->text + length, sizeof(words->text) - length, "%s%s", length ? ", " : "",
		 word);
}

const char *fm_words_or_none(const struct fm_words *words)
{
	return words->text[0] ? words->text : "none";
}

struct fm_words fm_words_of_stack(const struct fm_offer *offer)
{
	struct fm_words name;

	fm_stack_name(offer->provider, name.text, sizeof(name.text));
	return name;
}
