/* From counters to totals by meaning, and which of those are large enough to matter. */
#include <math.h>

#include "fabmark/counters.h"
#include "fabmark/row.h"

static double scale_of(const struct fm_counter_rule *rule, const struct fm_offer *offer)
{
	return rule->scale_of && offer ? rule->scale_of(offer) : FM_MAX(rule->scale, 1U);
}

/* Priorities and the ports of a bond can be paused at the same moment, so times do not add up. */
static struct fm_counter_total total_of_rule(const struct fm_counter_set *set,
					     const struct fm_counter *first,
					     const struct fm_offer *offer)
{
	struct fm_counter_total total = {.exact = true, .largest = first};

	for (size_t i = 0; i < set->count; i++) {
		const struct fm_counter *counter = &set->items[i];

		if (counter->rule != first->rule)
			continue;
		total.value += (double)counter->value;
		total.exact &= counter->state == FM_COUNTER_EXACT;
		if (counter->value > total.largest->value)
			total.largest = counter;
	}
	if (fm_meaning_is_time(first->rule->meaning))
		total.value = (double)total.largest->value;
	total.value *= scale_of(first->rule, offer);
	return total;
}

/* Any one exact count of traffic is the whole of it, but each count of faults may be a part. */
static void combine(struct fm_counter_total *total, struct fm_counter_total other, bool traffic)
{
	bool exact = other.exact && (total->exact || !total->largest);
	bool larger = !(other.value <= total->value);

	if (traffic && total->largest && total->exact != other.exact ? other.exact : larger)
		*total = other;
	if (!traffic)
		total->exact = exact;
}

static void add_set(struct fm_counter_totals *totals, const struct fm_counter_set *set,
		    const struct fm_offer *offer)
{
	for (size_t i = 0; set && i < set->count; i++) {
		enum fm_meaning meaning = set->items[i].rule->meaning;

		if (meaning != FM_MEANS_NOTHING_KNOWN)
			combine(&totals->of[meaning], total_of_rule(set, &set->items[i], offer),
				fm_meaning_is_traffic(meaning));
	}
}

static void start_totals(struct fm_counter_totals *totals, uint64_t ns)
{
	totals->ns = (double)ns;
	for (size_t i = 0; i < FM_MEANING_COUNT; i++)
		totals->of[i] = (struct fm_counter_total){.value = NAN};
}

void fm_counters_total(const struct fm_counters *change, const struct fm_offer *offer,
		       const char *device, struct fm_counter_totals *totals)
{
	start_totals(totals, change->ns);
	add_set(totals, fm_counters_of(change, device), offer);
	add_set(totals, fm_counters_of(change, ""), offer);
}

static double exactly(const struct fm_counter_totals *totals, enum fm_meaning meaning)
{
	return totals->of[meaning].exact ? totals->of[meaning].value : NAN;
}

struct fm_carried fm_counters_carried(const struct fm_counter_set *set)
{
	struct fm_counter_totals totals;

	start_totals(&totals, 0);
	add_set(&totals, set, NULL);

	struct fm_carried bytes = {exactly(&totals, FM_MEANS_SENT_BYTES),
				   exactly(&totals, FM_MEANS_RECEIVED_BYTES), false};
	struct fm_carried packets = {exactly(&totals, FM_MEANS_SENT_PACKETS),
				     exactly(&totals, FM_MEANS_RECEIVED_PACKETS), true};

	if (!isnan(bytes.sent + bytes.received))
		return bytes;
	return isnan(packets.sent + packets.received) ? (struct fm_carried){NAN, NAN, false}
						      : packets;
}

