"""Many agents on this machine. Run with -s to see the figures."""
import re
import time
from pathlib import Path

from harness import command, strict_json
from namespaces import Network
from processes import Background, alive, cpu_seconds

EXPERIMENT = """
agents: {agents}
provider: udp
iterations: {others}
warmup: 0
depth: 1
size: 64
traffic: [{{pattern: all-to-all}}]
"""


def leader_cost(host, agents):
    """The flows reported, and the leader's own CPU seconds and peak bytes."""
    Path("all.yaml").write_text(EXPERIMENT.format(agents=agents, others=agents - 1))
    peak, deadline = 0, time.monotonic() + 300
    with Background([*host.prefix, *command("run all.yaml --json result.json")]) as leader:
        while alive(leader.pid):
            assert time.monotonic() < deadline
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{leader.pid}/status").read_text()):
                peak = int(found[1]) << 10
            time.sleep(0.005)
        seconds = cpu_seconds(leader.pid)
        assert leader.wait() == 0, leader.stderr
    (row,) = strict_json(Path("result.json").read_text())["results"]
    assert len(row["flows"]) == agents * (agents - 1)
    print(f"{agents} agents, {len(row['flows'])} flows: {seconds:.2f} s, {peak / 2**20:.1f} MiB")
    return len(row["flows"]), seconds, peak


def test_the_leaders_cost_grows_no_faster_than_its_flows():
    with Network(1) as (host,):
        # Each flow takes two ports, and here all hosts are one.
        host.run(["sh", "-c", "echo 1024 65535 >/proc/sys/net/ipv4/ip_local_port_range"])
        few, few_seconds, few_bytes = leader_cost(host, 12)
        many, many_seconds, many_bytes = leader_cost(host, 128)
    assert many_seconds / many <= few_seconds / few
    assert many_bytes / many <= few_bytes / few
