/* Each fault of a card's PCIe links, on a fake sysfs. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor/doctor.h"
#include "fake_root.h"
#include "report/text.h"
#include "unit.h"
#include "worker/ports.h"

/* From the root port down to the card. A table of them ends with an empty row. */
struct function {
	const char *speed, *width, *max_speed, *max_width, *vendor;
};

#define AT(speed, width, max_speed, max_width) \
	{ \
#speed " GT/s PCIe", #width, #max_speed " GT/s PCIe", #max_width, "0x15b3" \
	}
#define FULL(speed, width) AT(speed, width, speed, width)
#define UNKNOWN \
	{ \
		"Unknown", "0", "Unknown", "255", "0x15b3" \
	}
#define QEMU \
	{ \
		"2.5 GT/s PCIe", "1", "16.0 GT/s PCIe", "32", "0x1b36" \
	}

static void put(const char *folder, const char *file, const char *text)
{
	fm_fake_file(fm_phrase("%s/%s", folder, file).text, text);
}

static void point(const char *folder, const char *name, const char *target)
{
	ck_assert_int_eq(symlink(fm_phrase("%s%s", fm_fake_root(), target).text,
				 fm_phrase("%s%s/%s", fm_fake_root(), folder, name).text),
			 0);
}

static void add_function(const char *folder, const struct function *function)
{
	put(folder, "current_link_speed", function->speed);
	put(folder, "current_link_width", function->width);
	put(folder, "max_link_speed", function->max_speed);
	put(folder, "max_link_width", function->max_width);
	put(folder, "vendor", function->vendor);
}

/* Returns the card's folder. */
static struct fm_phrase add_chain(const struct function *chain)
{
	struct fm_phrase folder = fm_phrase("/sys/devices/pci0000:00");

	for (size_t i = 0; chain[i].speed; i++) {
		fm_phrase_add(&folder, "/", fm_phrase("0000:%02zx:00.0", i).text);
		add_function(folder.text, &chain[i]);
	}
	return folder;
}

/* One "status: finding" line per finding. */
static struct fm_phrase examine(void)
{
	struct fm_checkup_findings findings = {0};
	struct fm_phrase lines = {""};

	fm_check_pcie(&(struct fm_checkup){.root = fm_fake_root(), .findings = &findings});
	FM_FOR(each, findings)
		fm_phrase_add(
			&lines, "\n",
			fm_phrase("%s: %s", fm_severity_names[each->status], each->finding).text);
	FM_CLEAR_LIST(fm_checkup_finding, &findings);
	return lines;
}

#define FINE(mode, capacity) \
	"ok: the slowest PCIe link of mlx5_0 runs at " mode ", and carries up to " capacity
#define NOTHING "ok: no network card here has a PCIe link whose speed is known"

static const struct {
	struct function chain[5];
	const char *rate, *findings;
} machines[] = {
	{{FULL(16.0, 16), FULL(16.0, 16)}, "200", FINE("16 GT/s x16", "252 Gb/s")},
	/* A bridge that is faster and wider than its card. */
	{{AT(8.0, 8, 32.0, 16), FULL(8.0, 8)}, "56", FINE("8 GT/s x8", "63.0 Gb/s")},
	{{FULL(5.0, 8), FULL(5.0, 8)}, "10", FINE("5 GT/s x8", "32.0 Gb/s")},
	{{FULL(64.0, 16), FULL(64.0, 16)}, "800", FINE("64 GT/s x16", "968 Gb/s")},
	{{AT(16.0, 8, 16.0, 16), AT(16.0, 8, 16.0, 16)},
	 "100",
	 "warning: the PCIe link of mlx5_0 (0000:01:00.0) trained low: it runs at 16 GT/s x8, and "
	 "can run at 16 GT/s x16"},
	{{AT(8.0, 16, 32.0, 16), AT(8.0, 16, 16.0, 16)},
	 "200",
	 "warning: the PCIe link of mlx5_0 (0000:01:00.0) trained low: it runs at 8 GT/s x16, and "
	 "can run at 16 GT/s x16\n"
	 "warning: mlx5_0 cannot reach its line rate of 200 Gb/s: the PCIe link of 0000:01:00.0 (8 "
	 "GT/s x16) carries at most 126 Gb/s"},
	/* A slot that is older than its card. */
	{{FULL(8.0, 16), AT(8.0, 16, 16.0, 16)},
	 "100",
	 "note: the slot of mlx5_0 (0000:01:00.0) allows only 8 GT/s x16, and the card can run at "
	 "16 GT/s x16\n" FINE("8 GT/s x16", "126 Gb/s")},
	/* Before encoding, this would be enough. */
	{{FULL(5.0, 8), FULL(5.0, 8)},
	 "40",
	 "warning: mlx5_0 cannot reach its line rate of 40.0 Gb/s: the PCIe link of 0000:01:00.0 "
	 "(5 GT/s x8) carries at most 32.0 Gb/s"},
	/* Behind a switch. */
	{{FULL(32.0, 16), FULL(32.0, 16), AT(16.0, 16, 32.0, 16), FULL(16.0, 16)},
	 "200",
	 FINE("16 GT/s x16", "252 Gb/s")},
	{{AT(16.0, 4, 16.0, 16), AT(16.0, 4, 16.0, 16), FULL(16.0, 16), FULL(16.0, 16)},
	 "200",
	 "warning: the PCIe link of a bridge above mlx5_0 (0000:01:00.0) trained low: it runs at "
	 "16 GT/s x4, and can run at 16 GT/s x16\n"
	 "warning: mlx5_0 cannot reach its line rate of 200 Gb/s: the PCIe link of 0000:01:00.0 "
	 "(16 GT/s x4) carries at most 63.0 Gb/s"},
	/* In a virtual machine. */
	{{QEMU, FULL(16.0, 16)}, "200", FINE("16 GT/s x16", "252 Gb/s")},
	{{QEMU, UNKNOWN}, "200", NOTHING},
	{{UNKNOWN}, "200", NOTHING},
};

