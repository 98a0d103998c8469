/* Each file of tests ends with FM_SUITE, which is all that it takes to have them run. */
#ifndef FABMARK_TEST_UNIT_H
#define FABMARK_TEST_UNIT_H

#include <check.h>

void fm_test_register(const char *name, void (*add_tests)(TCase *tests));

/* FM_SUITE(name) { tcase_add_test(tests, ...); }  Run one alone with CK_RUN_SUITE=name. */
#define FM_SUITE(name) \
	static void add_tests(TCase *tests); \
	__attribute__((constructor)) static void register_suite(void) \
	{ \
		fm_test_register(#name, add_tests); \
	} \
	static void add_tests(TCase *tests)

#endif
