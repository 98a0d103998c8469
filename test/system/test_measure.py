"""What latency, bandwidth and run make of a measurement, and of its going wrong."""
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness import command, notices, result, row, run, strict_json
from processes import Background, assert_gone, children, descendants, wait_for
from servers import Server

BRIEF = "-w 5ms -n 200"


def lines(path="lines"):
    text = Path(path).read_text() if Path(path).exists() else ""
    return [strict_json(line) for line in text.splitlines(keepends=True) if line.endswith("\n")]


def measuring(*args):
    return Background(command(*args, "-w 5ms --interval 50ms --json-lines lines --json -"))


def await_traffic():
    wait_for(lambda: any(line["ops"]["completed"] for line in lines()), "an interval with traffic")


def worker_of(leader, agent):
    return children(children(leader.pid)[agent])[-1]


def test_rows_come_in_the_order_asked_for_and_a_skipped_one_has_every_field():
    document = result("latency -p tcp,udp -s 64,8,64KiB --repeat 2", BRIEF)
    rows = document["results"]
    assert [(each["provider"], each["size"]) for each in rows] == [
        (provider, size) for provider in ("tcp", "udp") for size in (64, 8, 65536)]
    assert [each["status"] for each in rows] == ["ok"] * 5 + ["skipped"]
    assert len({tuple(each) for each in rows}) == 1 and len({each["case"] for each in rows}) == 6
    assert rows[-1]["reason"] and rows[-1]["ops_per_second"] is None
    assert document["status"] == "ok" and all(agent["libfabric"] for agent in document["agents"])
    for each in rows[:3]:
        assert each["ops"]["completed"] == each["ops"]["received"] == each["latency"]["count"] == 400
        assert [repeat["ops"]["completed"] for repeat in each["repeats"]] == [200, 200]
        assert each["ops_per_second"] * each["seconds"] == pytest.approx(400)
        assert sum(count for _, _, count in each["latency"]["histogram"]) == 400
        assert each["latency"]["kind"] == "half_round_trip" and each["start_skew_ns"] > 0


def test_directions_and_intervals_add_up_to_the_row():
    both = row("bandwidth -p tcp -b -s 1k -w 5ms -D 300ms --interval 50ms --json-lines lines")
    assert [(flow["from"], flow["to"]) for flow in both["flows"]] == [(0, 1), (1, 0)]
    assert sum(flow["bytes_per_second"] for flow in both["flows"]) == pytest.approx(both["bytes_per_second"])
    assert both["bytes_per_second"] == pytest.approx(1024 * both["ops_per_second"])
    assert [each["index"] for each in lines()] == [each["index"] for each in both["intervals"]]
    assert len(both["intervals"]) >= 6 and {each["case"] for each in lines()} == {both["case"]}
    assert sum(each["ops"]["completed"] for each in both["intervals"]) == both["ops"]["completed"]


def test_swept_values_are_in_base_units_and_shown_with_theirs():
    Path("x.yaml").write_text("{provider: tcp, iterations: 5, sweep: {warmup: [1ms], verify: [yes], rate: [2k/s, 1Gb/s]}}")
    table = run("run x.yaml --json x.json --csv x.csv").stdout
    assert [each["sweep"] for each in strict_json(Path("x.json").read_text())["results"]] == [
        {"warmup_ns": 10**6, "verify": True, "rate": rate} for rate in ({"ops_per_second": 2e3}, {"bits_per_second": 1e9})]
    assert "warmup 1.00 ms" in table and "1.00 Gb/s" in table
    assert "warmup_ns=1000000 verify=true rate.ops_per_second=2000" in Path("x.csv").read_text()


def test_a_rate_out_of_reach_is_flagged():
    flooded = row("bandwidth -p tcp -s 8 --rate 200M/s --backlog 256 -w 0 -D 50ms")
    assert flooded["offered_per_second"] == 200e6 and flooded["ops"]["dropped"] > 0
    assert "offered rate of 200 M/s" in notices(flooded)["rate-not-reached"]
    assert "p99_ns" in flooded["latency"]["uncertain"]


def test_precision_says_what_ended_the_repeats():
    strict = row("latency -p tcp --precision 1% --time-limit 1ms", BRIEF)
    assert strict["precision"]["met"] is False and "precision-not-met" in notices(strict)
    lax = row("latency -p tcp --precision 100%", BRIEF)
    assert lax["precision"]["met"] and len(lax["repeats"]) >= 6


def test_nothing_measured_is_a_failure_with_a_result():
    done = run("latency -p udp -s 64KiB --json -", status=1)
    assert "nothing could be measured" in done.stderr
    assert strict_json(done.stdout)["status"] == "failed"


@pytest.mark.parametrize("output", ["", "--csv -"])
def test_a_reason_is_given_once_where_both_streams_meet(output):
    done = subprocess.run(command("latency -p tcp --min-completions 1000", BRIEF, output), stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=120)
    said = [line for line in done.stdout.splitlines() if "requires 1000" in line and ",failed," not in line]
    assert done.returncode == 1 and len(said) == 1 and said[0].startswith("fabmark: ")


def test_a_host_that_cannot_be_reached_leaves_a_result():
    with Server() as server:
        host = server.host
    document = result("latency --timeout 300ms", host, status=1)
    assert document["status"] == "failed" and host in document["error"] and document["results"] == []


