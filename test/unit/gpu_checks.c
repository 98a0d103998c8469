/* Each reason why a card cannot reach a GPU's memory, on a fake sysfs. */
#include <stdio.h>
#include <string.h>

#include "fabmark/gpu_host.h"
#include "fake_root.h"
#include "report/text.h"
#include "sites.h"
#include "unit.h"

#define DEVICE "/sys/bus/pci/devices/0000:"
#define ALL_CARDS "mlx5_0 mlx5_1 mlx5_2 mlx5_3 mlx5_4"

enum { ACS_SOURCE_VALIDATION = 0x01, ACS_AS_LINUX_SETS_IT = 0x1d };

static const struct machine {
	const char *topology, *cards, *gpus;
	const char *library; /* Its text. */
	bool no_peer_memory, dmabuf, old_libfabric, no_gpudirect, not_root;
	const char *acs, *translated; /* Addresses. */

	const char *found; /* "CHECK:STATUS ...", of all that is not ok. */
	const char *said;
	/* Of a failed case on GPU 13 and mlx5_0, or on this other card. */
	const char *cause, *card;
} machines[] = {
	{.found = "", .said = "every GPU supports GPUDirect RDMA"},
	{.gpus = "", .found = "gpu-driver:warning", .said = "--memory cuda cannot run: no CUDA"},
	{.library = "hsa_amd_pointer_info",
	 .found = "gpu-libfabric:warning",
	 .said = "built without cuda memory; use a libfabric configured --with-cuda"},
	{.no_peer_memory = true,
	 .found = "gpu-peer-memory:warning",
	 .said = "does not export it; run `modprobe nvidia-peermem`"},
	{.no_peer_memory = true, .dmabuf = true, .found = ""},
	{.no_peer_memory = true,
	 .dmabuf = true,
	 .old_libfabric = true,
	 .found = "gpu-peer-memory:warning",
	 .said = "older than 1.20"},
	{.no_gpudirect = true, .found = "gpudirect:warning", .said = "0000:13:00.0 (Model); use"},
	{.acs = "12:01.0",
	 .found = "gpu-acs:warning",
	 .said = "on at 0000:12:01.0; turn ACS off",
	 .cause = "gpu-acs"},
	{.acs = "84:00.0", .found = "gpu-acs:warning", .said = "on at 0000:84:00.0"},
	/* Traffic turns round below the root port. */
	{.acs = "10:01.0", .found = ""},
	{.not_root = true, .found = "gpu-acs:note", .said = "only root can read"},
	{.translated = "14:00.0",
	 .found = "gpu-iommu:warning",
	 .said = "for mlx5_0; boot with iommu=pt",
	 .cause = "gpu-iommu"},
	{.cards = "mlx5_0 mlx5_1 mlx5_2 mlx5_3",
	 .found = "gpu-distance:warning gpu-distance:warning gpu-distance:warning",
	 .said = "GPU 0000:85:00.0 is far from mlx5_1 (SYS)"},
	{.found = "", .card = "mlx5_4", .cause = "gpu-distance"},
};

/* Its ACS capability is the second in the list. */
static void add_bridge(const struct machine *machine, const char *address)
{
	struct fm_phrase path = fm_phrase(DEVICE "%s/config", address);
	bool redirects = machine->acs && strcmp(machine->acs, address) == 0;
	unsigned char config[4096] = {[0x100] = 0x01,
				      [0x102] = 0x81,
				      [0x103] = 0x14,
				      [0x148] = 0x0d,
				      [0x14a] = 0x01,
				      [0x14c] = 0x5f,
				      [0x14e] = redirects ? ACS_AS_LINUX_SETS_IT
							  : ACS_SOURCE_VALIDATION};

	fm_fake_file(path.text, "");

	FILE *file = fopen(fm_phrase("%s%s", fm_fake_root(), path.text).text, "we");

	ck_assert_uint_eq(fwrite(config, machine->not_root ? 64 : sizeof(config), 1, file), 1);
	fclose(file);
}

static void add_devices(const struct machine *machine, const struct fm_pci_devices *devices)
{
	FM_FOR(device, *devices) {
		const char *address = device->pci + strlen("0000:");
		bool translated = machine->translated && strcmp(machine->translated, address) == 0;

		fm_fake_file(fm_phrase(DEVICE "%s/iommu_group/type", address).text,
			     translated ? "DMA-FQ" : "identity");
		FM_FOR(bridge, device->bridges)
			add_bridge(machine, *bridge + strlen("0000:"));
	}
}

