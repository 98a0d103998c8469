"""verbs over Soft-RoCE, inside rxe-guest. A start takes seconds here, so runs are few and long."""
import os
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import conformance
import harness
import plugins
from conformance import ATOMICS, MEMORY, MESSAGES

STACKS = ["verbs/msg", "verbs/dgram", "verbs+rxm", "verbs+rxd"]
ACROSS = "-d rxe0,rxe1"
PATIENT = "--timeout 60s"


def check(command, stacks, ops, sizes, flags, count=30, env=None):
    return conformance.check(command, stacks, ops, sizes, f"--verify {PATIENT} {flags}", count, timeout=400, env=env)


def devices(row):
    return [end["device"] for end in row["ends"]]


@pytest.mark.parametrize("command, ends", [("latency", ["rxe0", "rxe0"]), ("bandwidth", ["rxe0", "rxe1"])])
def test_every_operation(command, ends):
    for row in check(command, STACKS, MESSAGES + MEMORY + ATOMICS, [8], f"-d {','.join(ends)}"):
        assert devices(row) == ends


@pytest.mark.parametrize("command, ends", [("latency", "rxe0,rxe1"), ("bandwidth", "rxe0")])
def test_messages_around_the_mtu_and_large(command, ends):
    check(command, STACKS[:2], ["send"], [1024, 1025], f"-d {ends}")
    check(command, ["verbs/msg", "verbs+rxm"], ["send", "write", "read"], [70001], f"-d {ends} -t 4", count=5)


def test_calls():
    for row in check("bandwidth", ["verbs/dgram", "verbs+rxm"], ["send"], [64], f"{ACROSS} --pattern rpc --reply-size 1000 -t 4", count=20):
        assert row["bytes_per_second"] == pytest.approx(1064 * row["ops_per_second"])
    unchecked = harness.row(f"bandwidth -p verbs/msg {ACROSS} --pattern rpc --reply-size 1000 -t 4 -n 200 -w 0", PATIENT, timeout=400)
    assert unchecked["latency"]["count"] == 200


def test_collectives():
    words = f"collective -p verbs/msg,verbs+rxm -o send,write-data -s 140004 -n 2 -w 0 --verify {ACROSS}"
    rows = harness.result(words, PATIENT, timeout=400)["results"]
    assert [(row["status"], row["verified_bytes"]) for row in rows] == [("ok", 2 * 2 * 140004)] * 4


def test_gpu_memory_is_staged():
    rows = check("bandwidth", ["verbs/msg"], ["send", "write", "read"], [5000], f"{ACROSS} -t 4 --memory cuda --staged",
                 count=12, env=plugins.gpu())
    assert [row["transfer"] for row in rows] == ["staged"] * 3


def test_atomics_are_refused_where_libfabric_gets_them_wrong():
    for row in harness.result("latency -p verbs/msg -s 8 -o fetch-add,compare-swap", PATIENT, status=None)["results"]:
        assert row["status"] == "skipped" and "libfabric 2.2" in row["reason"]


def test_atomics_are_right_on_libfabric_2():
    folder = os.environ.get("FABMARK_LIBFABRIC2", "")
    if not Path(folder, "libfabric.so.1").exists():
        pytest.skip(f"no libfabric in '{folder}'; give make LIBFABRIC2=FOLDER")
    assert len(check("bandwidth", ["verbs/msg"], ATOMICS, [8], ACROSS, env={"LD_LIBRARY_PATH": folder})) == 2


@pytest.mark.parametrize("flags", ["--wait event", "--signal-every 8 --batch 4 --inject off", "--shared-rx -q 2"])
def test_ways_to_stream(flags):
    check("bandwidth", STACKS[:3], ["send", "write-data"], [100], f"{ACROSS} {flags}", count=203)


def test_three_agents_share_one_endpoint_each():
    rows = harness.result("bandwidth --pattern all-to-all --agents 3 -p verbs+rxm,verbs+rxd -o send,read -s 1,70001",
                          "-t 4 -n 10 -w 0 --verify -d rxe0,rxe1,rxe0", PATIENT, timeout=400)["results"]
    assert [conformance.problem(row, 30, True) for row in rows] == [None] * 8
    for row in rows:
        assert [(end["endpoints"], end["control_endpoints"]) for end in row["ends"]] == [(2, 1)] * 3
        assert all(flow["ops"]["completed"] == flow["ops"]["offered"] > 0 for flow in row["flows"])


