/* Opening a fleet: choosing how its agents start, and waiting for them all. */
#include <stdlib.h>
#include <sys/resource.h>

#include "control/member.h"

void fm_fleet_enrol(struct fm_fleet *fleet, uint32_t size)
{
	fleet->members = fm_alloc(size, sizeof(*fleet->members));
	fleet->size = size;
	fleet->awaited = size;
	for (uint32_t i = 0; i < size; i++)
		fleet->members[i].fleet = fleet;
}

static int gather_here(struct fm_fleet *fleet, struct fm_error *error)
{
	fm_fleet_enrol(fleet, fleet->spec.local_agents);
	for (uint32_t i = 0; i < fleet->size; i++) {
		fleet->members[i].name = fm_format("agent %u", i);
		if (fm_member_start_here(&fleet->members[i], error) < 0)
			return -1;
	}
	return 0;
}

bool fm_fleet_is_follower(void)
{
	return false;
}

int fm_fleet_open(const struct fm_fleet_spec *spec, struct fm_fleet **fleet, struct fm_error *error)
{
	struct fm_fleet *made = NULL;

	if (fm_fleet_create(spec, &made, error) < 0)
		return -1;
	if (gather_here(made, error) < 0 || fm_fleet_commission(made, error) < 0) {
		fm_fleet_close(made);
		return -1;
	}
	*fleet = made;
	return 0;
}
