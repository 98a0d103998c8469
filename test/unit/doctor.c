/* The checks that no command line can provoke on an ordinary machine. */
#include "doctor/doctor.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "fabmark/protocol.h"
#include "fake_root.h"
#include "report/text.h"
#include "unit.h"

static struct fm_offer verbs_offer = {.provider = "verbs", .device.name = "mlx5_0", .up = true};
static const struct fm_offers only_verbs = {.items = &verbs_offer, .count = 1};
static struct fm_survey_summary survey;

static struct fm_checkup begin(void)
{
	return (struct fm_checkup){.root = fm_fake_root(),
				   .libfabric_major = 2,
				   .libfabric_minor = 5,
				   .offers = &only_verbs,
				   .survey = &survey};
}

/* All that one check found, as "status: finding advice" lines. It releases the findings. */
static struct fm_phrase take_lines(struct fm_checkup_findings *findings, const char *check)
{
	struct fm_phrase lines = {""};

	FM_FOR(each, *findings)
		if (strcmp(each->check, check) == 0)
			fm_phrase_add(&lines, "\n",
				      fm_phrase("%s: %s %s", fm_severity_names[each->status],
						each->finding, each->advice)
					      .text);
	FM_CLEAR_LIST(fm_checkup_finding, findings);
	return lines;
}

static struct fm_phrase found(struct fm_checkup checkup, void (*examine)(struct fm_checkup *),
			      const char *check)
{
	checkup.findings = &(struct fm_checkup_findings){0};
	examine(&checkup);
	return take_lines(checkup.findings, check);
}

static void assert_says(struct fm_phrase lines, const char *start, const char *later)
{
	const char *line = strstr(lines.text, start);

	ck_assert_msg(line && strstr(line, later), "%s", lines.text);
}

START_TEST(a_slow_governor_is_found_on_any_cpu)
{
	fm_fake_file("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "performance");
	assert_says(found(begin(), fm_check_machine, "governor"), "ok", "performance");
	fm_fake_file("/sys/devices/system/cpu/cpu11/cpufreq/scaling_governor", "powersave");
	assert_says(found(begin(), fm_check_machine, "governor"), "warning: 1 of 2", "powersave");
}
END_TEST

START_TEST(a_slow_clock_is_found)
{
	const char *path = "/sys/devices/system/clocksource/clocksource0/current_clocksource";

	fm_fake_file(path, "tsc");
	assert_says(found(begin(), fm_check_machine, "clock"), "ok", "tsc");
	fm_fake_file(path, "hpet");
	assert_says(found(begin(), fm_check_machine, "clock"), "warning", "hpet");
}
END_TEST

START_TEST(a_port_that_is_not_active_is_named_with_its_cure)
{
	fm_fake_rdma_device("mlx5_0", "InfiniBand", "4: ACTIVE");
	ck_assert_msg(!found(begin(), fm_check_machine, "ports").text[0],
		      "an active port was blamed");
	fm_fake_rdma_device("mlx5_1", "InfiniBand", "2: INIT");
	fm_fake_rdma_device("mlx5_2", "Ethernet", "1: DOWN");
	assert_says(found(begin(), fm_check_machine, "ports"), "warning: port 1 of mlx5_1 is INIT",
		    "subnet manager");
	assert_says(found(begin(), fm_check_machine, "ports"), "warning: port 1 of mlx5_2 is DOWN",
		    "cable");
}
END_TEST

START_TEST(an_offer_without_a_link_is_found)
{
	assert_says(found(begin(), fm_check_survey, "ports"), "ok", "link");
	verbs_offer.up = false;
	assert_says(found(begin(), fm_check_survey, "ports"), "warning", "mlx5_0 has no link");
}
END_TEST

static struct fm_phrase found_of_limits(json_t *json, const char *check)
{
	struct fm_checkup checkup = begin();
	struct fm_host_resources resources;

	checkup.findings = &(struct fm_checkup_findings){0};
	FM_READ(fm_host_resources, &resources, json);
	fm_check_limits(&checkup, &resources);
	json_decref(json);
	return take_lines(checkup.findings, check);
}

static struct fm_phrase found_of_memlock(int limit, bool exempt)
{
	return found_of_limits(
		json_pack("{s{si sb}}", "locked_bytes", "limit", limit, "exempt", exempt),
		"memlock");
}

START_TEST(little_locked_memory_matters_with_rdma)
{
	assert_says(found_of_memlock(2 << 20, false), "problem: only 2 MiB", "ulimit -l");
	assert_says(found_of_memlock(2 << 20, true), "warning: only 2 MiB", "ulimit -l");
	assert_says(found_of_memlock(64 << 20, false), "warning: only 64 MiB", "ulimit -l");
	verbs_offer.medium = FM_MEDIUM_IP;
	assert_says(found_of_memlock(4096, false), "note", "4 KiB");
}
END_TEST

START_TEST(a_user_who_can_start_no_thread_has_a_problem)
{
	json_t *resources = json_pack("{s{si sb}}", "processes", "limit", 900, "exhausted", true);

	assert_says(found_of_limits(resources, "processes"), "problem", "ulimit -u");
}
END_TEST

START_TEST(no_room_for_shared_memory_is_found)
{
	assert_says(found(begin(), fm_check_machine, "shm-room"), "warning: /dev/shm has 0 MiB",
		    "--shm-size");
}
END_TEST

START_TEST(forbidden_copies_between_processes_are_found)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = {FM_COUNT(steps), steps};

	ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
	assert_says(found(begin(), fm_check_machine, "process-copy"), "warning", "container");
	fm_fake_file("/proc/sys/kernel/yama/ptrace_scope", "1");
	assert_says(found(begin(), fm_check_machine, "process-copy"), "warning", "ptrace_scope=0");
}
END_TEST

