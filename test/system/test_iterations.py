"""The engine's part of collectives: right results on every kind of provider, and what it does about faults."""
import json
import os
import re
import signal
from pathlib import Path

import pytest

import harness
import plugins
from runs import Run, agents_and_workers

EVERYTHING = ("--collective all-reduce,reduce-scatter,all-gather,all-to-all,broadcast,barrier "
              "--algorithm ring,tree,recursive-doubling,pairwise")
BOTH = "-o send,write-data"
COUNT = 3


def check(words, cases, env=None):
    rows = harness.result(f"collective --verify -n {COUNT} -w 0", words, env=env)["results"]
    rows = [row for row in rows if not re.search("has no .* algorithm", row["reason"] or "")]
    assert len(rows) == cases
    for row in rows:
        figures = row["collective"]
        assert row["status"] == "ok", row["reason"]
        assert figures["iterations"] == row["ops"]["completed"] == row["latency"]["count"] == COUNT
        outputs = 1 if figures["name"] == "reduce-scatter" else figures["ranks"]
        assert row["verified_bytes"] == COUNT * outputs * (figures["bytes"] or 4), row["case"]
    return rows


def reasons(words, env):
    rows = harness.result(f"collective -n {COUNT} -w 0", words, status=None, env=env)["results"]
    assert all(row["status"] != "ok" and not row["bytes_per_second"] and not (row.get("collective") or {}).get("time_ns")
               for row in rows)
    return [row["reason"] for row in rows]


def test_every_algorithm_is_right_where_messages_overtake_each_other():
    check(f"-p strict --agents 3 -s 200004 {BOTH} {EVERYTHING}", 32, plugins.strict(unordered=True))


def test_every_stack_and_operation():
    check(f"-p shm,tcp/msg,tcp+rxm --agents 3 -s 8,300004 {BOTH}", 12)
    check("-p shm -o tagged,send-data -s 8,300004", 4)


@pytest.mark.parametrize("flags", ["--receives 1 -t 1", "--tx-size 2 --rx-size 4", "--domain endpoint --wait event"])
def test_small_queues_and_endpoints_of_their_own(flags):
    check(f"-p strict --agents 3 -s 600k {BOTH} --algorithm ring,recursive-doubling {flags}", 4,
          plugins.strict("again percent=20 seed=1"))


def test_small_collectives_keep_to_the_queues_and_do_not_overlap():
    """The times of the slowest ranks cannot add up to less than the run took."""
    for row in harness.result(f"collective -p strict --agents 3 -s 8 -n 300 -w 0 {BOTH} --collective all-reduce,broadcast",
                              env=plugins.strict())["results"]:
        assert row["latency"]["count"] == 300
        assert row["latency"]["mean_ns"] >= 0.999 * row["collective"]["time_ns"]


def test_a_broadcast_is_timed_until_its_last_rank_has_the_data():
    """Each post takes 2 ms, and the data passes through two ranks in turn."""
    for row in harness.result("collective -p strict --agents 4 -s 4k -n 6 -w 0 --collective broadcast --algorithm ring,tree",
                              env=plugins.strict("stall min=4096 max=4096 value=2000"))["results"]:
        assert min(row["collective"]["time_ns"], row["latency"]["min_ns"]) >= 4e6


def test_gpu_memory():
    for row in check(f"-p strict --agents 3 --memory cuda -s 8,200004 {BOTH}", 4, plugins.gpu()):
        assert row["transfer"] == "direct" and "gpu-copies" in harness.notices(row)
    assert "leave out --staged" in reasons("-p shm --memory cuda --staged -s 8", plugins.gpu())[0]


# A second chunk that overtakes the first has no earlier payload to replay, so the third is struck too.
@pytest.mark.parametrize("fault", ["flip", "replay count=2"])
def test_verify_finds_a_wrong_contribution(fault):
    found = reasons(f"-p strict --agents 3 -s 48k --verify {BOTH} --collective all-reduce,reduce-scatter,all-gather,broadcast",
                    plugins.strict(f"{fault} min=4096 nth=2"))
    assert len(found) == 8 and all(re.search(r"verification failed: after the \S+, element \d+ at", each) for each in found)


def test_a_matrix_is_verified_to_the_byte():
    Path("pairs").write_text("0 5003 0\n7 0 0\n0 0 0\n")
    words = f"bandwidth --pattern matrix --matrix pairs -p strict -s 1001,2k -n {COUNT} -w 0 --verify {BOTH}"
    rows = harness.result(words, status=1, env=plugins.strict("flip min=1001 max=1001 nth=4"))["results"]
    assert all("byte 4003 of 5003" in row["reason"] for row in rows[::2])
    assert [row["verified_bytes"] for row in rows[1::2]] == [COUNT * 5010] * 2


def test_a_repeated_or_lost_chunk_fails_the_case():
    words = "-p strict -s 48k --timeout 1s -o write-data"
    assert "repeats an earlier one" in reasons(words, plugins.strict("duplicate min=4096 nth=1"))[0]
    assert "has confirmed nothing" in reasons(words, plugins.strict("lose min=4096 nth=2"))[0]


def test_datagrams_are_refused():
    assert all("needs a reliable endpoint" in each for each in reasons("-p udp/dgram,usnic -s 8", plugins.usnic()))


def test_a_collective_shares_threads_with_other_traffic():
    Path("x.yaml").write_text(json.dumps({
        "agents": 3, "provider": "shm", "duration": "100ms", "warmup": "1ms", "cpus": "0",
        "traffic": [{"pattern": "collective", "size": "256KiB", "verify": True}, {"pattern": "ring", "size": 64}]}))
    collective, background = harness.result("run x.yaml")["results"]
    assert collective["collective"]["iterations"] == collective["latency"]["count"] > 0
    assert background["ops"]["completed"] > 0


@pytest.mark.parametrize("algorithm, how", [("ring", signal.SIGKILL), ("recursive-doubling", signal.SIGSTOP)])
def test_a_rank_that_dies_or_stops_is_named(algorithm, how):
    with Run(f"collective -p tcp/msg --agents 4 -s 2M --timeout 1s --algorithm {algorithm}") as run:
        run.await_traffic()
        os.kill(agents_and_workers(run.pid)[2][1], how)
        assert "agent 2" in run.failure()
