#!/usr/bin/env python3
"""Measures how often `fabmark diff` cries wolf, and how often it catches a link slowed by 10%.

Each trial measures twice, afresh, and compares the two results. It needs root, for the two
network namespaces. With --unshaped, the link is as fast as the CPUs are, and as unsteady.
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

MEASUREMENT = "bandwidth -p tcp -s 64KiB -t 4 --repeat 6 -D 80ms -w 20ms"
LINK_MBIT = 1000


def trial(client: Host, server: str, rates: tuple[int, int] | None, folder: Path) -> tuple[bool, float]:
    """Whether diff saw a regression, and the change that it reported."""
    old, new = folder / "old.json", folder / "new.json"
    for index, output in enumerate((old, new)):
        if rates:
            client.shape(f"{rates[index]}mbit")
        harness.run(MEASUREMENT, server, "--json", output, prefix=client.prefix)
    done = harness.run("diff", old, new, "--json -", status=None)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)
    return done.returncode == 3, json.loads(done.stdout)["cases"][0]["change"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unchanged", type=int, default=40, metavar="TRIALS")
    parser.add_argument("--slowed", type=int, default=20, metavar="TRIALS")
    parser.add_argument("--unshaped", type=int, default=0, metavar="TRIALS")
    options = parser.parse_args()
    series = (("unshaped and unchanged", options.unshaped, None, False),
              ("unchanged", options.unchanged, (LINK_MBIT, LINK_MBIT), False),
              ("slowed by 10%", options.slowed, (LINK_MBIT, LINK_MBIT * 9 // 10), True))
    passed = True
    with tempfile.TemporaryDirectory() as folder, Network(2) as (client, far), server_on(far) as server:
        for name, count, rates, expected in series:
            outcomes = [trial(client, server.host, rates, Path(folder)) for _ in range(count)]
            if not outcomes:
                continue
            alarms, changes = zip(*outcomes)
            print(f"{name}: {sum(alarms)} regressions in {count} trials; "
                  f"changes from {min(changes):+.1%} to {max(changes):+.1%}", flush=True)
            passed &= sum(alarm != expected for alarm in alarms) <= count / 20
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
