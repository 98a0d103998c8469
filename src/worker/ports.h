/* How this host's ports came up, for its survey. */
#ifndef FABMARK_WORKER_PORTS_H
#define FABMARK_WORKER_PORTS_H

#include "fabmark/offer.h"
#include "fabmark/protocol.h"

/* Adds one port per device of the offers. `root` is where /sys is; "" for this machine. */
void fm_survey_add_ports(const char *root, const struct fm_offers *offers,
			 struct fm_survey_summary *summary);

#endif
