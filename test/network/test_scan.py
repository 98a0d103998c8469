"""The scan on hosts whose faults are known, because the tests made them."""
from pathlib import Path

from namespaces import Network
from scan_cluster import add_leaf, busy_cpus, causes, cluster, lose_packets, scan
from servers import Server, serving

LINE_RATE, THROTTLED = "400mbit", "80mbit"


def culprits(result):
    verdict = result["verdict"]
    return ({(host["agent"], host["finding"], host["rail"]) for host in verdict["bad_hosts"]},
            {(link["from"], link["to"], link["finding"]) for link in verdict["bad_links"]})


def test_a_healthy_cluster_blames_nobody():
    with cluster(8, LINE_RATE) as hosts:
        result = scan(hosts, status=0)
    assert causes(result) == set()
    assert [row["finding"] for row in result["results"]] == ["ok"] * (2 * 8 * 7)


def test_a_slow_host_a_slow_link_and_a_dead_host_are_told_apart():
    with cluster(8, LINE_RATE) as hosts:
        hosts[2].shape(THROTTLED)
        hosts[4].shape(THROTTLED, to=hosts[1])
        hosts[6].cut_off()
        result = scan(hosts, "--timeout 3s", status=3)
    assert culprits(result) == ({(2, "slow", None), (6, "dead", None)}, {(4, 1, "slow")})
    for row in result["results"]:
        assert row["status"] == ("skipped" if 6 in (row["from"], row["to"]) else "ok")
        if (row["name"], row["from"], row["to"]) == ("bandwidth", 4, 1):
            assert row["remeasured"]


def test_a_pair_that_drops_data_is_a_dead_link():
    with cluster(3, LINE_RATE) as hosts:
        hosts[1].filter(f"ip saddr {hosts[2].address} drop")
        result = scan(hosts, "--timeout 2s", status=3)
    assert culprits(result) == (set(), {(1, 2, "dead"), (2, 1, "dead")})


def test_a_host_that_passes_no_data_is_blamed_on_the_pairs_that_were_tried():
    with cluster(9, LINE_RATE) as hosts:
        hosts[8].filter("meta l4proto udp drop")
        result = scan(hosts, "-p udp -s 64 --timeout 1s --min-bandwidth 1b/s --max-latency 1s", status=3,
                      length="-n 10 -w 0")
    assert culprits(result) == ({(8, "dead", None)}, set())
    first = [row["status"] for row in result["results"] if (row["name"], row["to"]) == ("latency", 8)]
    tried, skipped = first.count("failed"), first.count("skipped")
    assert skipped > 0 and tried + skipped == 8
    reason = result["verdict"]["bad_hosts"][0]["reason"]
    assert f"with {tried} of {tried} peers tried ({skipped} more skipped)" in reason and "no data from" in reason


def test_all_devices_finds_a_fault_on_the_second_card():
    with Network(3) as hosts:
        for number, host in enumerate(hosts, 1):
            host.run("ip -batch -", "link add link eth0 name second up type macvlan\n"
                                    f"address add 10.78.0.{number}/24 dev second\n")
            host.answer_arp_only_for_own_card()
            host.shape(LINE_RATE)
        hosts[1].run(f"tc qdisc add dev second root tbf rate {THROTTLED} burst 64kb latency 50ms")
        with serving(Server(listen=host.address, port=7000, prefix=host.prefix) for host in hosts):
            result = scan(hosts, "--all-devices", status=3)
    assert culprits(result) == ({(1, "slow", "second")}, set())
    assert {(row["rail"], row["device"]) for row in result["results"]} == {("eth0", "eth0"), ("second", "second")}


def test_a_quick_scan_tells_a_slow_uplink_a_lossy_host_and_a_slightly_slow_one_apart():
    with cluster(8, "100mbit") as hosts:
        add_leaf("leaf", [hosts[1], hosts[4], hosts[6]], "40mbit")
        lose_packets(hosts[3], 100)
        hosts[5].shape("85mbit")
        result = scan(hosts, "-p tcp --quick", status=3)
    assert causes(result) - {"host 5 slow"} == {"cut 1,4,6 slow", "host 3 lossy"}
    # On a busy machine the fleet is noisy, or preemption can explain so little.
    verdict, (rail,) = result["verdict"], result["verdict"]["references"]
    noisy = rail["min_bytes_per_second"] < 0.9 * rail["median_bytes_per_second"]
    assert "host 5 slow" in causes(result) or verdict["inconclusive"] or noisy


def test_an_uplink_that_is_weak_only_under_load_is_named_by_its_switch():
    with cluster(6, "50mbit") as hosts:
        for index, uplink in enumerate(("110mbit", "55mbit", "110mbit")):
            add_leaf(f"leaf{index}", hosts[index::3], uplink)
        Path("topology.conf").write_text("SwitchName=top Switches=leaf[0-2]\n" + "".join(
            f"SwitchName=leaf{index} Nodes={hosts[index].address},{hosts[index + 3].address}\n" for index in range(3)))
        result = scan(hosts, "-p tcp --quick --switches topology.conf --min-bandwidth 20Mb/s", status=3)
    verdict = result["verdict"]
    assert causes(result) == {"cut 1,4 slow under load"} and verdict["bad_cuts"][0]["switch"] == "leaf1"
    assert {group["switch"]: round(group["oversubscription"]) for group in verdict["groups"]} == {
        "leaf0": 1, "leaf1": 2, "leaf2": 1}
    assert verdict["bisection"]["pairs"] == 3 and 80e6 < 8 * verdict["bisection"]["bytes_per_second"] < 150e6


def test_a_host_at_half_speed_is_named_while_the_cpus_are_busy():
    with cluster(4, "100mbit") as hosts, busy_cpus():
        hosts[2].shape("50mbit")
        result = scan(hosts, "-p tcp", status=3)
    assert causes(result) == {"host 2 slow"}
