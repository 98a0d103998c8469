"""What RoCE packets carry and where they leave from, inside rxe-guest."""
import os
import signal
import socket
import struct
import subprocess
import time
from collections import namedtuple
from contextlib import contextmanager
from pathlib import Path

import pytest

import harness

STACKS = "verbs/msg,verbs+rxm,verbs/dgram,verbs+rxd"
BRIEF = "-n 10 -w 1ms --timeout 60s"
ENDS = {"10.77.0.1", "10.77.0.2"}
CONNECTION_MANAGER = 1

Packet = namedtuple("Packet", "source dscp length")


@pytest.fixture(params=["installed", "2.x"])
def libfabric(request):
    folder = os.environ.get("FABMARK_LIBFABRIC2", "")
    if request.param == "installed":
        return {}
    if not Path(folder, "libfabric.so.1").exists():
        pytest.skip(f"no libfabric in '{folder}'; give make LIBFABRIC2=FOLDER")
    return {"LD_LIBRARY_PATH": folder}


def read_packets(capture):
    """All but those of the connection manager, which has a queue pair of its own."""
    at = 24
    while at < len(capture):
        (kept,) = struct.unpack_from("I", capture, at + 8)
        ip = capture[at + 16 + 14:at + 16 + kept]
        at += 16 + kept
        if int.from_bytes(ip[33:36], "big") != CONNECTION_MANAGER:
            yield Packet(socket.inet_ntoa(ip[12:16]), ip[1] >> 2, int.from_bytes(ip[2:4], "big"))


@contextmanager
def captured(folder):
    """Gives a list that holds the RoCE packets of both directions once the block has ended."""
    packets, path = [], folder / "roce.pcap"
    words = f"tcpdump -Z root -n -p -i rdma0 -s 64 --immediate-mode -w {path} ip and udp dst port 4791"
    with subprocess.Popen(words.split(), stderr=subprocess.PIPE, text=True) as tcpdump:
        try:
            assert "listening" in tcpdump.stderr.readline()
            yield packets
        finally:
            tcpdump.send_signal(signal.SIGINT)
            tcpdump.communicate(timeout=60)
    packets.extend(read_packets(path.read_bytes()))


def statuses(document):
    return [(row["status"], row["reason"]) for row in document["results"] if row["status"] != "ok"]


def test_every_packet_of_every_stack_has_the_dscp(libfabric, tmp_path):
    with captured(tmp_path) as packets:
        found = harness.result(f"latency -p {STACKS} -d rxe0,rxe1 -s 600 --traffic-class dscp:26", BRIEF, env=libfabric)
    assert len(found["results"]) == 4 and not statuses(found)
    assert {(packet.source, packet.dscp) for packet in packets} == {(end, 26) for end in ENDS}
    assert sum(packet.length > 600 for packet in packets) >= 4 * 2 * 10


def test_entries_and_cases_of_one_worker_keep_their_own_classes(tmp_path):
    experiment = tmp_path / "classes.yaml"
    experiment.write_text("""
        device: rxe0,rxe1
        sweep: {provider: [verbs+rxm, verbs/msg]}
        traffic:
          - {pattern: pingpong, size: 300, traffic-class: "dscp:10"}
          - {pattern: pingpong, size: 500, traffic-class: "dscp:46"}
          - {pattern: pingpong, size: 700}
        """)
    with captured(tmp_path) as packets:
        assert not statuses(harness.result("run", experiment, BRIEF))
    for size, dscp in (300, 10), (500, 46), (700, 0):
        assert {(packet.source, packet.dscp) for packet in packets if size < packet.length < size + 200} == {
            (end, dscp) for end in ENDS}


def test_a_mark_that_is_refused_fails_the_case():
    found = harness.result("latency -p verbs/msg,verbs+rxm -d rxe0,rxe1 -s 8 --traffic-class dscp:26", BRIEF, status=1,
                           env={"LD_PRELOAD": str(harness.BUILD / "test/doubles/no_tos.so")})
    assert [row["status"] for row in found["results"]] == ["failed"] * 2
    assert all("cannot set DSCP 26" in row["reason"] and "not permitted" in row["reason"] for row in found["results"])


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def wait_for_gids(card, count):
    gids = [Path(f"/sys/class/infiniband/rxe{card}/ports/1/gids/{index}") for index in range(8)]
    wait_for(lambda: count == sum(not gid.read_text().startswith(("fe80", "0000:" * 7)) for gid in gids))


def set_addresses(*cards):
    """Gives each card only these, in this order, and waits until each has its GID."""
    for n, addresses in enumerate(cards):
        subprocess.run(f"ip address flush dev rdma{n} scope global".split(), check=True)
        wait_for_gids(n, 0)
        for count, address in enumerate(addresses, 1):
            subprocess.run(f"ip address add {address} dev rdma{n} {'nodad' * (':' in address)}".split(), check=True)
            wait_for_gids(n, count)


@pytest.fixture
def readdressed():
    yield set_addresses
    set_addresses(["10.77.0.1/24"], ["10.77.0.2/24"])


def addresses_used(flags, **options):
    found = harness.result(f"latency -p {STACKS} -s 8", flags, BRIEF, **options)
    assert not statuses(found)
    return [[end["address"] for end in row["ends"]] for row in found["results"]]


def test_cards_with_only_ipv6_addresses(readdressed, libfabric):
    readdressed(["fd77::1/64"], ["fd77::2/64"])
    wait_for(lambda: subprocess.check_output("ip -6 rule show pref 5".split()).count(b"fd77::") == 2)
    assert addresses_used("-d rxe0,rxe1 --traffic-class dscp:26", env=libfabric) == [["fd77::1", "fd77::2"]] * 4


def test_cards_whose_addresses_have_different_gid_indexes(readdressed):
    readdressed(["fd78::1/64", "10.78.0.1/24", "10.77.0.1/24"], ["10.77.0.2/24"])
    assert addresses_used("-d rxe0,rxe1") == [["10.77.0.1", "10.77.0.2"]] * 4


def test_each_rail_offers_its_own_subnet_though_one_name_starts_with_the_other(readdressed):
    readdressed(["10.77.1.1/31"], ["10.77.2.1/31"])
    subprocess.run("rdma dev set rxe1 name rxe01".split(), check=True)
    try:
        devices = harness.strict_json(harness.run("info -p verbs --json -").stdout)["devices"]
    finally:
        subprocess.run("rdma dev set rxe01 name rxe1".split(), check=True)
    assert sorted((each["device"], each["port"], each["addresses"]) for each in devices if each["limits"]) == [
        ("rxe0", 1, ["10.77.1.1"])] * 4 + [("rxe01", 1, ["10.77.2.1"])] * 4
