/* libfabric's environment variables that hide a provider or slow it down. */
#include <fnmatch.h>
#include <stdlib.h>

#include "fabmark/protocol.h"
#include "providers/profile.h"

#define ON "@(1|on|yes|true)"
#define OFF "@(0|off|no|false)"

/* Names and values are patterns for fnmatch(3), with its extensions. */
static const struct rule {
	const char *name, *value;
	enum fm_severity severity;
	const char *effect;
} rules[] = {
	{"FI_PROVIDER", "?*", FM_SEVERITY_WARNING, "hides providers; use -p to choose one instead"},
	{"FI_PROVIDER_PATH", "?*", FM_SEVERITY_NOTE,
	 "can replace libfabric's own providers with others"},
	{"FI_*_IFACE", "?*", FM_SEVERITY_WARNING,
	 "hides all other interfaces, and is ignored if misspelt; use --device to choose one "
	 "instead"},
	{"FI_VERBS_DEVICE_NAME", "?*", FM_SEVERITY_WARNING, "hides all other RDMA devices"},
	{"FI_LOG_LEVEL", "@(trace|info|debug)", FM_SEVERITY_WARNING,
	 "can write to the log during a measurement"},
	{"FI_HOOK", "?*", FM_SEVERITY_WARNING, "adds a layer to every call"},
	{"FI_MR_CACHE_MAX_COUNT", "0", FM_SEVERITY_WARNING,
	 "turns off the cache of memory registrations"},
	{"FI_MR_CACHE_MONITOR", "disabled", FM_SEVERITY_WARNING,
	 "turns off the cache of memory registrations"},
	{"FI_SHM_DISABLE_CMA", ON, FM_SEVERITY_WARNING, "makes shm copy large messages twice"},
	{"FI_@(TCP|NET)_NODELAY", OFF, FM_SEVERITY_WARNING,
	 "lets the kernel hold small messages back"},
	{"FI_SOCKETS_PE_WAITTIME", "!(0)", FM_SEVERITY_WARNING,
	 "makes the sockets provider's thread spin under --wait event"},
	{"FI_OFI_RXM_DATA_AUTO_PROGRESS", ON, FM_SEVERITY_WARNING,
	 "makes rxm start a progress thread and take locks"},
	{"FI_VERBS_INLINE_SIZE", "0", FM_SEVERITY_WARNING,
	 "makes the card fetch even the smallest message"},
	{"FI_VERBS_USE_ODP", ON, FM_SEVERITY_WARNING, "lets the card take page faults"},
	{"FI_VERBS_DGRAM_USE_NAME_SERVER", ON, FM_SEVERITY_WARNING,
	 "starts a thread that listens on every interface"},
};

static bool matches(const char *pattern, const char *value)
{
	return value && fnmatch(pattern, value, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

bool fm_variable_is_on(const char *name)
{
	return matches(ON, getenv(name));
}

static bool applies(const struct rule *rule, const char *name, const char *value)
{
	return fnmatch(rule->name, name, FNM_EXTMATCH) == 0 && matches(rule->value, value);
}

void fm_providers_examine_variables(struct fm_checkup *checkup)
{
	const char *name = NULL;
	json_t *value = NULL;

	json_object_foreach(checkup->survey->variables, name, value)
		for (const struct rule *rule = rules; rule < rules + FM_COUNT(rules); rule++)
			if (applies(rule, name, json_string_value(value)))
				fm_checkup_add(checkup, "variables", rule->severity,
					       "unset it, unless that is what you mean to measure",
					       "%s=%s %s", name, json_string_value(value),
					       rule->effect);
}

int64_t fm_variable_size(const char *name, int64_t usual)
{
	const char *value = getenv(name);
	int64_t size = value ? strtoll(value, NULL, 0) : 0;

	return size > 0 && size <= INT32_MAX ? size : usual;
}
