"""One endpoint for all of a thread's peers."""
import json
import os
import re
import signal
from pathlib import Path

import pytest

import conformance
import harness
import plugins
from harness import notices, result, row
from runs import Run, agents_and_workers

# Of the reliable ones, only cxi stands for a card with a link, where credits have their own endpoint.
DOUBLES = {**plugins.load("usnic", "strict", "cxi"), "FI_CXI_ENABLE_WRITEDATA": "1"}
MESH = "--pattern all-to-all --agents 3"
RELIABLE = ["shm", "tcp/rdm", "sockets/rdm", "udp+rxd", "strict", "cxi"]
DATAGRAMS = ["udp/dgram", "usnic"]


def ends(found, key=None):
    """A field of each end, or else its number of data endpoints."""
    return [end[key] if key else end["endpoints"] - end["control_endpoints"] for end in found["ends"]]


def mesh(stacks, ops, sizes, flags="", count=100):
    """The rows of an all-to-all, in which every flow has been seen to have exact counts."""
    rows = result(f"bandwidth {MESH} -n {count} -w 0 -p {','.join(stacks)} -o {ops} -s {sizes}", flags, env=DOUBLES)["results"]
    for found in rows:
        assert conformance.problem(found, 3 * count, "--verify" in flags) is None, found["case"]
        for ops in (flow["ops"] for flow in found["flows"]):
            assert ops["received"] in (None, ops["offered"]) and ops["completed"] == ops["offered"], found["case"]
    return rows


@pytest.mark.parametrize("flags", ["", "--verify"])
def test_every_kind_of_operation_shares_one_endpoint(flags):
    for found in mesh(RELIABLE, "send,tagged,write,write-data,read", 1, flags):
        assert ends(found) == [1] * 3 and ends(found, "endpoints") == [2 if found["provider"] == "cxi" else 1] * 3
        by_source = found["provider"].split("+")[0].split(";")[0] in ("shm", "tcp", "sockets")
        told_by = ("source" if by_source else "cq-data") if found["op"] in ("send", "tagged") else None
        assert ends(found, "flows_told_by") == [told_by] * 3
        assert ("cq-data-added" in notices(found)) == (told_by == "cq-data")


def test_large_messages_atomics_and_multi_receive_buffers():
    mesh(["shm", "tcp/rdm", "strict"], "send,write", 300001, "--verify -t 4", count=10)
    mesh(["shm", "strict"], "fetch-add,compare-swap", 8)
    mesh(["shm", "tcp/rdm", "sockets/rdm"], "send,send-data", 100, "--multi-recv --verify", count=1000)


def test_a_multi_receive_buffer_is_given_up_before_a_long_message_would_not_fit(tmp_path):
    """All these sizes are above libfabric's own margin of 16 KiB."""
    (tmp_path / "sizes").write_text("20000 0\n70000 1\n")
    rows = result(f"bandwidth -p shm,tcp+rxm --size-distribution {tmp_path / 'sizes'} --multi-recv -t 2 --receives 4 "
                  "--verify -n 100 -w 0")["results"]
    assert [found["ops"]["received"] for found in rows] == [100, 100]


def test_datagrams_share_one_unless_they_are_too_short_to_name_their_sender():
    for found in mesh(DATAGRAMS, "send", "1,7,8,1472", "--verify"):
        short = found["size"] < 8
        assert ends(found) == [4 if short else 1] * 3
        assert ("endpoint-per-flow" in notices(found)) == short


def test_each_flow_of_datagrams_counts_its_own_loss():
    Path("x.yaml").write_text("{agents: 3, provider: usnic, iterations: 200, warmup: 0, verify: true, traffic: [{pattern: flows, "
                              "flows: [{from: 1, to: 0}, {from: 2, to: 0}], "
                              "mix: [{size: 500, initiators: 1}, {size: 1000, initiators: 2}]}]}")
    found = row("run x.yaml", env=plugins.usnic("lose min=1000 every=10"))
    assert ends(found) == [1] * 3
    assert [(flow["ops"]["received"], flow["ops"]["lost"]) for flow in found["flows"]] == [(200, 0), (180, 20)]


