"""Many agents on this machine. To see the figures, or try other sizes and patterns:

    FABMARK_SCALE='all-to-all 12 32 64 128' make check-cluster PYTEST_FLAGS='-s -k cost'
"""
import os
import re
import time
from pathlib import Path

from harness import command, result, strict_json
from namespaces import Network
from processes import Background, alive

# All-to-all among 128 agents takes too long for every run of the tests.
PATTERN, *SIZES = os.environ.get("FABMARK_SCALE", "outcast 12 128").split()
EXPERIMENT = """
agents: {agents}
provider: udp
iterations: {others}
warmup: 0
depth: 1
size: 64
traffic: [{{pattern: {pattern}}}]
"""


def leader_cost(host, agents):
    """The leader's own CPU seconds and peak bytes, for each flow that it reports."""
    Path("many.yaml").write_text(EXPERIMENT.format(agents=agents, others=agents - 1, pattern=PATTERN))
    peak, deadline = 0, time.monotonic() + 300
    with Background([*host.prefix, *command("run many.yaml --json result.json")]) as leader:
        while alive(leader.pid):
            assert time.monotonic() < deadline
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{leader.pid}/status").read_text()):
                peak = int(found[1]) << 10
            time.sleep(0.005)
        seconds = int(Path(f"/proc/{leader.pid}/schedstat").read_text().split()[0]) / 1e9
        assert leader.wait() == 0, leader.stderr
    document = strict_json(Path("result.json").read_text())
    flows = len(document["results"][0]["flows"])
    assert len(document["agents"]) == agents and flows >= agents - 1
    print(f"{agents} agents, {flows} flows: {seconds:.3f} s, {peak / 2**20:.1f} MiB")
    return seconds / flows, peak / flows


def test_the_leaders_cost_grows_no_faster_than_its_flows():
    with Network(1) as (host,):
        (few_seconds, few_bytes), *more = (leader_cost(host, int(size)) for size in SIZES)
    for seconds, size in more:
        # CPU time is noisy among so many processes. Growth with the square would show as 11 times.
        assert seconds <= 3 * few_seconds and size <= few_bytes


def test_a_lack_of_ports_is_named():
    with Network(1) as (host,):
        host.run("tee /proc/sys/net/ipv4/ip_local_port_range", "40000 40009")
        document = result("bandwidth -p udp,tcp -s 64 --endpoints 16 -n 10 -w 0", prefix=host.prefix, status=1)
    assert ["ip_local_port_range" in row["reason"] for row in document["results"]] == [True, True]
