"""A ring all-reduce runs at its slowest link, and names it."""
from pathlib import Path

import pytest

import harness
from namespaces import Network
from servers import server_on, serving

FAST, SLOW = "60mbit", "20mbit"
ALL_REDUCE = "collective -p tcp -s 1MiB -w 1ms -D 600ms"
TRIES = 3


@pytest.fixture
def cluster():
    with Network(4) as hosts, serving(server_on(host) for host in hosts) as servers:
        for host in hosts:
            host.shape(FAST)
            # BBR's window is too small once acknowledgements queue behind the receiver's own data.
            host.run("tee /proc/sys/net/ipv4/tcp_congestion_control", "reno")

        def row(words, ranks=range(4)):
            return harness.row(words, "--hosts", ",".join(servers[i].host for i in ranks), prefix=hosts[0].prefix)

        yield hosts, row


def all_reduce_at_the_rate_of(pair, row):
    ours = flow = 0
    # A busy machine can only lower a reading, so each side's best is compared.
    for _ in range(TRIES):
        flow = max(flow, row("bandwidth -p tcp -s 16k -t 16 -w 100ms -D 500ms", pair)["bytes_per_second"])
        done = row(ALL_REDUCE)
        ours = max(ours, done["collective"]["busbw_bytes_per_second"])
        if ours == pytest.approx(flow, rel=0.05):
            break
    print(f"busbw {8e-6 * ours:.2f} Mb/s, one flow {8e-6 * flow:.2f} Mb/s")
    assert ours == pytest.approx(flow, rel=0.05)
    return done


def test_on_equal_links_busbw_is_the_rate_of_one_flow_and_no_link_is_named(cluster):
    figures = all_reduce_at_the_rate_of((0, 1), cluster[1])["collective"]
    assert figures["slowest_link"] is None
    assert cluster[1]("collective -p tcp --collective broadcast -s 512k -n 2 -w 0")["collective"]["slowest_link"] is None
    # A veth claims 10 Gb/s.
    assert figures["busbw_link_share"] == pytest.approx(8 * figures["busbw_bytes_per_second"] / 10e9)


def test_one_slow_link_sets_the_pace_and_is_named(cluster):
    hosts, row = cluster
    hosts[2].shape(SLOW)
    done = all_reduce_at_the_rate_of((2, 3), row)
    link = done["collective"]["slowest_link"]
    assert (link["from"], link["to"]) == (2, 3) and hosts[2].address in link["from_host"]
    assert done["slowest_host"] == 2
    assert row("bandwidth -p tcp --pattern ring -s 16k -t 8 -w 50ms -D 200ms")["slowest_host"] == 2


def test_a_rank_that_waits_for_a_slow_link_is_not_taken_for_dead(cluster):
    """Rank 2 holds rank 0's chunks for longer than the timeout, until rank 1's block is in."""
    hosts, row = cluster
    for host in hosts:
        host.unshape()
    hosts[1].shape("10mbit", to=hosts[2])
    done = row("collective -p tcp --collective all-gather --algorithm pairwise -s 9M -n 1 -w 0 --timeout 2s", range(3))
    assert done["collective"]["time_ns"] > 2.2e9


def test_a_bisection_crosses_the_switches_of_a_file(cluster):
    Path("topology.conf").write_text("SwitchName=a Nodes=node[0,2]\nSwitchName=b Nodes=node[1,3]\nSwitchName=top Switches=a,b\n")
    done = cluster[1]("bandwidth -p tcp --pattern bisection -b -s 1k -n 10 -w 0 --switches topology.conf")
    assert [(flow["from"], flow["to"]) for flow in done["flows"]] == [(0, 1), (2, 3), (1, 0), (3, 2)]
