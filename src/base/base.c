#include "fabmark/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *or_exit(void *memory)
{
	if (!memory) {
		fputs("fabmark: out of memory\n", stderr);
		_exit(1);
	}
	return memory;
}

void *fm_alloc(size_t count, size_t size)
{
	return or_exit(calloc(FM_MAX(count, 1U), FM_MAX(size, 1U)));
}

void *fm_resize(void *memory, size_t count, size_t size)
{
	return or_exit(reallocarray(memory, FM_MAX(count, 1U), FM_MAX(size, 1U)));
}

char *fm_format(const char *format, ...)
{
	char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);

	va_end(arguments);
	return or_exit(length < 0 ? NULL : text);
}

void fm_print(char *buffer, size_t size, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(buffer, size, format, arguments);
	va_end(arguments);
}

void fm_copy(char *buffer, size_t size, const char *text)
{
	fm_print(buffer, size, "%s", text ? text : "");
}
