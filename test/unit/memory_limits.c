#include "fabmark/memory_limits.h"

#include "fake_root.h"
#include "unit.h"

static struct fm_memory_limits found;

static void forget(void)
{
	FM_CLEAR(fm_memory_limits, &found);
}

static const struct fm_memory_limits *read_with(const char *cgroups)
{
	fm_fake_file("/proc/sys/kernel/random/boot_id", "boot");
	fm_fake_file("/proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB");
	fm_fake_file("/proc/self/cgroup", cgroups);

	forget();
	found = fm_memory_limits_read(fm_fake_root());
	ck_assert_str_eq(found.limits.items[0].cgroup, "");
	ck_assert_int_eq(found.limits.items[0].available_bytes, 8192000);
	return &found;
}

START_TEST(each_limited_ancestor_counts_and_caches_are_available)
{
	fm_fake_file("/sys/fs/cgroup/job/memory.max", "5000");
	fm_fake_file("/sys/fs/cgroup/job/memory.current", "3000");
	fm_fake_file("/sys/fs/cgroup/job/memory.stat",
		     "anon 9\nfile 900\ninactive_file 500\nactive_file 200\n"
		     "slab_reclaimable 40\nslab_unreclaimable 7\nslab 47");
	fm_fake_file("/sys/fs/cgroup/job/step/memory.max", "max");
	fm_fake_file("/sys/fs/cgroup/job/step/task/memory.max", "max");
	fm_fake_file("/sys/fs/cgroup/job/step/task/memory.high", "4000");
	fm_fake_file("/sys/fs/cgroup/job/step/task/memory.current", "4100");

	const struct fm_memory_limits *memory = read_with("0::/job/step/task");

	ck_assert_uint_eq(memory->limits.count, 3);
	ck_assert_str_eq(memory->limits.items[1].cgroup, "/job/step/task");
	ck_assert_int_eq(memory->limits.items[1].available_bytes, 0);
	ck_assert_str_eq(memory->limits.items[2].cgroup, "/job");
	ck_assert_int_eq(memory->limits.items[2].available_bytes, 2740);
	ck_assert_str_ne(memory->limits.items[1].id, memory->limits.items[2].id);

	char job[128];

	fm_copy(job, sizeof(job), memory->limits.items[2].id);
	ck_assert_str_eq(read_with("0::/job/other")->limits.items[1].id, job);
}
END_TEST

START_TEST(version_1_is_read_from_its_memory_controller)
{
	fm_fake_file("/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
	fm_fake_file("/sys/fs/cgroup/memory/a/memory.limit_in_bytes", "6000");
	fm_fake_file("/sys/fs/cgroup/memory/a/memory.usage_in_bytes", "2000");
	fm_fake_file("/sys/fs/cgroup/memory/a/memory.stat",
		     "inactive_file 1\ntotal_inactive_file 300");
	fm_fake_file("/sys/fs/cgroup/memory/b/memory.limit_in_bytes", "1");

	const struct fm_memory_limits *memory = read_with("5:cpu:/b\n4:hugetlb,memory:/a\n0::/");

	ck_assert_uint_eq(memory->limits.count, 2);
	ck_assert_int_eq(memory->limits.items[1].available_bytes, 4300);
}
END_TEST

START_TEST(a_container_finds_its_limit_at_the_top)
{
	static const char *const paths[] = {"0::/", "0::/docker/abc"};

	fm_fake_file("/sys/fs/cgroup/memory.max", "7000");

	const struct fm_memory_limits *memory = read_with(paths[_i]);

	ck_assert_uint_eq(memory->limits.count, 2);
	ck_assert_str_eq(memory->limits.items[1].cgroup, "/");
	ck_assert_int_eq(memory->limits.items[1].available_bytes, 7000);
}
END_TEST

START_TEST(what_cannot_be_read_limits_nothing)
{
	ck_assert_uint_eq(fm_memory_limits_read(fm_fake_root()).limits.count, 0);
	ck_assert_uint_eq(read_with("garbage\n0:\n0::/gone")->limits.count, 1);
}
END_TEST

FM_SUITE(memory_limits)
{
	tcase_add_checked_fixture(tests, NULL, forget);
	tcase_add_test(tests, each_limited_ancestor_counts_and_caches_are_available);
	tcase_add_test(tests, version_1_is_read_from_its_memory_controller);
	tcase_add_loop_test(tests, a_container_finds_its_limit_at_the_top, 0, 2);
	tcase_add_test(tests, what_cannot_be_read_limits_nothing);
}
