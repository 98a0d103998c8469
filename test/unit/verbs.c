#include "unit.h"

FM_SUITE(verbs)
{
	(void)tests;
}
