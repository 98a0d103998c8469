#include "counters/sources.h"

#include <ctype.h>
#include <linux/ethtool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "counters/counter_set.h"
#include "fabmark/sysfs.h"

#define BLANKS " \t\n"
/* The kernel's own limit. */
#define MAX_LIFESPAN_MS UINT64_C(10000)

static bool is_saturated(const struct fm_counter_rule *rule, uint64_t value)
{
	return value == UINT64_MAX ||
	       (rule->sticks_at_bits && value == (UINT64_C(1) << rule->sticks_at_bits) - 1);
}

void fm_sink_take(const struct fm_counter_sink *sink, const char *name, uint64_t value,
		  bool readable)
{
	struct fm_counter counter = {.value = readable ? value : 0,
				     .source = sink->index,
				     .rule = fm_counter_rule_for(sink->source, name)};

	if (!counter.rule)
		return;
	fm_copy(counter.name, sizeof(counter.name), name);
	if (!readable)
		counter.state = FM_COUNTER_UNREADABLE;
	else if (is_saturated(counter.rule, value))
		counter.state = FM_COUNTER_SATURATED;

	struct fm_counter *same = fm_counter_find(sink->set, counter.name);

	/* One source repeats a name when all ports of a device are read. */
	if (!same)
		fm_counter_append(sink->set, &counter);
	else if (same->source == sink->index)
		fm_counter_merge(same, &counter);
}

/* The text may be "N/A (no PMA)", empty after a failed read, or cxi's "VALUE@TIME". */
static void take_text(const struct fm_counter_sink *sink, const char *name, const char *text)
{
	fm_sink_take(sink, name, strtoull(text, NULL, 10), isdigit((unsigned char)*text));
}

static void read_files(const struct fm_counter_sink *sink, const char *folder,
		       const struct fm_counter_rule *rule)
{
	glob_t files;
	size_t count = fm_sysfs_find(&files, "%s/%s", folder, rule->names);

	for (size_t i = 0; i < count; i++) {
		const char *name = strrchr(files.gl_pathv[i], '/') + 1;

		if (fm_counter_rule_for(sink->source, name) == rule)
			take_text(sink, name, fm_sysfs_read("%s", files.gl_pathv[i]).text);
	}
	globfree(&files);
}

static uint64_t read_lifespan(const char *folder)
{
	glob_t files;
	size_t count = fm_sysfs_find(&files, "%s/lifespan", folder);
	uint64_t ms = count ? strtoull(fm_sysfs_read("%s", files.gl_pathv[0]).text, NULL, 10) : 0;

	globfree(&files);
	return FM_MIN(ms, MAX_LIFESPAN_MS) * FM_MILLISECOND;
}

uint64_t fm_read_sysfs_counters(const struct fm_counter_sink *sink, const char *root,
				const struct fm_device_id *device, bool only_traffic)
{
	const struct fm_counter_source *source = sink->source;
	char port[32] = "";

	if (source->per_port && device->port)
		fm_print(port, sizeof(port), "ports/%d/", device->port);
	else if (source->per_port)
		fm_copy(port, sizeof(port), "ports/*/");

	char *folder =
		fm_format("%s%s/%s/%s%s", root, source->path, device->name, port, source->folder);
	uint64_t lifespan_ns = read_lifespan(folder);

	for (const struct fm_counter_rule *rule = source->rules; rule->names; rule++)
		if (!only_traffic || fm_meaning_is_traffic(rule->meaning))
			read_files(sink, folder, rule);
	free(folder);
	return lifespan_ns;
}

/* "Tcp: InSegs OutSegs" over "Tcp: 5 7" gives TcpInSegs and TcpOutSegs, as nstat names them. */
static void take_snmp_table(const struct fm_counter_sink *sink, char *names, char *values)
{
	char *more_names = NULL, *more_values = NULL;
	const char *protocol = strtok_r(names, ":", &more_names);

	if (!protocol || !strtok_r(values, ":", &more_values))
		return;
	for (const char *name, *value; (name = strtok_r(NULL, BLANKS, &more_names)) &&
				       (value = strtok_r(NULL, BLANKS, &more_values));) {
		char whole[80];

		fm_print(whole, sizeof(whole), "%s%s", protocol, name);
		take_text(sink, whole, value);
	}
}

/* IPv6 has one name and value per line. */
static void take_snmp_line(const struct fm_counter_sink *sink, char *line)
{
	char *rest = NULL;
	const char *name = strtok_r(line, BLANKS, &rest);
	const char *value = name ? strtok_r(NULL, BLANKS, &rest) : NULL;

	if (value)
		take_text(sink, name, value);
}

void fm_read_snmp_counters(const struct fm_counter_sink *sink, const char *root)
{
	char *path = fm_format("%s%s", root, sink->source->path), *names = NULL, *values = NULL;
	size_t names_size = 0, values_size = 0;
	FILE *file = fopen(path, "re");

	free(path);
	if (!file)
		return;
	while (getline(&names, &names_size, file) > 0) {
		if (!strchr(names, ':'))
			take_snmp_line(sink, names);
		else if (getline(&values, &values_size, file) > 0)
			take_snmp_table(sink, names, values);
		else
			break;
	}
	free(names);
	free(values);
	fclose(file);
}

void fm_read_interface_counters(const struct fm_counter_sink *sink,
				const struct fm_interface *interface)
{
#define TAKE(name) fm_sink_take(sink, #name, interface->statistics.name, true)
	TAKE(tx_bytes);
	TAKE(rx_bytes);
	TAKE(tx_packets);
	TAKE(rx_packets);
	TAKE(tx_errors);
	TAKE(rx_errors);
	TAKE(tx_dropped);
	TAKE(rx_dropped);
	TAKE(rx_crc_errors);
	TAKE(rx_frame_errors);
	TAKE(rx_length_errors);
	TAKE(rx_missed_errors);
	TAKE(rx_over_errors);
	TAKE(rx_fifo_errors);
	TAKE(tx_fifo_errors);
	TAKE(tx_carrier_errors);
#undef TAKE
}

static uint32_t count_ethtool_counters(const char *interface)
{
	struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};

	return fm_interface_ethtool(interface, &driver) ? driver.n_stats : 0;
}

void fm_read_ethtool_counters(const struct fm_counter_sink *sink, const char *interface,
			      bool qualified)
{
	/* The kernel writes as many as it has by then, and a change of queues can add some. */
	enum { SPARE = 16384 };
	size_t count = count_ethtool_counters(interface);

	if (count == 0)
		return;

	struct ethtool_gstrings *names =
		fm_alloc(1, sizeof(*names) + (count + SPARE) * ETH_GSTRING_LEN);
	struct ethtool_stats *values =
		fm_alloc(1, sizeof(*values) + (count + SPARE) * sizeof(*values->data));

	names->cmd = ETHTOOL_GSTRINGS;
	names->string_set = ETH_SS_STATS;
	values->cmd = ETHTOOL_GSTATS;
	if (!fm_interface_ethtool(interface, names) || !fm_interface_ethtool(interface, values) ||
	    names->len != count || values->n_stats != count)
		count = 0;
	for (size_t i = 0; i < count; i++) {
		char name[80];

		fm_print(name, sizeof(name), "%s%s%.*s", qualified ? interface : "",
			 qualified ? "/" : "", ETH_GSTRING_LEN,
			 (const char *)&names->data[i * ETH_GSTRING_LEN]);
		fm_sink_take(sink, name, values->data[i], true);
	}
	free(names);
	free(values);
}
