/*
 * Faults on request. USNIC_FAULTS and STRICT_FAULTS hold rules, separated by semicolons:
 *
 *	flip op=write min=1024 nth=3; delay value=2000
 *
 * A rule starts with what happens:
 *	error      an error completion, with `value` (FI_EIO) as its number; nothing is sent
 *	again      the post gives -FI_EAGAIN
 *	lose       nothing arrives, yet a send or write completes; alone, this is a black hole
 *	blank      all is announced as usual, but no byte lands
 *	flip       a bit changes in byte number `value`, or else in the last byte
 *	replay     the payload is that of the last operation that passed the rule's filters
 *	wrong      an atomic uses its operand's address for its value, as verbs did before 2.2
 *	duplicate  it arrives twice
 *	delay      it, and any reply, takes `value` (1000) microseconds; others may overtake it
 *	stall      the call takes `value` (1000) microseconds
 *	crash      SIGSEGV
 *	hang       the call never returns
 * Filters say which calls count:
 *	op=A,B     send, send-data, tagged, write, write-data, read, fetch-add, compare-swap (the
 *	           default is all these); or open (a domain), register or queue, where `error` is
 *	           a refusal: ENOMEM for register, and with min= a cap on a completion queue's size
 *	min= max=  bytes without the prefix, which keeps a rule off small control messages
 *	in-batch=1 only posts that follow one with FI_MORE
 * Each domain counts those calls from 1, and all are struck unless these say otherwise:
 *	nth=N      only that one, or the first one if count=, every= or percent= is given
 *	every=N    every Nth
 *	percent=N  at random, from seed=N
 *	count=N    no more than so many
 */
#include <signal.h>
#include <stddef.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "double.h"

static const char *const action_names[FAULT_COUNT] = {
	"error", "again",     "lose",  "blank", "flip",	 "replay",
	"wrong", "duplicate", "delay", "stall", "crash", "hang",
};

static const uint64_t default_values[FAULT_COUNT] = {
	[FAULT_ERROR] = FI_EIO,
	[FAULT_FLIP] = UINT64_MAX,
	[FAULT_DELAY] = 1000,
	[FAULT_STALL] = 1000,
};

static const struct {
	const char *name;
	size_t offset;
} numbers[] = {
	{"min", offsetof(struct fault_rule, min)},
	{"max", offsetof(struct fault_rule, max)},
	{"in-batch", offsetof(struct fault_rule, in_batch)},
	{"nth", offsetof(struct fault_rule, nth)},
	{"count", offsetof(struct fault_rule, count)},
	{"every", offsetof(struct fault_rule, every)},
	{"percent", offsetof(struct fault_rule, percent)},
	{"seed", offsetof(struct fault_rule, seed)},
	{"value", offsetof(struct fault_rule, value)},
};

uint64_t next_random(uint64_t *state)
{
	*state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return *state >> 33;
}

static unsigned read_kinds(char *list)
{
	unsigned set = 0;

	while (list) {
		const char *name = strsep(&list, ",");
		unsigned kind = 0;

		while (strcmp(kinds[kind].name, name) != 0)
			if (++kind == KIND_COUNT)
				violation("a fault names the unknown operation '%s'", name);
		set |= 1U << kind;
	}
	return set;
}

static void read_setting(struct fault_rule *rule, char *value)
{
	const char *key = strsep(&value, "=");

	if (value && strcmp(key, "op") == 0) {
		rule->kinds = read_kinds(value);
		return;
	}
	for (size_t i = 0; value && i < sizeof(numbers) / sizeof(numbers[0]); i++) {
		char *end = NULL;
		uint64_t number = strtoull(value, &end, 10);

		if (strcmp(key, numbers[i].name) == 0 && end != value && *end == '\0') {
			memcpy((char *)rule + numbers[i].offset, &number, sizeof(number));
			return;
		}
	}
	violation("a fault has the bad setting '%s'", key);
}

static void read_rule(struct faults *faults, char *text)
{
	char *rest = NULL;
	char *word = strtok_r(text, " ", &rest);
	struct fault_rule rule = {.kinds = (1U << KIND_RECEIVE) - 1, .max = UINT64_MAX};

	if (!word)
		return;
	while (strcmp(action_names[rule.action], word) != 0)
		if (++rule.action == FAULT_COUNT)
			violation("there is no fault called '%s'", word);
	rule.value = default_values[rule.action];
	while ((word = strtok_r(NULL, " ", &rest)))
		read_setting(&rule, word);
	if (!rule.count)
		rule.count = rule.nth && !rule.every && !rule.percent ? 1 : UINT64_MAX;
	if (!rule.every)
		rule.every = 1;
	if (!rule.nth)
		rule.nth = rule.every;
	if (faults->count == sizeof(faults->rules) / sizeof(rule))
		violation("there are more than %zu faults", faults->count);
	faults->rules[faults->count++] = rule;
}

void faults_read(struct faults *faults, const char *variable)
{
	const char *value = variable ? getenv(variable) : NULL;
	char *text = strdup(value ? value : "");

	for (char *rest = text; rest;)
		read_rule(faults, strsep(&rest, ";"));
	free(text);
}

static bool is_due(struct fault_rule *rule)
{
	rule->seen++;
	return rule->seen >= rule->nth && (rule->seen - rule->nth) % rule->every == 0 &&
	       rule->struck < rule->count &&
	       (!rule->percent || next_random(&rule->seed) % 100 < rule->percent);
}

static void act_at_once(const struct strike *strike)
{
	if (strike->by[FAULT_STALL]) {
		uint64_t micro = strike->value[FAULT_STALL];
		struct timespec left = {(time_t)(micro / 1000000), (long)(micro % 1000000 * 1000)};

		while (nanosleep(&left, &left) != 0)
			continue;
	}
	if (strike->by[FAULT_CRASH]) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){0});
		signal(SIGSEGV, SIG_DFL);
		raise(SIGSEGV);
	}
	if (strike->by[FAULT_HANG])
		for (;;)
			pause();
}

struct strike faults_strike(struct faults *faults, enum kind kind, size_t length, bool in_batch)
{
	struct strike strike = {0};

	/* A refused post comes again, and must not count twice for the other rules. */
	for (int refusals = 1; refusals >= 0 && !strike.by[FAULT_AGAIN]; refusals--) {
		for (struct fault_rule *rule = faults->rules; rule < faults->rules + faults->count;
		     rule++) {
			if ((rule->action == FAULT_AGAIN) != refusals ||
			    !(rule->kinds & 1U << kind) || length < rule->min ||
			    length > rule->max || (rule->in_batch && !in_batch))
				continue;
			strike.remember |= rule->action == FAULT_REPLAY;
			if (!is_due(rule))
				continue;
			rule->struck++;
			strike.by[rule->action] = true;
			strike.value[rule->action] = rule->value;
		}
	}
	act_at_once(&strike);
	return strike;
}
