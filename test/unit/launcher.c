#include "unit.h"

FM_SUITE(launcher)
{
	(void)tests;
}
