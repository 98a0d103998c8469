/* --help and bash completion, both from the tables. */
#include <string.h>

#include "table.h"

enum { WIDTH = 100, HELP_COLUMN = 30 };

void fm_print_help(FILE *out)
{
	fputs("Usage: fabmark COMMAND [FLAGS] [OPERANDS]\n\n"
	      "Measures network fabrics through libfabric. Start with: fabmark compare\n\n",
	      out);
	for (enum fm_command command = 0; command < FM_COMMAND_AGENT; command++) {
		char usage[32];

		fm_print(usage, sizeof(usage), "%s %s", fm_command_names[command],
			 fm_command_table[command].operands);
		fprintf(out, "  %-18s %s\n", usage, fm_command_table[command].summary);
	}
	fputs("\nHOST is the name, name:port or [v6]:port of a running fabmark serve.\n"
	      "Without hosts, everything runs on this machine.\n\n"
	      "  COMMAND --help     Show a command's flags\n"
	      "  --version          Show the version\n"
	      "  --completion       Print the bash completion script\n\n"
	      "See also fabmark(1) and fabmark-experiment(5).\n",
	      out);
}

static void print_wrapped(FILE *out, const char *text, size_t column)
{
	while (*text) {
		size_t length = strcspn(text, " ");

		if (column + 1 + length > WIDTH) {
			fputc('\n', out);
			column = 0;
		}

		size_t gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;

		fprintf(out, "%*s%.*s", (int)gap, "", (int)length, text);
		column += gap + length;
		text += length + strspn(text + length, " ");
	}
	fputc('\n', out);
}

static const char *default_of(const struct fm_setting *row, enum fm_command command)
{
	static const char *const chosen_later[] = {"size", "duration", "warmup", NULL};
	const char *initial = row->initial;

	if ((command == FM_COMMAND_COMPARE || command == FM_COMMAND_RUN) &&
	    fm_key_among(chosen_later, row->name))
		return NULL;
	for (const char *const *pair = fm_command_table[command].defaults; *pair; pair += 2) {
		if (strcmp(pair[0], row->name) == 0)
			return pair[1];
		if (strcmp(pair[0], "pattern") == 0 && fm_pattern_default(pair[1], row->name))
			initial = fm_pattern_default(pair[1], row->name);
	}
	return initial;
}

static void print_flag(FILE *out, const struct fm_setting *row, enum fm_command command)
{
	const char *initial = default_of(row, command);
	const char *value = row->choices ? "NAME" : row->value;
	char flag[64];
	char choices[160] = "";
	char help[400];

	fm_print(flag, sizeof(flag), "  %c%c%c --%s%s%s%s", row->letter ? '-' : ' ',
		 row->letter ? row->letter : ' ', row->letter ? ',' : ' ', row->name,
		 value ? " " : "", value ? value : "", row->lists >> command & 1 ? ",..." : "");
	if (row->choices)
		fm_join(row->choices, ", ", choices, sizeof(choices));
	fm_print(help, sizeof(help), "%s%s%s%s%s%s", row->help, row->choices ? ": " : "", choices,
		 initial ? " (default: " : "", initial ? initial : "", initial ? ")" : "");

	bool own_line = strlen(flag) + 2 > HELP_COLUMN;

	fprintf(out, "%s%s", flag, own_line ? "\n" : "");
	print_wrapped(out, help, own_line ? 0 : strlen(flag));
}

void fm_print_command_help(FILE *out, enum fm_command command)
{
	const struct fm_command_row *about = &fm_command_table[command];
	const char *heading = NULL;

	fprintf(out, "Usage: fabmark %s [FLAGS]%s%s\n\n%s.\n", fm_command_names[command],
		*about->operands ? " " : "", about->operands, about->summary);
	for (const struct fm_setting *row = fm_setting_table; row->name; row++) {
		if (row->heading)
			heading = row->heading;
		if (!fm_setting_taken(row, command))
			continue;
		if (heading)
			fprintf(out, "\n%s:\n", heading);
		heading = NULL;
		print_flag(out, row, command);
	}
	if (fm_setting_taken(fm_setting_find("size"), command))
		fputs("\nSizes: 64, 4KiB or 4k (binary), 1MB (decimal). A range such as 8..1MiB "
		      "doubles at each step.\nTimes: 50us, 200ms, 2s.",
		      out);
	fputs("\nSee also fabmark(1).\n", out);
}

static void print_value_completion(FILE *out, const struct fm_setting *row)
{
	char choices[160] = "";

	fprintf(out, "\t--%s", row->name);
	if (row->letter)
		fprintf(out, " | -%c", row->letter);
	if (row->choices) {
		fm_join(row->choices, " ", choices, sizeof(choices));
		fprintf(out, ") words='%s' ;;\n", choices);
	} else {
		fputs(strcmp(row->value, "FILE") == 0 ? ") files=1 ;;\n" : ") ;;\n", out);
	}
}

static void print_command_completion(FILE *out, enum fm_command command)
{
	fprintf(out, "\t\t%s) words='--help", fm_command_names[command]);
	for (const struct fm_setting *row = fm_setting_table; row->name; row++)
		if (fm_setting_taken(row, command))
			fprintf(out, " --%s", row->name);
	fprintf(out, "'%s ;;\n",
		fm_command_table[command].min_operands ? "; [[ $word == -* ]] || words='' files=1"
						       : "");
}

void fm_print_completion(FILE *out)
{
	fputs("# bash completion for fabmark, made by fabmark --completion\n"
	      "_fabmark() {\n"
	      "\tlocal word=${COMP_WORDS[COMP_CWORD]} words='' files=''\n"
	      "\tcase ${COMP_WORDS[COMP_CWORD - 1]} in\n",
	      out);
	for (const struct fm_setting *row = fm_setting_table; row->name; row++)
		if (fm_setting_has_value(row))
			print_value_completion(out, row);
	fputs("\t*)\n\t\tcase ${COMP_WORDS[1]} in\n", out);
	for (enum fm_command command = 0; command < FM_COMMAND_AGENT; command++)
		print_command_completion(out, command);
	fputs("\t\tesac\n\t\t((COMP_CWORD > 1)) || files='' words='--help --version", out);
	for (enum fm_command command = 0; command < FM_COMMAND_AGENT; command++)
		fprintf(out, " %s", fm_command_names[command]);
	fputs("'\n\t\t;;\n\tesac\n"
	      "\tmapfile -t COMPREPLY < <(compgen ${files:+-f} -W \"$words\" -- \"$word\")\n"
	      "}\n"
	      "complete -o filenames -F _fabmark fabmark\n",
	      out);
}
