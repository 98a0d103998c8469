#include "unit.h"

FM_SUITE(rates)
{
	(void)tests;
}
