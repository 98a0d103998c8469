/* Judges a path by one row of traffic. */
#include <string.h>

#include "doctor/doctor.h"
#include "fabmark/counters.h"

/* Headers take up to a tenth of a link, so less than this is more than they explain. */
#define FULL_ENOUGH 0.7

/* The slower end's, or 0 unless both are known. */
static double link_speed(const struct fm_row *row)
{
	double speed = INFINITY;

	FM_FOR(end, row->ends) {
		double own = fm_real(end->link_speed);

		speed = own > 0 ? fmin(speed, own) : 0;
	}
	return isfinite(speed) ? speed : 0;
}

static struct fm_phrase show_devices(const struct fm_row *row)
{
	if (row->ends.count < 2)
		return (struct fm_phrase){""};

	bool backwards = row->flows.count > 0 && row->flows.items->from > row->flows.items->to;
	const char *from = row->ends.items[backwards].device;
	const char *to = row->ends.items[!backwards].device;

	return strcmp(from, to) == 0 ? fm_phrase("on %s at both ends", from)
				     : fm_phrase("from %s to %s", from, to);
}

/* The notices of the path's proof and of the counters say what was seen and what to do. */
static void pass_on_notices(struct fm_checkup *checkup, const struct fm_row *row)
{
	static const char *const codes[] = {"rerouted", "faster-network", NULL};

	FM_FOR(notice, row->notices) {
		enum fm_counter_notice kind = fm_counter_notice_kind(notice->code);
		bool of_path = fm_name_index(codes, notice->code) >= 0;

		/* A stream at full speed may congest a healthy path. */
		if (of_path || kind != FM_NOTICE_OF_NO_COUNTER)
			fm_checkup_add(checkup, of_path ? notice->code : "counters",
				       kind == FM_NOTICE_OF_LOAD ? FM_SEVERITY_NOTE
								 : FM_SEVERITY_WARNING,
				       NULL, "from %s to %s: %s", checkup->host, checkup->peer,
				       notice->text);
	}
}

void fm_check_row(struct fm_checkup *checkup, const char *path, const struct fm_row *row,
		  bool meant_to_fill)
{
	double bits = 8 * row->figures.bytes_per_second, link = link_speed(row);

	pass_on_notices(checkup, row);
	if (!fm_row_ok(row)) {
		fm_checkup_add(checkup, "data-path", FM_SEVERITY_PROBLEM, NULL, "%s: %s", path,
			       row->reason);
		return;
	}
	fm_checkup_add(checkup, "data-path", FM_SEVERITY_OK, NULL, "%s: %s %s", path,
		       fm_show_bit_rate(bits).text, show_devices(row).text);
	if (!meant_to_fill)
		return;
	if (link == 0) {
		fm_checkup_add(checkup, "bandwidth", FM_SEVERITY_NOTE, NULL,
			       "%s: the link's speed is unknown, so %s cannot be compared with it",
			       path, fm_show_bit_rate(bits).text);
		return;
	}

	bool full = bits >= FULL_ENOUGH * link;

	fm_checkup_add(checkup, "bandwidth", full ? FM_SEVERITY_OK : FM_SEVERITY_WARNING,
		       full ? NULL
			    : "`fabmark bandwidth -q 4 --threads 4` shows "
			      "whether one core is the limit, and `fabmark info` shows the card's "
			      "PCIe link",
		       "%s: %s is %.0f%% of the link's %s", path, fm_show_bit_rate(bits).text,
		       100 * bits / link, fm_show_bit_rate(link).text);
}
