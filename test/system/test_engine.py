"""The engine's patterns, loads and resources, on real providers."""
import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import plugins
import pytest
from harness import BUILD, command, notices, result, row, strict_json
from processes import Background, wait_for
from runs import agents_and_workers


def experiment(text, **options):
    Path("experiment.yaml").write_text(text)
    rows = result("run experiment.yaml", **options)["results"]
    assert [each["reason"] for each in rows if each["status"] != "ok"] == []
    return rows


def test_a_rate_is_a_count_over_the_seconds_that_it_names():
    found = row("bandwidth -p tcp -s 1000 -D 50ms -w 10ms -q 2 --threads 2")
    assert found["rate_seconds"] == found["seconds"]
    assert found["ops_per_second"] == pytest.approx(found["ops"]["received"] / found["seconds"])


def test_the_rates_and_counts_of_flows_add_up_to_their_row():
    began = time.monotonic()
    found = row("bandwidth -p tcp -s 1000 -D 0.3 -w 10ms --interval 100ms -b")
    assert 0.3 <= found["seconds"] <= time.monotonic() - began and 0 < found["rate_seconds"] <= found["seconds"]
    for part in ("flows", "ends"):
        assert sum(each["ops_per_second"] for each in found[part]) == pytest.approx(found["ops_per_second"])
    assert found["bytes_per_second"] == pytest.approx(1000 * found["ops_per_second"])
    for part in ("flows", "intervals"):
        assert sum(each["ops"]["received"] for each in found[part]) == found["ops"]["offered"]
    assert sorted((flow["from"], flow["to"]) for flow in found["flows"]) == [(0, 1), (1, 0)]


def test_a_stopped_target_shows_in_the_tail_of_an_open_loop():
    words = command("bandwidth -p tcp -s 64 --rate 1000/s -D 10 --json - --json-lines intervals")
    with Background(words) as leader:
        wait_for(lambda: Path("intervals").exists() and Path("intervals").read_text(), "traffic")
        _, target = agents_and_workers(leader.pid)[1]
        os.kill(target, signal.SIGSTOP)
        began = time.monotonic()
        time.sleep(2)
        os.kill(target, signal.SIGCONT)
        stopped = time.monotonic() - began
        assert leader.wait() == 0, leader.stderr
        (found,) = strict_json(leader.stdout)["results"]
    assert found["ops"]["offered"] == found["ops"]["received"] == found["latency"]["count"] == 10000
    assert found["latency"]["kind"] == "response"
    # A hundredth of the operations were due in the first tenth of a second of the stop.
    assert found["latency"]["p99_ns"] / 1e9 == pytest.approx(stopped - 0.1, abs=0.15)
    assert found["service"]["p90_ns"] < found["latency"]["p90_ns"] / 2
    assert found["idle_intervals"] >= 1
    assert ("preempted" in notices(found)) != found["ends"][1]["crowded"]


def test_a_rate_out_of_reach_never_shows_a_good_tail():
    found = row("bandwidth -p tcp -s 64KiB --rate 20000000/s --backlog 1000 -D 0.1 -w 0")
    assert found["ops"]["offered"] == 2000000
    assert found["ops"]["dropped"] > 1000000
    assert {"p50_ns", "p99_ns"} <= set(found["latency"]["uncertain"])
    assert "rate-not-reached" in notices(found)


def test_incast_rounds_draw_distinct_sources_and_rotate_the_sinks():
    rows = experiment("""
        agents: 5
        provider: tcp
        iterations: 20
        warmup: 5ms
        traffic: [{pattern: incast, sources: 2-4, sinks: 0-1, degree: 2, batch: 3, rest: 1ms, size: 100}]
        sweep: {op: [send, write, write-data, read]}
    """)
    for found in rows:
        sink = "from" if found["op"] == "read" else "to"
        by_sink = Counter()
        for flow in found["flows"]:
            by_sink[flow[sink]] += flow["ops"]["completed"]
            assert flow["ops"]["completed"] % 3 == 0 and 0 < flow["ops"]["completed"] <= 3 * 20
        assert by_sink == {0: 120, 1: 120}
        assert found["rounds"]["count"] == 40 and found["latency"]["count"] == 240
        # Rounds that take turns cannot overlap, so their times and rests add up.
        assert found["seconds"] >= found["rounds"]["mean_ns"] * 40e-9 + 0.036
        assert 0.8 < found["fairness"] <= 1


