#include "unit.h"

FM_SUITE(routes)
{
	(void)tests;
}
