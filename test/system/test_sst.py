"""fabmark sst over real providers, over faulty devices, and with members that fail."""
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import harness
import plugins
from processes import children

STACKS = "shm,tcp,tcp/msg,sockets,udp"
SHORT = "-n 200 -w 5ms --verify"


def check(row, members, rounds=200):
    assert row["status"] == "ok", row["reason"]
    assert row["ops"]["offered"] == row["ops"]["completed"] == row["latency"]["count"] == rounds
    assert row["ops_per_second"] * row["seconds"] == pytest.approx(rounds, rel=1e-3)
    assert row["details"]["members"] == len(row["ends"]) == members
    assert all(end["upcalls"] == [] and not end["excluded"] for end in row["ends"])
    assert row["verified_bytes"] > 0
    in_shared_memory = row["provider"] in ("shm", "strict")
    per_peer = in_shared_memory or row["endpoint"] == "msg"
    assert [end["endpoints"] for end in row["ends"]] == [members - 1 if per_peer else 1] * members
    over_messages = row["provider"] in ("udp", "usnic")
    assert row["details"]["transport"] == ("messages" if over_messages else "writes")
    assert ("sst-over-messages" in harness.notices(row)) == over_messages


def bytes_per_round(row):
    return round(row["bytes_per_second"] / row["ops_per_second"])


@pytest.mark.parametrize("members, options, round_bytes", [
    (2, "", 2 * 64),
    (8, "--row-size 101", 8 * 101),
    (3, "--workload detect --row-size 20KiB --predicates 50", 20480),
    (2, "--workload multicast -s 5000 --slots 3", 5000),
    (4, "--workload multicast -s 100 --senders all", 4 * 100),
])
def test_workloads_count_each_round_once(members, options, round_bytes):
    rows = harness.result(f"sst --agents {members} -p {STACKS} {SHORT} {options}")["results"]
    assert len(rows) == 5
    for row in rows:
        check(row, members)
        assert "sst-own-settings" not in harness.notices(row)
        assert bytes_per_round(row) == round_bytes
        if "multicast" not in options:
            # Rounds follow each other without a gap, so their times fill the window.
            assert row["latency"]["mean_ns"] * 200 == pytest.approx(row["seconds"] * 1e9, rel=1e-3)


def test_detect_sweeps_row_size_and_predicates():
    rows = harness.result("sst --workload detect -p shm --row-size 8,1MiB --predicates 1,100 -n 10 -w 0")["results"]
    assert sorted((r["details"]["put_bytes"], r["details"]["predicates"]) for r in rows) == [
        (8, 1), (8, 100), (1 << 20, 1), (1 << 20, 100)]
    assert all(r["latency"]["kind"] == "round_trip" and r["latency"]["count"] == 10 for r in rows)


def test_a_duration_is_cut_into_intervals_that_add_up():
    row = harness.row("sst --workload multicast -p tcp -D 200ms -w 10ms --interval 50ms")
    assert 0.19 < row["seconds"] < 10
    assert len(row["intervals"]) > 1
    assert sum(i["ops"]["completed"] for i in row["intervals"]) == row["ops"]["completed"] > 0


@pytest.mark.parametrize("members, options", [
    (8, ""), (2, "--workload detect --row-size 9000"), (3, "--workload multicast --senders all -s 600")])
def test_faulty_devices_lose_tear_and_reorder_nothing(members, options):
    env = {**plugins.usnic(plugins.BAD_NETWORK), **plugins.strict("again percent=5 seed=4", unordered=True),
           **plugins.load("usnic", "strict")}
    lossy, unordered = harness.result(f"sst --agents {members} -p usnic,strict {SHORT} {options}", env=env)["results"]
    check(lossy, members)
    check(unordered, members)
    assert sum(end["retransmissions"] for end in lossy["ends"]) > 0
    assert unordered["ops"]["retries"] > 0


def test_a_damaged_put_fails_the_case_instead_of_showing():
    row = harness.row("sst -p strict --row-size 1KiB -n 200 -w 0 --timeout 2s", status=1,
                      env=plugins.strict("flip op=write min=1024 nth=20 value=500"))
    assert row["status"] == "failed" and "damaged" in row["reason"]


def test_a_member_whose_probe_never_arrives_is_named():
    row = harness.row("sst -p strict --timeout 1s", status=1, env=plugins.strict("lose op=write"))
    assert row["status"] == "failed" and "no data from" in row["reason"]


def test_a_table_past_the_limits_is_refused_with_the_reason():
    done = harness.run("sst -p shm --workload multicast -s 4MiB --slots 9", status=None)
    assert done.returncode != 0 and "32 MiB" in done.stderr + done.stdout
    done = harness.run("sst -p udp --agents 4 --tx-size 8", status=None)
    assert done.returncode != 0 and "--tx-size" in done.stderr + done.stdout


