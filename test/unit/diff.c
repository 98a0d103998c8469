#include "unit.h"

FM_SUITE(diff)
{
	(void)tests;
}
