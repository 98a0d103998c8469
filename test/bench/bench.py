"""Measures fabmark against a bare libfabric loop and its own targets. Run it through `make bench`.

Contenders take turns on the same two CPUs, in alternating order. A ratio is the median of those
within each round, followed by the lowest and highest. The exit status is 1 if a target is missed.
"""
import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Callable

import contenders
import harness
import instructions
import plugins
from contenders import Contender, Work, bare_loop, fabmark, fabmark_row
from processes import descendants
from runs import Run

MEBIBYTE = 1 << 20
# By default fabmark posts so many receives per unit of depth, and is at most that far ahead.
RECEIVES_PER_DEPTH = 4


@dataclass(frozen=True)
class Target:
    limit: float
    at_most: bool


def at_most(limit: float) -> Target:
    return Target(limit, True)


def at_least(limit: float) -> Target:
    return Target(limit, False)


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.missed = 0

    def works(self, size: int, depth: int, providers: str = "shm tcp") -> list[Work]:
        chosen = self.options.providers or providers.split()
        return [Work(provider, size, depth, self.options.seconds) for provider in chosen]

    def verdict(self, value: float, target: Target) -> str:
        met = value <= target.limit if target.at_most else value >= target.limit
        self.missed += not met
        return f"{'at most' if target.at_most else 'at least'} {target.limit:g}: {'met' if met else 'MISSED'}"

    def race(self, title: str, unit: str, ours: Contender, rivals: dict[str, Contender], target: Target,
             for_scale: dict[str, Contender] | None = None) -> dict[str, list[float]]:
        """The target is held against the best of the rivals. Returns the figures of every round."""
        everyone = {"fabmark": ours, **rivals, **(for_scale or {})}
        figures: dict[str, list[float]] = {name: [] for name in everyone}
        for turn in range(self.options.pairs):
            for name in list(everyone)[::-1 if turn % 2 else 1]:
                figures[name].append(everyone[name]())
        best = (min if target.at_most else max)(rivals, key=lambda name: statistics.median(figures[name]))
        print(title)
        for name, theirs in figures.items():
            line = f"  {name:14}{statistics.median(theirs):14,.0f} {unit}"
            if name != "fabmark":
                ratios = [a / b for a, b in zip(figures["fabmark"], theirs)]
                ratio = statistics.median(ratios)
                line += f"   ours/theirs {ratio:.3f} ({min(ratios):.3f} to {max(ratios):.3f})"
                line += f"   {self.verdict(ratio, target)}" if name == best else ""
            print(line)
        return figures

    def for_scale(self, work: Work) -> dict[str, Contender]:
        found = contenders.tools(work) if self.options.tools else {}
        if self.options.other:
            found["other fabmark"] = fabmark(work, self.options.other_flags, self.options.other)
        return found


def latency(bench: Bench) -> None:
    for work in bench.works(8, 0):
        target = at_most(1.05 if work.provider == "shm" else 1.02)
        missed = bench.missed
        figures = bench.race(f"Mean half round trip, 8 B, {work.provider}", "ns", fabmark(work),
                             {"bare loop": bare_loop(work)}, target,
                             {"clocked loop": bare_loop(work, "clocked"), **bench.for_scale(work)})
        ratios = [a / b for a, b in zip(figures["clocked loop"], figures["bare loop"])]
        clock = statistics.median(ratios)
        print(f"  one clock reading per round trip: clocked/bare {clock:.3f} ({min(ratios):.3f} to {max(ratios):.3f})"
              + (", which alone exceeds the margin" if bench.missed > missed and clock > target.limit else ""))


def stream(bench: Bench, title: str, work: Work) -> None:
    receives = RECEIVES_PER_DEPTH * work.depth
    bench.race(f"{title}, depth {work.depth}, {receives} receives, {work.provider}", "/s",
               fabmark(work),
               {"bare loop": bare_loop(replace(work, depth=receives))}, at_least(0.95), bench.for_scale(work))


def rate(bench: Bench) -> None:
    for work in bench.works(8, 64):
        stream(bench, "Messages of 8 B", work)


def bandwidth(bench: Bench) -> None:
    for work in bench.works(MEBIBYTE, 16):
        stream(bench, "Messages of 1 MiB", work)


