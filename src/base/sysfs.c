#include "fabmark/sysfs.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct fm_sysfs_line fm_sysfs_read(const char *format, ...)
{
	struct fm_sysfs_line line = {""};
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);

	FILE *file = fopen(path, "re");

	if (!file)
		return line;
	if (!fgets(line.text, sizeof(line.text), file))
		line.text[0] = '\0';
	fclose(file);
	line.text[strcspn(line.text, "\n")] = '\0';
	return line;
}

size_t fm_sysfs_find(glob_t *paths, const char *format, ...)
{
	char pattern[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(pattern, sizeof(pattern), format, arguments);
	va_end(arguments);

	*paths = (glob_t){0};
	return glob(pattern, 0, NULL, paths) == 0 ? paths->gl_pathc : 0;
}
