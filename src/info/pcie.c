#include "info/pcie.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/line_code.h"
#include "fabmark/sysfs.h"

#define HEX "[[:xdigit:]]"
#define PCI_ADDRESS "+(" HEX "):" HEX HEX ":" HEX HEX ".[0-7]"

enum { MAX_WIDTH = 32 };

/* clang-format off */
static const struct fm_field mode_fields[] = {
	FM_FIELD(fm_pcie_mode, gigatransfers),
	FM_FIELD(fm_pcie_mode, width),
};
static FM_SCHEMA(fm_pcie_mode, mode_fields);

static const struct fm_field link_fields[] = {
	FM_FIELD(fm_pcie_link, pci),
	FM_FIELD(fm_pcie_link, bridge),
	FM_STRUCT(fm_pcie_link, current, fm_pcie_mode),
	FM_STRUCT(fm_pcie_link, max, fm_pcie_mode),
	FM_STRUCT(fm_pcie_link, possible, fm_pcie_mode),
	FM_FIELD(fm_pcie_link, bits_per_second),
	FM_FIELD(fm_pcie_link, trained_low),
};
static FM_SCHEMA(fm_pcie_link, link_fields);

static const struct fm_field card_fields[] = {
	FM_FIELD(fm_pcie_card, pci),
	FM_VALUES(fm_pcie_card, devices),
	FM_FIELD(fm_pcie_card, link_speed),
	FM_STRUCTS(fm_pcie_card, links, fm_pcie_link),
	FM_FIELD(fm_pcie_card, bits_per_second),
	FM_FIELD(fm_pcie_card, reaches_line_rate),
};
FM_SCHEMA(fm_pcie_card, card_fields);
/* clang-format on */

/* Folders are paths below /sys/devices, in which each device lies inside the bridge above it. */

static const char *address_of(const char *folder)
{
	const char *slash = strrchr(folder, '/');

	return slash && fnmatch(PCI_ADDRESS, slash + 1, FNM_EXTMATCH) == 0 ? slash + 1 : NULL;
}

/* Cuts the path to that of the bridge above. Returns false at the top. */
static bool climb(char *folder)
{
	char *slash = strrchr(folder, '/');

	if (slash)
		*slash = '\0';
	return slash && address_of(folder);
}

/* A hypervisor or a chipset makes up the links of its own devices, often as 2.5 GT/s x1. */
static bool is_emulated(const char *folder)
{
	static const char *const patterns[] = {
		"0x1b36:*",	 /* QEMU */
		"0x1af4:*",	 /* virtio */
		"0x15ad:*",	 /* VMware */
		"0x1d0f:*",	 /* Amazon */
		"0x8086:0x3420", /* The root port and the switch that QEMU imitates */
		"0x104c:0x823[23]",
		"0x8086:0x37c[5ef]", /* Intel's X722, and the chipset's port above it */
		"0x8086:0x37d[0-4]",
	};
	char *id = fm_format("%s:%s", fm_sysfs_read("%s/vendor", folder).text,
			     fm_sysfs_read("%s/device", folder).text);
	bool emulated = false;

	for (size_t i = 0; i < FM_COUNT(patterns); i++)
		emulated |= fnmatch(patterns[i], id, 0) == 0;
	free(id);
	return emulated;
}

/* Absent unless both are known: a speed may be "Unknown", and a width 0, 63 or 255. */
static struct fm_pcie_mode read_mode(const char *folder, const char *which)
{
	struct fm_sysfs_line speed = fm_sysfs_read("%s/%s_link_speed", folder, which);
	struct fm_pcie_mode mode = {
		strtod(speed.text, NULL),
		strtol(fm_sysfs_read("%s/%s_link_width", folder, which).text, NULL, 10)};

	if (strstr(speed.text, "GT/s") && mode.gigatransfers > 0 && mode.width > 0 &&
	    mode.width <= MAX_WIDTH && !is_emulated(folder))
		return mode;
	return (struct fm_pcie_mode){NAN, FM_NO_COUNT};
}

static bool is_known(struct fm_pcie_mode mode)
{
	return mode.width != FM_NO_COUNT;
}

