"""Requests and replies, and sizes drawn from a distribution."""
import csv
import json
from pathlib import Path

import pytest

import conformance
import plugins
from harness import notices, result, row, run

RPC = "--pattern rpc"
SIZES = "0 0\n40 30\n1000 80\n1400 100\n"
MEAN = 0.3 * 20.5 + 0.5 * 520.5 + 0.2 * 1200.5


def carried(figures, seconds):
    return round(figures["bytes_per_second"] * seconds)


def test_every_kind_of_stack_checks_requests_and_replies():
    env = {**plugins.strict("again percent=10", "delay percent=10 value=200", unordered=True), **plugins.load("strict", "usnic")}
    rows = conformance.check("bandwidth", ["tcp/msg", "shm", "strict", "usnic"], ["send", "write-data"], [5],
                             f"{RPC} --reply-size 1200 --verify -t 8", env=env)
    for each in rows:
        assert (each["latency"]["kind"], each["latency"]["count"]) == ("round_trip", 100)
        assert carried(each, each["seconds"]) == 100 * 1205 <= each["verified_bytes"]
        assert each["reply_bytes_per_second"] == pytest.approx(1200 * each["ops_per_second"])


def test_unchecked_calls_keep_to_the_providers_rules():
    Path("x.yaml").write_text("{pattern: rpc, provider: strict, iterations: 200, warmup: 0, depth: 4, size: 5, reply-size: 1200,"
                              " sweep: {receives: [4, 5], rate: [off, 20000/s], op: [send, tagged]}}")
    for each in result("run x.yaml", env=plugins.strict("again percent=10", "delay percent=10 value=200", unordered=True))["results"]:
        assert each["latency"]["count"] == 200 and carried(each, each["seconds"]) == 200 * 1205


def test_several_clients_share_a_multi_receive_buffer():
    calls = row("bandwidth -p sockets/rdm -d lo --agents 4 -q 2 -t 16 -s 1000 -n 100 -w 0 --shared-rx --multi-recv --verify", RPC)
    assert calls["verified_bytes"] == 3 * 100 * 2000


@pytest.mark.parametrize("sizes", ["-s 1000 --reply-size 64", "-s 64 --reply-size 1000"])
def test_a_corrupt_request_or_reply_fails_the_case(sizes):
    failed = row("latency -p strict --verify -n 20 -w 0", RPC, sizes, env=plugins.strict("flip min=1000 nth=3"), status=1)
    assert "byte 999 of 1000" in failed["reason"]


def test_lost_requests_and_replies_are_counted_and_give_no_sample():
    Path("x.yaml").write_text("{pattern: rpc, provider: usnic, agents: 3, sources: [0], iterations: 300, warmup: 1ms,"
                              " verify: true, depth: 8, sweep: {degree: [1, 2], rate: [off, 5000/s]}}")
    for each in result("run x.yaml", env=plugins.usnic(plugins.BAD_NETWORK))["results"]:
        ops = each["ops"]
        assert 0 < ops["lost"] < 200 and ops["received"] + ops["lost"] == ops["completed"] == 300
        assert each["latency"]["count"] == ops["received"] and "p99_ns" in each["latency"]["uncertain"]


def test_a_mix_fans_out_from_several_clients():
    Path("x.yaml").write_text("""
        {pattern: rpc, provider: shm, agents: 4, degree: 2, iterations: 200, warmup: 0, threads: 2, verify: true,
         mix: [{size: 16, reply-size: 20000}, {size: 9000, reply-size: 8}]}""")
    calls = row("run x.yaml")
    reads, writes = (part["ops"]["completed"] for part in calls["parts"])
    assert (calls["fan_out"], calls["ops"]["completed"], reads + writes) == (2, 400, 400)
    assert [(flow["from"], flow["to"], flow["ops"]["completed"]) for flow in calls["flows"]] == [
        (0, 2, 200), (0, 3, 200), (1, 2, 200), (1, 3, 200)]
    assert calls["verified_bytes"] == 2 * (reads * 20016 + writes * 9008)
    assert sum(flow["ops_per_second"] for flow in calls["flows"]) == pytest.approx(2 * calls["ops_per_second"])
    assert "fan out" in notices(calls)["threads-unused"]


