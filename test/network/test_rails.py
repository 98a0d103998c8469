"""Several cards of each host at once, on shaped links."""
import itertools
import json
import re
from pathlib import Path

import pytest

import harness
from namespaces import Network
from runs import Run
from servers import server_on, serving

SPEEDS = {"rail0": 40, "rail1": 60, "rail2": 80, "rail3": 100}  # Mb/s
PAYLOAD = 0.956  # Of a link's bits, with TCP and an MTU of 1500.
STREAM = "-p tcp/msg -s 16k -t 8 -w 100ms -D 400ms"
BRIEF = "-p tcp/msg -s 1k -w 1ms -D 20ms"
TRIES = 5


def plug_rails(hosts, names):
    for host in hosts:
        host.answer_arp_only_for_own_card()
        for number, name in enumerate(names):
            host.plug(name, f"10.78.{number}.{host.index + 1}/24")
            host.run(f"ip link set {name} gso_max_size 16000")


def bucket(megabits):
    return f"root tbf rate {megabits}mbit burst 32kb latency 50ms"


class Cluster:
    """Control runs on eth0."""

    def __init__(self, hosts, servers):
        self.hosts = hosts
        self.words = "--hosts " + ",".join(server.host for server in servers)
        self.options = {"prefix": hosts[0].prefix}

    def result(self, *words):
        return harness.result(*words, self.words, **self.options)

    def row(self, *words):
        return harness.row(*words, self.words, **self.options)


@pytest.fixture
def cluster(request):
    with Network(getattr(request, "param", 2)) as hosts:
        plug_rails(hosts, SPEEDS)
        with serving(server_on(host) for host in hosts) as servers:
            yield Cluster(hosts, servers)


def drop(host, rail):
    host.run("nft -f -", "table inet cut {\nchain rules {\ntype filter hook input priority 0\n"
                         f'iifname "{rail}" drop\n}}\n}}\n')


def statuses(row):
    return {rail["device"]: rail["status"] for rail in row["rails"]}


def test_each_rail_carries_what_it_does_alone(cluster):
    for name, megabits in SPEEDS.items():
        cluster.hosts[0].run(f"tc qdisc add dev {name} {bucket(megabits)}")
    # A busy machine disturbs a reading now and then.
    for _ in range(TRIES):
        row = cluster.row("bandwidth --rails all", STREAM)
        together, alone = ([8e-6 * rail[key] for rail in row["rails"]]
                           for key in ("bytes_per_second", "alone_bytes_per_second"))
        assert 8e-6 * row["bytes_per_second"] == pytest.approx(sum(together))
        if together == pytest.approx(alone, rel=0.03) and \
                alone == pytest.approx([PAYLOAD * speed for speed in SPEEDS.values()], rel=0.03):
            break
    else:
        pytest.fail(f"{together} Mb/s together and {alone} alone")
    assert [(end["agent"], end["device"], end["path"]["status"]) for end in row["ends"]] == [
        (agent, name, "proved") for name in SPEEDS for agent in (0, 1)]
    assert "eth0 (the management network)" in harness.notices(row)["rails-left-out"]
    assert "rails-share-limit" not in harness.notices(row)


def test_calls_on_rails_add_up(cluster):
    row = cluster.row("bandwidth --pattern rpc --rails rail0,rail1 -p tcp/msg -s 64 --reply-size 4k -n 200 -w 0 --verify")
    assert [rail["status"] for rail in row["rails"]] == ["ok"] * 2
    assert (row["latency"]["count"], row["verified_bytes"]) == (200, 200 * (64 + 4096))
    assert row["reply_bytes_per_second"] == pytest.approx(4096 * row["ops_per_second"])
    assert [end["path"]["status"] for end in row["ends"]] == ["proved"] * 4


def test_two_rails_behind_one_trunk_share_a_limit(cluster):
    switch = cluster.hosts[0].switch
    switch.run("ip -batch -", "link add bridge1 up type bridge\n"
                              "link add near master bridge1 up type veth peer name far\n"
                              "link set far master bridge0 up\n"
                              "link set rail0-0 master bridge1\nlink set rail1-0 master bridge1\n")
    switch.run(f"tc qdisc add dev near {bucket(80)}")
    cluster.hosts[0].run(f"tc qdisc add dev rail2 {bucket(40)}")
    row = cluster.row("bandwidth --rails rail0,rail1,rail2", STREAM)
    assert 8e-6 * sum(rail["bytes_per_second"] for rail in row["rails"][:2]) < 1.02 * 80
    assert re.search(r"so rail[01].* share a limit", harness.notices(row)["rails-share-limit"])


def test_rails_that_are_down_or_silent_cost_only_themselves(cluster):
    cluster.hosts[1].run("ip link set rail1 down")
    drop(cluster.hosts[1], "rail2")
    done = harness.run("bandwidth --rails all --json result.json", BRIEF, cluster.words, status=1,
                       **cluster.options)
    assert "rail rail1 failed, so the figures cover only 2 of 4 rails" in done.stderr
    (row,) = json.loads(Path("result.json").read_text())["results"]
    assert statuses(row) == {"rail0": "ok", "rail1": "failed", "rail2": "failed", "rail3": "ok"}
    assert "down" in row["rails"][1]["reason"] and "no answer" in row["rails"][2]["reason"]
    assert re.search(r"rail1 .*failed", done.stdout) and {end["rail"] for end in row["ends"]} == {0, 3}


