#include <stdlib.h>

#include "info/info.h"
#include "report/page.h"

#define NOT_ENFORCED "*"

/* As -p takes it. */
static struct fm_phrase stack_label(const json_t *device)
{
	char stack[64];

	fm_stack_name(fm_text_at(device, "provider"), stack, sizeof(stack));
	return fm_phrase("%s/%s", stack, fm_text_at(device, "endpoint"));
}

static bool holds(const json_t *list, const char *text)
{
	FM_EACH(item, list)
		if (strcmp(json_string_value(item), text) == 0)
			return true;
	return false;
}

/* What has no limit is null. */
static struct fm_phrase show_limit(const json_t *size, const char *key)
{
	return fm_at(size, key) ? fm_phrase_of(fm_at(size, key)) : fm_phrase("any");
}

static void add_size(struct fm_table *table, const char *header, const json_t *size)
{
	struct fm_phrase text = show_limit(size, "default"), most = show_limit(size, "max");

	if (strcmp(most.text, text.text) != 0)
		fm_phrase_add(&text, "/", most.text);
	fm_phrase_add(&text, "", json_is_true(fm_at(size, "enforced")) ? "" : NOT_ENFORCED);
	fm_table_cell(table, header, FM_COLUMN_TEXT, text.text);
	if (!isnan(fm_number_at(size, "requested")))
		fm_table_cell(table, fm_phrase("%.2s granted", header).text, FM_COLUMN_TEXT,
			      show_limit(size, "granted").text);
}

static void add_limits(struct fm_table *table, const json_t *devices)
{
	const json_t *first = json_array_get(devices, 0), *limits = fm_at(first, "limits");
	struct fm_text message = fm_show_at(FM_UNIT_SIZE, limits, "max_message");
	struct fm_phrase names = {""};

	FM_EACH(device, devices)
		fm_phrase_add(&names, " ", fm_text_at(device, "device"));
	fm_table_line(table);
	fm_table_cell(table, "provider", FM_COLUMN_KEY, stack_label(first).text);
	fm_table_cell(table, "devices", FM_COLUMN_TEXT, names.text);
	if (!json_is_object(limits))
		return;
	add_size(table, "tx queue", fm_at(limits, "tx"));
	add_size(table, "rx queue", fm_at(limits, "rx"));
	add_size(table, "iov", fm_at(limits, "iov"));
	add_size(table, "inject", fm_at(limits, "inject"));
	fm_table_cell(table, "message", FM_COLUMN_TEXT, message.text[0] ? message.text : "any");
	fm_table_cell(table, "cq", FM_COLUMN_TEXT, fm_phrase_of(fm_at(limits, "max_cq_size")).text);
}

/* The devices of a stack share a line where their limits are the same. */
static void show_limits(struct fm_page *page, const json_t *devices)
{
	struct fm_table table = {0};
	json_t *groups = json_object(), *group = NULL;
	const char *key = NULL;
	bool any_unenforced = false;

	FM_EACH(device, devices) {
		char *limits = json_dumps(fm_at(device, "limits"), JSON_ENCODE_ANY);
		char *both = fm_format("%s %s", stack_label(device).text, limits ? limits : "");

		fm_group_add(groups, both, device);
		any_unenforced |= json_is_false(fm_at(device, "limits.tx.enforced")) ||
				  json_is_false(fm_at(device, "limits.rx.enforced"));
		free(both);
		free(limits);
	}
	json_object_foreach(groups, key, group)
		add_limits(&table, group);
	json_decref(groups);
	fm_page_table(page, "Providers, the preferred first, with limits as default/maximum",
		      &table);
	if (any_unenforced)
		fm_page_text(page, NOT_ENFORCED " No real queue stands behind this size.");
}

static void show_features(struct fm_page *page, const json_t *stacks)
{
	json_t *features = json_object(), *group = NULL;
	const char *key = NULL;

	json_object_foreach((json_t *)stacks, key, group)
		FM_EACH(feature, fm_at(group, "0.limits.features"))
			fm_group_add(features, json_string_value(feature),
				     json_array_get(group, 0));
	json_object_foreach(features, key, group) {
		struct fm_phrase list = {""};

		FM_EACH(device, group)
			fm_phrase_add(&list, ", ", stack_label(device).text);
		fm_page_item(page, "--%s works on %s", key, list.text);
	}
	json_decref(features);
}

