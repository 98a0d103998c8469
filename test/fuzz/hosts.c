/* A list of hosts, as a flag's value and as a file. They are parsed and never contacted. */
#include "fabmark/hosts.h"
#include "fuzz.h"

static void parse(char *list, bool by_ssh)
{
	struct fm_hosts hosts = {.by_ssh = by_ssh};
	struct fm_error error = {0};

	if (fm_hosts_parse(list, &hosts, &error)) {
		require_refusal(&error);
		hosts.count = 0;
	}
	require(hosts.count <= FM_MAX_HOSTS);
	for (size_t i = 0; i < hosts.count; i++) {
		const char *name = hosts.items[i].name;

		require(name[0] != '\0' && name[0] != '-' &&
			!strpbrk(name, " \t\n;&|$`'\"\\<>()*?"));
	}
	free(hosts.items);
	free(list);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* It would name a file of this machine. */
	if (size == 0 || data[0] == '@')
		return 0;

	struct input_file file = input_file(data, size);

	parse(fm_format("%.*s", (int)size, (const char *)data), false);
	parse(fm_format("@%s", file.path), false);
	parse(fm_format("@%s", file.path), true);
	close(file.descriptor);
	return 0;
}
