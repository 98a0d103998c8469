/* The command line. */
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "table.h"

/* What people type out of habit from perftest and fabtests. */
static const struct {
	const char *flag, *advice;
} foreign_flags[] = {
	{"-I", "for perftest's inline size use --inject SIZE, and for fabtests' iterations -n"},
	{"-S", "for fabtests' size use -s, and for perftest's service level --traffic-class"},
	{"-c", "for perftest's connection type use -e msg or -e dgram"},
	{"-i", "for perftest's port of a device use -d DEVICE:PORT"},
	{"-x", "for perftest's GID index use -d with the interface that has the address"},
	{"-R", "it is not needed, because verbs always connects through rdma_cm"},
	{"-r", "for perftest's receive depth use --rx-size"},
	{"-l", "for perftest's post list use --batch"},
	{"-Q", "for perftest's completion moderation use --signal-every"},
	{"-W", "for fabtests' window use -t N --window batch"},
	{"-v", "for fabtests' data check use --verify"},
	{"-j", "for fabtests' inject size use --inject"},
	{"--iters", "use -n or --iterations"},
	{"--tx-depth", "use -t or --depth"},
	{"--rx-depth", "use --rx-size"},
	{"--ib-dev", "use -d or --device"},
	{"--qp", "use -q or --endpoints"},
	{"--inline-size", "use --inject"},
	{"--post-list", "use --batch"},
	{"--cq-mod", "use --signal-every"},
	{"--events", "use --wait event"},
	{"--report-gbits", "it is not offered; --json and --csv give bytes per second"},
};

struct parser {
	struct fm_options *options;
	char **words;
	size_t left;
};

static const char *next_word(struct parser *parser)
{
	if (parser->left == 0)
		return NULL;
	parser->left--;
	return *parser->words++;
}

static int unknown_flag(const char *flag, enum fm_command command, struct fm_error *error)
{
	struct fm_guess guess = {.word = flag + strspn(flag, "-")};
	char otherwise[64];

	fm_error_set(error, FM_BAD_INPUT, "unknown flag %.64s", flag);
	for (size_t i = 0; i < FM_COUNT(foreign_flags); i++) {
		const char *foreign = foreign_flags[i].flag;

		if (foreign[1] == '-' ? fm_same_key(foreign, flag) : strcmp(foreign, flag) == 0) {
			fm_error_advise(error, "%s", foreign_flags[i].advice);
			return -1;
		}
	}
	for (const struct fm_setting *row = fm_setting_table; row->name; row++)
		if (fm_setting_taken(row, command))
			fm_guess_offer(&guess, row->name);
	fm_print(otherwise, sizeof(otherwise), "see fabmark %s --help", fm_command_names[command]);
	fm_guess_advise(&guess, "--", otherwise, error);
	return -1;
}

static int keep_value(struct fm_options *options, const struct fm_setting *row, const char *text,
		      struct fm_error *error)
{
	bool on = false;

	if (row->scope == FM_SCOPE_INVOCATION)
		return fm_setting_read(row, options, text, error);
	if (row->type == FM_TYPE_SHORTHAND) {
		if (fm_parse_switch(text, &on, error))
			return -1;
		return on ? json_object_set_new(options->given, row->name, json_true()) : 0;
	}
	if (json_object_set_new(options->given, row->name, json_string(text)))
		return fm_fail(error, FM_BAD_INPUT, "the value is not UTF-8 text");
	return 0;
}

/* `attached` is a value in the same argument as the flag, or NULL. */
static int take_flag(struct parser *parser, const struct fm_setting *row, const char *attached,
		     struct fm_error *error)
{
	enum fm_command command = parser->options->command;
	const char *text = attached;

	/* The flags that `run` takes depend on its file: a saved scan takes the flags of `scan`. */
	if ((command != FM_COMMAND_RUN || row->scope != FM_SCOPE_RUN) &&
	    fm_setting_check_taken(row, command, error))
		return -1;
	if (!text)
		text = fm_setting_has_value(row) ? next_word(parser) : "true";
	if (!text || (!attached && strncmp(text, "--", 2) == 0))
		return fm_fail(error, FM_BAD_INPUT, "--%s needs a value; see fabmark %s --help",
			       row->name, fm_command_names[command]);
	if (keep_value(parser->options, row, text, error) == 0)
		return 0;
	fm_error_locate(error, "--%s", row->name);
	return -1;
}

static int take_long_flag(struct parser *parser, const char *word, struct fm_error *error)
{
	const char *equals = strchrnul(word, '=');
	char flag[80];

	fm_print(flag, sizeof(flag), "%.*s", (int)(equals - word), word);

	const struct fm_setting *row = fm_setting_find(flag + 2);

	if (!row)
		return unknown_flag(flag, parser->options->command, error);
	return take_flag(parser, row, *equals ? equals + 1 : NULL, error);
}