START_TEST(each_link_is_held_against_its_maximum_and_the_port)
{
	const char *device = "/sys/class/infiniband/mlx5_0";

	put(device, "ports/1/rate", fm_phrase("%s Gb/sec (4X)", machines[_i].rate).text);
	point(device, "device", add_chain(machines[_i].chain).text);

	struct fm_phrase found = examine();

	ck_assert_str_eq(found.text, machines[_i].findings);
}

START_TEST(a_card_inside_a_chipset_has_the_link_of_the_chipset)
{
	const char *device = "/sys/class/net/eno1";
	const struct function inner = {"2.5 GT/s PCIe", "1", "2.5 GT/s PCIe", "1", "0x8086"};
	struct fm_phrase card =
		add_chain((struct function[]){FULL(8.0, 8), FULL(8.0, 8), inner, inner, {0}});

	put(card.text, "device", "0x37d2");
	*strrchr(card.text, '/') = '\0';
	put(card.text, "device", "0x37c5");
	put(device, "speed", "10000");
	point(device, "device", fm_phrase("%s/0000:03:00.0", card.text).text);

	struct fm_phrase found = examine();

	ck_assert_str_eq(found.text, "ok: the slowest PCIe link of eno1 runs at 8 GT/s x8, and "
				     "carries up to 63.0 Gb/s");
}

START_TEST(virtual_functions_have_the_link_of_their_card)
{
	struct fm_phrase card = add_chain((struct function[]){FULL(8.0, 8), FULL(8.0, 8), {0}});
	const char *virtual = "/sys/devices/pci0000:00/0000:00:00.0/0000:01:00.2";
	const char *const interfaces[] = {"/sys/class/net/eth0v0", "/sys/class/net/eth0v1"};

	add_function(virtual, &(struct function)UNKNOWN);
	point(virtual, "physfn", card.text);
	for (size_t i = 0; i < FM_COUNT(interfaces); i++) {
		put(interfaces[i], "speed", i ? "-1" : "100000");
		point(interfaces[i], "device", virtual);
	}
	put("/sys/class/net/lo", "speed", "");

	struct fm_phrase found = examine();

	ck_assert_str_eq(found.text,
			 "warning: eth0v0 cannot reach its line rate of 100 Gb/s: the PCIe link of "
			 "0000:01:00.0 (8 GT/s x8) carries at most 63.0 Gb/s");
}

START_TEST(an_ethernet_port_has_the_speed_of_its_interface)
{
	const char *device = "/sys/class/infiniband/mlx5_0";
	struct fm_phrase card = add_chain((struct function[]){FULL(8.0, 8), FULL(8.0, 8), {0}});

	put(device, "ports/1/rate", "100 Gb/sec (4X EDR)");
	put(card.text, "net/eth2/speed", "50000");
	point(device, "device", card.text);

	struct fm_phrase found = examine();

	ck_assert_str_eq(found.text, FINE("8 GT/s x8", "63.0 Gb/s"));
}

