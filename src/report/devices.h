/* The devices that carried a row's data, in words. */
#ifndef FABMARK_REPORT_DEVICES_H
#define FABMARK_REPORT_DEVICES_H

#include "report/wording.h"

/* "eth0", "mlx5_0:2" past the first port, or "eth0 out/eth1 in" on an asymmetric route. */
struct fm_phrase fm_end_device(const struct fm_row_end *end);

/* One name if all ends agree; "eth0 -> eth1", from initiator to target; or "4 rails". */
struct fm_phrase fm_row_devices(const struct fm_row *row);

#endif
