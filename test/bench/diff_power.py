#!/usr/bin/env python3
"""Measures how often `fabmark diff` cries wolf, and how often it catches a link slowed by 10%.

Each rerun, unchanged or slowed, is compared with the last unchanged run before it. The link joins
two network namespaces, so this needs root. With --unshaped it is as fast as the CPUs are, and as
unsteady, and only the false alarms are counted.
"""
import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import harness
from namespaces import Host, Network
from servers import server_on

# With six repeats, a single disturbed one can hide a change; ten outvote two.
MEASUREMENT = "bandwidth -p tcp -s 64KiB -t 16 --repeat 10 -D 130ms -w 20ms"
LINK_MBIT = 200

# Whether diff saw a regression, and the change that it reported.
Outcome = tuple[bool, float]


def measure(client: Host, server: str, mbit: int | None, output: Path) -> Path:
    if mbit:
        client.shape(f"{mbit}mbit", burst="256kb")
    harness.run(MEASUREMENT, server, "--json", output, prefix=client.prefix)
    return output


def diff(old: Path, new: Path) -> Outcome:
    done = harness.run("diff", old, new, "--json -", status=None)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)
    return done.returncode == 3, json.loads(done.stdout)["cases"][0]["change"]


def summarise(name: str, outcomes: list[Outcome], expected: bool) -> bool:
    """Whether at most one in twenty was wrong."""
    alarms, changes = zip(*outcomes)
    print(f"{name}: {sum(alarms)} regressions in {len(alarms)} reruns; "
          f"changes from {min(changes):+.1%} to {max(changes):+.1%}")
    return sum(alarm != expected for alarm in alarms) <= len(alarms) / 20


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reruns", type=int, default=40, help="unchanged ones; half as many are slowed")
    parser.add_argument("--unshaped", action="store_true")
    options = parser.parse_args()
    print(MEASUREMENT, flush=True)
    mbit = None if options.unshaped else LINK_MBIT
    unchanged: list[Outcome] = []
    slowed: list[Outcome] = []
    with tempfile.TemporaryDirectory() as folder, Network(2) as (client, far), server_on(far) as server:
        old = measure(client, server.host, mbit, Path(folder, "first.json"))
        for rerun in range(options.reruns):
            if mbit and rerun % 2 == 0:
                slowed.append(diff(old, measure(client, server.host, mbit * 9 // 10, Path(folder, "slow.json"))))
            new = measure(client, server.host, mbit, Path(folder, f"{rerun}.json"))
            unchanged.append(diff(old, new))
            old = new
    series = ("unchanged", unchanged, False), ("slowed by 10%", slowed, True)
    return 0 if all([summarise(*each) for each in series if each[1]]) else 1


if __name__ == "__main__":
    sys.exit(main())