/* With and without an IPoIB interface. */
START_TEST(a_qdr_port_needs_only_its_data_rate)
{
	const char *device = "/sys/class/infiniband/mlx5_0";
	struct fm_phrase card = add_chain((struct function[]){FULL(5.0, 8), FULL(5.0, 8), {0}});
	struct fm_phrase own = fm_phrase("%s/infiniband/mlx5_0", card.text);
	const char *const folders[] = {device, own.text};

	for (size_t i = 0; i < FM_COUNT(folders); i++) {
		put(folders[i], "ports/1/rate", "40 Gb/sec (4X QDR)");
		put(folders[i], "ports/1/link_layer", "InfiniBand");
	}
	point(device, "device", card.text);
	if (_i) {
		put(card.text, "net/ib0/speed", "40000");
		put(card.text, "net/ib0/type", "32");
		point(card.text, "net/ib0/device", card.text);
	}

	struct fm_phrase found = examine();

	ck_assert_str_eq(found.text, FINE("5 GT/s x8", "32.0 Gb/s"));
}

START_TEST(a_survey_gives_the_narrowest_link_above_each_card)
{
	struct fm_phrase card = add_chain((struct function[]){
		AT(16.0, 4, 16.0, 16), AT(16.0, 4, 16.0, 16), FULL(16.0, 16), FULL(16.0, 16), {0}});
	struct fm_offer offers[] = {
		{.device.name = "mlx5_0"}, {.device.name = "mlx5_0"}, {.device.name = "other"}};
	struct fm_survey_summary summary;

	put("/sys/class/infiniband/mlx5_0", "ports/1/rate", "100 Gb/sec (4X EDR)");
	point("/sys/class/infiniband/mlx5_0", "device", card.text);
	FM_INIT(fm_survey_summary, &summary);
	fm_survey_add_ports(fm_fake_root(),
			    &(struct fm_offers){.items = offers, .count = FM_COUNT(offers)},
			    &summary);
	ck_assert_uint_eq(summary.ports.count, 2);
	ck_assert_int_eq(fm_survey_port_of(&summary, "mlx5_0")->pcie_width, 4);
	ck_assert_int_eq(fm_survey_port_of(&summary, "other")->pcie_width, FM_NO_COUNT);
	FM_CLEAR(fm_survey_summary, &summary);
}

START_TEST(a_vlan_on_a_bond_has_the_slowest_link_below_it)
{
	const char *narrow = "/sys/devices/pci0000:80/0000:81:00.0";
	struct fm_offer offer = {.device.name = "bond0.7"};
	struct fm_survey_summary summary;

	add_function(narrow, &(struct function)AT(16.0, 4, 16.0, 16));
	put("/sys/class/net/eth0", "speed", "100000");
	point("/sys/class/net/eth0", "device",
	      add_chain((struct function[]){FULL(16.0, 16), FULL(16.0, 16), {0}}).text);
	put("/sys/class/net/eth1", "speed", "100000");
	point("/sys/class/net/eth1", "device", narrow);
	put("/sys/class/net/bond0", "speed", "200000");
	point("/sys/class/net/bond0", "lower_eth0", "/sys/class/net/eth0");
	point("/sys/class/net/bond0", "lower_eth1", "/sys/class/net/eth1");
	put("/sys/class/net/bond0.7", "speed", "200000");
	point("/sys/class/net/bond0.7", "lower_bond0", "/sys/class/net/bond0");
	FM_INIT(fm_survey_summary, &summary);
	fm_survey_add_ports(fm_fake_root(), &(struct fm_offers){.items = &offer, .count = 1},
			    &summary);
	ck_assert_int_eq(summary.ports.items[0].pcie_width, 4);
	FM_CLEAR(fm_survey_summary, &summary);
}

FM_SUITE(pcie)
{
	tcase_add_test(tests, a_vlan_on_a_bond_has_the_slowest_link_below_it);
	tcase_add_test(tests, a_survey_gives_the_narrowest_link_above_each_card);
	tcase_add_loop_test(tests, a_qdr_port_needs_only_its_data_rate, 0, 2);
	tcase_add_test(tests, an_ethernet_port_has_the_speed_of_its_interface);
	tcase_add_loop_test(tests, each_link_is_held_against_its_maximum_and_the_port, 0,
			    FM_COUNT(machines));
	tcase_add_test(tests, virtual_functions_have_the_link_of_their_card);
	tcase_add_test(tests, a_card_inside_a_chipset_has_the_link_of_the_chipset);
}
