"""A peer whose clock or device differs shows what a run would otherwise hide."""
import time

import harness
import plugins
from conformance import MEMORY, MESSAGES
from namespaces import require
from servers import Server


def test_a_peer_whose_clock_is_a_day_ahead_changes_no_figure():
    require("unshare")
    with Server(prefix=["unshare", "--time", "--monotonic", "86400", "--fork", "--kill-child"]) as server:
        began = time.monotonic()
        row = harness.row("bandwidth -b -p tcp -s 64 --rate 2000/s -n 50 -w 0", server.host)
        took = time.monotonic() - began
    assert row["latency"]["count"] == 100
    assert 0 < row["latency"]["min_ns"] <= row["latency"]["max_ns"] < took * 1e9
    assert 0 < row["seconds"] < took and 0 <= row["start_skew_ns"] < took * 1e9


def test_a_target_sends_no_payload_unless_asked():
    with Server(env=plugins.strict("error min=1024")) as server:
        words = f"bandwidth {server.host} -p strict -s 1KiB -n 20 -w 0"
        rows = harness.result(words, "-o", ",".join(MESSAGES + MEMORY), env=plugins.strict())["results"]
        both_ways = harness.row(words, "-b", env=plugins.strict(), status=1)
    assert [(row["status"], len(row["flows"])) for row in rows] == [("ok", 1)] * 6
    assert both_ways["errors"] == {"Input/output error": 20}


def test_a_table_with_a_silent_peer_may_cool_down_for_longer_than_the_timeout():
    row = harness.row("sst --workload failure -p tcp -w 0 --timeout 1s --cooldown 1100ms")
    assert row["status"] == "ok" and row["latency"]["count"] == 1
