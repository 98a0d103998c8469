"""The network that is chosen, and the proof of it, on hosts with several cards and unusual addresses."""
from contextlib import contextmanager

import pytest

import harness
from namespaces import Network
from servers import Server, serving

STREAM, PING = "bandwidth -p tcp -n 100 -w 1ms", "latency -p tcp -n 10 -w 1ms"
SCAN = "scan -p tcp -n 20 -w 1ms --min-bandwidth 1kb/s --max-latency 5s"


@contextmanager
def servers(hosts, wrapper=()):
    with serving(Server(listen=None, port=7000, prefix=[*host.prefix, *wrapper]) for host in hosts):
        yield ",".join(f"{host.address}:7000" for host in hosts)


def with_names(tmp_path, lines):
    """Wraps a command so that it has another /etc/hosts."""
    (tmp_path / "hosts").write_text("127.0.0.1 localhost\n" + lines)
    return ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', tmp_path / "hosts"]


def paths(row):
    return [(end["device"], end["path"]["status"], end["path"]["requested_device"]) for end in row["ends"]]


def untested(result):
    return {(each["agent"], each["device"]): each["reason"] for each in result["verdict"]["untested"]}


@contextmanager
def two_cards_on_one_subnet(count=2):
    with Network(count) as hosts:
        for host in hosts:
            host.plug("eth1", f"10.77.0.{11 + host.index}/24")
            # Otherwise either card may answer for both, and the later answer stands.
            host.answer_arp_only_for_own_card()
            host.run("tee /proc/sys/net/ipv4/conf/all/rp_filter /proc/sys/net/ipv4/conf/eth1/rp_filter", "0")
        with servers(hosts) as names:
            yield hosts, names


def route_by_source(host, selector=""):
    host.run("ip -batch -", f"rule add from 10.77.0.{11 + host.index} {selector} table 11\n"
                            "route add 10.77.0.0/24 dev eth1 table 11\n")


def mac_of(host, card):
    return host.run(f"ip -brief link show {card}").split()[2]


@pytest.mark.parametrize("op", ["send", "write", "read"])
def test_a_row_names_the_card_that_carried_its_data_until_the_routing_is_mended(op):
    with two_cards_on_one_subnet() as ((a, b), names):
        wrong = harness.row(STREAM, "-d eth1 -o", op, "--hosts", names, prefix=a.prefix)
        for host in a, b:
            route_by_source(host)
        mended = harness.row(STREAM, "-d eth1 --repeat 2 -o", op, "--hosts", names, prefix=a.prefix)
    assert paths(wrong)[op == "read"] == ("eth0", "rerouted", "eth1")
    assert wrong["device"] == wrong["ends"][0]["device"]
    assert "ip rule add from 10.77.0.1" in harness.notices(wrong)["rerouted"]
    assert paths(mended) == [("eth1", "proved", None)] * 2
    assert not {"rerouted", "other-route"} & set(harness.notices(mended))


def test_counters_show_what_the_route_does_not():
    with two_cards_on_one_subnet() as ((a, b), names):
        for host in a, b:
            route_by_source(host)
        a.run(f"ip neighbour replace 10.77.0.12 lladdr {mac_of(b, 'eth0')} dev eth1")
        misdelivered = harness.row(STREAM, "-d eth1 --hosts", names, prefix=a.prefix)
        a.run("ip neighbour del 10.77.0.12 dev eth1")
        a.run("ip rule add ipproto tcp table main priority 10")
        by_protocol = harness.row(STREAM, "-d eth1 --hosts", names, prefix=a.prefix)
    assert paths(misdelivered) == [("eth1", "proved", None), ("eth0", "rerouted", "eth1")]
    assert "arp_ignore" in harness.notices(misdelivered)["rerouted"]
    assert paths(by_protocol) == [("eth0", "rerouted", "eth1"), ("eth1", "proved", None)]


