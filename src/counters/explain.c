/* Significant totals in words. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/counters.h"

#define CABLE "suspect the cable or its transceivers"

static const struct wording {
	enum fm_meaning meaning;
	bool loss;
	const char *code;
	const char *plain;
	const char *advice;
	const char *before_share,
		*after_share; /* Used in place of `plain` if the share is known. */
} wordings[] = {
	{FM_MEANS_LINK_DOWN, .code = "link-down", .plain = "the link went down or was retrained",
	 .advice = CABLE},
	{FM_MEANS_SYMBOL_ERRORS, .code = "symbol-errors", .plain = "the port saw symbol errors",
	 .advice = CABLE},
	{FM_MEANS_DAMAGED, .code = "damaged-packets", .plain = "packets arrived damaged",
	 .advice = CABLE},
	{FM_MEANS_DAMAGED_UPSTREAM, .code = "damaged-upstream",
	 .plain = "packets were damaged before they reached this port's link",
	 .advice = "check the other links and the switches of the path"},
	{FM_MEANS_PCIE_ERRORS, .code = "pcie-errors", .plain = "the card saw PCIe errors",
	 .advice = "check its slot and riser"},
	{FM_MEANS_RETRANSMITS, true, "retransmits", "packets were retransmitted",
	 .before_share = "", .after_share = " of packets were retransmitted"},
	{FM_MEANS_RETRIES, true, "transport-retries",
	 .plain = "packets were lost or late, and were retransmitted"},
	{FM_MEANS_TIMEOUTS, true, "ack-timeouts",
	 .plain = "acknowledgements timed out, and packets were retransmitted"},
	{FM_MEANS_GAVE_UP, true, "retries-exceeded",
	 .plain = "the card gave up on a peer that did not answer"},
	{FM_MEANS_RECEIVE_DROPS, true, "receive-drops", "arriving packets were dropped",
	 .before_share = "", .after_share = " of arriving packets were dropped"},
	{FM_MEANS_SEND_DROPS, true, "send-drops", "outgoing packets were dropped",
	 .before_share = "", .after_share = " of outgoing packets were dropped"},
	{FM_MEANS_NO_RECEIVE, true, "no-receive", "messages arrived with no receive posted",
	 .advice = "try a larger --rx-size"},
	{FM_MEANS_PEER_NOT_READY, true, "receiver-not-ready",
	 "messages were retransmitted because the peer had no receive posted",
	 .advice = "try a larger --rx-size"},
	{FM_MEANS_PAUSED_NS, .code = "paused", .plain = "the switch paused this port",
	 .before_share = "the switch paused this port for ", .after_share = " of the time"},
	{FM_MEANS_PAUSING_NS, .code = "pausing", .plain = "this port paused the switch",
	 .advice = "the host did not take data as fast as it arrived",
	 .before_share = "this port paused the switch for ", .after_share = " of the time"},
	{FM_MEANS_PAUSES_RECEIVED, .code = "pause-frames-received",
	 .plain = "the switch paused this port"},
	{FM_MEANS_PAUSES_SENT, .code = "pause-frames-sent", .plain = "this port paused the switch",
	 .advice = "the host did not take data as fast as it arrived"},
	{FM_MEANS_CREDIT_WAIT, .code = "credit-wait",
	 .plain = "the port had data to send but waited for credits",
	 .advice = "the fabric or a receiver was slower than this sender"},
	{FM_MEANS_ECN_MARKS, .code = "ecn-marks", .plain = "switches marked packets as congested",
	 .before_share = "switches marked ", .after_share = " of arriving packets as congested"},
	{FM_MEANS_CNP_HANDLED, .code = "congestion-control",
	 .plain = "congestion control slowed this sender"},
	{FM_MEANS_CNP_IGNORED, .code = "congestion-ignored",
	 .plain = "the card ignored congestion notifications",
	 .advice = "check that congestion control is on for this priority"},
	{FM_MEANS_THROTTLED, .code = "throttled",
	 .plain = "packets were delayed or dropped for exceeding the instance's allowance"},
	{FM_MEANS_TCP_RETRANSMITS, true, "tcp-retransmits", "TCP segments were retransmitted",
	 .before_share = "", .after_share = " of TCP segments were retransmitted"},
	{FM_MEANS_UDP_OVERFLOWS, true, "udp-overflows",
	 "UDP datagrams were dropped at a full socket buffer",
	 "try a lower --rate, or raise net.core.rmem_default", "",
	 " of UDP datagrams were dropped at a full socket buffer"},
};