START_TEST(known_faults_go_by_version)
{
	struct fm_checkup checkup = begin();

	assert_says(found(checkup, fm_check_machine, "libfabric"), "ok", "no known faults");
	checkup.libfabric_major = 1;
	checkup.libfabric_minor = 22;
	assert_says(found(checkup, fm_check_machine, "libfabric"),
		    "warning: in libfabric 1.22 atomics", "verbs+rxm");
}
END_TEST

START_TEST(a_variable_is_judged_by_its_value)
{
	struct fm_checkup checkup = begin();
	json_t *harmless = json_pack("{ss ss ss}", "FI_LOG_LEVEL", "warn", "FI_SHM_DISABLE_CMA",
				     "0", "FI_SOCKETS_PE_WAITTIME", "0");
	json_t *harmful = json_pack("{ss ss}", "FI_LOG_LEVEL", "Debug", "FI_UDP_IFACE", "eht0");

	survey.variables = harmless;
	assert_says(found(checkup, fm_check_survey, "variables"), "ok", "no FI_*");
	survey.variables = harmful;
	assert_says(found(checkup, fm_check_survey, "variables"), "warning: FI_LOG_LEVEL=Debug",
		    "warning: FI_UDP_IFACE=eht0");
	json_decref(harmless);
	json_decref(harmful);
}
END_TEST

static void check_json_row(struct fm_checkup *checkup, const char *path, const json_t *json,
			   bool meant_to_fill)
{
	struct fm_row row;

	FM_INIT(fm_row, &row);
	FM_DECODE(fm_row, &row, json);
	fm_check_row(checkup, path, &row, meant_to_fill);
	FM_CLEAR(fm_row, &row);
}

static void judge_rows(struct fm_checkup *checkup)
{
	static const struct {
		const char *path;
		double bytes_per_second, far_speed;
	} rows[] = {{"full", 1.1e9, 10e9}, {"slow", 0.5e9, 10e9}, {"unknown", 0.5e9, 0}};

	for (size_t i = 0; i < FM_COUNT(rows); i++) {
		json_t *row = json_pack("{ss sf s[{sf} {sf}]}", "status", "ok", "bytes_per_second",
					rows[i].bytes_per_second, "ends", "link_speed", 100e9,
					"link_speed", rows[i].far_speed);

		check_json_row(checkup, rows[i].path, row, true);
		json_decref(row);
	}
}

START_TEST(bandwidth_is_held_against_the_slower_link)
{
	struct fm_phrase lines = found(begin(), judge_rows, "bandwidth");

	assert_says(lines, "ok: full", "88%");
	assert_says(lines, "warning: slow", "40%");
	assert_says(lines, "note: unknown", "speed is unknown");
}
END_TEST

static void judge_rerouted_row(struct fm_checkup *checkup)
{
	json_t *row = json_pack("{ss sf s[{si si}] s[{ss} {ss}] s[{ss ss} {ss ss}]}", "status",
				"ok", "bytes_per_second", 1e9, "flows", "from", 1, "to", 0, "ends",
				"device", "eth0", "device", "ens3", "notices", "code", "rerouted",
				"text", "not on eth1", "code", "layered", "text", "has a layer");

	checkup->host = "b";
	checkup->peer = "a";
	check_json_row(checkup, "tcp from b to a", row, false);
	json_decref(row);
}

START_TEST(a_path_shows_both_devices_and_what_the_proof_found)
{
	assert_says(found(begin(), judge_rerouted_row, "data-path"), "ok", "from ens3 to eth0");
	assert_says(found(begin(), judge_rerouted_row, "rerouted"), "warning", "not on eth1");
	ck_assert_str_eq(found(begin(), judge_rerouted_row, "layered").text, "");
}
END_TEST

FM_SUITE(doctor)
{
	tcase_add_test(tests, a_slow_governor_is_found_on_any_cpu);
	tcase_add_test(tests, a_slow_clock_is_found);
	tcase_add_test(tests, a_port_that_is_not_active_is_named_with_its_cure);
	tcase_add_test(tests, an_offer_without_a_link_is_found);
	tcase_add_test(tests, little_locked_memory_matters_with_rdma);
	tcase_add_test(tests, a_user_who_can_start_no_thread_has_a_problem);
	tcase_add_test(tests, a_path_shows_both_devices_and_what_the_proof_found);
	tcase_add_test(tests, no_room_for_shared_memory_is_found);
	tcase_add_test(tests, forbidden_copies_between_processes_are_found);
	tcase_add_test(tests, known_faults_go_by_version);
	tcase_add_test(tests, a_variable_is_judged_by_its_value);
	tcase_add_test(tests, bandwidth_is_held_against_the_slower_link);
}