def tune(bench: Bench) -> None:
    for work in bench.works(8, 64):
        tools = contenders.tools(work)
        if "fabtests" not in tools:
            print(f"Best settings, {work.provider}: skipped, as fi_rdm_tagged_bw is not on PATH")
            continue
        winner = harness.result(f"bandwidth --tune -p {work.provider} -e rdm -s 8", timeout=600)["tune"][0]["flags"]

        def tuned(work: Work = work, winner: str = winner) -> float:
            return fabmark_row("bandwidth", contenders.flags(work), winner)["ops_per_second"]

        bench.race(f"Messages of 8 B with {winner}, {work.provider}", "/s", tuned,
                   {"fabtests": tools["fabtests"]}, at_least(1.25))


def run_file(work: Work, **entry: Any) -> dict[str, Any]:
    experiment = {"agents": 2, "provider": work.provider, "endpoint": "rdm", "duration": f"{work.seconds}s",
                  "traffic": [{"pattern": "flows", "flows": [{"from": 0, "to": 1}], "depth": work.depth, **entry}]}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "bench.yaml")
        path.write_text(json.dumps(experiment))
        return fabmark_row("run", path)


def experiment(bench: Bench) -> None:
    for work in bench.works(8, 64):
        bench.race(f"A plain flow from a file, {work.provider}", "/s",
                   lambda work=work: run_file(work, size=8)["ops_per_second"],
                   {"as a command": fabmark(work)}, at_least(0.98))


def rails(bench: Bench) -> None:
    for work in bench.works(8, 64, "tcp") + bench.works(MEBIBYTE, 16, "tcp"):
        bench.race(f"One rail through --rails, {work.size} B, {work.provider}", "/s", fabmark(work, "--rails 1"),
                   {"a plain run": fabmark(work)}, at_least(0.98))


def schedule(bench: Bench) -> None:
    mix = [{"op": "send", "size": 8, "weight": 3}, {"op": "send", "size": 64, "weight": 1}]
    for work in bench.works(8, 64):
        offered = round(statistics.median(fabmark(work)() for _ in range(3)) / 2)
        rows = [run_file(work, mix=mix, rate=f"{offered}/s", arrival="poisson") for _ in range(bench.options.pairs)]
        kept = [row["ops_per_second"] / offered for row in rows]
        response = statistics.median(row["latency"]["p50_ns"] for row in rows)
        print(f"A mix with Poisson arrivals at half the peak, {offered:,}/s, {work.provider}\n"
              f"  achieved/offered {statistics.median(kept):.3f} ({min(kept):.3f} to {max(kept):.3f}), "
              f"median response {response:,.0f} ns, {sum(row['ops']['dropped'] for row in rows):,} dropped   "
              f"{bench.verdict(statistics.median(kept), at_least(0.99))}")


def sst(bench: Bench) -> None:
    for work in bench.works(8, 0):
        words = f"sst --agents 2 --workload detect --row-size 8 -p {work.provider} -e rdm -D {work.seconds}"
        half = fabmark(work, "-o write")
        bench.race(f"Round trip of detect with two members, {work.provider}", "ns",
                   lambda words=words: fabmark_row(words)["latency"]["mean_ns"],
                   {"write ping-pong": lambda half=half: 2 * half()}, at_most(1.15))


def collective(bench: Bench) -> None:
    if not shutil.which("mpicc") or not shutil.which("ompi_info"):
        print("All-reduce: skipped, as it needs Open MPI and its mpicc (openmpi-bin and libopenmpi-dev)")
        return
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/mpi-allreduce"
        subprocess.run(["mpicc", "-O2", "-o", program, harness.SOURCE / "test/bench/mpi-allreduce.c"], check=True)
        for work in bench.works(8, 0, "shm tcp+rxm") + bench.works(4 * MEBIBYTE, 0, "shm tcp+rxm"):
            def ours(op: str, work: Work = work) -> Contender:
                words = f"collective --agents 2 --reduce -o {op} {contenders.flags(work)}"
                return lambda: fabmark_row(words)["collective"]["time_ns"]

            if work.provider not in contenders.OPEN_MPI_ROUTES:
                print(f"All-reduce, {work.provider}: skipped, as no way is known for Open MPI to use it")
                continue
            for_scale = {"by write-data": ours("write-data")}
            if work.provider == "shm":
                for_scale["MPI's own shm"] = contenders.open_mpi(work, program, "its own shared memory")
            bench.race(f"All-reduce of {work.size} B with its sums, two ranks, {work.provider}", "ns", ours("send"),
                       {"Open MPI": contenders.open_mpi(work, program, work.provider)}, at_most(1), for_scale)


