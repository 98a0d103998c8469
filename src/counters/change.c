/* The difference of two readings, and the sum of such differences. */
#include "counters/counter_set.h"

/* A counter that falls has wrapped only if it then moved by under a sixteenth of its range. */
enum { WRAP_MARGIN_BITS = 4 };

static bool is_readable(const struct fm_counter *counter)
{
	return counter && counter->state != FM_COUNTER_UNREADABLE;
}

/* The distance from one value to a lower one by way of a wrap; 0 if that is implausible. */
static uint64_t wrapped(const struct fm_counter *before, const struct fm_counter *after)
{
	unsigned bits = before->rule->wraps_at_bits;

	if (bits == 0 || before->value >> bits)
		return 0;

	uint64_t distance = (UINT64_C(1) << bits) - before->value + after->value;

	return distance >> (bits - WRAP_MARGIN_BITS) ? 0 : distance;
}

/* A reset clears all counters of a source, so if one was reset, none of them has wrapped. */
static bool source_was_reset(const struct fm_counter_set *before,
			     const struct fm_counter_set *after, size_t source)
{
	for (size_t i = 0; i < before->count; i++) {
		const struct fm_counter *old = &before->items[i];
		const struct fm_counter *new = fm_counter_find(after, old->name);

		if (old->source == source && old->rule->meaning && is_readable(new) &&
		    new->value < old->value && !wrapped(old, new))
			return true;
	}
	return false;
}

static struct fm_counter change_of(const struct fm_counter *old,
				   const struct fm_counter_set *before,
				   const struct fm_counter_set *after)
{
	const struct fm_counter *new = fm_counter_find(after, old->name);
	struct fm_counter change = *old;

	change.value = 0;
	if (!is_readable(old) || !is_readable(new)) {
		change.state = FM_COUNTER_UNREADABLE;
	} else if (new->value >= old->value) {
		change.value = new->value - old->value;
		change.state = new->state;
	} else if (wrapped(old, new) && !source_was_reset(before, after, old->source)) {
		change.value = wrapped(old, new);
	} else {
		change.state = FM_COUNTER_RESET;
	}
	return change;
}

/* A host may have hundreds of idle interfaces. */
static bool is_idle_interface(const struct fm_counter_set *before,
			      const struct fm_counter_set *after)
{
	for (size_t i = 0; i < before->count; i++)
		if (change_of(&before->items[i], before, after).value > 0)
			return false;
	return before->optional;
}

struct fm_counters fm_counters_change(const struct fm_counters *before,
				      const struct fm_counters *after)
{
	if (before->missed || after->missed)
		return (struct fm_counters){.missed = true};

	struct fm_counters change = {.ns = after->ns - before->ns};

	for (size_t i = 0; i < before->count; i++) {
		const struct fm_counter_set *old = &before->sets[i];
		const struct fm_counter_set *new = fm_counters_of(after, old->device);

		if (is_idle_interface(old, new))
			continue;

		struct fm_counter_set *set = fm_counters_ensure(&change, old->device);

		set->stacked = old->stacked;
		for (size_t j = 0; j < old->count; j++) {
			struct fm_counter counter = change_of(&old->items[j], old, new);

			/* Where it has a meaning, 0 is a finding. */
			if (counter.value > 0 || counter.rule->meaning ||
			    counter.state == FM_COUNTER_RESET)
				fm_counter_append(set, &counter);
		}
	}
	return change;
}

void fm_counters_add(struct fm_counters *sum, const struct fm_counters *change)
{
	/* The sum of only some repeats would pass for that of all. */
	if (sum->missed || change->missed) {
		fm_counters_free(sum);
		sum->missed = true;
		return;
	}
	sum->ns += change->ns;
	for (size_t i = 0; i < change->count; i++) {
		const struct fm_counter_set *more = &change->sets[i];
		struct fm_counter_set *set = fm_counters_ensure(sum, more->device);

		set->stacked = more->stacked;
		for (size_t j = 0; j < more->count; j++) {
			struct fm_counter *counter = fm_counter_find(set, more->items[j].name);

			if (counter)
				fm_counter_merge(counter, &more->items[j]);
			else
				fm_counter_append(set, &more->items[j]);
		}
	}
}