static int take_letters(struct parser *parser, const char *word, struct fm_error *error)
{
	if (fm_setting_find(word + 1))
		return fm_fail(error, FM_BAD_INPUT, "unknown flag %s; did you mean -%s?", word,
			       word);
	for (const char *at = word + 1; *at; at++) {
		const struct fm_setting *row = fm_setting_table;

		/* perftest needs it to run at all on most hosts, so every script has it. */
		if (*at == 'F')
			continue;
		while (row->name && row->letter != *at)
			row++;
		if (!row->name)
			return unknown_flag((char[]){'-', *at, '\0'}, parser->options->command,
					    error);
		if (fm_setting_has_value(row))
			return take_flag(parser, row, at[1] ? at + 1 + (at[1] == '=') : NULL,
					 error);
		if (take_flag(parser, row, NULL, error))
			return -1;
	}
	return 0;
}

static int take_words(struct parser *parser, struct fm_error *error)
{
	struct fm_options *options = parser->options;
	bool flags_ended = false;

	options->operands = (char **)fm_alloc(parser->left + 1, sizeof(char *));
	for (const char *word = NULL; (word = next_word(parser));) {
		if (flags_ended || word[0] != '-' || word[1] == '\0')
			options->operands[options->operand_count++] = (char *)word;
		else if (strcmp(word, "--") == 0)
			flags_ended = true;
		else if ((word[1] == '-' ? take_long_flag : take_letters)(parser, word, error))
			return -1;
	}
	if (json_object_del(options->given, "all-sizes") != 0)
		return 0;
	if (fm_options_given(options, "size"))
		return fm_fail(error, FM_BAD_INPUT, "-a and -s exclude each other; give only one");
	if (fm_setting_check_taken(fm_setting_find("all-sizes"), options->command, error))
		return -1;
	return json_object_set_new(options->given, "size", json_string(FM_ALL_SIZES));
}

static int check_operands(const struct fm_options *options, struct fm_error *error)
{
	const struct fm_command_row *row = &fm_command_table[options->command];
	const char *name = fm_command_names[options->command];

	if (options->operand_count < row->min_operands)
		return fm_fail(error, FM_BAD_INPUT, "%s needs %s; see fabmark %s --help", name,
			       row->operands, name);
	if (options->operand_count <= row->max_operands)
		return 0;
	fm_error_set(error, FM_BAD_INPUT, "unexpected '%.64s': the usage is fabmark %s [FLAGS]%s%s",
		     options->operands[row->max_operands], name, *row->operands ? " " : "",
		     row->operands);
	if (fm_setting_taken(fm_setting_find("hosts"), options->command))
		fm_error_advise(error, "name several hosts with --hosts A,B");
	return -1;
}

static int find_command(const char *word, enum fm_command *command, struct fm_error *error)
{
	struct fm_guess guess = {.word = word};
	int index = fm_name_index(fm_command_names, word);

	if (index >= 0) {
		*command = (enum fm_command)index;
		return 0;
	}
	if (word[0] == '-')
		return fm_fail(error, FM_BAD_INPUT,
			       "a command must come before %.64s, as in fabmark compare; see "
			       "fabmark --help",
			       word);
	fm_error_set(error, FM_BAD_INPUT, "unknown command '%.64s'", word);
	fm_guess_offer_all(&guess, fm_command_names);
	fm_guess_advise(&guess, "", "see fabmark --help", error);
	return -1;
}

static bool asks_for(const struct parser *parser, const char *flag, const char *letter)
{
	for (size_t i = 0; i < parser->left && strcmp(parser->words[i], "--") != 0; i++)
		if (strcmp(parser->words[i], flag) == 0 || strcmp(parser->words[i], letter) == 0)
			return true;
	return false;
}

/*
 * Prints help, the version or the completion script, and returns 1, if the arguments ask for one.
 */
static int print_about(struct parser parser, struct fm_error *error)
{
	bool help = asks_for(&parser, "--help", "-h");
	bool version = asks_for(&parser, "--version", "-V");
	const char *word = next_word(&parser);
	enum fm_command command = FM_COMMAND_COUNT;

	if (strcmp(word, "help") == 0) {
		help = true;
		word = next_word(&parser);
	}
	if (help && word && word[0] != '-') {
		if (find_command(word, &command, error))
			return -1;
		fm_print_command_help(stdout, command);
	} else if (help) {
		fm_print_help(stdout);
	} else if (version) {
		puts(PACKAGE_STRING);
	} else if (strcmp(word, "--completion") == 0) {
		fm_print_completion(stdout);
	} else {
		return 0;
	}
	return 1;
}

int fm_options_parse(int argc, char **argv, struct fm_options *options, struct fm_error *error)
{
	*options = (struct fm_options){0};
	if (argc < 2)
		return fm_fail(error, FM_BAD_INPUT,
			       "no command; try fabmark compare, or see fabmark --help");

	struct parser parser = {options, argv + 1, (size_t)argc - 1};
	int answered = print_about(parser, error);

	if (answered)
		return answered;
	if (find_command(next_word(&parser), &options->command, error))
		return -1;
	options->given = json_object();
	for (const struct fm_setting *row = fm_setting_table; row->name; row++)
		if (row->scope != FM_SCOPE_CASE && row->initial)
			fm_setting_read(row, options, row->initial, error);
	if (take_words(&parser, error) || fm_options_settle(options, error) ||
	    check_operands(options, error)) {
		fm_options_free(options);
		return -1;
	}
	return 0;
}

void fm_options_free(struct fm_options *options)
{
	free((void *)options->operands);
	json_decref(options->given);
	json_decref(options->old_defaults);
	json_decref(options->tags);
	*options = (struct fm_options){0};
}