def test_deep_queues_lose_no_completion():
    (row,) = check("bandwidth", ["verbs/msg"], ["send"], [8], f"{ACROSS} -t 1500 --inject off", count=3000)
    assert row["depth"] == 1500 and row["queues"]["cq"]["granted"] > 1500


def test_the_cap_on_a_completion_queue_lowers_the_depth():
    row = harness.row("bandwidth -p verbs/msg -s 8 -n 300 -w 1ms -t 8000 -q 5", ACROSS, PATIENT)
    assert row["queues"]["cq"]["granted"] <= 32767 and row["depth"] * 5 <= 32767
    assert any("depth" in text for text in harness.notices(row).values())
    assert row["ops"]["received"] == 300


@pytest.mark.parametrize("cpu", [0, 1])
def test_a_binding_gets_the_near_device(cpu):
    row = harness.row("latency -s 8 -n 10 -w 1ms", PATIENT, prefix=["taskset", "-c", str(cpu)])
    assert row["provider"] == "verbs" and devices(row) == [f"rxe{cpu}"] * 2
    assert [(end["numa_node"], end["distance"]) for end in row["ends"]] == [(cpu, 10)] * 2


def test_compare_has_verbs_for_its_baseline():
    found = harness.result("compare -n 20 -w 1ms -s 64 --repeat 1", PATIENT, timeout=400)
    assert found["baseline"]["provider"] == "verbs"
    measured = {row["provider"].split(";")[0] for row in found["results"] if row["status"] == "ok"}
    assert measured >= {"verbs", "sockets", "tcp"}


def test_the_shared_state_table():
    found = harness.result("sst -p verbs/msg,verbs/dgram --workload count,multicast -s 64 --verify -n 30 -w 1ms",
                           ACROSS, PATIENT)
    assert [(row["endpoint"], row["status"], row["ops"]["completed"]) for row in found["results"]] == [
        (endpoint, "ok", 30) for endpoint in ("msg", "msg", "dgram", "dgram")]


@contextmanager
def delay_one_way(milliseconds):
    subprocess.run(f"tc qdisc add dev rdma0 root netem delay {milliseconds}ms".split(), check=True)
    try:
        yield
    finally:
        subprocess.run("tc qdisc del dev rdma0 root".split(), check=True)


def perftest(program, *flags):
    """The figures of its one line of results, from rxe0 to rxe1."""
    common = [program, "-x", "1", "-F", *flags]
    with subprocess.Popen([*common, "-d", "rxe1"], stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 60
            while not subprocess.check_output("ss -Hltn sport = :18515".split()):
                assert time.monotonic() < deadline and server.poll() is None
            output = subprocess.check_output([*common, "-d", "rxe0", "127.0.0.1"], text=True, timeout=120)
        finally:
            server.terminate()
    return [float(word) for word in re.search(r"^ *\d+ +\d+ .*", output, re.MULTILINE)[0].split()]


def test_a_known_delay_reads_as_it_does_in_perftest():
    with delay_one_way(10):
        found = harness.result("latency -p verbs/msg -o send,write,read -s 8 -n 50 -w 1ms", ACROSS, PATIENT)
        theirs = {op: perftest(f"ib_{op}_lat", "-s", "8", "-n", "50")[2] * 1000 for op in ("send", "write", "read")}
    for row in found["results"]:
        latency = row["latency"]
        # Soft-RoCE lands bytes in any order, so a write is timed to its completion, not watched for.
        assert latency["kind"] == {"send": "half_round_trip", "write": "completion", "read": "round_trip"}[row["op"]]
        round_trip = latency["min_ns"] * (2 if row["op"] == "send" else 1)
        their_round_trip = theirs[row["op"]] * (1 if row["op"] == "read" else 2)
        print(row["op"], round_trip, their_round_trip)
        assert 10e6 <= round_trip < 14e6, row["op"]
        assert round_trip == pytest.approx(their_round_trip, rel=0.25), row["op"]


def test_a_rate_that_the_delay_bounds_reads_as_it_does_in_perftest():
    with delay_one_way(40):
        ours = harness.row("bandwidth -p verbs/msg -o write -s 1KiB -t 4 -n 120 -w 1ms", ACROSS, PATIENT)
        theirs = perftest("ib_write_bw", "-s", "1024", "-t", "4", "-n", "120", "-Q", "1")[4] * 1e6 * 1024
    print(ours["bytes_per_second"], theirs)
    assert ours["bytes_per_second"] <= 4 * 1024 / 0.04
    assert ours["bytes_per_second"] == pytest.approx(theirs, rel=0.3)
