/* `fabmark info` on a terminal. */
#include <stdlib.h>

#include "info/checks.h"
#include "info/info.h"
#include "report/wording.h"

#define NOT_ENFORCED "*"
#define FM_DEVICES(device, selection) FM_MEMBERS(struct fm_info_device, device, selection)

static struct fm_phrase stack_of(const struct fm_info_device *device)
{
	return fm_stack_words(device->provider, device->endpoint);
}

/* As --device takes it. */
static struct fm_phrase name_of(const struct fm_info_device *device)
{
	return device->port > 1 ? fm_phrase("%s:%d", device->device, (int)device->port)
				: fm_phrase("%s", device->device);
}

static struct fm_text show_limit(int64_t limit)
{
	return limit == FM_NO_COUNT ? (struct fm_text){"any"} : fm_show_count(limit);
}

static void add_size(struct fm_table *table, const char *header, const struct fm_size_limit *size)
{
	struct fm_phrase text = fm_phrase("%s", show_limit(size->usual).text);

	if (size->max != size->usual)
		fm_phrase_add(&text, "/", show_limit(size->max).text);
	fm_phrase_add(&text, "", size->asked.enforced == FM_YES ? "" : NOT_ENFORCED);
	fm_table_cell(table, header, FM_COLUMN_TEXT, text.text);
	if (size->asked.requested != FM_NO_COUNT)
		fm_table_cell(table, fm_phrase("%.2s granted", header).text, FM_COLUMN_TEXT,
			      show_limit(size->asked.granted).text);
}

static void add_limits(struct fm_table *table, const struct fm_selection *devices)
{
	const struct fm_info_device *first = devices->items[0];
	const struct fm_offer_limits *limits = &first->limits;
	struct fm_text message = fm_show_bytes(limits->max_message);
	struct fm_phrase names = {""};

	FM_DEVICES(device, *devices)
	fm_phrase_add(&names, " ", name_of(device).text);
	fm_table_line(table);
	fm_table_cell(table, "provider", FM_COLUMN_KEY, stack_of(first).text);
	fm_table_cell(table, "devices", FM_COLUMN_TEXT, names.text);
	if (!FM_PRESENT(fm_offer_limits, limits))
		return;
	add_size(table, "tx queue", &limits->tx);
	add_size(table, "rx queue", &limits->rx);
	add_size(table, "iov", &limits->iov);
	add_size(table, "inject", &limits->inject);
	fm_table_cell(table, "message", FM_COLUMN_TEXT, message.text[0] ? message.text : "any");
	fm_table_cell(table, "cq", FM_COLUMN_TEXT, fm_show_count(limits->max_cq_size).text);
}

/* The devices of a stack share a line if their limits are the same. */
static void show_limits(struct fm_page *page, const struct fm_info *info)
{
	struct fm_table table = {0};
	struct fm_groups groups = {0};
	bool any_unenforced = false;

	FM_FOR(device, info->devices) {
		json_t *json = FM_ENCODE(fm_offer_limits, &device->limits);
		char *limits = json_dumps(json, JSON_COMPACT);
		char *key = fm_format("%s %s", stack_of(device).text, limits ? limits : "");

		fm_groups_add(&groups, key, device);
		any_unenforced |= device->limits.tx.asked.enforced == FM_NO ||
				  device->limits.rx.asked.enforced == FM_NO;
		free(key);
		free(limits);
		json_decref(json);
	}
	FM_FOR(group, groups)
		add_limits(&table, &group->members);
	fm_groups_free(&groups);
	fm_page_table(page, "Providers, in order of preference, with limits as default/maximum",
		      &table);
	if (any_unenforced)
		fm_page_text(page, NOT_ENFORCED
			     " The provider reports this size but does not enforce it.");
}

static void show_features(struct fm_page *page, const struct fm_groups *stacks)
{
	struct fm_groups features = {0};

	FM_FOR(stack, *stacks) {
		const struct fm_info_device *device = stack->members.items[0];

		FM_FOR(feature, device->limits.features)
			fm_groups_at(&fm_groups_at(&features, *feature)->inner, stack->key);
	}
	FM_FOR(feature, features)
		fm_page_item(page, "--%s works on %s", feature->key,
			     fm_join_keys(&feature->inner, ", ").text);
	fm_groups_free(&features);
}

static void show_operations(struct fm_page *page, const struct fm_info *info)
{
	struct fm_table table = {0};
	struct fm_groups stacks = {0};

	FM_FOR(device, info->devices)
		fm_groups_add(&stacks, stack_of(device).text, device);
	FM_FOR(stack, stacks) {
		const struct fm_info_device *device = stack->members.items[0];

		fm_table_line(&table);
		fm_table_cell(&table, "provider", FM_COLUMN_KEY, stack->key);
		for (const char *const *op = fm_op_names; *op; op++)
			fm_table_cell(&table, *op, FM_COLUMN_TEXT,
				      fm_texts_have(&device->ops, *op) ? "yes" : "-");
	}
	fm_page_table(page, "Operations", &table);
	show_features(page, &stacks);
	fm_groups_free(&stacks);
}