def test_load_finds_the_call_rate_of_all_clients_together():
    document = result("load -p shm --agents 3 --reply-size 100 --slo p50=10s --steps 1 -n 200 -w 0", RPC, status=None)
    (curve,) = document["load"]
    saturation, step = document["results"][0], document["results"][-1]
    assert curve["reply_size"] == 100 and len(step["flows"]) == 2 and step["latency"]["kind"] == "response"
    assert step["offered_per_second"] == pytest.approx(saturation["ops_per_second"])


def test_drawn_bytes_are_what_the_targets_checked():
    Path("sizes").write_text(SIZES)
    Path("x.yaml").write_text("""
        {size-distribution: sizes, iterations: 300, warmup: 0, verify: true, provider: strict,
         sweep: {pattern: [flows, rpc], op: [send, write-data], memory: [host, cuda], staged: [true]}}""")
    rows = result("run x.yaml", env=plugins.gpu())["results"]
    rows += result("bandwidth --size-distribution sizes -n 300 -w 0 --verify -p tcp,udp -o send,write,read", status=None)["results"][:4]
    for each in rows:
        assert each["status"] == "ok", each["reason"]
        assert carried(each, each["seconds"]) == each["verified_bytes"], each["case"]
        assert each["verified_bytes"] / 300 / (2 if each["pattern"] == "rpc" else 1) == pytest.approx(MEAN, rel=0.2)
        assert [(part["min_size"], part["size"]) for part in each["parts"]] == [(1, 64), (65, 256), (257, 1024), (1025, 1400)]
        assert sum(part["latency"]["count"] for part in each["parts"]) == 300


def test_a_distribution_is_in_every_form_of_the_result_and_runs_again_without_its_file():
    Path("folder").mkdir()
    Path("folder/a").write_text(SIZES)
    Path("folder/b").write_text("3000 1\n")
    Path("folder/x.yaml").write_text("{pattern: rpc, reply-size: 9, provider: udp, iterations: 50, warmup: 0, rate: 2MB/s,"
                                     " size-distribution: a}")
    assert "1 B to 1400 B (mean 506 B) with a reply of 9 B" in run("run folder/x.yaml --dry-run").stdout
    assert "up to 1 KiB" in run("run folder/x.yaml --json first.json --csv first.csv").stdout
    assert "up to 1 KiB" in run("report first.json -O -").stdout
    (first,) = json.loads(Path("first.json").read_text())["results"]
    (line,) = csv.DictReader(Path("first.csv").read_text().splitlines())
    assert (line["size_distribution"], line["reply_size"], float(line["mean_size"])) == ("a", "9", pytest.approx(MEAN))
    assert first["offered_per_second"] == pytest.approx(2e6 / (MEAN + 9))
    Path("folder/a").unlink()
    again = row("run first.json")
    assert again["case"] == first["case"] and carried(again, again["seconds"]) == carried(first, first["seconds"])
    other = row("run first.json --size-distribution folder/b", status=1)
    assert other["case"] != first["case"] and other["status"] == "skipped" and "1472 B" in other["reason"]


@pytest.mark.parametrize("words, said", [
    ("bandwidth --reply-size 8", "--pattern rpc"),
    ("latency --pattern incast", "pingpong or rpc"),
    ("bandwidth --pattern rpc -o read", "cannot reply"),
    ("bandwidth --pattern rpc --degree 2", "too few"),
    ("bandwidth --pattern rpc --agents 3 --degree 2 -q 2", "one endpoint per server"),
    ("bandwidth --pattern rpc --reply-size 1GiB --verify -q 64", "buffer memory"),
    ("latency --size-distribution x", "--pattern rpc"),
    ("bandwidth --size-distribution nosuch", "cannot read nosuch"),
])
def test_what_cannot_run_is_refused(words, said):
    assert said in run(words, "--dry-run", status=2).stderr