@pytest.mark.parametrize("stack, size, endpoints, depth", [("cxi", 8, 1, 4), ("cxi", 2, 1, 1), ("strict", 8, 1, 2), ("strict", 2, 2, 1),
                                                           ("strict", 1, 2, 1)])
def test_peers_divide_small_queues_and_never_overrun_them(stack, size, endpoints, depth):
    for found in mesh([stack], "send,write", 100, f"--tx-size {size} --rx-size {size}"):
        assert ends(found) == [endpoints] * 3 and found["depth"] == depth
        assert ("endpoints-added" in notices(found)) == (endpoints > 1) and "depth-lowered" in notices(found)


def test_a_target_with_more_peers_than_its_initiators_is_not_overrun():
    # Only the initiators have room for spare receives, and their warm-up is too slow to be waited for.
    flows = [{"from": 1, "to": 0}, {"from": 2, "to": 0}]
    Path("x.yaml").write_text(json.dumps({"agents": 3, "provider": "strict", "size": 100, "rx-size": 8, "warmup": "5ms",
                                          "duration": "40ms", "traffic": [{"pattern": "flows", "flows": flows}]}))
    found = row("run x.yaml", env=plugins.strict("delay value=20000"))
    assert found["status"] == "ok" and ends(found) == [1] * 3
    assert [end["applied"]["receives"] for end in found["ends"]] == [4, 4, 4]


def test_datagrams_are_not_lost_to_small_queues():
    (found,) = mesh(["usnic"], "send", 100, "--tx-size 4 --rx-size 32", count=1000)
    assert ends(found) == [1] * 3


def test_many_flows_get_equal_parts_of_one_endpoint():
    flows = [{"from": 0, "to": 1}] * 200
    Path("x.yaml").write_text(json.dumps({"agents": 2, "provider": "strict", "size": 8, "iterations": 20000, "warmup": 0,
                                          "traffic": [{"pattern": "flows", "flows": flows}]}))
    found = row("run x.yaml", env=DOUBLES)
    assert ends(found) == [1, 1] and found["ops"]["received"] == 20000
    assert 200 * found["depth"] <= 4096 and 200 * found["ends"][1]["applied"]["receives"] <= 4096
    assert all(flow["ops"]["received"] == flow["ops"]["offered"] >= 20 for flow in found["flows"])


# Not shm: a process that is stopped there may hold the lock that its senders spin on.
@pytest.mark.parametrize("stack", ["tcp/rdm", "tcp/rdm --choice random -o write", "strict --rate 100000/s"])
def test_a_stalled_peer_does_not_stop_the_others(stack):
    with Run(f"bandwidth --pattern outcast --agents 3 -s 1000 -p {stack} --timeout 60s", env=DOUBLES) as run:
        run.await_traffic()
        _, target = agents_and_workers(run.pid)[2]
        os.kill(target, signal.SIGSTOP)
        try:
            run.await_traffic()
            run.await_completed(5000)
        finally:
            os.kill(target, signal.SIGCONT)


def test_which_settings_give_each_flow_its_own_endpoints():
    own = [{"endpoint-per": "flow"}, {"endpoints": 1}, {"receives": 64}, {"regions": 2}, {"working-set": "1M"}, {"cq": "private"},
           {"domain": "endpoint"}, {"endpoint": "msg", "endpoint-per": "thread"}]
    shared = [{}, {"depth": 8, "choice": "random"}, {"endpoints": 3, "endpoint-per": "thread", "cq": "private"}]
    traffic = [{"name": f"e{i}", "pattern": "all-to-all", **each} for i, each in enumerate(own + shared)]
    Path("x.yaml").write_text(json.dumps({"agents": 3, "provider": "sockets", "size": 8, "iterations": 12, "warmup": 0,
                                          "timeout": "60s", "traffic": traffic}))
    rows = result("run x.yaml")["results"]
    assert [ends(found) for found in rows] == [[4] * 3] * len(own) + [[1] * 3] * len(shared)
    assert [found["applied"]["endpoint_per"] for found in rows] == ["flow"] * len(own) + ["thread"] * len(shared)
    assert ["endpoint-per=" in found["case"] for found in rows] == ["endpoint-per" in each for each in own + shared]
    assert "endpoint-per-unused" in notices(rows[len(own) - 1])