def test_other_traffic_leaves_the_path_unproved_and_renames_nothing(tmp_path):
    experiment = tmp_path / "both.yaml"
    experiment.write_text("agents: 2\nprovider: tcp\nduration: 100ms\nwarmup: 1ms\ntraffic:\n"
                          "- {name: light, flows: [{from: 0, to: 1}], device: eth1, size: 1k, rate: 200/s}\n"
                          "- {name: heavy, flows: [{from: 0, to: 1}], device: eth0}\n")
    with Network(2) as hosts:
        for host in hosts:
            host.plug("eth1", f"10.78.0.{1 + host.index}/24")
            host.answer_arp_only_for_own_card()
        with servers(hosts) as names:
            light, heavy = harness.result("run", experiment, "--hosts", names, prefix=hosts[0].prefix)["results"]
    assert paths(light) == [("eth1", "unproved", None)] * 2
    assert "swamped" in light["ends"][0]["path"]["reason"]
    assert paths(heavy) == [("eth0", "proved", None)] * 2


def test_two_agents_of_one_host_do_not_pass_loopback_off_as_a_card():
    with Network(1) as (host,):
        row = harness.row(STREAM, "-d eth0", prefix=host.prefix)
        plain = harness.row(STREAM, prefix=host.prefix)
    assert paths(row) == [("lo", "rerouted", "eth0")] * 2 and row["ends"][0]["link_speed"] is None
    assert paths(plain) == [("lo", "local", None)] * 2


def test_a_scan_does_not_clear_a_card_that_its_traffic_went_around():
    with two_cards_on_one_subnet(3) as (hosts, names):
        for host in hosts[:2]:
            route_by_source(host)
        result = harness.result(SCAN, "-d eth1 --hosts", names, prefix=hosts[0].prefix, status=1)
    assert not result["verdict"]["bad_hosts"] and not result["verdict"]["bad_links"]
    for row in result["results"]:
        sends = row["from"] == 2 or (row["to"], row["name"]) == (2, "latency")
        assert row["finding"] == (None if sends else "ok")
    assert untested(result) == {(2, "eth1"): "the traffic meant for it crossed eth0"}


def test_a_scan_takes_the_fast_rail_too_and_blames_no_container_bridge():
    with Network(3) as hosts:
        for host in hosts:
            host.plug("rail", f"10.78.0.{1 + host.index}/24", megabits=100000)
            host.plug("docker0", f"172.{17 + host.index}.0.1/16", cabled=False)
            host.answer_arp_only_for_own_card()
            host.run("ip route add default via 10.77.0.254")
        with servers(hosts) as names:
            plain = harness.result(SCAN, "--hosts", names, prefix=hosts[0].prefix)
            every = harness.result(SCAN, "--all-devices --hosts", names, prefix=hosts[0].prefix)
    for result in plain, every:
        assert {(row["rail"], row["device"]) for row in result["results"]} == {("eth0", "eth0"), ("rail", "rail")}
    assert not untested(plain)
    assert list(untested(every)) == [(None, "docker0")]


@pytest.mark.parametrize("cabled", [True, False])
def test_the_fastest_network_that_answers_wins_unless_an_address_is_named(cabled, tmp_path):
    with Network(2) as (a, b):
        for host in a, b:
            host.plug("rail", f"10.78.0.{1 + host.index}/24", megabits=100000, cabled=cabled)
            host.answer_arp_only_for_own_card()
        with servers([b]) as address:
            by_name = harness.row(PING, "node1:7000", prefix=a.prefix + with_names(tmp_path, f"{b.address} node1\n"))
            by_address = harness.row(PING, address, prefix=a.prefix)
    assert by_name["device"] == ("rail" if cabled else "eth0")
    assert ("a probe got no answer" in harness.notices(by_name).get("faster-network", "")) != cabled
    assert by_address["device"] == "eth0"
    assert "although rail has 100 Gb/s: the host was named" in harness.notices(by_address)["faster-network"]


