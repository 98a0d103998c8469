#include "scan/device_use.h"

#include <string.h>

#include "fabmark/json.h"
#include "fabmark/placement.h"
#include "fabmark/protocol.h"

const char *fm_scan_detour(const struct fm_row_end *end)
{
	const char *routed = end->path.routed_device;

	if (end->path.status == FM_PATH_REROUTED)
		return end->device;
	if (end->path.status == FM_PATH_UNPROVED && *routed && strcmp(end->device, routed) != 0)
		return routed;
	return NULL;
}

void fm_device_use_add(struct fm_device_use *use, const struct fm_row_end *end)
{
	struct fm_offer named = {.device.port = (int)fm_or_zero(end->port)};
	const char *requested = end->path.requested_device;
	const char *detour = fm_scan_detour(end);

	fm_copy(named.device.name, sizeof(named.device.name), end->device);

	struct fm_device_label label = fm_offer_label(&named);

	if (!use->tried)
		*use = (struct fm_device_use){json_object(), json_object(), 0};
	if (*requested)
		fm_copy(label.text, sizeof(label.text), requested);
	if (!detour)
		json_object_set_new(use->tried, label.text, json_true());
	else if (strcmp(detour, "lo") != 0 || !json_object_get(use->bypassed, label.text))
		json_object_set_new(use->bypassed, label.text, fm_json_string(detour));
	use->speed = fmax(use->speed, fm_real(end->link_speed));
}

void fm_device_use_free(struct fm_device_use *use)
{
	json_decref(use->tried);
	json_decref(use->bypassed);
}
