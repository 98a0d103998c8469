#include "fabmark/line_code.h"

#include <net/if_arp.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/sysfs.h"

/* By the end of "40 Gb/sec (4X QDR)". Older kernels give SDR no name. */
static const struct {
	const char *ending;
	double fraction;
} codes[] = {
	{"X)", 0.8},
	{"SDR)", 0.8},
	{"DDR)", 0.8},
	{"QDR)", 0.8},
	/* A lane is stated as 14 Gb/s, and signals at 14.0625 with 64 bits of data in 66. */
	{"FDR)", 14.0625 / 14 * 64 / 66},
};

double fm_data_fraction_of_port(const char *port)
{
	struct fm_sysfs_line rate = fm_sysfs_read("%s/rate", port);

	/* Ethernet ports borrow these names, but state their data rate. */
	if (strcmp(fm_sysfs_read("%s/link_layer", port).text, "InfiniBand") != 0)
		return 1;
	for (size_t i = 0; i < FM_COUNT(codes); i++)
		if (strstr(rate.text, codes[i].ending))
			return codes[i].fraction;
	return 1;
}

double fm_data_fraction_of_interface(const char *interface)
{
	if (strtol(fm_sysfs_read("%s/type", interface).text, NULL, 10) != ARPHRD_INFINIBAND)
		return 1;

	long index = strtol(fm_sysfs_read("%s/dev_port", interface).text, NULL, 10);
	glob_t ports;
	size_t count =
		fm_sysfs_find(&ports, "%s/device/infiniband/*/ports/%ld", interface, index + 1);
	double fraction = count ? fm_data_fraction_of_port(ports.gl_pathv[0]) : 1;

	globfree(&ports);
	return fraction;
}