def test_a_table_runs_beside_other_traffic_in_its_own_class(tmp_path):
    # Few rounds: on tcp, bulk-data turns Nagle's algorithm on, and each waits for a delayed ACK.
    (tmp_path / "both.yaml").write_text("""
        agents: 3
        warmup: 10ms
        traffic:
          - {name: table, pattern: sst, workload: detect, iterations: 20, verify: true,
             traffic-class: bulk-data, wait: event, cq-size: 64}
          - {name: load, pattern: all-to-all, size: 4KiB, duration: 100ms}
        sweep: {provider: [tcp, shm]}
    """)
    table, load, classless, _ = harness.result("run both.yaml")["results"]
    check(table, 3, rounds=20)
    assert harness.notices(table)["sst-own-settings"].endswith("without: wait, cq-size")
    assert classless["status"] == "skipped" and "traffic class bulk-data" in classless["reason"]
    assert load["status"] == "ok" and load["ops"]["completed"] > 0


TIMEOUT = "--timeout 3s"
FAILURE_TIMEOUT_NS = 600_000_000


def upcalls(row):
    return {end["agent"]: [upcall["agent"] for upcall in end["upcalls"]] for end in row["ends"] if "upcalls" in end}


def test_the_failure_workload_times_one_upcall_at_each_survivor():
    for row in harness.result(f"sst --workload failure --agents 4 -p shm,tcp,udp -w 10ms {TIMEOUT}")["results"]:
        assert row["status"] == "ok" and row["details"]["stopped"] == 3
        assert upcalls(row) == {0: [3], 1: [3], 2: [3], 3: []}
        assert row["latency"]["count"] == row["ops"]["completed"] == 3
        assert FAILURE_TIMEOUT_NS <= row["latency"]["min_ns"] <= row["latency"]["max_ns"] < 10e9


def kill(worker):
    os.kill(worker, signal.SIGKILL)


def stop_for_a_while(worker):
    os.kill(worker, signal.SIGSTOP)
    time.sleep(2 * FAILURE_TIMEOUT_NS / 1e9)
    os.kill(worker, signal.SIGCONT)


def run_and_harm(options, victim, harm):
    """Harms one member's worker once rounds are being measured."""
    lines = Path("lines")
    with subprocess.Popen(harness.command(f"sst {options} -D 1500ms -w 0 --interval 100ms --verify {TIMEOUT}",
                                          "--json - --json-lines", lines),
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as leader:
        try:
            deadline = time.monotonic() + 60
            while not (lines.exists() and lines.stat().st_size):
                assert leader.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            (worker,) = children(children(leader.pid)[victim])
            harm(worker)
            output, _ = leader.communicate(timeout=60)
        finally:
            leader.kill()
    (row,) = harness.strict_json(output)["results"]
    assert (leader.returncode, row["status"]) == (0, "ok"), row["reason"]
    return row


# ThreadSanitizer holds back the signal that frees a thread from a dead member's lock in shm.
IN_MEMORY = "tcp/msg" if b"__tsan_init" in Path(harness.FABMARK).read_bytes() else "shm"


@pytest.mark.parametrize("harm, victim, options", [
    (kill, 0, f"-p {IN_MEMORY}"),
    (kill, 0, "-p tcp --workload detect"),
    (kill, 2, "-p sockets --workload multicast --senders all"),
    (stop_for_a_while, 0, f"-p {IN_MEMORY} --workload multicast"),
    (stop_for_a_while, 1, "-p udp"),
])
def test_survivors_get_one_upcall_and_carry_on(harm, victim, options):
    row = run_and_harm(f"--agents 4 {options}", victim, harm)
    seen = upcalls(row)
    assert seen.pop(victim, []) == []
    assert seen == {agent: [victim] for agent in range(4) if agent != victim}
    assert row["ends"][victim].get("excluded", True)
    assert "member-frozen" in harness.notices(row)
    assert row["seconds"] >= 1.49 and row["ops"]["unfinished"] == 0
    assert row["intervals"][0]["ops"]["completed"] > 0, "the rounds before the failure were lost"
    assert sum(i["ops"]["completed"] for i in row["intervals"][-4:]) > 0


def test_a_lone_survivor_measures_no_rounds_with_itself():
    row = run_and_harm("-p udp", 0, stop_for_a_while)
    assert upcalls(row) == {0: [], 1: [0]}
    assert "member-alone" in harness.notices(row)
    assert row["latency"]["min_ns"] > 200 and row["ops"]["unfinished"] == 0
