/* What one row of traffic says of a path. */
#include "doctor/doctor.h"
#include "report/text.h"

/* Headers take up to a tenth of a link, so less than this is more than they explain. */
#define FULL_ENOUGH 0.7

/* The slower end's, or 0 unless both are known. */
static double link_speed(const json_t *row)
{
	double speed = INFINITY;

	FM_EACH(end, fm_at(row, "ends")) {
		double own = fm_number_at(end, "link_speed");

		speed = own > 0 ? fmin(speed, own) : 0;
	}
	return isfinite(speed) ? speed : 0;
}

void fm_check_row(struct fm_checkup *checkup, const char *path, const json_t *row,
		  bool meant_to_fill)
{
	double bits = 8 * fm_number_at(row, "bytes_per_second"), link = link_speed(row);

	if (!fm_text_is(row, "status", "ok")) {
		fm_checkup_add(checkup, "data-path", FM_SEVERITY_PROBLEM, NULL, "%s: %s", path,
			       fm_text_at(row, "reason"));
		return;
	}
	fm_checkup_add(checkup, "data-path", FM_SEVERITY_OK, NULL, "%s: %s on %s", path,
		       fm_show_bit_rate(bits).text, fm_text_at(row, "device"));
	if (!meant_to_fill)
		return;
	if (link == 0) {
		fm_checkup_add(
			checkup, "bandwidth", FM_SEVERITY_NOTE, NULL,
			"%s: the link's speed is unknown, so there is nothing to hold %s against",
			path, fm_show_bit_rate(bits).text);
		return;
	}

	bool full = bits >= FULL_ENOUGH * link;

	fm_checkup_add(checkup, "bandwidth", full ? FM_SEVERITY_OK : FM_SEVERITY_WARNING,
		       full ? NULL
			    : "check the MTU, the card's PCIe width (`lspci -vv`) and the links "
			      "between; one core may be the limit, which `fabmark bandwidth -q 4 "
			      "--threads 4` shows",
		       "%s: %s is %.0f%% of the link's %s", path, fm_show_bit_rate(bits).text,
		       100 * bits / link, fm_show_bit_rate(link).text);
}