def test_compare_keeps_every_stack_on_the_named_address_and_off_shared_memory():
    with Network(2) as (a, b):
        for host in a, b:
            host.plug(f"rail{host.index}", f"10.78.0.{1 + host.index}/24")
            host.answer_arp_only_for_own_card()
        with servers([b]):
            result = harness.result("compare 10.78.0.2:7000 -s 4k -n 20 -w 0 --repeat 1", prefix=a.prefix)
    measured = [row for row in result["results"] if row["status"] == "ok"]
    assert {tuple(paths(row)) for row in measured} == {(("rail0", "proved", None), ("rail1", "proved", None))}
    assert any(each["provider"] == "shm" and "bypass" in each["reason"] for each in result["absent"])


def test_a_named_address_is_the_one_measured():
    with Network(2) as (a, b):
        b.run("ip address add 10.77.0.99/24 dev eth0 label eth0:1")
        with servers([b]) as host:
            used = [harness.row(PING, words, prefix=a.prefix)["ends"][1]["address"]
                    for words in (f"[{b.address6}]:7000", "10.77.0.99:7000", f"{host} -d auto,eth0:1")]
    assert used == [b.address6, "10.77.0.99", "10.77.0.99"]


def test_hosts_with_their_address_on_lo_are_measured_on_their_cards():
    with Network(2) as (a, b):
        for host, peer in (a, b), (b, a):
            host.run("ip -batch -", f"address flush eth0\naddress add fe80::{1 + host.index}/64 dev eth0 nodad\n"
                                    f"address add {host.address}/32 dev lo\nroute add {peer.address} via inet6 "
                                    f"fe80::{1 + peer.index} dev eth0 src {host.address}\n")
        with servers([b]) as host:
            row = harness.row(STREAM, host, prefix=a.prefix)
            for each in a, b:
                each.run(f"ip address del {each.address}/32 dev lo")
            refusal = harness.run(PING, "[fe80::2%eth0]:7000", prefix=a.prefix, status=1).stderr
    assert paths(row) == [("eth0", "proved", None)] * 2 and row["ends"][1]["address"] == b.address
    assert "link-local" in refusal


def test_an_address_on_lo_asks_for_no_card():
    """A rule by protocol stands for a multipath route whose hash differs from that of the query."""
    with Network(2) as (a, b):
        for host, peer in (a, b), (b, a):
            host.plug("eth1", f"10.78.0.{1 + host.index}/24")
            host.answer_arp_only_for_own_card()
            own, far = f"10.9.0.{1 + host.index}", f"10.9.0.{1 + peer.index}"
            host.run("ip -batch -", f"address add {own}/32 dev lo\nroute add {far} via {peer.address} src {own}\n"
                                    f"route add {far} via 10.78.0.{1 + peer.index} src {own} table 9\n"
                                    "rule add ipproto tcp table 9\n")
        with servers([b]):
            row = harness.row(STREAM, "10.9.0.2:7000", prefix=a.prefix)
    assert paths(row) == [("eth1", "proved", None)] * 2
    assert not {"rerouted", "other-route"} & set(harness.notices(row))


def test_connections_that_a_multipath_route_spreads_are_not_credited_to_one_card():
    with Network(2) as (a, b):
        for host, peer in (a, b), (b, a):
            host.plug("eth1", f"10.78.0.{1 + host.index}/24")
            host.answer_arp_only_for_own_card()
            host.run("tee /proc/sys/net/ipv4/fib_multipath_hash_policy", "1")
            own, far = f"10.9.0.{1 + host.index}", f"10.9.0.{1 + peer.index}"
            host.run("ip -batch -", f"address add {own}/32 dev lo\nroute add {far} src {own} "
                                    f"nexthop via {peer.address} nexthop via 10.78.0.{1 + peer.index}\n")
        with servers([b]):
            row = harness.row("bandwidth -p tcp/msg -q 48 -t 2 -n 960 -w 0 10.9.0.2:7000", prefix=a.prefix)
    assert row["ends"][0]["path"]["status"] == "unproved" and "multipath" in harness.notices(row)


