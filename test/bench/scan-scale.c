/*
 * The real planner, verdict and writer on simulated fat trees: how often the verdict is exact, and
 * what large scans cost. It exits with 1 if a figure misses its bound.
 *
 *     scan-scale SAVED-SCAN [FIRST-SEED [FLEETS]]
 *
 * The first ping-pong and stream of the saved scan stand for every case's row.
 */
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/unit/planted.h"

static const double gibibyte = 1 << 30;

static bool check_verdicts(uint64_t first_seed, unsigned fleets)
{
	bool met = true;

	for (unsigned kind = 0; kind < 4; kind++) {
		bool quick = kind & 1, faulty = kind & 2;
		uint32_t most_hosts = quick ? 1024 : 128;
		unsigned right = 0;

		for (uint64_t seed = first_seed; seed < first_seed + fleets; seed++) {
			struct fat_tree tree = planted_fleet(seed, most_hosts, quick, faulty);

			right += planted_faults_are_named(&tree, stdout);
		}
		printf("%-5s scans of %-7s fleets of 4 to %4u hosts: %u of %u verdicts exact\n",
		       quick ? "quick" : "full", faulty ? "faulty" : "healthy", most_hosts, right,
		       fleets);
		met &= 100 * right >= (faulty ? 95 : 99) * fleets;
	}
	return met;
}

static bool scan_and_write(struct fat_tree *tree)
{
	FILE *file = tmpfile();
	struct fm_result result;
	struct rusage usage;

	fat_tree_scan(tree, &result);
	if (!file)
		return false;
	fm_render_result(file, &result);
	getrusage(RUSAGE_SELF, &usage);

	double cpu = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
		     (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
	double memory = 1024 * (double)usage.ru_maxrss, disk = (double)ftell(file);
	bool exact = planted_verdict_is_exact(tree, result.verdict, stdout);

	printf("%s, %u hosts, %u rail%s, %.0f:1: %s verdict, %ju cases in %ju batches\n"
	       "  %.0f s of measuring, %.1f s of CPU, %.0f MiB of memory, %.0f MiB on disk\n",
	       tree->quick ? "quick" : "full", tree->hosts, tree->rails, fm_plural(tree->rails),
	       fmax(tree->oversubscription, 1), exact ? "exact" : "WRONG", (uintmax_t)tree->cases,
	       (uintmax_t)tree->batches, tree->seconds, cpu, memory / (1 << 20), disk / (1 << 20));
	fclose(file);
	return exact && memory < gibibyte && disk < gibibyte &&
	       (!tree->quick || (tree->seconds < 300 && cpu < 60));
}

/* In a process of its own, so that the peak of memory is its own. */
static bool check_cost(struct fat_tree tree, const struct fm_result *saved)
{
	int status = 1;

	FM_FOR(row, saved->results)
		if (!tree.samples[strcmp(row->name, "bandwidth") == 0])
			tree.samples[strcmp(row->name, "bandwidth") == 0] = row;
	tree.leaves = tree.hosts / 32;
	tree.noise = tree.dips = 0.005;
	tree.spread = 0.002;
	tree.shuffled = true;
	tree.faults[0] = (struct fault){SLOW_HOST, 17, 0, 0.9};
	tree.faults[1] = (struct fault){LOSSY_HOST, 300, 0, 0.01};
	tree.faults[2] = (struct fault){SLOW_UPLINK, 5, 0, 0.25};
	tree.faults[3] = (struct fault){WEAK_UPLINK, 11, 0, 0.5};
	fflush(stdout);

	pid_t child = fork();

	if (child == 0)
		exit(!scan_and_write(&tree));
	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv)
{
	const struct fat_tree trees[] = {
		{.hosts = 4096, .rails = 8, .quick = true},
		{.hosts = 4096, .rails = 8, .quick = true, .oversubscription = 2, .switches = true},
		{.hosts = 512, .rails = 1},
	};
	struct fm_result saved;
	struct fm_error error = {.text = "usage: scan-scale SAVED-SCAN [FIRST-SEED [FLEETS]]"};
	bool met = true;

	if (argc < 2 || fm_result_read(argv[1], &saved, &error) < 0) {
		fprintf(stderr, "%s\n", error.text);
		return 2;
	}
	for (size_t i = 0; i < FM_COUNT(trees); i++)
		met &= check_cost(trees[i], &saved);
	FM_CLEAR(fm_result, &saved);
	met &= check_verdicts(argc > 2 ? strtoull(argv[2], NULL, 10) : 2000000,
			      argc > 3 ? (unsigned)strtoul(argv[3], NULL, 10) : 1000);
	return !met;
}