def test_threads_share_a_count_in_every_scope_of_domain():
    rows = experiment("""
        agents: 2
        provider: tcp
        iterations: 1001
        warmup: 1ms
        threads: 2
        endpoints: 3
        time-ops: true
        traffic:
          - {name: sends, pattern: flows, flows: [{from: 0, to: 1}], size: 64}
          - {name: writes, pattern: flows, flows: [{from: 1, to: 0}], op: write, verify: true}
        sweep: {domain: [thread, endpoint, entry, agent]}
    """)
    assert len(rows) == 8
    assert {(each["ops"]["completed"], each["latency"]["count"]) for each in rows} == {(1001, 1001)}


def test_a_verified_mix_over_many_regions_and_buffers():
    rows = experiment("""
        agents: 3
        provider: strict
        iterations: 600
        warmup: 0
        regions: 3
        working-set: 64KiB
        traffic:
          - pattern: uniform
            endpoints: 2
            mix:
              - {op: send, size: 3}
              - {op: tagged, size: 33}
              - {op: write, size: 4KiB}
              - {op: write-data, size: 100}
              - {op: read, size: 1000, initiators: 0}
              - {op: compare-swap}
        sweep: {verify: [false, true], fresh-payload: [false, true]}
    """, env=plugins.strict(unordered=True))
    for found in rows:
        assert found["ops"]["completed"] == 1800 and len(found["flows"]) == 6
        assert all(part["ops"]["completed"] > 50 for part in found["parts"])
        moved = sum(part["ops"]["completed"] * part["size"] for part in found["parts"])
        assert ((found["verified_bytes"] or 0) >= moved) == found["sweep"]["verify"]


def test_a_sliding_window_refills_at_once_and_a_batch_window_empties_first():
    def ahead(window):
        """How many were in flight at each post. Every fourth operation is slow."""
        trace = row(f"bandwidth -p strict -o read -s 1000 -n 12 -t 4 -w 0 --trace 12 --window {window}",
                    env=plugins.strict("delay min=1000 nth=1 every=4 value=200000"))["trace"]
        ops = sorted((op["posted_ns"], op["completed_ns"]) for op in trace)
        return [sum(done > posted for _, done in ops[:i]) for i, (posted, _) in enumerate(ops)]

    assert ahead("batch") == [0, 1, 2, 3] * 3
    sliding = ahead("sliding")
    assert max(sliding) == 3 and min(sliding[1:]) > 0


def test_a_batch_is_lowered_to_fit_a_target_that_has_fewer_receives():
    (found,) = experiment("""
        agents: 3
        provider: tcp
        iterations: 100
        warmup: 0
        cq-size: 60
        batch: 16
        size: 8
        traffic: [{pattern: flows, flows: [{from: 1, to: 0}, {from: 2, to: 0}]}]
    """)
    target, *initiators = (end["applied"] for end in found["ends"])
    assert found["ops"]["received"] == 200
    assert {each["batch"] for each in initiators} == {target["receives"]}
    assert f"the batch is {target['receives']}," in notices(found)["batch-lowered"]


def test_two_entries_of_one_agent_draw_their_own_arrivals():
    rows = experiment("""
        agents: 2
        provider: tcp
        iterations: 20
        trace: 20
        warmup: 0
        size: 8
        rate: 5000/s
        arrival: poisson
        traffic:
          - {name: one, pattern: flows, flows: [{from: 0, to: 1}]}
          - {name: other, pattern: flows, flows: [{from: 0, to: 1}]}
    """)
    assert len({op["scheduled_ns"] for found in rows for op in found["trace"]}) == 40


def test_a_total_depth_is_shared_among_the_threads_that_initiate():
    # Each agent's first thread has the two endpoints that go one way, and its second the others.
    (found,) = experiment("""
        agents: 2
        provider: tcp
        iterations: 8
        trace: 8
        warmup: 0
        op: read
        threads: 2
        total-depth: 8
        traffic:
          - pattern: flows
            flows: [{from: 0, to: 1}, {from: 1, to: 0}, {from: 0, to: 1}, {from: 1, to: 0}]
    """)
    ops = [op for op in found["trace"] if op["agent"] == 0]
    assert max(op["posted_ns"] for op in ops) < min(op["completed_ns"] for op in ops)


