/* The command line. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "entry.h"
#include "fabmark/objective.h"
#include "foreign.h"
#include "help.h"
#include "table.h"

struct parser {
	struct fm_options *options;
	char **words;
	size_t left;
	json_t *spellings; /* By setting, the flag that gave its last value. */
};

static const char *next_word(struct parser *parser)
{
	if (parser->left == 0)
		return NULL;
	parser->left--;
	return *parser->words++;
}

static void unknown_flag(const char *flag, enum fm_command command, struct fm_error *error)
{
	struct fm_guess guess = {.word = flag + strspn(flag, "-")};
	char otherwise[64];

	fm_error_set(error, FM_BAD_INPUT, "unknown flag %.64s", flag);
	if (fm_foreign_is_known(flag))
		return;
	for (const struct fm_setting *row = fm_setting_table; row->name; row++)
		if (fm_setting_taken(row, command))
			fm_guess_offer(&guess, row->name);
	fm_print(otherwise, sizeof(otherwise), "see fabmark %s --help-all",
		 fm_command_names[command]);
	fm_guess_advise(&guess, "--", otherwise, error);
}

/* A later flag replaces an earlier one, but whoever names two percentiles means both to hold. */
static int refuse_second_percentile(const struct fm_options *options, const struct fm_setting *row,
				    const char *text, struct fm_error *error)
{
	const char *earlier = json_string_value(json_object_get(options->given, row->name));
	struct fm_objective first, second;
	struct fm_error later; /* A bad value is refused when the flags are settled. */

	if (!earlier || row->read != fm_read_slo || options->command == FM_COMMAND_LOAD ||
	    fm_objective_parse(earlier, &first, &later) ||
	    fm_objective_parse(text, &second, &later) || first.percentile == second.percentile)
		return 0;
	return fm_fail(
		error, FM_BAD_INPUT,
		"a case has one objective, but both '%.32s' and '%.32s' are given; keep one, "
		"and use --max-latency for p50",
		earlier, text);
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
	if (refuse_second_percentile(options, row, text, error))
		return -1;
	if (json_object_set_new(options->given, row->name, json_string(text)))
		return fm_fail(error, FM_BAD_INPUT, "the value is not UTF-8 text");
	return 0;
}

static bool is_size(const struct fm_setting *row)
{
	return row && strcmp(row->name, "size") == 0;
}

static int fail_with_hint(const struct parser *parser, const char *flag, struct fm_error *error)
{
	/* A near miss of one of our own values, or a size past the limit, needs no other hint. */
	if (!strstr(error->text, "did you mean") &&
	    !(is_size(fm_setting_of_flag(flag)) && strstr(error->text, "too large")))
		fm_foreign_advise(flag, parser->options->command == FM_COMMAND_COLLECTIVE, error);
	return -1;
}

/* A switch can tell only by what follows it that it was meant to take a value, as in -b 100M. */
static int refuse_value_of_switch(const struct parser *parser, const char *flag,
				  const char *attached, struct fm_error *error)
{
	const char *text = attached || !parser->left ? attached : *parser->words;
	uint64_t number = 0;
	struct fm_error no_number;

	if (text && (attached || fm_foreign_has_value(flag, text) ||
		     fm_parse_size(text, &number, &no_number) == 0))
		return fm_fail(error, FM_BAD_INPUT, "it takes no value, but '%.64s' follows", text);
	return 0;
}

static int check_value(enum fm_command command, struct fm_setting row, const char *flag,
		       const char *text, struct fm_error *error)
{
	if (fm_foreign_has_value(flag, text))
		return fm_fail(error, FM_BAD_INPUT, "'%.64s' is another benchmark's value for %s",
			       text, flag);
	if (is_size(&row))
		row.max = fm_size_limit(command == FM_COMMAND_COLLECTIVE ||
					command == FM_COMMAND_RUN);

	json_t *values = json_array();
	int status = fm_setting_expand(&row, text, values, error);

	json_decref(values);
	return status;
}

/* Values are otherwise checked when their flags' spelling, which the hint needs, is forgotten. */
static int check_values(const struct parser *parser, struct fm_error *error)
{
	const char *name = NULL;
	json_t *spelling = NULL;

	json_object_foreach(parser->spellings, name, spelling) {
		const struct fm_setting *row = fm_setting_find(name);
		const char *flag = json_string_value(spelling);
		const char *text = json_string_value(json_object_get(parser->options->given, name));

		if (!text || !(fm_foreign_is_known(flag) || is_size(row)) ||
		    check_value(parser->options->command, *row, flag, text, error) == 0)
			continue;
		fm_error_locate(error, "--%s", name);
		return fail_with_hint(parser, flag, error);
	}
	return 0;
}

