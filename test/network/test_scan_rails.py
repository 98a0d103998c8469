"""Which rails a scan takes, and what it says of their cards."""
import json
from pathlib import Path

import harness
from namespaces import Network
from processes import wait_for
from servers import Server, serving

BRIEF = "-p tcp -n 20 -w 0 --min-bandwidth 1b/s --max-latency 100s"


def lead(hosts, *args, status=0):
    names = ",".join(f"{host.address}:7000" for host in hosts)
    return harness.result(*args, "--hosts", names, prefix=hosts[0].prefix, status=status)


def servers(hosts):
    return serving(Server(listen=host.address, port=7000, prefix=host.prefix) for host in hosts)


def add_rail(hosts, name, subnet, **options):
    for host in hosts:
        host.answer_arp_only_for_own_card()
        host.plug(name, f"10.{subnet}.0.{host.index + 1}/24", **options)
    for host in hosts:
        wait_for(lambda: "state UP" in host.run(f"ip link show {name}"), f"{name} to come up")


def keys(result, rail):
    return [row["case"] for row in result["results"] if row["rail"] == rail]


def test_every_fast_rail_is_scanned_and_a_saved_scan_keeps_to_its_own():
    with Network(2) as hosts:
        with servers(hosts):
            single = lead(hosts, "scan", BRIEF)
        add_rail(hosts, "eth1", 78, megabits=100000)
        add_rail(hosts, "slow0", 79)
        with servers(hosts):
            double = lead(hosts, "scan", BRIEF)
        add_rail(hosts, "eth2", 80, megabits=100000)
        with servers(hosts):
            for saved in single, double:
                Path("saved.json").write_text(json.dumps(saved))
                again = lead(hosts, "run saved.json")
                assert [(row["case"], row["rail"], row["device"]) for row in again["results"]] == [
                    (row["case"], row["rail"], row["device"]) for row in saved["results"]]
    assert keys(double, "eth0") == keys(single, None) != []
    assert keys(double, "eth1") == [f"{key} on eth1" for key in keys(single, None)]
    assert [each["rail"] for each in double["verdict"]["references"]] == ["eth0", "eth1"]
    (untested,) = double["verdict"]["untested"]
    assert untested["device"] == "slow0" and "not part of the fast fabric" in untested["reason"]


def test_bridges_on_one_subnet_that_lead_nowhere_blame_no_host():
    with Network(2) as hosts:
        add_rail(hosts, "br0", 78, megabits=10000, cabled=False)
        with servers(hosts):
            verdict = lead(hosts, "scan --all-devices", BRIEF)["verdict"]
    assert [(each["device"], "no data passes" in each["reason"]) for each in verdict["untested"]] == [("br0", True)]


def test_a_card_with_a_lower_speed_or_mtu_than_its_peers_is_named():
    with Network(3) as hosts:
        add_rail(hosts[:2], "eth1", 78, megabits=20000)
        add_rail(hosts[2:], "eth1", 78, megabits=10000)
        hosts[1].run("ip link set eth0 mtu 1400")
        with servers(hosts):
            verdict = lead(hosts, "scan --bad-hosts bad", BRIEF, status=3)["verdict"]
    assert {(each["agent"], each["rail"], each["reason"]) for each in verdict["bad_hosts"]} == {
        (1, "eth0", "eth0 has an MTU of 1400, against 1500 on its peers"),
        (2, "eth1", "eth1 trained at a port speed of 10.0 Gb/s, against 20.0 Gb/s on its peers")}
    assert Path("bad").read_text() == f"{hosts[1].address}\n{hosts[2].address}\n"