def test_a_rail_that_dies_in_the_run_is_left_out_of_every_figure(cluster):
    words = "bandwidth --rails 2 -p tcp/msg -s 1k --rate 1000/s --timeout 1s"
    with Run(words, cluster.words, duration="1s", **cluster.options) as run:
        run.await_traffic()
        drop(cluster.hosts[1], "rail0")
        assert run.wait() == 1, run.stderr
    (row,) = run.result()["results"]
    assert statuses(row) == {"rail0": "failed", "rail1": "ok"} and row["status"] == "ok"
    assert "rail0" in harness.notices(row)["rail-failed"]
    assert row["ops"]["offered"] == row["ops"]["received"] == pytest.approx(1000, abs=2)


def test_a_rail_that_dies_before_its_turn_alone_fails_the_run(cluster):
    # Once a payload has crossed rail1, it takes no new connection.
    cluster.hosts[1].run("nft -f -", "table inet cut {\nset seen { type ipv4_addr; flags dynamic; }\n"
                                     "chain rules {\ntype filter hook input priority 0\n"
                                     'iifname "rail1" meta length > 1000 add @seen { ip saddr }\n'
                                     "ip saddr @seen tcp flags == syn drop\n}\n}\n")
    done = harness.run("bandwidth --rails 2 --timeout 1s --json result.json", BRIEF, cluster.words, status=1,
                       **cluster.options)
    (row,) = json.loads(Path("result.json").read_text())["results"]
    assert "rail rail1 could not be measured alone" in done.stderr and row["status"] == "ok"
    assert [rail["alone_bytes_per_second"] is None for rail in row["rails"]] == [False, True]


@pytest.mark.parametrize("cluster", [3], indirect=True)
def test_any_pattern_runs_on_rails(cluster):
    Path("x.yaml").write_text("{rails: 2, sweep: {pattern: [all-to-all, incast]}}")
    rows = cluster.result("run x.yaml -p tcp/msg -s 4k -w 1ms -n 101 --verify")["results"]
    assert [(len(row["ends"]), len(row["flows"]), row["ops"]["completed"]) for row in rows] == [(6, 6, 303), (6, 2, 202)]
    for row, breakdown in itertools.product(rows, ("rails", "flows")):
        assert sum(each["bytes_per_second"] for each in row[breakdown]) == pytest.approx(row["bytes_per_second"])


def test_a_rail_whose_data_crossed_another_card_says_so():
    # With two cards on one subnet, the kernel sends through the first.
    with Network(2) as hosts:
        for host in hosts:
            host.plug("eth1", f"10.77.0.{host.index + 11}/24")
        with serving(server_on(host) for host in hosts) as servers:
            cluster = Cluster(hosts, servers)
            table = harness.run("bandwidth --rails all", BRIEF, cluster.words, **cluster.options).stdout
    assert re.search(r"eth1 +crossed eth0", table)


def test_load_shares_its_rate_by_what_each_rail_can_carry(cluster):
    for name, megabits in (("rail0", 20), ("rail1", 100)):
        cluster.hosts[0].run(f"tc qdisc add dev {name} {bucket(megabits)}")
    saturation, half, _ = cluster.result("load --rails rail0,rail1 --steps 2", STREAM)["results"]
    assert half["offered_per_second"] == pytest.approx(saturation["ops_per_second"] / 2)
    slow, fast = (rail["ops_per_second"] for rail in half["rails"])
    assert fast > 2 * slow


def test_compare_streams_on_all_rails_and_times_one(cluster):
    rows = cluster.result("compare --rails 2 -p tcp/msg --repeat 1 -D 20ms -w 1ms")["results"]
    assert [(row["name"], len(row["rails"])) for row in rows] == [("latency", 1), ("rate", 2), ("bandwidth", 2)]


def test_the_rails_of_a_collective_share_its_buffer_and_wait_for_the_slowest(cluster):
    for host in cluster.hosts:
        host.run(f"tc qdisc add dev rail0 {bucket(SPEEDS['rail0'])}")
    small, large = cluster.result("collective --rails rail0,rail1 -p tcp/msg -s 4,1M -n 2 -w 0 --verify")["results"]
    assert (small["verified_bytes"], large["verified_bytes"]) == (2 * 2 * 4, 2 * 2 << 20)
    assert large["collective"]["iterations"] == large["latency"]["count"] == 2
    # The bucket lets its first 32 KiB through at once.
    assert large["latency"]["min_ns"] >= 8e3 * ((512 - 32) << 10) / SPEEDS["rail0"]
    slow, fast = (rail["bytes_per_second"] for rail in large["rails"] if rail["status"] == "ok")
    assert slow == pytest.approx(fast, rel=0.1)


def test_a_collective_adds_up_its_rails_and_names_the_slow_one(cluster):
    for host, rail in itertools.product(cluster.hosts, ["rail0", "rail1"]):
        host.run(f"tc qdisc add dev {rail} {bucket(20 if (host.index, rail) == (1, 'rail1') else 60)}")
    # A busy machine disturbs a reading now and then.
    for _ in range(TRIES):
        figures = cluster.row("collective --rails rail0,rail1 -p tcp/msg -s 1MiB -n 2 -w 1ms")["collective"]
        if 8e-6 * figures["busbw_bytes_per_second"] > 0.9 * 2 * 20 * PAYLOAD:
            break
    assert 8e-6 * figures["busbw_bytes_per_second"] == pytest.approx(2 * 20 * PAYLOAD, rel=0.1)
    assert [figures["slowest_link"][key] for key in ("from", "to", "rail")] == [1, 0, "rail1"]
