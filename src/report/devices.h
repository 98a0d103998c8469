/* The devices that carried a row's data, in words, and what is known of its path. */
#ifndef FABMARK_REPORT_DEVICES_H
#define FABMARK_REPORT_DEVICES_H

#include "report/text.h"

/* "eth0", "mlx5_0:2" past the first port, or "eth0 out/eth1 in" on an asymmetric route. */
struct fm_phrase fm_end_device(const json_t *end);

/* One name if all ends agree; otherwise "eth0 -> eth1", from initiator to target. */
struct fm_phrase fm_row_devices(const json_t *row);

/* The end whose device is the row's own: the first initiator. NULL if it has none. */
const json_t *fm_row_first_end(const json_t *row);

/* The path status of the end that most needs attention, or "" if no end has one. */
const char *fm_row_path(const json_t *row);

#endif
