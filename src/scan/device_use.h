/* Which devices a host's rows name, and which carried their traffic. Pure. */
#ifndef FABMARK_SCAN_DEVICE_USE_H
#define FABMARK_SCAN_DEVICE_USE_H

#include "fabmark/row.h"

/* Of one host, by device label. Starts zeroed. */
struct fm_device_use {
	json_t *tried;	  /* True. */
	json_t *bypassed; /* The device that carried its traffic. */
	double speed;	  /* Of the fastest that was tried. */
};

/* The device that an end of a row used, or was routed through, in place of its own; or NULL. */
const char *fm_scan_detour(const struct fm_row_end *end);

void fm_device_use_add(struct fm_device_use *use, const struct fm_row_end *end);
void fm_device_use_free(struct fm_device_use *use);

#endif
