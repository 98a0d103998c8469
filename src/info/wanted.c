/* What -p, -e and -d ask for, compared with this machine's offers. */
#include <strings.h>

#include "fabmark/guess.h"
#include "info/info.h"
#include "topology/device_list.h"

static bool has_name(const struct fm_device_id *device, const char *name)
{
	char with_port[sizeof(device->name) + 16];

	fm_print(with_port, sizeof(with_port), "%s:%d", device->name, device->port);
	return (device->port && strcasecmp(name, with_port) == 0) ||
	       strcasecmp(name, device->name) == 0 || strcasecmp(name, device->interface) == 0 ||
	       strcasecmp(name, device->pci) == 0;
}

/* An interface also answers to the RDMA device that sits on it. */
static bool answers_to(const struct fm_offers *offers, const struct fm_device_id *device,
		       const char *name)
{
	for (size_t i = 0; offers && i < offers->count; i++) {
		const struct fm_offer *offer = &offers->items[i];
		bool other_port =
			device->port && offer->device.port && device->port != offer->device.port;

		if (has_name(&offer->device, device->name) && !other_port &&
		    (has_name(&offer->device, name) || strcasecmp(name, offer->domain) == 0 ||
		     strcasecmp(name, offer->address) == 0 || strcasecmp(name, offer->alias) == 0))
			return true;
	}
	return has_name(device, name);
}

bool fm_device_is_named(const char *list, const struct fm_offers *offers,
			const struct fm_device_id *device)
{
	struct fm_device_list names;
	struct fm_error never; /* The list was checked when its flag was read. */

	fm_device_list_parse(list, &names, &never);
	for (size_t i = 0; i < names.count; i++)
		if (answers_to(offers, device, names.items[i].name))
			return true;
	return false;
}

bool fm_stack_is_wanted(const struct fm_offer *offer, const struct fm_settings *wanted)
{
	return (!wanted->provider[0] || fm_offer_matches(offer, wanted->provider)) &&
	       (wanted->endpoint == FM_ENDPOINT_AUTO || wanted->endpoint == offer->endpoint);
}

bool fm_offers_satisfy(const struct fm_offers *offers, const struct fm_settings *wanted)
{
	struct fm_device_list names;
	struct fm_error never;

	fm_device_list_parse(wanted->device, &names, &never);
	for (size_t i = 0; i < offers->count; i++) {
		const struct fm_offer *offer = &offers->items[i];
		const char *name = fm_device_list_find(&names, offer, 0);
		/* A run that names shared memory goes ahead, whatever the device. */
		bool needs_none = offer->medium == FM_MEDIUM_MEMORY && wanted->provider[0];

		if (offer->up && offer->ops && fm_stack_is_wanted(offer, wanted) &&
		    (!name || needs_none || answers_to(offers, &offer->device, name)))
			return true;
	}
	return false;
}

const struct fm_absence *fm_absence_of(const struct fm_offers *offers, const char *stack)
{
	size_t core = strcspn(stack, "+;");

	for (size_t i = 0; i < offers->absent_count; i++)
		if (core == strlen(offers->absent[i].provider) &&
		    strncasecmp(stack, offers->absent[i].provider, core) == 0)
			return &offers->absent[i];
	return NULL;
}

int fm_offers_check_provider(const struct fm_offers *offers, const char *stack,
			     struct fm_error *error)
{
	if (!*stack || fm_absence_of(offers, stack))
		return 0;
	for (size_t i = 0; i < offers->count; i++)
		if (fm_offer_matches(&offers->items[i], stack))
			return 0;

	struct fm_guess guess = {.word = stack};
	struct fm_texts names = {0};

	for (size_t i = 0; i < offers->count + offers->absent_count; i++) {
		char name[64];

		fm_stack_name(i < offers->count ? offers->items[i].provider
						: offers->absent[i - offers->count].provider,
			      name, sizeof(name));
		fm_texts_add(&names, name);
		fm_guess_offer(&guess, names.items[i]);
	}
	fm_error_set(error, FM_BAD_INPUT, "there is no provider named '%s' on this machine", stack);
	fm_guess_advise(&guess, "", "`fabmark info` lists them", error);
	fm_texts_free(&names);
	return -1;
}
