/* The keys of the document of `fabmark info`. */
#include "info/info.h"

/* clang-format off */
static const struct fm_field device_fields[] = {
	FM_FIELD(fm_info_device, provider),
	FM_FIELD(fm_info_device, endpoint),
	FM_FIELD(fm_info_device, device),
	FM_FIELD(fm_info_device, interface),
	FM_FIELD(fm_info_device, pci),
	FM_FIELD(fm_info_device, up),
	FM_FIELD(fm_info_device, numa_node),
	FM_FIELD(fm_info_device, distance),
	FM_FIELD(fm_info_device, rank),
	FM_FIELD(fm_info_device, chosen),
	FM_FIELD(fm_info_device, reason),
	FM_STRUCT(fm_info_device, limits, fm_offer_limits),
	FM_FIELD(fm_info_device, port),
	FM_FIELD(fm_info_device, link_speed),
	FM_VALUES(fm_info_device, ops),
	FM_VALUES(fm_info_device, addresses),
};
FM_SCHEMA(fm_info_device, device_fields);

static const struct fm_field info_fields[] = {
	FM_INLINE(fm_info, header, fm_document_header),
	FM_STRUCTS(fm_info, devices, fm_info_device),
	FM_FIELD(fm_info, topology, FM_OMIT),
	FM_STRUCTS(fm_info, absent, fm_survey_absence),
	FM_STRUCTS(fm_info, pcie, fm_pcie_card),
	FM_STRUCTS(fm_info, gpus, fm_info_gpu),
};
FM_SCHEMA(fm_info, info_fields);
/* clang-format on */
