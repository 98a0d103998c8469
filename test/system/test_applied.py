"""A setting that cannot apply as given is named in a notice, and the case still runs."""
import pytest

import plugins
from harness import notices, result, row

SHORT = "-n 20 -w 0"


@pytest.mark.parametrize("words, code, text", [
    ("bandwidth -p shm -t 64 --total-depth 8", "depth-lowered", "the depth is 8, to fit --total-depth"),
    ("bandwidth -p shm -t 8 --total-depth 8 -q 2 --threads 2", "depth-lowered", "the depth is 4, to fit --total-depth"),
    ("bandwidth -p shm -t 8 --total-depth 9", "total-depth-unused", "hold fewer"),
    ("bandwidth -p shm -t 64 --receives 4", "receives-lowered", "at most 4 messages"),
    ("latency -p shm --receives 100 --rx-size 16", "receives-lowered", "--receives 100 was lowered to 14"),
    ("bandwidth -p shm --tx-size 1000000", "tx-size-lowered", "--tx-size 1000000 was lowered to"),
    ("sst -p shm --rx-size 1000000", "rx-size-lowered", "--rx-size 1000000 was lowered to"),
    ("bandwidth -p shm --inject 100000", "inject-lowered", "--inject 100000 was lowered to 4096"),
    ("bandwidth -p shm --rate 1e5/s --batch 4 --backlog 7", "backlog-unused", "whole batches"),
    ("bandwidth -p shm -o write --verify --completion inject", "completion-unused", "--verify"),
    ("sst -p shm --row-size 8 --verify", "size-raised", "and not 8 B"),
])
def test_a_setting_that_another_caps_is_noticed(words, code, text):
    assert text in notices(row(words, SHORT))[code]


def test_an_incast_says_when_one_round_passes_the_cap():
    found = row("bandwidth -p shm -w 0 --pattern incast --agents 3 --batch 4 --max-ops 3")
    assert "--max-ops 3 was raised to 4" in notices(found)["max-ops-raised"]


def test_an_incast_whose_warm_up_outlasts_its_window_still_measures_a_round():
    found = row("bandwidth -p shm --pattern incast -s 8 -w 50ms -D 10ms --rest 200ms --interval 1ms")
    assert found["rounds"]["count"] == 1
    assert sum(each["ops"]["completed"] for each in found["intervals"]) == found["ops"]["completed"] > 0


def test_settings_that_apply_in_full_are_not_noticed():
    found = row("bandwidth -p shm -s 8 -t 8 -q 2 --total-depth 16 --receives 8 --tx-size 16 --rx-size 16 "
                "--cq-size 100 --inject 64", SHORT)
    assert set(notices(found)) <= {"preempted", "crowded"}


@pytest.mark.parametrize("words, least", [
    ("bandwidth -p shm -o write,write-data,read,fetch-add -s 8", 2),
    ("sst -p shm", 2),
    ("bandwidth -p shm,udp+rxd -s 64 --multi-recv", 3),
])
def test_the_shortest_receive_queue_does_not_stall(words, least):
    for found in result(words, "--rx-size 1 -n 200 -w 0")["results"]:
        assert found["ops"]["completed"] == 200
        assert f"raised to {least}" in notices(found)["rx-size-raised"]


def test_the_completion_queue_of_a_table_holds_a_send_queue_full_of_injects():
    queues = row("sst -p strict", SHORT, env=plugins.load("strict"))["queues"]
    assert queues["cq"]["enforced"] and queues["cq"]["granted"] >= 64 + queues["tx"]["granted"]
