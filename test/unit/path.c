#include "unit.h"

FM_SUITE(path)
{
	(void)tests;
}
