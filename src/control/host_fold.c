/* Writes a list of hosts with ranges, as --hosts and Slurm read it. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/hosts.h"

enum { MAX_DIGITS = 9 };

/* A name around its last number. */
struct numbered {
	const char *name;
	int start, digits; /* No digits if it cannot be part of a range. */
	unsigned long number;
};

static struct numbered split(const char *name)
{
	struct numbered parts = {name, (int)strlen(name), 0, 0};

	while (parts.start > 0 && !isdigit((unsigned char)name[parts.start - 1]))
		parts.start--;
	for (; parts.start > 0 && isdigit((unsigned char)name[parts.start - 1]); parts.start--)
		parts.digits++;
	if (parts.digits > MAX_DIGITS || strpbrk(name, "[]()"))
		parts.digits = 0;
	parts.number = strtoul(name + parts.start, NULL, 10);
	return parts;
}

static const char *suffix_of(struct numbered parts)
{
	return parts.name + parts.start + parts.digits;
}

static bool are_akin(struct numbered a, struct numbered b)
{
	return a.digits > 0 && b.digits > 0 && a.start == b.start &&
	       strncmp(a.name, b.name, (size_t)a.start) == 0 &&
	       strcmp(suffix_of(a), suffix_of(b)) == 0;
}

/* The first number of a range sets the padding of all. */
static bool continues(struct numbered first, size_t step, struct numbered next)
{
	return next.number == first.number + step &&
	       snprintf(NULL, 0, "%0*lu", first.digits, next.number) == next.digits;
}

static void write_ranges(FILE *out, const char *const *names, size_t count)
{
	for (size_t i = 0, length = 0; i < count; i += length) {
		struct numbered first = split(names[i]);

		for (length = 1;
		     i + length < count && continues(first, length, split(names[i + length]));)
			length++;
		fprintf(out, "%s%0*lu", i ? "," : "", first.digits, first.number);
		if (length > 1)
			fprintf(out, "-%0*lu", first.digits, first.number + length - 1);
	}
}

char *fm_hosts_fold(const char *const *names, size_t count)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0, kin = 0; out && i < count; i += kin) {
		struct numbered first = split(names[i]);

		for (kin = 1; i + kin < count && are_akin(first, split(names[i + kin]));)
			kin++;
		fputs(i ? "," : "", out);
		if (kin == 1) {
			fputs(names[i], out);
			continue;
		}
		fprintf(out, "%.*s[", first.start, first.name);
		write_ranges(out, names + i, kin);
		fprintf(out, "]%s", suffix_of(first));
	}
	return out && fclose(out) == 0 ? text : fm_format("%zu hosts", count);
}