/* What it reads travels to the site as it does from a worker. */
static struct fm_site *make_site(const struct machine *machine)
{
	struct fm_site *site = fm_test_site((struct fm_test_host){
		"a", .topology = machine->topology ? machine->topology : "gpu-switches.xml",
		.devices = machine->cards ? machine->cards : ALL_CARDS});
	const struct fm_pairing *pairing = fm_site_pairing(site);
	struct fm_gpu_host host = {
		.drivers = fm_test_gpus(machine->gpus ? machine->gpus : "13 23 85")};

	add_devices(machine, &pairing->gpus);
	add_devices(machine, &pairing->cards);
	fm_fake_file("/libfabric.so", machine->library ? machine->library
						       : "cudaGetDeviceCount hsa_amd_pointer_info");
	if (!machine->no_peer_memory)
		fm_fake_file("/sys/module/nvidia_peermem/version", "550.54");
	fm_gpu_setup_read(fm_fake_root(), fm_phrase("%s/libfabric.so", fm_fake_root()).text,
			  pairing, &host.setup);
	host.setup.takes_dmabuf = !machine->old_libfabric;
	for (size_t i = 0; i < host.drivers.count; i++)
		host.drivers.items[i].dmabuf = machine->dmabuf;
	host.drivers.items[0].gpudirect = !machine->no_gpudirect;
	if (pairing->gpus.count > 0)
		host.drivers.items[host.drivers.count++] =
			(struct fm_gpu){FM_MEMORY_ROCM, .pci = "0000:90:01.0", .gpudirect = true};

	json_t *json = fm_gpu_host_to_json(&host), *ranks = json_object();

	fm_site_set_gpus(site, json, ranks);
	json_decref(json);
	json_decref(ranks);
	FM_CLEAR(fm_gpu_setup, &host.setup);
	return site;
}

static struct fm_checkup_findings examine(const struct fm_site *site)
{
	struct fm_checkup_findings findings = {0};

	fm_check_gpus(&(struct fm_checkup){.offers = fm_site_offers(site), .findings = &findings},
		      fm_site_pairing(site), fm_site_gpu_host(site));
	return findings;
}

START_TEST(doctor_names_the_cause_and_the_cure)
{
	const struct machine *machine = &machines[_i];
	struct fm_site *site = make_site(machine);
	struct fm_checkup_findings findings = examine(site);
	struct fm_phrase found = {""};
	bool said = !machine->said;

	FM_FOR(each, findings) {
		if (each->status != FM_SEVERITY_OK)
			fm_phrase_add(
				&found, " ",
				fm_phrase("%s:%s", each->check, fm_severity_names[each->status])
					.text);
		said = said ||
		       strstr(fm_phrase("%s; %s", each->finding, each->advice).text, machine->said);
	}
	ck_assert_str_eq(found.text, machine->found);
	ck_assert_msg(said, "nothing says \"%s\"", machine->said);
	FM_CLEAR_LIST(fm_checkup_finding, &findings);
	fm_site_free(site);
}

START_TEST(a_failed_case_is_told_of_its_own_path)
{
	const struct machine *machine = &machines[_i];
	struct fm_site *site = make_site(machine);
	struct fm_offer offer = {.medium = FM_MEDIUM_RDMA};
	struct fm_diagnosis diagnosis = {.text = "unknown"};

	fm_copy(offer.device.name, sizeof(offer.device.name),
		machine->card ? machine->card : "mlx5_0");
	fm_diagnose_gpu_path(site, fm_pairing_gpu(fm_site_pairing(site), "0000:13:00.0"), &offer,
			     &diagnosis);
	ck_assert_pstr_eq(diagnosis.cause, machine->cause);
	if (machine->cause || machine->not_root)
		ck_assert_msg(strstr(diagnosis.text,
				     machine->said ? machine->said : "use --device mlx5_0 (PIX)"),
			      "%s", diagnosis.text);
	else
		ck_assert_str_eq(diagnosis.text, "unknown");
	fm_site_free(site);
}

START_TEST(a_machine_without_gpus_gets_no_finding)
{
	struct fm_site *site = make_site(&(struct machine){"switches.xml", .gpus = "",
							   .library = "", .no_peer_memory = true});

	ck_assert_uint_eq(examine(site).count, 0);
	fm_site_free(site);
}

FM_SUITE(gpu_checks)
{
	tcase_add_loop_test(tests, doctor_names_the_cause_and_the_cure, 0, FM_COUNT(machines));
	tcase_add_loop_test(tests, a_failed_case_is_told_of_its_own_path, 0, FM_COUNT(machines));
	tcase_add_test(tests, a_machine_without_gpus_gets_no_finding);
}
