"""The rates of several flows, on shaped links that they share and that they do not."""
import json
from pathlib import Path

import pytest

import harness
from namespaces import Network
from servers import server_on, serving

FAST, SLOW = 100, 20  # Mb/s
PAYLOAD = 0.956  # Of a link's bits, with TCP and an MTU of 1500.


@pytest.fixture
def cluster():
    """What host 0 sends is fast, and what host 2 sends is slow."""
    with Network(4) as hosts, serving(server_on(host) for host in hosts) as servers:
        for host in hosts:
            host.run("ip link set eth0 gso_max_size 16000")
        hosts[0].shape(f"{FAST}mbit", burst="32kb")
        hosts[2].shape(f"{SLOW}mbit", burst="32kb")
        yield hosts[3].prefix, ",".join(server.host for server in servers)


def check(cluster, flows, words, expected, least=0.92, tries=5):
    """`expected` gives Mb/s for each flow or, as one number, for their total."""
    prefix, hosts = cluster
    pairs = [dict(zip(("from", "to", "repeat"), flow)) for flow in flows]
    Path("flows.yaml").write_text(json.dumps({
        "provider": "tcp", "size": "64k", "depth": 32, "duration": "0.6s", "traffic": [{"pattern": "flows", "flows": pairs}]}))
    # A busy machine disturbs a reading now and then.
    for _ in range(tries):
        row = harness.row("run flows.yaml --hosts", hosts, words, prefix=prefix)
        rates = [8e-6 * flow["bytes_per_second"] for flow in row["flows"]]
        assert 8e-6 * row["bytes_per_second"] == pytest.approx(sum(rates))
        found = rates if len(expected) > 1 else [sum(rates)]
        if all(least * PAYLOAD * speed <= rate <= 1.02 * speed for rate, speed in zip(found, expected)):
            return
    pytest.fail(f"{rates} Mb/s on links of {expected}")


@pytest.mark.parametrize("words", ["-o send", "-o write -n 100"])
def test_a_slow_pair_does_not_lower_a_healthy_one(cluster, words):
    check(cluster, [(0, 1), (2, 3)], words, [FAST, SLOW])


def test_nor_does_it_when_one_thread_reads_from_both(cluster):
    check(cluster, [(1, 0), (1, 2)], "-o read", [FAST, SLOW])


@pytest.mark.parametrize("words, expected", [
    ("-s 16k --endpoint-per thread --receives 128", [FAST, SLOW]), ("-t 8", [FAST, SLOW]), ("-o read", [SLOW, FAST])])
def test_nor_does_the_slow_direction_between_two_agents(cluster, words, expected):
    # Credits or read requests that waited behind the slow direction's data would hold the fast one to its pace.
    # TCP's own acknowledgements cross the slow link too, which costs a varying part of the speed.
    check(cluster, [(0, 2), (2, 0)], f"-e rdm {words}", expected, least=0.5, tries=15)


def test_reads_both_ways_say_how_they_use_endpoints(cluster):
    prefix, hosts = cluster
    Path("x.yaml").write_text("{provider: tcp/rdm, size: 1k, iterations: 20, warmup: 0, verify: true, traffic: ["
                              "{pattern: all-to-all}, {pattern: all-to-all, op: read}, "
                              "{pattern: all-to-all, op: read, endpoint-per: thread}]}")
    rows = harness.result("run x.yaml --hosts", hosts, prefix=prefix)["results"]
    assert [row["ops"]["completed"] for row in rows] == [80] * 3
    assert [(row["ends"][0]["endpoints"], row["ends"][0]["control_endpoints"]) for row in rows] == [(2, 1), (2, 0), (2, 1)]
    assert [set(harness.notices(row)) & {"endpoint-per-direction", "two-way-endpoint"} for row in rows] == [
        set(), {"endpoint-per-direction"}, {"two-way-endpoint"}]


@pytest.mark.parametrize("words", ["--choice random", "--rate 400Mb/s --backlog 2"])
def test_a_slow_peer_does_not_lower_a_healthy_one_on_its_endpoint(cluster, words):
    check(cluster, [(1, 0), (1, 2)], f"-e rdm -o read {words}", [FAST, SLOW])


@pytest.mark.parametrize("words", ["-o send -n 100", "-o write", "-o send -e rdm"])
def test_flows_that_share_a_link_add_up_to_it(cluster, words):
    check(cluster, [(0, 1), (0, 3)], words, [FAST])


def test_a_flow_that_drains_alone_does_not_raise_the_total(cluster):
    # With four endpoints the first reader takes four fifths of the link, and finishes first.
    check(cluster, [(1, 0, 4), (3, 0, 1)], "-o read -n 120 -t 4", [FAST])