static struct fm_pcie_mode lesser(struct fm_pcie_mode a, struct fm_pcie_mode b)
{
	if (!is_known(a) || !is_known(b))
		return is_known(a) ? a : b;
	return (struct fm_pcie_mode){fmin(a.gigatransfers, b.gigatransfers),
				     FM_MIN(a.width, b.width)};
}

/* 8b/10b up to generation 2, 128b/130b up to 5, and then flits with 242 useful bytes of 256. */
static double capacity_of(struct fm_pcie_mode mode)
{
	double efficiency = mode.gigatransfers <= 32 ? 128.0 / 130 : 242.0 / 256;

	if (mode.gigatransfers <= 5)
		efficiency = 0.8;
	return round(mode.gigatransfers * 1e9 * (double)mode.width * efficiency);
}

/* Adds the link above `folder`, and climbs to the next one's lower end if there is one. */
static bool add_link(struct fm_pcie_card *card, char *folder)
{
	struct fm_pcie_link link;

	FM_INIT(fm_pcie_link, &link);
	fm_set_text(&link.pci, address_of(folder));
	link.current = read_mode(folder, "current");
	link.max = link.possible = read_mode(folder, "max");

	bool has_bridge = climb(folder);

	if (has_bridge) {
		fm_set_text(&link.bridge, address_of(folder));
		link.current = lesser(link.current, read_mode(folder, "current"));
	}
	if (has_bridge && is_known(link.max))
		link.possible = lesser(link.max, read_mode(folder, "max"));
	if (is_known(link.current)) {
		link.bits_per_second = capacity_of(link.current);
		link.trained_low = link.current.gigatransfers < link.possible.gigatransfers ||
				   link.current.width < link.possible.width;
		card->bits_per_second = fmin(card->bits_per_second, link.bits_per_second);
		FM_COPY(fm_pcie_link, FM_APPEND(fm_pcie_link, &card->links), &link);
	}
	FM_CLEAR(fm_pcie_link, &link);
	/* Inside a switch, from its downstream port to its upstream one, there is no link. */
	return has_bridge && climb(folder);
}

/* The folder of the physical function of a class's device, or NULL. The caller frees it. */
static char *function_of(const char *device)
{
	char *paths[] = {fm_format("%s/device/physfn", device), fm_format("%s/device", device)};
	char *folder = NULL;

	for (size_t i = 0; i < FM_COUNT(paths); i++) {
		folder = folder ? folder : realpath(paths[i], NULL);
		free(paths[i]);
	}
	if (folder && address_of(folder))
		return folder;
	free(folder);
	return NULL;
}

static struct fm_pcie_card *card_at(struct fm_pcie_cards *cards, char *folder)
{
	FM_FOR(card, *cards)
		if (strcmp(card->pci, address_of(folder)) == 0)
			return card;

	struct fm_pcie_card *card = FM_APPEND(fm_pcie_card, cards);

	fm_set_text(&card->pci, address_of(folder));
	for (bool more = true; more;)
		more = add_link(card, folder);
	if (card->links.count > 0)
		return card;
	FM_CLEAR(fm_pcie_card, card);
	cards->count--;
	return NULL;
}

/* In bits a second; 0 if unknown, which old drivers give as the largest number of 32 bits. */
static double interface_speed(const char *interface)
{
	double megabits = strtod(fm_sysfs_read("%s/speed", interface).text, NULL);

	if (!(megabits > 0 && megabits < UINT32_MAX))
		return 0;
	return 1e6 * megabits * fm_data_fraction_of_interface(interface);
}

static double port_speed(const char *port)
{
	double gigabits = strtod(fm_sysfs_read("%s/rate", port).text, NULL);

	if (!(gigabits < 1e9) || strstr(fm_sysfs_read("%s/state", port).text, "DOWN"))
		return 0;
	return 1e9 * gigabits * fm_data_fraction_of_port(port);
}

static double fastest_in(const char *device, const char *pattern, double (*speed_of)(const char *))
{
	glob_t folders;
	size_t count = fm_sysfs_find(&folders, "%s/%s", device, pattern);
	double fastest = 0;

	for (size_t i = 0; i < count; i++)
		fastest = fmax(fastest, speed_of(folders.gl_pathv[i]));
	globfree(&folders);
	return fastest;
}