def test_the_buffers_that_a_result_names_are_those_in_use():
    # Unlike a reliable message, each datagram in flight has a buffer of its own at both ends.
    shared, private = result("bandwidth -p tcp,udp/dgram -s 1KiB -t 64 -n 10 -w 0")["results"]
    assert all(end["buffer_bytes"] < 64 * 1024 for end in shared["ends"])
    assert all(64 * 1024 <= end["buffer_bytes"] < 3 * 64 * 1024 for end in private["ends"])


def test_eager_poll_is_accepted_and_no_end_rests():
    rows = experiment("""
        agents: 2
        iterations: 2000
        warmup: 0
        traffic: [{pattern: flows, flows: [{from: 0, to: 1}], size: 8}]
        sweep: {provider: [shm, sockets], eager-poll: [false, true]}
    """)
    rests = [[end["longest_rest_ns"] for end in each["ends"]] for each in rows]
    assert rests == [[0, 0]] * 4


def test_a_cap_on_an_incast_counts_operations():
    rows = result("bandwidth -p tcp -s 8 -w 0 --pattern incast --agents 3 --batch 4 --max-ops 40 -o send,read")["results"]
    # Two sources send, and one sink reads.
    assert [each["ops"]["completed"] for each in rows] == [80, 40]


def test_a_variable_that_is_not_utf_8_is_still_recorded():
    document = result("latency -p tcp -n 1 -w 0", env={"FI_SITE": os.fsdecode(b"caf\xe9")})
    assert document["agents"][0]["variables"]["FI_SITE"] == "caf?"


def test_waiting_for_events_leaves_the_cpu_idle():
    found = row("bandwidth -p tcp -s 64 --rate 100/s -D 0.5 -w 0 --wait event")
    assert found["ops"]["received"] == 50 and "preempted" not in notices(found)
    for end in found["ends"]:
        assert end["user_seconds"] + end["system_seconds"] < 0.25 * found["seconds"]


def test_huge_pages_are_used_or_their_lack_is_explained():
    free = Path("/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages")
    found = row("bandwidth -p tcp -n 10 -w 0 --huge-pages", status=None)
    if free.exists() and int(free.read_text()) >= 4:
        assert found["ops"]["received"] == 10
    else:
        assert found["status"] == "skipped" and "vm.nr_hugepages" in found["reason"]


def test_the_measuring_loops_do_not_allocate_lock_or_log():
    loops = [BUILD / f"src/engine/{name}.o" for name in
             ("stream", "pingpong", "post", "steps", "retire", "arrive", "credits", "control", "payload", "phases", "timers")]
    called = subprocess.run(["nm", "-uj", *loops], check=True, capture_output=True, text=True).stdout.split()
    assert "fm_controls_flush" in called
    foreign = {name for name in called if not name.startswith(("fm_", "_", "mem"))}
    assert foreign | ({"fm_alloc", "fm_resize", "fm_format", "fm_notice"} & set(called)) == set()


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_the_measuring_threads_make_no_system_calls_as_they_go():
    # They sleep before the start, and yield only if they have to share a CPU.
    tracer = ["strace", "-f", "--seccomp-bpf", "-o", "calls", "-e", "trace=!sched_yield,clock_nanosleep"]
    row("bandwidth -p shm -s 8 -w 0 --time-ops -n 500000", prefix=tracer, env={"ASAN_OPTIONS": "detect_leaks=0"})
    calls = [line.split(maxsplit=1) for line in Path("calls").read_text().splitlines()]
    measuring = {thread for thread, call in calls if "PR_SET_TIMERSLACK" in call}
    assert len(measuring) == 2
    for worker in measuring:
        own = [call for thread, call in calls if thread == worker]
        ready, collect = (next(i for i, call in enumerate(own) if word in call) for word in (r'\"ready', r'\"collect'))
        assert collect - ready < 50, own[ready:collect]


def test_both_ends_of_a_bidirectional_pingpong_time_their_own_pings():
    for found in result("latency -b -n 200 -w 1ms -p shm,tcp -o send,write,read --verify")["results"]:
        assert [flow["latency"]["count"] for flow in found["flows"]] == [200, 200]