@pytest.mark.parametrize("flag", ["--json", "--json-lines"])
def test_an_unwritable_path_is_found_before_the_run(flag):
    done = run("latency -p tcp -D 600", flag, "missing/file", status=None, timeout=60)
    assert done.returncode in (1, 2) and "missing/file" in done.stderr


def test_ctrl_c_keeps_the_figures_and_skips_the_rest():
    with measuring("latency -p shm -s 8,16 -D 600") as leader:
        await_traffic()
        started = descendants(leader.pid)
        leader.signal_all(signal.SIGINT)
        assert leader.wait() == 130
        document = strict_json(leader.stdout)
        assert_gone(started)
    cut, unrun = document["results"]
    assert document["status"] == "interrupted" and "interrupted" in notices(cut)
    assert cut["status"] == "ok" and cut["latency"]["count"] > 0
    assert unrun["status"] == "skipped" and unrun["latency"] is None


def test_a_second_interrupt_makes_do_with_the_intervals_of_a_frozen_worker():
    with measuring("latency -p shm -D 600 --timeout 600") as leader:
        await_traffic()
        started = descendants(leader.pid)
        os.kill(worker_of(leader, 0), signal.SIGSTOP)
        for number in (signal.SIGINT, signal.SIGTERM):
            os.kill(leader.pid, number)
        assert leader.wait() == 130
        (cut,) = strict_json(leader.stdout)["results"]
        assert_gone(started)
    assert cut["ops"]["completed"] > 0 and "interrupted" in notices(cut)


@pytest.mark.parametrize("agent, number", [(0, signal.SIGKILL), (1, signal.SIGKILL), (1, signal.SIGSTOP)])
def test_a_lost_worker_is_named_and_costs_one_case(agent, number):
    Path("sweep.yaml").write_text(
        "agents: 2\nprovider: tcp\ntraffic: [{pattern: flows}]\nsweep: {duration: [600s, 20ms]}\n")
    with measuring("run sweep.yaml --timeout 2s") as leader:
        await_traffic()
        started = descendants(leader.pid)
        os.kill(worker_of(leader, agent), number)
        assert leader.wait() == 1
        struck, later = strict_json(leader.stdout)["results"]
        assert_gone(started)
    assert struck["status"] == "failed" and struck["reason"].startswith(f"agent {agent}")
    assert struck["ops"]["completed"] > 0 and struck["intervals"]
    assert later["status"] == "ok"


def test_once_a_host_is_lost_the_rest_fails_at_once():
    with Server() as server, measuring("bandwidth -p tcp -s 8..64 -D 600 --timeout 60", server.host) as leader:
        await_traffic()
        began = time.monotonic()
        for pid in [server.pid, *descendants(server.pid)]:
            with suppress(ProcessLookupError):  # A child may follow its parent first.
                os.kill(pid, signal.SIGKILL)
        assert leader.wait() == 1 and time.monotonic() - began < 30
        rows = strict_json(leader.stdout)["results"]
    assert [each["status"] for each in rows] == ["failed"] * 4
    assert all(server.host in each["reason"] for each in rows)


@pytest.mark.parametrize("first", ["bandwidth -p tcp -s 8,64 -t 4 " + BRIEF, "run mixed.yaml"])
def test_a_saved_result_runs_again_without_its_file(first):
    Path("mixed.yaml").write_text(
        "agents: 3\nprovider: tcp\nwarmup: 5ms\niterations: 200\ntraffic:\n"
        "  - {name: gather, pattern: incast, sources: 1-2, sinks: 0, size: 64}\n"
        "  - {name: probe, pattern: flows, flows: [{from: 2, to: 1}], mix: [{op: send, size: 8}, {op: write, size: 64}]}\n")
    run(first, "--json old.json")
    Path("mixed.yaml").unlink()
    old, new = strict_json(Path("old.json").read_text()), result("run old.json")
    assert new["command"] == old["command"] and new["settings"] == old["settings"]
    for before, after in zip(old["results"], new["results"], strict=True):
        assert (after["case"], after["ops"]["completed"]) == (before["case"], before["ops"]["completed"])
    if old["command"] == "run":
        gather, probe = new["results"]
        assert gather["rounds"]["count"] == 200 and gather["fairness"] == pytest.approx(1)
        assert sum(part["ops"]["completed"] for part in probe["parts"]) == 200


def test_a_replay_takes_one_host_as_the_far_end():
    run("latency -p tcp --json old.json", BRIEF)
    with Server() as server:
        again = result("run old.json --hosts", server.host)
    assert again["agents"][1]["name"] == server.host and again["results"][0]["ops"]["completed"] == 200


def test_a_table_goes_on_without_a_member_and_says_who_was_lost():
    with measuring("sst -p tcp --agents 3 -D 600") as leader:
        await_traffic()
        os.kill(worker_of(leader, 0), signal.SIGKILL)
        seen = len(lines())
        wait_for(lambda: any(line["ops"]["completed"] for line in lines()[seen + 5:]), "rounds after the loss")
        leader.signal_all(signal.SIGINT)
        assert leader.wait() == 130
        (table,) = strict_json(leader.stdout)["results"]
    assert table["status"] == "ok" and table["lost_agents"] == [0] and "agent 0" in notices(table)["member-lost"]
    assert table["ops"]["completed"] == table["latency"]["count"]