static void show_operations(struct fm_page *page, const json_t *devices)
{
	struct fm_table table = {0};
	json_t *stacks = json_object(), *group = NULL;
	const char *label = NULL;

	FM_EACH(device, devices)
		fm_group_add(stacks, stack_label(device).text, device);
	json_object_foreach(stacks, label, group) {
		fm_table_line(&table);
		fm_table_cell(&table, "provider", FM_COLUMN_KEY, label);
		for (const char *const *op = fm_op_names; *op; op++)
			fm_table_cell(&table, *op, FM_COLUMN_TEXT,
				      holds(fm_at(group, "0.ops"), *op) ? "yes" : "-");
	}
	fm_page_table(page, "Operations", &table);
	show_features(page, stacks);
	json_decref(stacks);
}

/* `uses` holds one device's entry in each stack. */
static struct fm_phrase chosen_for(const json_t *uses)
{
	struct fm_phrase list = {""};
	json_t *seen = json_object();

	FM_EACH(use, uses) {
		const char *provider = fm_text_at(use, "provider");
		struct fm_phrase core = fm_phrase("%.*s", (int)strcspn(provider, ";"), provider);

		if (!json_is_true(fm_at(use, "chosen")) || json_object_get(seen, core.text))
			continue;
		json_object_set_new(seen, core.text, json_true());
		fm_phrase_add(&list, ", ", *provider ? core.text : "yes");
	}
	json_decref(seen);
	return list;
}

static void add_device(struct fm_table *table, const json_t *uses)
{
	static const struct {
		const char *header, *path;
	} fields[] = {{"address", "addresses.0"},
		      {"PCI", "pci"},
		      {"node", "numa_node"},
		      {"distance", "distance"},
		      {"rank", "rank"}};
	const json_t *device = json_array_get(uses, 0);
	struct fm_text speed = fm_show_at(FM_UNIT_BIT_RATE, device, "link_speed");

	fm_table_line(table);
	fm_table_cell(table, "device", FM_COLUMN_KEY, fm_text_at(device, "device"));
	fm_table_cell(table, "link", FM_COLUMN_TEXT,
		      json_is_false(fm_at(device, "up")) ? "down" : speed.text);
	for (size_t i = 0; i < FM_COUNT(fields); i++)
		fm_table_cell(table, fields[i].header, FM_COLUMN_TEXT,
			      fm_phrase_of(fm_at(device, fields[i].path)).text);
	fm_table_cell(table, "chosen", FM_COLUMN_TEXT, chosen_for(uses).text);
}

/* An item to each reason, after all that it holds for. */
static void show_reasons(struct fm_page *page, const json_t *list, const char *name_path)
{
	json_t *reasons = json_object(), *group = NULL;
	const char *reason = NULL;

	FM_EACH(item, list)
		fm_group_add(reasons, fm_text_at(item, "reason"), item);
	json_object_foreach(reasons, reason, group) {
		struct fm_phrase names = {""};

		FM_EACH(item, group)
			fm_phrase_add(&names, ", ", fm_text_at(item, name_path));
		fm_page_item(page, "%s: %s", names.text, reason);
	}
	json_decref(reasons);
}

static void show_devices(struct fm_page *page, const json_t *devices)
{
	struct fm_table table = {0};
	json_t *by_name = json_object(), *firsts = json_array(), *uses = NULL;
	const char *name = NULL;

	FM_EACH(device, devices)
		fm_group_add(by_name, fm_text_at(device, "device"), device);
	json_object_foreach(by_name, name, uses) {
		add_device(&table, uses);
		json_array_append(firsts, json_array_get(uses, 0));
	}
	fm_page_table(page, "Devices, the fastest and then the nearest of each kind first", &table);
	show_reasons(page, firsts, "device");
	json_decref(firsts);
	json_decref(by_name);
}

/* A further port is named as --device takes it. */
static json_t *with_ports_in_names(const json_t *devices)
{
	json_t *named = json_deep_copy(devices);

	FM_EACH(device, named)
		if (fm_number_at(device, "port") > 1)
			json_object_set_new((json_t *)device, "device",
					    json_sprintf("%s:%.0f", fm_text_at(device, "device"),
							 fm_number_at(device, "port")));
	return named;
}

void fm_info_show(FILE *out, const json_t *document)
{
	struct fm_page page = {.out = out, .medium = &fm_terminal};
	json_t *devices = with_ports_in_names(fm_at(document, "devices"));

	if (json_is_string(fm_at(document, "host"))) {
		fm_page_text(&page, "%s, libfabric %s", fm_text_at(document, "host"),
			     fm_text_at(document, "libfabric"));
		show_limits(&page, devices);
		show_operations(&page, devices);
	}
	show_devices(&page, devices);
	if (fm_count_at(document, "absent")) {
		fm_page_heading(&page, "Not available");
		show_reasons(&page, fm_at(document, "absent"), "provider");
	}
	json_decref(devices);
}