static bool count_the_same(const struct fm_counted_end *a, const struct fm_counted_end *b,
			   enum fm_meaning meaning)
{
	return a->host_id == b->host_id &&
	       (fm_meaning_is_of_host(meaning) || strcmp(a->device, b->device) == 0);
}

static bool is_worse(const struct fm_counted_end *a, const struct fm_counted_end *b,
		     const struct wording *wording)
{
	double one = fm_counter_share(&a->totals, wording->meaning);
	double other = fm_counter_share(&b->totals, wording->meaning);

	if (wording->after_share && islessgreater(one, other))
		return one > other;
	return a->totals.of[wording->meaning].value > b->totals.of[wording->meaning].value;
}

/* The end with the worst significant total, or NULL. Counts the ports or hosts with one. */
static const struct fm_counted_end *find_worst(const struct fm_counted_end *ends, size_t count,
					       const struct wording *wording, size_t *places)
{
	const struct fm_counted_end *worst = NULL;
	size_t *seen = fm_alloc(count, sizeof(*seen));

	*places = 0;
	for (size_t i = 0; i < count; i++) {
		size_t place = 0;

		if (!fm_counter_is_significant(&ends[i].totals, wording->meaning))
			continue;
		while (place < *places &&
		       !count_the_same(&ends[seen[place]], &ends[i], wording->meaning))
			place++;
		if (place == *places)
			seen[(*places)++] = i;
		if (!worst || is_worse(&ends[i], worst, wording))
			worst = &ends[i];
	}
	free(seen);
	return worst;
}

/* What happened, and the counter that shows it. */
static char *describe(const struct fm_counter_totals *totals, const struct wording *wording)
{
	const struct fm_counter_total *total = &totals->of[wording->meaning];
	const char *bound = total->largest->state == FM_COUNTER_EXACT ? "" : "at least ";
	double percent = 100 * fm_counter_share(totals, wording->meaning);
	char what[160];

	/* A count that lags behind its base, or runs ahead of it, can exceed the whole. */
	if (wording->after_share && percent <= 100)
		fm_print(what, sizeof(what), "%s%s%.*g%%%s", wording->before_share, bound,
			 percent < 99 ? 2 : 3, percent, wording->after_share);
	else
		fm_copy(what, sizeof(what), wording->plain);
	return fm_format("%s (%s rose by %s%.0f)", what, total->largest->name, bound,
			 (double)total->largest->value);
}

/* A counter of the whole host cannot tell which of several devices it was about. */
static bool points_to_device(const struct fm_counted_end *ends, size_t count,
			     const struct fm_counted_end *end, enum fm_meaning meaning)
{
	for (const struct fm_counted_end *other = ends; other < ends + count; other++)
		if (count_the_same(other, end, meaning) && strcmp(other->device, end->device) != 0)
			return false;
	return true;
}

static char *write_sentence(const struct fm_counted_end *end, const char *device,
			    const struct wording *wording, size_t others)
{
	const char *scope = fm_meaning_is_of_host(wording->meaning) ? "host" : "port";
	char *what = describe(&end->totals, wording);
	char elsewhere[64] = "";

	if (others > 0)
		fm_print(elsewhere, sizeof(elsewhere), ", and to a lesser degree on %zu other %s%s",
			 others, scope, fm_plural(others));

	char *text = fm_format(
		"on %s (%s), %s%s%s%s; the counter covers the whole %s, other traffic included",
		end->host, device, what, elsewhere, wording->advice ? ": " : "",
		wording->advice ? wording->advice : "", scope);

	free(what);
	return text;
}

void fm_counters_explain(const struct fm_counted_end *ends, size_t count, bool lossless,
			 void (*notice)(void *context, const char *code, const char *text),
			 void *context)
{
	for (const struct wording *wording = wordings; wording < wordings + FM_COUNT(wordings);
	     wording++) {
		size_t places = 0;
		const struct fm_counted_end *worst = find_worst(ends, count, wording, &places);

		if (!worst || (lossless && wording->loss))
			continue;

		const char *device = points_to_device(ends, count, worst, wording->meaning)
					     ? worst->device
					     : "any of its devices";
		char *text = write_sentence(worst, device, wording, places - 1);

		notice(context, wording->code, text);
		free(text);
	}
}

enum fm_counter_notice fm_counter_notice_kind(const char *code)
{
	for (size_t i = 0; i < FM_COUNT(wordings); i++)
		if (strcmp(wordings[i].code, code) == 0)
			return wordings[i].meaning <= FM_MEANS_PCIE_ERRORS ? FM_NOTICE_OF_HARDWARE
									   : FM_NOTICE_OF_LOAD;
	return FM_NOTICE_OF_NO_COUNTER;
}
