#include "fabmark/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "fabmark/base.h"

void fm_error_set(struct fm_error *error, enum fm_fault fault, const char *format, ...)
{
	/* An argument may be the error's own text. */
	struct fm_error made = {.fault = fault};
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(made.text, sizeof(made.text), format, arguments);
	va_end(arguments);
	*error = made;
}

void fm_error_locate(struct fm_error *error, const char *format, ...)
{
	char place[sizeof(error->text) / 2];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(place, sizeof(place), format, arguments);
	va_end(arguments);
	fm_error_set(error, error->fault, "%s: %s", place, error->text);
}

void fm_error_advise(struct fm_error *error, const char *format, ...)
{
	char advice[sizeof(error->text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(advice, sizeof(advice), format, arguments);
	va_end(arguments);
	fm_error_set(error, error->fault, "%s; %s", error->text, advice);
}

void fm_notice(struct fm_notices *notices, const char *code, const char *format, ...)
{
	for (size_t i = 0; i < notices->count; i++)
		if (strcmp(notices->items[i].code, code) == 0)
			return;
	if (notices->count == FM_MAX_NOTICES)
		return;

	struct fm_notice *notice = &notices->items[notices->count++];
	va_list arguments;

	fm_copy(notice->code, sizeof(notice->code), code);
	va_start(arguments, format);
	vsnprintf(notice->text, sizeof(notice->text), format, arguments);
	va_end(arguments);
}
