"""A failure between two hosts names what is wrong with the path, from probes at both ends."""
import signal

import pytest

import harness
from namespaces import Network
from processes import Background, wait_for
from servers import server_on


@pytest.fixture
def pair():
    with Network(2) as (near, far), server_on(far) as server:
        yield near, far, server


def failure(near, server, *args):
    row = harness.row("bandwidth -w 0 -D 50ms --timeout 1s", server.host, *args, prefix=near.prefix, status=1)
    assert ("firewall" in row["reason"]) == (row["diagnosis"]["cause"] == "firewall"), row["reason"]
    assert ("--timeout" in row["reason"]) == (row["diagnosis"]["cause"] == "slow-link"), row["reason"]
    return row["diagnosis"]["cause"], row["reason"]


def lose_packets_over(size, near, far):
    for host in near, far:
        host.run("ip link set eth0 gso_max_segs 1")
        host.filter(f"meta length > {size} drop")


@pytest.mark.parametrize("flags, size", [("-p tcp", 1400), ("-p udp -s 1400", 1203)])
def test_an_mtu_black_hole_is_measured(pair, flags, size):
    near, far, server = pair
    lose_packets_over(size, near, far)
    cause, reason = failure(near, server, flags)
    assert cause == "path-mtu" and f"is {size} bytes" in reason
    assert "1500 on eth0 of agent 0" in reason and f"1500 on eth0 of {server.host}" in reason


def test_further_failures_on_a_faulty_path_reuse_its_probes(pair):
    near, far, server = pair
    lose_packets_over(1200, near, far)
    rows = harness.result("bandwidth -p udp -s 1300,1400 -w 0 -D 50ms --timeout 1s", server.host,
                          prefix=near.prefix, status=1)["results"]
    assert [row["diagnosis"]["cause"] for row in rows] == ["path-mtu"] * 2
    # The far host opens TCP connections only to probe, 8 at a time.
    assert int(far.run("nstat -asz TcpActiveOpens").split()[-2]) == 8


@pytest.mark.parametrize("verdict, seen", [("drop", "gets no answer"), ("reject with tcp reset", "is rejected")])
def test_a_firewall_is_named_when_it_stops_plain_tcp(pair, verdict, seen):
    near, far, server = pair
    far.filter(f"tcp dport != {server.port} tcp flags syn / syn,ack {verdict}")
    cause, reason = failure(near, server, "-p tcp/msg")
    assert cause == "firewall" and f"plain TCP to {far.address} {seen}" in reason


def test_a_firewall_is_not_blamed_for_other_ports_than_those_that_data_uses(pair):
    near, far, server = pair
    far.filter(f"tcp dport != {server.port} tcp flags syn / syn,ack reject with tcp reset")
    row = harness.row("latency -p tcp/msg --timeout 1s", server.host, prefix=near.prefix, status=1,
                      env={"FI_TCP_PORT_LOW_RANGE": "5000", "FI_TCP_PORT_HIGH_RANGE": "5100"})
    assert row["diagnosis"]["cause"] is None and f"plain TCP to {far.address} is rejected" in row["reason"]


def add_second_network(near, far):
    near.run(f"ip link add eth1 type veth peer name eth1 netns {far.pid}")
    for index, host in enumerate((near, far), 1):
        host.run("ip -batch -", f"address add 10.78.0.{index}/24 dev eth1\nlink set eth1 up\n")
    wait_for(lambda: all("state UP" in host.run("ip link show eth1") for host in (near, far)), "the link")


def test_a_dead_data_network_is_told_from_a_firewall(pair):
    near, far, server = pair
    add_second_network(near, far)
    far.run("ip link set eth1 arp off")
    cause, reason = failure(near, server, "-p tcp -d eth1")
    assert cause == "no-neighbour" and "10.78.0.2 (eth1)" in reason
    assert far.address in reason.split("while control used")[1]


def test_a_longer_timeout_is_advised_for_a_link_that_is_only_slow(pair):
    near, far, server = pair
    near.run("ip link set eth0 gso_max_segs 1")
    near.shape("4mbit", burst="4kb")
    cause, reason = failure(near, server, "-p tcp -s 8M -t 1")
    assert cause == "slow-link" and "was still carrying" in reason


def test_ctrl_c_during_the_probes_still_gives_the_result(pair, tmp_path):
    near, far, server = pair
    far.filter(f"tcp dport {server.port} accept", "drop")
    words = harness.command("latency -p tcp/msg --timeout 1s --json", tmp_path / "result.json", server.host)
    with Background([*near.prefix, *words]) as leader:
        wait_for(lambda: far.run("ss -Hlun"), "the far end to listen for probes")
        leader.process.send_signal(signal.SIGINT)
        leader.wait()
    (row,) = harness.strict_json((tmp_path / "result.json").read_text())["results"]
    assert row["status"] == "failed" and all(end["resources"] for end in row["diagnosis"]["ends"])
