"""One suite over every stack that runs without hardware. test/conformance.py has the known gaps."""
from concurrent.futures import ThreadPoolExecutor

import pytest

import conformance
import harness
import plugins
from conformance import ATOMICS, MEMORY, MESSAGES, OPS

STACKS = [stack for stack in conformance.STACKS if not stack.startswith("verbs")]
# One endpoint type of each provider, where the setting under test does not touch the others.
SOME = [stack for stack in STACKS if stack not in ("sockets/msg", "sockets/dgram", "tcp+rxm")]
COMMANDS = ["latency", "bandwidth"]


def check(command, stacks, ops, sizes, flags="", **options):
    return conformance.check(command, stacks, ops, sizes, flags, env=plugins.load("usnic", "strict"), **options)


@pytest.mark.parametrize("flags", ["", "--verify"])
@pytest.mark.parametrize("command", COMMANDS)
def test_every_operation(command, flags):
    rows = check(command, STACKS, OPS, [8], flags)
    if command == "latency":
        for row in rows:
            if row["op"] == "write" and row["latency"]["kind"] == "completion":
                assert any("cannot poll for a plain write" in text for text in harness.notices(row).values())
            else:
                fetches = row["op"] in ("read", *ATOMICS)
                assert row["latency"]["kind"] == ("round_trip" if fetches else "half_round_trip"), row["case"]


@pytest.mark.parametrize("command", COMMANDS)
def test_large_messages(command):
    check(command, SOME, ["send", "tagged", *MEMORY], [300001], "--verify -t 4", count=10)


def test_the_smallest_message_and_the_largest_datagram():
    check("bandwidth", SOME, ["send"], [1, 1472, 1473], "--verify")


def test_sizes_around_the_inject_limit():
    def around(stack, row):
        limit = row["queues"]["inject"]["granted"]
        check("bandwidth", [stack], ["send", "write-data"], [limit, limit + 1], "--verify")

    # Most of such a short run is sleep in libfabric's dependencies.
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(around, SOME, check("latency", SOME, ["send"], [8], count=1)))


@pytest.mark.parametrize("flags", [
    "--bidirectional",
    "--batch 8 --window batch --inject off",
    "--signal-every 8 --inject off",
    "--completion delivery --time-ops",
    "--wait event",
    "--cq private -q 3",
])
def test_ways_to_stream(flags):
    check("bandwidth", SOME, ["send", "write", "read"], [100], f"--verify {flags}", count=203)


def test_a_ping_pong_can_sleep_and_use_several_endpoints():
    check("latency", SOME, ["send", "write-data"], [100], "--verify --wait event -q 2")


def test_segments():
    for row in check("bandwidth", SOME, ["send", "tagged", "write", "read"], [1001], "--verify --iov 3"):
        assert row["queues"]["iov"]["granted"] == 3


def test_tiny_queues():
    flags = "--verify --tx-size 4 --rx-size 4 --bidirectional"
    for row in check("bandwidth", SOME, ["send", "write-data"], [8, 1400], flags):
        for queue in ("tx", "rx"):
            assert row["queues"][queue]["requested"] == row["queues"][queue]["granted"] == 4
        assert row["depth"] <= 4


@pytest.mark.parametrize("flags", ["--shared-rx -q 3", "--multi-recv", "--contexts 2"])
def test_optional_objects_work_or_are_refused(flags):
    check("bandwidth", STACKS, MESSAGES[:2], [100], f"--verify {flags}", count=1000)
