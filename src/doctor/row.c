/* What one row of traffic says of a path. */
#include <string.h>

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

static struct fm_phrase show_devices(const json_t *row)
{
	bool backwards = fm_number_at(row, "flows.0.from") > fm_number_at(row, "flows.0.to");
	const char *from = fm_text_at(row, backwards ? "ends.1.device" : "ends.0.device");
	const char *to = fm_text_at(row, backwards ? "ends.0.device" : "ends.1.device");

	return strcmp(from, to) == 0 ? fm_phrase("on %s at both ends", from)
				     : fm_phrase("from %s to %s", from, to);
}

/* The path proof's notices say what was seen and what to do. */
static void pass_on_notices(struct fm_checkup *checkup, const json_t *row)
{
	static const char *const codes[] = {"rerouted", "faster-network", NULL};

	FM_EACH(notice, fm_at(row, "notices"))
		if (fm_name_index(codes, fm_text_at(notice, "code")) >= 0)
			fm_checkup_add(checkup, fm_text_at(notice, "code"), FM_SEVERITY_WARNING,
				       NULL, "from %s to %s: %s", checkup->host, checkup->peer,
				       fm_text_at(notice, "text"));
}

void fm_check_row(struct fm_checkup *checkup, const char *path, const json_t *row,
		  bool meant_to_fill)
{
	double bits = 8 * fm_number_at(row, "bytes_per_second"), link = link_speed(row);

	pass_on_notices(checkup, row);
	if (!fm_text_is(row, "status", "ok")) {
		fm_checkup_add(checkup, "data-path", FM_SEVERITY_PROBLEM, NULL, "%s: %s", path,
			       fm_text_at(row, "reason"));
		return;
	}
	fm_checkup_add(checkup, "data-path", FM_SEVERITY_OK, NULL, "%s: %s %s", path,
		       fm_show_bit_rate(bits).text, show_devices(row).text);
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

	fm_checkup_add(
		checkup, "bandwidth", full ? FM_SEVERITY_OK : FM_SEVERITY_WARNING,
		full ? NULL
		     : "the cause is not known; `fabmark bandwidth -q 4 --threads 4` shows "
		       "whether one core is the limit, and `lspci -vv` the card's PCIe width",
		"%s: %s is %.0f%% of the link's %s", path, fm_show_bit_rate(bits).text,
		100 * bits / link, fm_show_bit_rate(link).text);
}