def peak_memory(words: str) -> int:
    """In bytes, of the largest of fabmark's processes."""
    # A child's peak starts at its parent's size, so the parent must be smaller than this process may be by now.
    parent = ("import os, sys; _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0); "
              "print(usage.ru_maxrss); sys.exit(status != 0)")
    done = harness.run(words, "-p null -s 8 -w 0 --quiet", prefix=[sys.executable, "-S", "-c", parent], env=plugins.load("null"))
    return int(done.stdout.split()[-1]) * 1024


def memory(bench: Bench) -> None:
    print("Peak resident memory of the largest process, on the null provider")
    peaks = {power: peak_memory(f"bandwidth --time-ops -t 1024 -n {10 ** power}") for power in (5, 6, 7, 8)}
    for power, peak in peaks.items():
        print(f"  10^{power} samples {peak / MEBIBYTE:8.1f} MiB")
    print(f"  last/first {peaks[8] / peaks[5]:.3f}   {bench.verdict(peaks[8] / peaks[5], at_most(1.05))}")
    few, many = (peak_memory(f"bandwidth -n 100000 -q {endpoints}") for endpoints in (1000, 2000))
    print(f"  {(many - few) / 1000:,.0f} bytes for each further endpoint at depth 64, the provider's included")


def show_costs(bench: Bench, title: str, ends: list[Counter[str]], limits: tuple[int, ...] = ()) -> float:
    """The limits are the initiator's and the target's, in whole instructions."""
    verdicts = "; ".join(bench.verdict(round(end.total()), at_most(limit)) for end, limit in zip(ends, limits))
    print(f"  {title:34}{ends[0].total():7.1f}{ends[1].total():7.1f}   {verdicts}")
    for end in ends if bench.options.functions else []:
        print("     ", ", ".join(f"{name} {cost:.1f}" for name, cost in end.most_common(8) if cost >= 0.1))
    return sum(end.total() for end in ends)


def count(bench: Bench) -> None:
    print("Instructions of fabmark and its calls to libc, for each operation, at initiator and target")
    for title, words, limits in [
        ("streamed, injected", "bandwidth -s 8", (22, 35)),
        ("streamed, with completions", "bandwidth -s 8 --inject off", (36, 36)),
        ("streamed writes", "bandwidth -s 4KiB -o write", (37, 1)),
        ("with its latency recorded", "bandwidth -s 8 --inject off --time-ops", (79, 42)),
        ("a call, with its latency", "bandwidth -s 8 --pattern rpc", (335, 160)),
    ]:
        show_costs(bench, title, instructions.per_operation(words, 200_000), limits)
    replier, timer = instructions.arrival_to_reply()
    print(f"  {'from arrival to the next post':34}{timer:7.1f}{replier:7.1f}   {bench.verdict(replier, at_most(30))}")


def endpoints(bench: Bench) -> None:
    print("Instructions for each operation on a shared completion queue, at initiator and target")
    few, many = (show_costs(bench, f"{number} endpoints", instructions.per_operation(f"bandwidth -s 8 -q {number}", 500_000))
                 for number in (10, 1000))
    print(f"  1000/10 {many / few:.3f}   {bench.verdict(many / few, at_most(1.2))}")


def peers(bench: Bench) -> None:
    words = "bandwidth --endpoint-per thread -q"
    print("Many peers on one endpoint, on the null provider")
    show_costs(bench, "instructions with 1,000", instructions.per_operation(f"{words} 1000 -s 8", 500_000), (60, 60))
    few, many = (peak_memory(f"{words} {number} -n 100000") for number in (1000, 5000))
    each = (many - few) / 4000
    print(f"  {each:,.0f} bytes per further peer, the provider's included   {bench.verdict(each, at_most(8192))}")


ALL_TO_ALL = "bandwidth --pattern all-to-all -p tcp/rdm --timeout 120s"


