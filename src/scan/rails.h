/* The rails that a scan measures, and what it says of their cards and of the other devices. */
#ifndef FABMARK_SCAN_RAILS_H
#define FABMARK_SCAN_RAILS_H

#include "fabmark/leader.h"
#include "fabmark/rails.h"
#include "scan/device_use.h"

/* Their offers are by agent. */
struct fm_scan_rails {
	/* Without any, one scan runs on the devices that placement picks. */
	struct fm_rail_list scanned;
	struct fm_rail_list left_out; /* Each has its reason as its failure. */
	struct fm_texts missing;      /* Those of a saved scan that no host has. */
};

/* Also names in the settings the one stack that all pairs will use, unless there is none. */
struct fm_scan_rails fm_scan_choose_rails(const struct fm_session *session,
					  const struct fm_options *options,
					  struct fm_settings *settings);
void fm_scan_rails_free(struct fm_scan_rails *rails);

/* Adds to the verdict the cards that trained below their peers. `uses` is by agent. */
void fm_scan_check_cards(struct fm_result *result, const struct fm_session *session,
			 const struct fm_scan_rails *rails, const struct fm_device_use *uses);

/*
 * Lists in the verdict the devices that no case has tested. Returns how many of those were tried,
 * but their traffic crossed another.
 */
size_t fm_verdict_add_untested(struct fm_verdict *verdict, const struct fm_session *session,
			       const struct fm_scan_rails *rails, struct fm_device_use *uses);

#endif
