/* --help and bash completion, both from the tables. */
#include "help.h"

#include <string.h>

#include "table.h"

enum { WIDTH = 100, HELP_COLUMN = 30 };

/* clang-format off */
static const struct guide {
	const char *command;
	const char *flags[14]; /* Those that most people need. Without any, help lists them all. */
	const char *examples[4]; /* A purpose and its command, twice. */
} guides[] = {
	{"compare",
	 {"provider", "device", "op", "size", "duration", "repeat", "memory", "baseline", "hosts",
	  "ssh", "json", "csv"},
	 {"Every usable provider, on this machine", "fabmark compare",
	  "Two providers, between this host and one that runs fabmark serve",
	  "fabmark compare node2 -p verbs,tcp --json compare.json"}},
	{"latency",
	 {"provider", "device", "op", "size", "all-sizes", "iterations", "duration", "memory",
	  "max-latency", "hosts", "json", "csv"},
	 {"Every size, to a host that runs fabmark serve", "fabmark latency node2 -a",
	  "RDMA reads on one card", "fabmark latency node2 -p verbs -d mlx5_0 -o read -s 64"}},
	{"bandwidth",
	 {"provider", "device", "rails", "op", "size", "all-sizes", "duration", "depth",
	  "bidirectional", "memory", "min-bandwidth", "hosts", "json"},
	 {"RDMA writes of several sizes, to a host that runs fabmark serve",
	  "fabmark bandwidth node2 -o write -s 4k..1M",
	  "All cards at once, in both directions", "fabmark bandwidth node2 --rails all -b -D 10s"}},
	{"collective",
	 {"provider", "rails", "collective", "algorithm", "reduce", "size", "verify", "iterations",
	  "memory", "agents", "hosts", "json"},
	 {"All-reduce by size, on a Slurm allocation", "srun --mpi=pmix -N 8 fabmark collective",
	  "Two algorithms side by side, on this machine",
	  "fabmark collective --agents 4 --algorithm ring,tree -s 1M"}},
	{"info", {NULL},
	 {"What this host has", "fabmark info",
	  "Which verbs device these CPUs would use", "fabmark info -p verbs --cpus 0-3"}},
	{"serve", {NULL},
	 {"Serve on every interface", "fabmark serve",
	  "Serve on one address and another port", "fabmark serve --listen 192.0.2.2 --port 7000"}},
	{"run",
	 {"provider", "device", "duration", "repeat", "agents", "hosts", "ssh", "json", "csv", "tag",
	  "prometheus", "dry-run"},
	 {"Show what an experiment would do", "fabmark run incast.yaml --dry-run",
	  "Measure a saved result again", "fabmark run old.json --hosts node1,node2 --json new.json"}},
	{"scan",
	 {"provider", "size", "quick", "all-devices", "switches", "bad-hosts", "good-hosts",
	  "min-bandwidth", "max-latency", "hosts", "ssh", "json"},
	 {"Every pair of a Slurm allocation", "srun --mpi=pmix -N 16 -c 4 fabmark scan",
	  "A few rounds among the hosts in a file, through ssh, and a list of the bad ones",
	  "fabmark scan --quick --ssh --hosts @hosts.txt --bad-hosts bad.txt"}},
	{"sst",
	 {"provider", "device", "size", "workload", "row-size", "predicates", "senders", "duration",
	  "agents", "hosts", "json"},
	 {"Three members on this machine", "fabmark sst --agents 3",
	  "Multicast among three hosts", "fabmark sst --hosts a,b,c --workload multicast -s 1k"}},
	{"load",
	 {"provider", "device", "pattern", "op", "size", "reply-size", "duration", "arrival", "slo",
	  "background", "steps", "json"},
	 {"Latency at each rate, to a host that runs fabmark serve", "fabmark load node2",
	  "The highest rate that meets an objective",
	  "fabmark load node2 --arrival poisson --slo p99=50us"}},
	{"diff", {NULL},
	 {"Tell whether any case regressed", "fabmark diff old.json new.json",
	  "Judge the tail instead", "fabmark diff old.json new.json --metric p99 --tolerance 10%"}},
	{"report", {NULL},
	 {"Show a result's tables again", "fabmark report result.json",
	  "One page of charts, with the trend of many", "fabmark report nightly/*.json -O report.html"}},
	{"doctor",
	 {"provider", "device", "timeout", "topology", "hosts", "ssh", "port", "key-file", "json"},
	 {"Check this machine", "fabmark doctor",
	  "Check the path to a host that runs fabmark serve", "fabmark doctor node2 -p verbs"}},
};
/* clang-format on */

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
	      "  COMMAND --help     Show a command's main flags, and examples\n"
	      "  COMMAND --help-all Show all of its flags\n"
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
	if (command == FM_COMMAND_COLLECTIVE && strcmp(row->name, "size") == 0)
		return "a sweep";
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

/* `agent`, which only fabmark itself starts, has an empty one. */
static const struct guide *guide_to(enum fm_command command)
{
	static const struct guide none;

	for (size_t i = 0; i < FM_COUNT(guides); i++)
		if (strcmp(guides[i].command, fm_command_names[command]) == 0)
			return &guides[i];
	return &none;
}

const char *const *fm_main_flags(enum fm_command command)
{
	return guide_to(command)->flags;
}

/* Prints those in `only`, or all of them under their headings. Returns how many it left out. */
static size_t print_flags(FILE *out, enum fm_command command, const char *const *only)
{
	const char *heading = "Main flags";
	size_t left_out = 0;

	for (const struct fm_setting *row = fm_setting_table; row->name; row++) {
		if (row->heading && !only)
			heading = row->heading;
		if (!fm_setting_taken(row, command))
			continue;
		if (only && !fm_key_among(only, row->name)) {
			left_out++;
			continue;
		}
		if (heading)
			fprintf(out, "\n%s:\n", heading);
		heading = NULL;
		print_flag(out, row, command);
	}
	return left_out;
}

void fm_print_command_help(FILE *out, enum fm_command command, bool all)
{
	const struct fm_command_row *about = &fm_command_table[command];
	const char *name = fm_command_names[command];
	const char *const *main_flags = fm_main_flags(command);
	const struct guide *guide = guide_to(command);

	fprintf(out, "Usage: fabmark %s [FLAGS]%s%s\n\n%s.\n", name, *about->operands ? " " : "",
		about->operands, about->summary);

	size_t left_out = print_flags(out, command, all || !*main_flags ? NULL : main_flags);

	if (fm_setting_taken(fm_setting_find("size"), command))
		fputs("\nSizes: 64, 4KiB or 4k (binary), 1MB (decimal). A range such as 8..1MiB "
		      "doubles at each step.\nTimes: 50us, 200ms, 2s.\n",
		      out);
	for (size_t i = 0; i < FM_COUNT(guide->examples) && guide->examples[i]; i += 2)
		fprintf(out, "%s  # %s\n  %s\n", i ? "" : "\nExamples:\n", guide->examples[i],
			guide->examples[i + 1]);
	fputc('\n', out);
	if (left_out)
		fprintf(out, "For the other %zu flags, run fabmark %s --help-all. ", left_out,
			name);
	fputs("See also fabmark(1).\n", out);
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
	fprintf(out, "\t\t%s) words='--help --help-all", fm_command_names[command]);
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