/* A total must reach the count and, if its share is known, the share. See docs/counters.md. */
static const struct threshold {
	double count, share;
	enum fm_meaning base;
	bool beside_base; /* What it counts is missing from the base, as drops are from arrivals. */
} thresholds[FM_MEANING_COUNT] = {
	[FM_MEANS_LINK_DOWN] = {.count = 1},
	[FM_MEANS_SYMBOL_ERRORS] = {.count = 1},
	[FM_MEANS_DAMAGED] = {.count = 1},
	[FM_MEANS_DAMAGED_UPSTREAM] = {.count = 1},
	[FM_MEANS_PCIE_ERRORS] = {.count = 1},
	[FM_MEANS_RETRANSMITS] = {3, 1e-3, .base = FM_MEANS_SENT_PACKETS},
	/* Each one costs a round trip and all that was in flight, so few are enough. */
	[FM_MEANS_RETRIES] = {3, 1e-5, .base = FM_MEANS_SENT_PACKETS},
	[FM_MEANS_TIMEOUTS] = {.count = 1},
	[FM_MEANS_GAVE_UP] = {.count = 1},
	/* An idle interface drops a few frames of protocols that it does not know. */
	[FM_MEANS_RECEIVE_DROPS] = {10, 1e-4, FM_MEANS_RECEIVED_PACKETS, true},
	[FM_MEANS_SEND_DROPS] = {10, 1e-4, FM_MEANS_SENT_PACKETS, true},
	[FM_MEANS_NO_RECEIVE] = {3, 1e-5, .base = FM_MEANS_RECEIVED_PACKETS},
	[FM_MEANS_PEER_NOT_READY] = {3, 1e-5, .base = FM_MEANS_SENT_PACKETS},
	[FM_MEANS_PAUSED_NS] = {.count = 1, .share = 0.01},
	[FM_MEANS_PAUSING_NS] = {.count = 1, .share = 0.01},
	[FM_MEANS_PAUSES_RECEIVED] = {100, 1e-3, .base = FM_MEANS_SENT_PACKETS},
	[FM_MEANS_PAUSES_SENT] = {100, 1e-3, .base = FM_MEANS_RECEIVED_PACKETS},
	/* A tenth of a tick per word sent. A busy port that is healthy waits a little too. */
	[FM_MEANS_CREDIT_WAIT] = {1e5, 0.025, .base = FM_MEANS_SENT_BYTES},
	[FM_MEANS_ECN_MARKS] = {10, 1e-3, .base = FM_MEANS_RECEIVED_PACKETS},
	[FM_MEANS_CNP_HANDLED] = {10, 1e-4, .base = FM_MEANS_SENT_PACKETS},
	[FM_MEANS_CNP_IGNORED] = {10, 1e-4, .base = FM_MEANS_SENT_PACKETS},
	[FM_MEANS_THROTTLED] = {.count = 100},
	[FM_MEANS_TCP_RETRANSMITS] = {3, 1e-3, .base = FM_MEANS_TCP_SEGMENTS},
	[FM_MEANS_UDP_OVERFLOWS] = {1, 1e-4, FM_MEANS_UDP_DELIVERED, true},
};

double fm_counter_share(const struct fm_counter_totals *totals, enum fm_meaning meaning)
{
	const struct threshold *threshold = &thresholds[meaning];
	double value = totals->of[meaning].value;
	double base = fm_meaning_is_time(meaning) ? totals->ns : exactly(totals, threshold->base);

	if (threshold->beside_base)
		base += value;
	return base > 0 ? value / base : NAN;
}

bool fm_counter_is_significant(const struct fm_counter_totals *totals, enum fm_meaning meaning)
{
	const struct threshold *threshold = &thresholds[meaning];
	double value = totals->of[meaning].value, count = value;

	/* A busy CPU delays and reorders segments, and TCP then resends what was never lost. */
	if (meaning == FM_MEANS_TCP_RETRANSMITS)
		count -= fmax(totals->of[FM_MEANS_TCP_SPURIOUS].value, 0);
	/* Where a card times its pauses, that says more than their number. */
	if ((meaning == FM_MEANS_PAUSES_RECEIVED && totals->of[FM_MEANS_PAUSED_NS].value > 0) ||
	    (meaning == FM_MEANS_PAUSES_SENT && totals->of[FM_MEANS_PAUSING_NS].value > 0))
		return false;
	return threshold->count > 0 && count >= threshold->count &&
	       !(fm_counter_share(totals, meaning) * count / value < threshold->share);
}

static int64_t as_count(double value)
{
	return value >= 0 && value < 0x1p62 ? (int64_t)value : FM_NO_COUNT;
}

/* One fault often moves several of these counters. */
static double largest_of(const struct fm_counter_totals *totals, enum fm_meaning first,
			 enum fm_meaning last)
{
	double largest = NAN;

	for (enum fm_meaning meaning = first; meaning <= last; meaning++)
		largest = fmax(largest, totals->of[meaning].value);
	return largest;
}

void fm_counters_sum_up_loss(const struct fm_counter_totals *totals, struct fm_end_loss *loss)
{
	double packets = exactly(totals, FM_MEANS_TCP_SEGMENTS);
	double resent = totals->of[FM_MEANS_TCP_RETRANSMITS].value;

	if (isnan(resent)) {
		packets = exactly(totals, FM_MEANS_SENT_PACKETS);
		resent = largest_of(totals, FM_MEANS_RETRANSMITS, FM_MEANS_TIMEOUTS);
	} else {
		resent = fmax(resent - fmax(totals->of[FM_MEANS_TCP_SPURIOUS].value, 0), 0);
	}
	loss->packets = as_count(packets);
	loss->retransmitted = as_count(resent);
	loss->overflows = as_count(totals->of[FM_MEANS_UDP_OVERFLOWS].value);
	loss->errors = as_count(fmax(largest_of(totals, FM_MEANS_LINK_DOWN, FM_MEANS_DAMAGED),
				     totals->of[FM_MEANS_PCIE_ERRORS].value));
}
