/* What keeps a card from reaching a GPU's memory. `doctor` and a failed case both go by this. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/gpu_host.h"
#include "info/checks.h"
#include "topology/words.h"

#define OR_STAGED ", or use --staged"

/* The GPUs and cards at fault, so that eight alike make one finding. */
struct faults {
	struct fm_words indirect, without_dmabuf;
	struct fm_words redirecting, unreadable, translated;
};

static void check_library(struct fm_checkup *checkup, const struct fm_gpu_host *host,
			  enum fm_memory_type type)
{
	const char *name = fm_memory_type_names[type];

	if (fm_texts_have(&host->setup.unbuilt, name))
		fm_checkup_add(checkup, "gpu-libfabric", FM_SEVERITY_WARNING,
			       type == FM_MEMORY_CUDA
				       ? "use a libfabric configured --with-cuda" OR_STAGED
				       : "use a libfabric configured --with-rocr" OR_STAGED,
			       "libfabric was built without %s memory", name);
}

/* The drivers of EFA and Slingshot ask the GPU's driver themselves. */
static bool needs_peer_memory(const struct fm_pci_device *card)
{
	return !card || (card->vendor != FM_VENDOR_AMAZON && card->vendor != FM_VENDOR_CRAY &&
			 card->vendor != FM_VENDOR_HPE);
}

static void examine_gpu(struct faults *faults, const struct fm_gpu_setup *setup,
			const struct fm_gpu *gpu, const struct fm_pci_device *card)
{
	if (!gpu->gpudirect)
		fm_words_add(&faults->indirect, "%s (%s)", gpu->pci, gpu->name);
	else if (gpu->type == FM_MEMORY_CUDA && needs_peer_memory(card) && !setup->peer_memory &&
		 !(gpu->dmabuf && setup->takes_dmabuf))
		fm_words_add(&faults->without_dmabuf, "%s",
			     gpu->dmabuf ? "libfabric is older than 1.20"
					 : "the GPU's driver does not export it");
}

static void examine_bridges(struct faults *faults, const struct fm_gpu_setup *setup,
			    const struct fm_pci_device *device, size_t first)
{
	for (size_t i = first; i < device->bridges.count; i++) {
		const char *bridge = device->bridges.items[i];

		if (fm_texts_have(&setup->redirecting, bridge))
			fm_words_add(&faults->redirecting, "%s", bridge);
		if (fm_texts_have(&setup->unreadable, bridge))
			fm_words_add(&faults->unreadable, "%s", bridge);
	}
}

/* ACS matters only where traffic could have turned round inside a switch. */
static void examine_path(struct faults *faults, const struct fm_gpu_setup *setup,
			 const struct fm_pci_device *gpu, const struct fm_pci_device *card)
{
	if (fm_texts_have(&setup->translated, gpu->pci))
		fm_words_add(&faults->translated, "GPU %s", gpu->pci);
	if (fm_texts_have(&setup->translated, card->pci))
		fm_words_add(&faults->translated, "%s", card->name);
	if (fm_pci_path_between(gpu, card) > FM_PCI_PXB)
		return;
	examine_bridges(faults, setup, gpu, fm_pci_common_bridges(gpu, card));
	examine_bridges(faults, setup, card, fm_pci_common_bridges(gpu, card));
}

static void report_faults(struct fm_checkup *checkup, const struct faults *faults)
{
	if (*faults->indirect.text)
		fm_checkup_add(checkup, "gpudirect", FM_SEVERITY_WARNING,
			       "use a data-centre GPU" OR_STAGED,
			       "no card can reach the memory of a GPU without GPUDirect RDMA: %s",
			       faults->indirect.text);
	if (*faults->without_dmabuf.text)
		fm_checkup_add(checkup, "gpu-peer-memory", FM_SEVERITY_WARNING,
			       "run `modprobe nvidia-peermem`, or use NVIDIA's open kernel module "
			       "with Linux 5.12 and libfabric 1.20 or later" OR_STAGED,
			       "nvidia-peermem is not loaded, and dmabuf cannot be used because %s",
			       faults->without_dmabuf.text);
	if (*faults->redirecting.text)
		fm_checkup_add(checkup, "gpu-acs", FM_SEVERITY_WARNING,
			       "turn ACS off in the BIOS, or with `setpci -s BRIDGE "
			       "ECAP_ACS+6.w=0`; a virtual machine needs it, and ATS on the card",
			       "ACS sends traffic between GPU and card through the CPU, which "
			       "slows or stops it; it is on at %s",
			       faults->redirecting.text);
	if (*faults->translated.text)
		fm_checkup_add(checkup, "gpu-iommu", FM_SEVERITY_WARNING, "boot with iommu=pt",
			       "the IOMMU translates addresses, which can slow or hang direct "
			       "transfers, for %s",
			       faults->translated.text);
	if (*faults->unreadable.text)
		fm_checkup_add(
			checkup, "gpu-acs", FM_SEVERITY_NOTE,
			"run `fabmark doctor` as root, or look for ACSCtl in `sudo lspci -vv`",
			"only root can read whether ACS is on between GPU and card");
}