/* `uses` holds one device's entry in each stack. */
static struct fm_phrase chosen_for(const struct fm_selection *uses)
{
	struct fm_groups cores = {0};

	FM_DEVICES(use, *uses)
	{
		struct fm_phrase core =
			fm_phrase("%.*s", (int)strcspn(use->provider, ";"), use->provider);

		if (use->chosen)
			fm_groups_at(&cores, *use->provider ? core.text : "yes");
	}

	struct fm_phrase list = fm_join_keys(&cores, ", ");

	fm_groups_free(&cores);
	return list;
}

static void add_device(struct fm_table *table, const struct fm_group *uses)
{
	const struct fm_info_device *device = uses->members.items[0];
	struct fm_text speed = fm_show(FM_UNIT_BIT_RATE, fm_real(device->link_speed));

	fm_table_line(table);
	fm_table_cell(table, "device", FM_COLUMN_KEY, uses->key);
	fm_table_cell(table, "link", FM_COLUMN_TEXT, device->up ? speed.text : "down");
	fm_table_cell(table, "address", FM_COLUMN_TEXT,
		      device->addresses.count ? device->addresses.items[0] : "");
	fm_table_cell(table, "PCI", FM_COLUMN_TEXT, device->pci);
	fm_table_cell(table, "node", FM_COLUMN_TEXT, fm_show_count(device->numa_node).text);
	fm_table_cell(table, "distance", FM_COLUMN_TEXT, fm_show_count(device->distance).text);
	fm_table_cell(table, "rank", FM_COLUMN_TEXT, fm_show_count(device->rank).text);
	fm_table_cell(table, "chosen", FM_COLUMN_TEXT, chosen_for(&uses->members).text);
}

/* `reasons` has a group per reason, with the names that it holds for inside. It is emptied. */
static void show_reasons(struct fm_page *page, struct fm_groups *reasons)
{
	FM_FOR(reason, *reasons)
		fm_page_item(page, "%s: %s", fm_join_keys(&reason->inner, ", ").text, reason->key);
	fm_groups_free(reasons);
}

static void show_devices(struct fm_page *page, const struct fm_info *info)
{
	struct fm_table table = {0};
	struct fm_groups by_name = {0}, reasons = {0};

	FM_FOR(device, info->devices)
		fm_groups_add(&by_name, name_of(device).text, device);
	FM_FOR(uses, by_name) {
		const struct fm_info_device *first = uses->members.items[0];

		add_device(&table, uses);
		fm_groups_at(&fm_groups_at(&reasons, first->reason)->inner, uses->key);
	}
	fm_page_table(page, "Devices of each kind, ordered by speed and then by distance", &table);
	show_reasons(page, &reasons);
	fm_groups_free(&by_name);
}

static void add_pcie_links(struct fm_table *table, const struct fm_pcie_card *card)
{
	FM_FOR(link, card->links) {
		bool first = link == card->links.items;

		fm_table_line(table);
		fm_table_cell(table, "device", FM_COLUMN_KEY, first ? card->devices.items[0] : "");
		fm_table_cell(table, "link of", FM_COLUMN_KEY, link->pci);
		fm_table_cell(table, "runs at", FM_COLUMN_TEXT,
			      fm_pcie_show_mode(link->current).text);
		fm_table_cell(table, "maximum", FM_COLUMN_TEXT, fm_pcie_show_mode(link->max).text);
		fm_table_figure(table, "carries", FM_UNIT_BIT_RATE, link->bits_per_second);
		fm_table_figure(table, "port speed", FM_UNIT_BIT_RATE, fm_real(card->link_speed));
	}
}

static void show_pcie(struct fm_page *page, const struct fm_info *info)
{
	struct fm_table table = {0};
	struct fm_checkup_findings findings = {0};

	FM_FOR(card, info->pcie) {
		add_pcie_links(&table, card);
		fm_pcie_judge(&(struct fm_checkup){.findings = &findings}, card);
	}
	fm_page_table(page, "PCIe links, from each card upwards", &table);
	FM_FOR(finding, findings)
		if (finding->status != FM_SEVERITY_OK)
			fm_checkup_show_finding(page, finding);
	FM_CLEAR_LIST(fm_checkup_finding, &findings);
}

static void show_absent(struct fm_page *page, const struct fm_info *info)
{
	struct fm_groups reasons = {0};

	FM_FOR(absence, info->absent)
		fm_groups_at(&fm_groups_at(&reasons, absence->reason)->inner, absence->provider);
	if (reasons.count > 0)
		fm_page_heading(page, "Not available");
	show_reasons(page, &reasons);
}

void fm_info_show(FILE *out, const void *document)
{
	const struct fm_info *info = document;
	struct fm_page page = {.out = out, .medium = &fm_terminal};

	if (!*info->topology) {
		fm_page_text(&page, "%s, libfabric %s", info->header.host, info->header.libfabric);
		show_limits(&page, info);
		show_operations(&page, info);
	}
	show_devices(&page, info);
	fm_info_show_gpus(&page, &info->gpus);
	show_pcie(&page, info);
	show_absent(&page, info);
}