def test_the_leader_sends_from_the_address_that_its_kernel_would():
    with Network(2) as (a, b):
        for address in "10.77.0.98/24", "10.77.0.99/24":
            a.run(f"ip address add {address} dev eth0")
        with servers([b]) as host:
            for source in a.address, "10.77.0.98", "10.77.0.99":
                a.run(f"ip route replace {b.address} dev eth0 src {source}")
                assert harness.row(PING, host, prefix=a.prefix)["ends"][0]["address"] == source


def test_a_stray_way_back_is_laid_at_the_host_that_routes_it():
    with Network(2) as (a, b):
        for host in a, b:
            host.plug("eth1", f"10.78.0.{1 + host.index}/24")
            host.answer_arp_only_for_own_card()
            host.run("tee " + " ".join(f"/proc/sys/net/ipv4/conf/{each}/rp_filter" for each in ("all", "eth0", "eth1")),
                     "0")
        b.run(f"ip route add {a.address} via 10.78.0.1")
        with servers([b]) as host:
            row = harness.row(STREAM, "-o read", host, prefix=a.prefix)
    assert paths(row) == [("eth1", "rerouted", "eth0")] * 2
    assert f"ip rule add from {b.address}" in harness.notices(row)["rerouted"]


@pytest.mark.parametrize("odd", [0, 2])
def test_hosts_that_are_named_on_different_networks_meet_on_one(odd):
    with Network(3) as hosts:
        for host in hosts:
            host.plug("eth1", f"10.78.0.{1 + host.index}/24")
            host.answer_arp_only_for_own_card()
            host.run("tee /proc/sys/net/ipv4/conf/all/rp_filter", "1")
        with servers(hosts) as names:
            row = harness.row(STREAM, "--pattern all-to-all --hosts",
                              names.replace(hosts[odd].address, f"10.78.0.{1 + odd}"), prefix=hosts[0].prefix)
    assert set(paths(row)) == {(row["device"], "proved", None)}
    assert "carried only control" in harness.notices(row)["other-address"]


def test_a_leader_behind_nat_needs_no_route_back():
    with Network(2) as (a, b):
        a.run("ip -batch -", "address flush eth0\naddress add 172.17.0.2/16 dev eth0\n"
                             "route add default via 172.17.0.1\n")
        a.switch.run("ip -batch -", "address add 172.17.0.1/16 dev bridge0\naddress add 10.77.0.254/24 dev bridge0\n")
        a.switch.run("tee /proc/sys/net/ipv4/ip_forward", "1")
        a.switch.run("nft -f -", "table ip nat {\nchain out {\ntype nat hook postrouting priority 100\n"
                                 "ip saddr 172.17.0.2 ip daddr 10.77.0.0/24 masquerade\n}\n}\n")
        with servers([b]) as host:
            plain = harness.row(STREAM, "-e msg", host, prefix=a.prefix)
            b.plug("docker0", "172.17.0.1/16", cabled=False)
            beside_bridge = harness.row(PING, "-e msg", host, prefix=a.prefix)
    assert paths(plain) == [("eth0", "proved", None)] * 2
    assert "NAT" in harness.notices(beside_bridge)["other-route"]


def test_a_leader_whose_own_name_is_loopback_is_scanned_across_a_router(tmp_path):
    with Network(3) as hosts:
        hosts[0].switch.run("tee /proc/sys/net/ipv4/ip_forward", "1")
        for host in hosts:
            host.switch.run(f"ip address add 10.{host.index}.0.254/24 dev bridge0")
            host.run("ip -batch -", f"address flush eth0\naddress add 10.{host.index}.0.1/24 dev eth0\n"
                                    f"route add default via 10.{host.index}.0.254\n")
        names = with_names(tmp_path, "127.0.1.1 node0\n10.1.0.1 node1\n10.2.0.1 node2\n")
        with servers(hosts):
            result = harness.result(SCAN, "--hosts node[0-2]:7000", prefix=hosts[0].prefix + names)
    assert {(row["finding"], row["device"]) for row in result["results"]} == {("ok", "eth0")}
