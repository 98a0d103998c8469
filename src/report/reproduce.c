/* The commands that measure a result again. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/hosts.h"
#include "report/html.h"
#include "report/launch.h"

/* One word to a POSIX shell, whatever it holds. */
static void write_word(FILE *out, const char *word)
{
	static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				       "0123456789%+,-./:=@_";
	bool bare = *word && word[strspn(word, harmless)] == '\0';

	fputs(bare ? " " : " '", out);
	for (const char *at = word; *at; at++)
		if (*at == '\'')
			fputs("'\\''", out);
		else
			fputc(*at, out);
	fputs(bare ? "" : "'", out);
}

static void write_flag(FILE *out, const char *name, const char *value)
{
	char *word = strcmp(value, "true") == 0 ? fm_format("--%s", name)
						: fm_format("--%s=%s", name, value);

	write_word(out, word);
	free(word);
}

static void write_code(FILE *out, const char *text)
{
	char *lines = fm_format("%s", text ? text : "");

	fputs("<pre><code>", out);
	for (char *rest = lines; rest;) {
		fm_write_html(out, strsep(&rest, "\n"));
		fputs(rest ? "\n" : "</code></pre>\n", out);
	}
	free(lines);
}

enum { MAX_SPELT_OUT = 64 };

struct hosts {
	enum fm_launch launch;
	char *list;	 /* As --hosts takes it; "" for none. */
	bool is_operand; /* It is one HOST, and agent 0 was the leader's own. */
	size_t agents;
	int64_t port; /* FM_NO_COUNT unless it has to be given. */
};

/* The agents' names outlast a host file. A run that reached no agent has only what was typed. */
static struct hosts hosts_of(const struct fm_result *result)
{
	const struct fm_result_launch *launch = &result->launch;
	struct fm_texts names = fm_named_hosts(result);
	struct hosts hosts = {
		.launch = fm_launch_of(result),
		.is_operand = *launch->host || (names.count == 1 && result->agents.count == 2),
		.agents = result->agents.count,
		.port = launch->port == FM_DEFAULT_PORT ? FM_NO_COUNT : launch->port,
	};
	const char *typed = hosts.is_operand ? launch->host : launch->hosts;

	if (names.count > MAX_SPELT_OUT) {
		/* mpirun takes no ranges, and so many hosts come from an allocation. */
		hosts.list = hosts.launch == FM_LAUNCH_LAUNCHER
				     ? fm_format("%s", "")
				     : fm_hosts_fold((const char *const *)names.items, names.count);
		fm_texts_free(&names);
		return hosts;
	}
	hosts.list = fm_format("%s", names.count ? "" : typed);
	FM_FOR(name, names) {
		char *longer =
			fm_format("%s%s%s", hosts.list, name == names.items ? "" : ",", *name);

		free(hosts.list);
		hosts.list = longer;
	}
	fm_texts_free(&names);
	return hosts;
}

static void write_launcher(FILE *out, const struct hosts *hosts)
{
	fprintf(out, "mpirun -n %zu", hosts->agents);
	if (*hosts->list) {
		write_word(out, "--host");
		write_word(out, hosts->list);
	}
	fputc(' ', out);
}

static void write_hosts(FILE *out, const struct hosts *hosts, bool takes_operand)
{
	if (hosts->launch == FM_LAUNCH_SSH)
		write_word(out, "--ssh");
	if (hosts->port != FM_NO_COUNT)
		write_flag(out, "port", fm_show_count(hosts->port).text);
	if (!hosts->is_operand || !takes_operand)
		write_word(out, "--hosts");
	else if (hosts->list[0] == '-')
		write_word(out, "--");
	write_word(out, hosts->list);
}

/* `file` and `flags` may be NULL. */
static void write_command(FILE *out, const char *command, const char *file, const json_t *flags,
			  const struct hosts *hosts)
{
	char *text = NULL;
	size_t length;
	FILE *words = open_memstream(&text, &length);
	const char *name;
	const json_t *value;

	if (!words)
		return;
	if (hosts->launch == FM_LAUNCH_LAUNCHER)
		write_launcher(words, hosts);
	fputs("fabmark", words);
	write_word(words, command);
	if (file)
		write_word(words, fm_phrase("%s%s", file[0] == '-' ? "./" : "", file).text);
	json_object_foreach((json_t *)flags, name, value)
		write_flag(words, name, fm_text_of(value));
	if (hosts->launch != FM_LAUNCH_LAUNCHER && *hosts->list)
		write_hosts(words, hosts, !file);
	fclose(words);
	fputs("<pre><code>", out);
	fm_write_html(out, text);
	fputs("</code></pre>\n", out);
	free(text);
}

static const char *advice_on_hosts(const struct fm_result *result, enum fm_launch launch)
{
	if (launch == FM_LAUNCH_LAUNCHER)
		return "Under Slurm, replace mpirun with srun --mpi=pmix -c 4 on the same hosts.";
	if (launch == FM_LAUNCH_SSH)
		return "Add --ssh-command and --remote-program if the original run used them. A "
		       "result does not record them.";
	if (launch == FM_LAUNCH_SERVE && result->launch.by == FM_LAUNCH_UNKNOWN)
		return "Start fabmark serve on each of these hosts, or add --ssh.";
	return launch == FM_LAUNCH_SERVE ? "Start fabmark serve on each of these hosts." : "";
}

void fm_write_reproduction(struct fm_page *page, const char *file, const struct fm_result *result)
{
	const json_t *experiment = json_object_get(result->settings, "experiment");
	bool has_file = experiment && !json_is_null(experiment);
	struct hosts hosts = hosts_of(result);

	fm_page_heading(page, "To reproduce");
	write_command(page->out, result->command, has_file ? "experiment.yaml" : NULL,
		      json_object_get(result->settings, "given"), &hosts);
	if (has_file) {
		char *dump = json_dumps(experiment, JSON_INDENT(2));

		fm_page_text(page, "where experiment.yaml holds:");
		write_code(page->out,
			   json_is_string(experiment) ? json_string_value(experiment) : dump);
		free(dump);
	}
	fm_page_text(page, "Or, with the saved result:");
	write_command(page->out, "run", file, NULL, &hosts);
	fm_page_text(page, "%s", advice_on_hosts(result, hosts.launch));
	free(hosts.list);
}
