/* Reading the traffic counters that profiles name. */
#include <ctype.h>
#include <stdlib.h>

#include "fabmark/sysfs.h"
#include "providers/profile.h"

/* Adds up the files that match. Fails if there is none, or if one holds no number, such as N/A. */
static bool add_up(const char *folder, const char *pattern, uint64_t *sum, bool *saturated)
{
	glob_t files;
	size_t count = fm_sysfs_find(&files, "%s/%s", folder, pattern);
	bool readable = count > 0;

	for (size_t i = 0; i < count; i++) {
		struct fm_sysfs_line line = fm_sysfs_read("%s", files.gl_pathv[i]);
		uint64_t value = strtoull(line.text, NULL, 10);

		readable &= isdigit((unsigned char)line.text[0]) != 0;
		*saturated |= value == UINT32_MAX || value == UINT64_MAX;
		*sum += value;
	}
	globfree(&files);
	return readable;
}

static char *folder_of(const char *root, const struct fm_traffic_counters *counters,
		       const struct fm_device_id *device)
{
	if (!counters->per_port)
		return fm_format("%s%s/%s", root, counters->class, device->name);
	if (!device->port)
		return fm_format("%s%s/%s/ports/*", root, counters->class, device->name);
	return fm_format("%s%s/%s/ports/%d", root, counters->class, device->name, device->port);
}

static bool read_counters(const char *root, const struct fm_traffic_counters *counters,
			  const struct fm_device_id *device, struct fm_port_traffic *traffic)
{
	struct fm_port_traffic found = {.packets = counters->bytes == 0};
	char *folder = folder_of(root, counters, device);
	bool readable = add_up(folder, counters->sent, &found.sent, &found.saturated) &&
			add_up(folder, counters->received, &found.received, &found.saturated);

	free(folder);
	found.sent *= FM_MAX(counters->bytes, 1U);
	found.received *= FM_MAX(counters->bytes, 1U);
	if (readable)
		*traffic = found;
	return readable;
}

bool fm_offer_traffic(const char *root, const struct fm_offer *offer,
		      struct fm_port_traffic *traffic)
{
	const struct fm_traffic_counters *each = fm_layers_of(offer->provider).core->traffic;

	for (; offer->medium == FM_MEDIUM_RDMA && each && each->class; each++)
		if (read_counters(root, each, &offer->device, traffic))
			return true;
	return false;
}