def all_to_all_memory(flags: str) -> int:
    """In bytes, of all its processes while traffic flows. A page that several have is counted once."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), Run(ALL_TO_ALL, flags) as run:
        run.await_traffic()
        texts = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in (run.pid, *descendants(run.pid))]
    return 1024 * sum(int(line.split()[1]) for text in texts for line in text.splitlines() if line.startswith("Pss:"))


def mesh(bench: Bench) -> None:
    if harness.row("latency -p tcp/rdm -n 1 -w 0")["provider"] != "tcp":
        print("All-to-all: skipped, as it needs the tcp/rdm of libfabric 2")
        return
    print("All-to-all on tcp/rdm")
    shared, own = (all_to_all_memory(f"--agents 16 --endpoint-per {scope}") for scope in ("thread", "flow"))
    print(f"  16 agents: {shared / MEBIBYTE:,.0f} MiB, and {own / MEBIBYTE:,.0f} MiB with an endpoint per flow; "
          f"ratio {shared / own:.3f}   {bench.verdict(shared / own, at_most(0.25))}")
    status = harness.run(ALL_TO_ALL, "--agents 128 -s 8 -n 1270 -w 0", status=None, timeout=900).returncode
    print(f"  128 agents: exit status {status}   {bench.verdict(status, at_most(0))}")


def why_not(flags: str) -> str | None:
    return harness.row("latency -p shm -n 1 -w 0", flags, status=None)["reason"]


def gpu(bench: Bench) -> None:
    direct, staged = "--memory cuda:0", "--memory cuda:0 --staged"
    if reason := why_not(staged):
        print(f"GPU memory: skipped, as {reason}")
        return
    for work in bench.works(64 * MEBIBYTE, 4):
        work = replace(work, seconds=max(work.seconds, 1))
        bench.race(f"Staged messages of 64 MiB, against the slower of the two, {work.provider}", "/s", fabmark(work, staged),
                   {"the slower": lambda work=work: min(fabmark(work)(), contenders.gpu_copies(work))}, at_least(0.9))
    if reason := why_not(direct) or (None if shutil.which("fi_rdm_pingpong") else "fi_rdm_pingpong is not on PATH"):
        print(f"GPU memory against fabtests: skipped, as {reason}")
        return
    for work in bench.works(8, 0, "shm") + bench.works(MEBIBYTE, 16, "shm"):
        what, unit, target = ("Messages", "/s", at_least(1)) if work.depth else ("Mean half round trip", "ns", at_most(1.02))
        bench.race(f"{what}, {work.size} B in GPU memory, {work.provider}", unit, fabmark(work, direct),
                   {"fabtests": contenders.fabtests(work, "-D cuda -i 0")}, target)


SECTIONS: dict[str, Callable[[Bench], None]] = {
    section.__name__: section
    for section in (latency, rate, bandwidth, tune, experiment, rails, schedule, sst, collective, memory, count, endpoints, peers, mesh, gpu)}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--pairs", type=int, default=25, help="rounds for each ratio (default: 25)")
    parser.add_argument("--seconds", type=float, default=0.15, help="length of a run (default: 0.15)")
    parser.add_argument("--providers", type=lambda text: text.split(","), help="in place of each section's own")
    parser.add_argument("--cpus", type=lambda text: [int(cpu) for cpu in text.split(",")],
                        default=contenders.cpus()[:2], help="two CPUs, such as 2,3 (default: the first two)")
    parser.add_argument("--tools", action="store_true",
                        help="also run fi_pingpong, fabtests and ucx_perftest, where installed, for scale")
    parser.add_argument("--other", metavar="PROGRAM",
                        help="another build of fabmark, as one more contender in latency, rate and bandwidth")
    parser.add_argument("--other-flags", default="", metavar="FLAGS",
                        help="more flags for that build, as in --other-flags='--inject off'")
    parser.add_argument("--functions", action="store_true", help="break instruction counts down by function")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}")
    if len(set(options.cpus)) != 2 or options.pairs < 1:
        parser.error("it takes two CPUs and at least one pair")
    return options


def main() -> int:
    options = parse_arguments()
    os.sched_setaffinity(0, options.cpus)
    sys.stdout.reconfigure(line_buffering=True)
    bench = Bench(options)
    for name in options.sections or SECTIONS:
        SECTIONS[name](bench)
        print()
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
