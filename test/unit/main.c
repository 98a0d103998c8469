#include <stddef.h>

#include "unit.h"

enum { TIMEOUT_SECONDS = 60 };

static SRunner *runner;

void fm_test_register(const char *name, void (*add_tests)(TCase *tests))
{
	Suite *suite = suite_create(name);
	TCase *tests = tcase_create(name);

	tcase_set_timeout(tests, TIMEOUT_SECONDS);
	add_tests(tests);
	suite_add_tcase(suite, tests);
	if (runner)
		srunner_add_suite(runner, suite);
	else
		runner = srunner_create(suite);
}

int main(void)
{
	srunner_run_all(runner, CK_ENV);
	int failed = srunner_ntests_run(runner) == 0 || srunner_ntests_failed(runner) > 0;

	srunner_free(runner);
	return failed;
}