static void check_far_pair(struct fm_checkup *checkup, const struct fm_pairing *pairing,
			   const struct fm_pci_device *gpu, const struct fm_pci_device *card)
{
	const struct fm_pci_device *own = fm_pairing_first_card(pairing, gpu);
	enum fm_pci_path path = fm_pci_path_between(gpu, card);
	bool has_nearer = own && fm_pci_path_between(gpu, own) < path;

	if (!has_nearer && path != FM_PCI_SYS)
		return;
	fm_checkup_add(checkup, "gpu-distance", FM_SEVERITY_WARNING,
		       has_nearer ? fm_phrase("use --device %s (%s)", own->name,
					      fm_pci_path_names[fm_pci_path_between(gpu, own)])
					    .text
				  : "no card is nearer, so choose another GPU with --memory, as "
				    "`fabmark info` shows them",
		       "GPU %s is far from %s (%s), so direct transfers may be slow or fail",
		       gpu->pci, card->name, fm_pci_path_names[path]);
}

static void check_driver(struct fm_checkup *checkup, const struct fm_pairing *pairing,
			 const struct fm_gpu_host *host, enum fm_memory_type type)
{
	size_t installed = 0, shown = 0;

	FM_FOR(gpu, pairing->gpus)
		installed += fm_gpu_memory_type(gpu) == type;
	for (size_t i = 0; i < host->drivers.count; i++)
		shown += host->drivers.items[i].type == type;
	if (shown > 0) {
		fm_checkup_add(checkup, "gpu-driver", FM_SEVERITY_OK, NULL,
			       "the %s driver shows %zu GPU%s", fm_memory_type_names[type], shown,
			       fm_plural(shown));
		check_library(checkup, host, type);
	} else if (installed > 0) {
		fm_checkup_add(checkup, "gpu-driver", FM_SEVERITY_WARNING, NULL,
			       "the PCI bus has %zu GPU%s, but --memory %s cannot run: %s",
			       installed, fm_plural(installed), fm_memory_type_names[type],
			       host->drivers.absent[type]);
	}
}

static bool has_rdma(const struct fm_offers *offers)
{
	for (size_t i = 0; offers && i < offers->count; i++)
		if (offers->items[i].medium == FM_MEDIUM_RDMA)
			return true;
	return false;
}

static void check_host(struct fm_checkup *checkup, const struct fm_pairing *pairing,
		       const struct fm_gpu_host *host)
{
	struct faults faults = {0};
	/* Without a card there is nothing for GPUDirect to do. */
	bool has_card = pairing->cards.count > 0 || has_rdma(checkup->offers);

	for (enum fm_memory_type type = FM_MEMORY_HOST + 1; type < FM_MEMORY_TYPE_COUNT; type++)
		check_driver(checkup, pairing, host, type);
	for (size_t i = 0; has_card && i < host->drivers.count; i++) {
		const struct fm_gpu *gpu = &host->drivers.items[i];

		examine_gpu(&faults, &host->setup, gpu,
			    fm_pairing_first_card(pairing, fm_pairing_gpu(pairing, gpu->pci)));
	}
	FM_FOR(gpu, pairing->gpus)
		FM_FOR(card, gpu->cards)
			examine_path(&faults, &host->setup, gpu, &pairing->cards.items[*card]);
	report_faults(checkup, &faults);
	if (has_card && host->drivers.count > 0)
		fm_checkup_pass(checkup, "gpudirect", "every GPU supports GPUDirect RDMA");
}

void fm_check_gpus(struct fm_checkup *checkup, const struct fm_pairing *pairing,
		   const struct fm_gpu_host *host)
{
	struct fm_words paths = {""};

	if (host)
		check_host(checkup, pairing, host);
	FM_FOR(gpu, pairing->gpus) {
		const struct fm_pci_device *card = fm_pairing_first_card(pairing, gpu);

		if (!card)
			continue;
		check_far_pair(checkup, pairing, gpu, card);
		fm_words_add(&paths, "%s", fm_pci_path_names[fm_pci_path_between(gpu, card)]);
	}
	if (*paths.text)
		fm_checkup_pass(
			checkup, "gpu-distance",
			fm_phrase("every GPU has a card on its own NUMA node (%s)", paths.text)
				.text);
}

/* The first warning gives the cause its code. A note only adds to what was seen. */
static void conclude(const struct fm_checkup_finding *finding, struct fm_diagnosis *diagnosis)
{
	static const char *const causes[] = {"gpu-acs", "gpu-iommu", "gpu-distance", NULL};

	if (finding->status == FM_SEVERITY_WARNING && !diagnosis->cause)
		*diagnosis = (struct fm_diagnosis){
			.cause = causes[fm_name_index(causes, finding->check)]};

	size_t length = strlen(diagnosis->text);

	fm_print(diagnosis->text + length, sizeof(diagnosis->text) - length, "%son %s, %s; %s",
		 length ? "; " : "", finding->host, finding->finding, finding->advice);
}

void fm_diagnose_gpu_path(const struct fm_site *site, const struct fm_pci_device *gpu,
			  const struct fm_offer *offer, struct fm_diagnosis *diagnosis)
{
	const struct fm_pairing *pairing = fm_site_pairing(site);
	const struct fm_pci_device *card = fm_pairing_card(pairing, &offer->device);
	struct fm_checkup_findings findings = {0};
	struct fm_checkup checkup = {.host = fm_site_name(site), .findings = &findings};
	struct faults faults = {0};

	if (!gpu || !card || offer->medium != FM_MEDIUM_RDMA)
		return;
	examine_path(&faults, &fm_site_gpu_host(site)->setup, gpu, card);
	report_faults(&checkup, &faults);
	check_far_pair(&checkup, pairing, gpu, card);
	FM_FOR(finding, findings)
		if (finding->status == FM_SEVERITY_WARNING)
			conclude(finding, diagnosis);
	FM_FOR(finding, findings)
		if (!diagnosis->cause)
			conclude(finding, diagnosis);
	FM_CLEAR_LIST(fm_checkup_finding, &findings);
}
