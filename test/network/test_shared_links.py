"""The rates of several flows, on shaped links that they share and that they do not."""
import json
from pathlib import Path

import pytest

import harness
from namespaces import Network
from servers import server_on, serving

FAST, SLOW = 100, 20  # Mb/s
PAYLOAD = 0.956  # Of a link's bits, with TCP and an MTU of 1500.
TRIES = 5


@pytest.fixture
def cluster():
    """What host 0 sends is fast, and what host 2 sends is slow."""
    with Network(4) as hosts, serving(server_on(host) for host in hosts) as servers:
        for host in hosts:
            host.run("ip link set eth0 gso_max_size 16000")
        hosts[0].shape(f"{FAST}mbit", burst="32kb")
        hosts[2].shape(f"{SLOW}mbit", burst="32kb")
        yield hosts[3].prefix, ",".join(server.host for server in servers)


def check(cluster, flows, words, expected, least=0.92):
    """`expected` gives Mb/s for each flow or, as one number, for their total."""
    prefix, hosts = cluster
    pairs = [dict(zip(("from", "to", "repeat"), flow)) for flow in flows]
    Path("flows.yaml").write_text(json.dumps({
        "provider": "tcp", "size": "64k", "depth": 32, "duration": "0.6s", "traffic": [{"pattern": "flows", "flows": pairs}]}))
    # A busy machine disturbs a reading now and then.
    for _ in range(TRIES):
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


def test_nor_does_the_slow_direction_of_one_shared_endpoint(cluster):
    # Credits that waited behind the slow direction's data would hold the fast one to its pace.
    # TCP's own acknowledgements cross the slow link too, which costs some of the speed anyway.
    check(cluster, [(0, 2), (2, 0)], "-e rdm --endpoint-per thread --receives 32", [FAST, SLOW], least=0.5)


def test_reads_both_ways_say_that_they_share_a_connection(cluster):
    check(cluster, [(0, 2), (2, 0)], "-e rdm -o read --endpoint-per flow", [SLOW, FAST], least=0.4)
    prefix, hosts = cluster
    rows = harness.result("run flows.yaml -e rdm -o read,send -D 50ms -t 2 --hosts", hosts, prefix=prefix)["results"]
    assert "--endpoint-per flow" in harness.notices(rows[0])["two-way-endpoint"]
    assert "two-way-endpoint" not in harness.notices(rows[1])


@pytest.mark.parametrize("words", ["--choice random", "--rate 400Mb/s --backlog 2"])
def test_a_slow_peer_does_not_lower_a_healthy_one_on_its_endpoint(cluster, words):
    check(cluster, [(1, 0), (1, 2)], f"-e rdm -o read {words}", [FAST, SLOW])


@pytest.mark.parametrize("words", ["-o send -n 100", "-o write", "-o send -e rdm"])
def test_flows_that_share_a_link_add_up_to_it(cluster, words):
    check(cluster, [(0, 1), (0, 3)], words, [FAST])


def test_a_flow_that_drains_alone_does_not_raise_the_total(cluster):
    # With four endpoints the first reader takes four fifths of the link, and finishes first.
    check(cluster, [(1, 0, 4), (3, 0, 1)], "-o read -n 120 -t 4", [FAST])