/* `attached` is a value in the same argument as the flag, or NULL. */
static int take_setting(struct parser *parser, const struct fm_setting *row, const char *flag,
			const char *attached, struct fm_error *error)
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
		return fm_fail(error, FM_BAD_INPUT, "--%s needs a value; see fabmark %s --help-all",
			       row->name, fm_command_names[command]);

	int status = keep_value(parser->options, row, text, error);

	if (fm_setting_has_value(row))
		json_object_set_new(parser->spellings, row->name, json_string(flag));
	else if (status == 0 && fm_foreign_is_known(flag))
		status = refuse_value_of_switch(parser, flag, attached, error);
	if (status == 0)
		return 0;
	fm_error_locate(error, "--%s", row->name);
	return -1;
}

static int take_flag(struct parser *parser, const char *flag, const char *attached,
		     struct fm_error *error)
{
	const struct fm_setting *row = fm_setting_of_flag(flag);

	if (!row)
		unknown_flag(flag, parser->options->command, error);
	else if (take_setting(parser, row, flag, attached, error) == 0)
		return 0;
	return fail_with_hint(parser, flag, error);
}

static int take_long_flag(struct parser *parser, const char *word, struct fm_error *error)
{
	const char *equals = strchrnul(word, '=');
	char flag[80];

	fm_print(flag, sizeof(flag), "%.*s", (int)(equals - word), word);
	return take_flag(parser, flag, *equals ? equals + 1 : NULL, error);
}

static int take_letters(struct parser *parser, const char *word, struct fm_error *error)
{
	if (fm_setting_find(word + 1))
		return fm_fail(error, FM_BAD_INPUT, "unknown flag %s; did you mean -%s?", word,
			       word);
	for (const char *at = word + 1; *at; at++) {
		const char flag[] = {'-', *at, '\0'};
		const struct fm_setting *row = fm_setting_of_flag(flag);

		/* perftest needs it to run at all on most hosts, so every script has it. */
		if (*at == 'F')
			continue;
		if (!row || fm_setting_has_value(row) || at[1] == '=' ||
		    isdigit((unsigned char)at[1]))
			return take_flag(parser, flag, at[1] ? at + 1 + (at[1] == '=') : NULL,
					 error);
		if (take_flag(parser, flag, NULL, error))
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
	if (check_values(parser, error))
		return -1;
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
	if (word[0] == '-') {
		fm_error_set(error, FM_BAD_INPUT,
			     "a command must come before %.64s, as in fabmark compare; see "
			     "fabmark --help",
			     word);
		fm_foreign_advise(word, false, error);
		return -1;
	}
	fm_error_set(error, FM_BAD_INPUT, "unknown command '%.64s'", word);
	fm_guess_offer_all(&guess, fm_command_names);
	fm_guess_advise(&guess, "", "see fabmark --help", error);
	return -1;
}

static bool asks_for(const struct parser *parser, const char *flag, const char *alias)
{
	for (size_t i = 0; i < parser->left && strcmp(parser->words[i], "--") != 0; i++)
		if (strcmp(parser->words[i], flag) == 0 || strcmp(parser->words[i], alias) == 0)
			return true;
	return false;
}

/*
 * Prints help, the version or the completion script, and returns 1, if the arguments ask for one.
 */
static int print_about(struct parser parser, struct fm_error *error)
{
	bool all = asks_for(&parser, "--help-all", "--help=all");
	bool help = all || asks_for(&parser, "--help", "-h");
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
		fm_print_command_help(stdout, command, all);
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

	struct parser parser = {options, argv + 1, (size_t)argc - 1, NULL};
	int answered = print_about(parser, error);

	if (answered)
		return answered;
	if (find_command(next_word(&parser), &options->command, error))
		return -1;
	options->given = json_object();
	for (const struct fm_setting *row = fm_setting_table; row->name; row++)
		if (row->scope != FM_SCOPE_CASE && row->initial)
			fm_setting_read(row, options, row->initial, error);
	parser.spellings = json_object();

	int status = take_words(&parser, error);

	json_decref(parser.spellings);
	fm_options_add_implied(options);
	if (status || fm_options_settle(options, error) || check_operands(options, error)) {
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
	json_decref(options->files);
	*options = (struct fm_options){0};
}