def test_it_is_a_sweep_axis():
    Path("x.yaml").write_text("{agents: 2, provider: shm, iterations: 9, warmup: 0, bidirectional: true, "
                              "sweep: {endpoint-per: [thread, flow]}}")
    rows = result("run x.yaml")["results"]
    assert [ends(found) for found in rows] == [[1, 1], [2, 2]]
    assert [re.findall("endpoint-per=(\\w+)", found["case"]) for found in rows] == [["thread"], ["flow"]]


@pytest.mark.parametrize("words", ["bandwidth -b -p shm -n 9 -w 0", "compare -b -p shm -n 9 -w 0 -s 8 --repeat 1", "run x.yaml"])
def test_a_result_from_before_the_setting_runs_again_with_an_endpoint_per_flow(words):
    Path("x.yaml").write_text("{agents: 2, provider: shm, iterations: 9, warmup: 0, bidirectional: true}")
    old = result(words)
    assert ends(old["results"][-1]) == [1, 1]
    del old["settings"]["endpoint_per"]
    # The second time round it has the setting, which was still not given.
    for _ in range(2):
        Path("old.json").write_text(json.dumps(old))
        cases = [found["case"] for found in old["results"]]
        old = result("run old.json")
        assert ends(old["results"][-1]) == [2, 2] and [found["case"] for found in old["results"]] == cases


def test_diff_does_not_judge_shared_endpoints_against_those_of_an_older_result():
    new = result("bandwidth -b -p shm -n 9 -w 0")
    Path("new.json").write_text(json.dumps(new))
    del new["settings"]["endpoint_per"]
    Path("saved.json").write_text(json.dumps(new))
    harness.run("run saved.json --json old.json")
    assert "flows shared their endpoints only in the new" in " ".join(harness.run("diff old.json new.json", status=None).stdout.split())


def test_the_limits_of_a_card_are_respected():
    words = "bandwidth -p cxi -s 8 -n 1000 -w 0"
    found = row(words, "-q 80", env=plugins.load("cxi"))
    assert found["ops"]["received"] == 1000 and 80 * found["applied"]["receives"] <= 15360
    assert "to fit the receive entries of the device" in notices(row(words, "-q 80 -t 256", env=plugins.load("cxi")))["receives-lowered"]
    found = row(words, "-q 129", env=plugins.load("cxi"), status=None)
    assert found["status"] == "skipped" and "at most 128 endpoints" in found["reason"] and "--endpoint-per thread" in found["reason"]
    assert ends(row(words, "-q 129 --endpoint-per thread", env=plugins.load("cxi"))) == [1, 1]
    found = row(words, "-q 8000 -o tagged --endpoint-per thread", env=plugins.load("cxi"), status=None)
    assert found["status"] == "skipped" and "holds 15360 receives, and the case needs at least 16000" in found["reason"]


def test_so_is_the_endpoint_count_of_a_provider_without_a_profile():
    found = row("bandwidth -p strict -s 8 -n 10 -w 0 -q 65", env=DOUBLES, status=None)
    assert found["status"] == "skipped" and "at most 64 endpoints" in found["reason"]


def test_the_row_gives_the_credits_that_flows_really_had():
    # Agent 0 could keep 28 per flow in flight, but the target of its flows has more of them to serve.
    flows = [{"from": 0, "to": 2}] * 8 + [{"from": 1, "to": 2}] * 4
    Path("x.yaml").write_text(json.dumps({"agents": 3, "provider": "shm", "size": 8, "iterations": 80, "warmup": 0, "rx-size": 240,
                                          "traffic": [{"pattern": "flows", "flows": flows}]}))
    found = row("run x.yaml")
    assert [applied["receives"] for applied in [found["applied"], *ends(found, "applied")]] == [18] * 4
    assert "at most 18 messages per flow can be in flight at agent 2" in notices(found)["receives-lowered"]


def test_each_flow_gets_one_receive_and_one_place_in_the_backlog():
    found = row("bandwidth --pattern outcast --agents 4 -p shm -s 8 -n 30 -w 0 --rate 10000/s --backlog 2 --receives 2 --endpoint-per thread")
    assert "raised to 3" in notices(found)["backlog-raised"] and "raised to 3" in notices(found)["receives-raised"]