/* On Ethernet an RDMA port's rate is only a nearby InfiniBand one, so interfaces come first. */
static double fastest_port(const char *device)
{
	double bits =
		fmax(interface_speed(device), fastest_in(device, "device/net/*", interface_speed));

	return bits > 0 ? bits : fastest_in(device, "ports/*", port_speed);
}

static void add_device(struct fm_pcie_cards *cards, const char *device)
{
	char *folder = function_of(device);
	struct fm_pcie_card *card = folder ? card_at(cards, folder) : NULL;

	free(folder);
	if (!card)
		return;

	double speed = fastest_port(device);

	fm_texts_add(&card->devices, strrchr(device, '/') + 1);
	if (speed > 0 && speed > (double)card->link_speed) {
		card->link_speed = (int64_t)speed;
		card->reaches_line_rate = card->bits_per_second >= speed ? FM_YES : FM_NO;
	}
}

void fm_pcie_read_cards(const char *root, struct fm_pcie_cards *cards)
{
	static const char *const classes[] = {"infiniband", "cxi", "net"};

	for (size_t i = 0; i < FM_COUNT(classes); i++) {
		glob_t devices;
		size_t count = fm_sysfs_find(&devices, "%s/sys/class/%s/*", root, classes[i]);

		for (size_t j = 0; j < count; j++)
			add_device(cards, devices.gl_pathv[j]);
		globfree(&devices);
	}
}

struct fm_text fm_pcie_show_mode(struct fm_pcie_mode mode)
{
	struct fm_text shown = {""};

	if (is_known(mode))
		fm_print(shown.text, sizeof(shown.text), "%g GT/s x%d", mode.gigatransfers,
			 (int)mode.width);
	return shown;
}

static void judge_training(struct fm_checkup *checkup, const struct fm_pcie_card *card,
			   const struct fm_pcie_link *link)
{
	const char *name = card->devices.items[0];
	struct fm_text current = fm_pcie_show_mode(link->current);
	bool own = strcmp(link->pci, card->pci) == 0;

	if (link->trained_low)
		fm_checkup_add(
			checkup, "pcie", FM_SEVERITY_WARNING,
			"reseat the card and its riser, and check the slot's settings in the BIOS",
			"the PCIe link of %s%s (%s) trained low: it runs at %s, and can run at %s",
			own ? "" : "a bridge above ", name, link->pci, current.text,
			fm_pcie_show_mode(link->possible).text);
	else if (own && link->bits_per_second < capacity_of(link->max))
		fm_checkup_add(checkup, "pcie", FM_SEVERITY_NOTE, NULL,
			       "the slot of %s (%s) allows only %s, and the card can run at %s",
			       name, link->pci, current.text, fm_pcie_show_mode(link->max).text);
}

void fm_pcie_judge(struct fm_checkup *checkup, const struct fm_pcie_card *card)
{
	const struct fm_pcie_link *slowest = card->links.items;
	const char *name = card->devices.items[0];
	bool trained_low = false;

	FM_FOR(link, card->links) {
		judge_training(checkup, card, link);
		trained_low |= link->trained_low;
		if (link->bits_per_second < slowest->bits_per_second)
			slowest = link;
	}

	struct fm_text mode = fm_pcie_show_mode(slowest->current);
	struct fm_text capacity = fm_show_bit_rate(slowest->bits_per_second);

	if (card->reaches_line_rate == FM_NO)
		fm_checkup_add(
			checkup, "pcie", FM_SEVERITY_WARNING,
			trained_low ? NULL : "it needs a faster or wider PCIe link",
			"%s cannot reach its line rate of %s: the PCIe link of %s (%s) carries "
			"at most %s",
			name, fm_show_bit_rate((double)card->link_speed).text, slowest->pci,
			mode.text, capacity.text);
	else if (!trained_low)
		fm_checkup_add(checkup, "pcie", FM_SEVERITY_OK, NULL,
			       "the slowest PCIe link of %s runs at %s, and carries up to %s", name,
			       mode.text, capacity.text);
}
