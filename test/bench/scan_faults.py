"""Scans namespaces with one fault of each kind, and then healthy ones. Needs root and an idle machine.

    make bench-scan-faults [BENCH_FLAGS='--quick lossy-host weak-uplink']
"""
import argparse
import json
import os
import sys
import tempfile
import time
from contextlib import nullcontext
from typing import Callable, NamedTuple, Optional

from scan_cluster import add_leaf, busy_cpus, causes, cluster, lose_packets, scan

RATE = "100mbit"


def three_leaves(*uplinks: str) -> Callable:
    return lambda hosts: [add_leaf(f"leaf{index}", hosts[index::3], rate) for index, rate in enumerate(uplinks)]


class Case(NamedTuple):
    blamed: set
    plant: Callable = lambda hosts: None
    busy: bool = False
    starved: Optional[int] = None
    times: int = 1


CASES = {
    "slow-host": Case({"host 2 slow"}, lambda hosts: hosts[2].shape("90mbit")),
    "lossy-host": Case({"host 3 lossy"}, lambda hosts: lose_packets(hosts[3], 100)),
    "dead-host": Case({"host 4 dead"}, lambda hosts: hosts[4].filter("tcp sport != 7000 tcp dport != 7000 drop")),
    "slow-link": Case({"link 4>1 slow"}, lambda hosts: hosts[4].shape("30mbit", to=hosts[1])),
    "slow-uplink": Case({"cut 0,2,4 slow"}, lambda hosts: add_leaf("leaf", hosts[::2], "50mbit")),
    "weak-uplink": Case({"cut 1,4 slow under load"}, three_leaves("220mbit", "110mbit", "220mbit")),
    "oversubscribed": Case(set(), three_leaves("110mbit", "110mbit", "110mbit")),
    "busy-host": Case(set(), starved=3),
    "half-speed-busy": Case({"host 2 slow"}, lambda hosts: hosts[2].shape("50mbit"), busy=True),
    "healthy": Case(set(), times=5),
    "healthy-busy": Case(set(), busy=True, times=5),
}


def run(name: str, case: Case, flags: str) -> bool:
    began = time.monotonic()
    with cluster(6, RATE, case.starved) as hosts:
        case.plant(hosts)
        with busy_cpus() if case.busy else nullcontext():
            result = scan(hosts, "-p tcp --timeout 3s", flags, status=None, length="-t 8 -D 100ms")
    verdict, right = result["verdict"], causes(result) == case.blamed
    right &= case.starved is None or case.starved in [host["agent"] for host in verdict["inconclusive"]]
    print(f"{'pass' if right else 'FAIL'} {name:16} {time.monotonic() - began:3.0f} s  "
          f"blamed: {', '.join(sorted(causes(result))) or 'nothing'}; "
          f"inconclusive: {[host['agent'] for host in verdict['inconclusive']]}; "
          f"oversubscription: {[round(group['oversubscription'] or 0, 1) for group in verdict['groups']]}", flush=True)
    if not right:
        with tempfile.NamedTemporaryFile("w", prefix=f"{name}-", suffix=".json", delete=False) as file:
            json.dump(result, file)
        print(f"     its result is in {file.name}")
    return right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    options = parser.parse_args()
    # A quick scan need not meet a single pair.
    names = options.cases or [name for name in CASES if not (options.quick and name == "slow-link")]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CONFIG_HOME"] = folder
        outcomes = [run(name, CASES[name], "--quick" * options.quick)
                    for name in names for _ in range(CASES[name].times)]
    print(f"{sum(outcomes)} of {len(outcomes)} scans blamed exactly what was planted")
    return not all(outcomes)


if __name__ == "__main__":
    sys.exit(main())
