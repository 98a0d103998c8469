#include "unit.h"

FM_SUITE(diagnosis)
{
	(void)tests;
}
