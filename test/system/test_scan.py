"""The scan on one machine. Limits stand in for the median, so that no speed is asserted."""
import itertools
import signal
import socket

import harness
from processes import Background, wait_for
from servers import Server, serving

BRIEF = "-n 200 -w 0"
LENIENT = "--min-bandwidth 1b/s --max-latency 100s"


def test_every_pair_is_measured_both_ways():
    result = harness.result("scan --agents 3", BRIEF, LENIENT)
    rows = result["results"]
    assert [(row["name"], row["from"], row["to"]) for row in rows] == [
        (name, *pair) for name in ("latency", "bandwidth") for pair in itertools.permutations(range(3), 2)]
    assert {(row["status"], row["finding"], row["ops"]["completed"]) for row in rows} == {("ok", "ok", 200)}
    assert len({row["case"] for row in rows}) == len(rows)
    assert result["verdict"]["bad_hosts"] == result["verdict"]["bad_links"] == []


def test_a_missed_limit_is_blamed_after_a_retry():
    result = harness.result("scan --agents 2 -p tcp", BRIEF, "--min-bandwidth 9000Gb/s --max-latency 100s",
                            status=3)
    assert [(link["from"], link["to"]) for link in result["verdict"]["bad_links"]] == [(0, 1), (1, 0)]
    assert "against a limit of" in result["verdict"]["bad_links"][0]["reason"]
    assert {(row["name"], row["remeasured"]) for row in result["results"]} == {
        ("latency", False), ("bandwidth", True)}


def test_a_dead_host_costs_only_its_own_pairs():
    with serving(Server() for _ in range(2)) as servers, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = f"127.0.0.1:{closed.getsockname()[1]}"
        shown = harness.run("scan -p tcp --hosts", f"{servers[0].host},{dead},{servers[1].host}", BRIEF,
                            LENIENT, "--json scan.json", status=3).stdout
    with open("scan.json") as file:
        result = harness.strict_json(file.read())
    assert [(host["host"], host["finding"]) for host in result["verdict"]["bad_hosts"]] == [(dead, "dead")]
    assert result["verdict"]["bad_links"] == []
    for row in result["results"]:
        assert row["status"] == ("skipped" if 1 in (row["from"], row["to"]) else "ok")
    assert f"bad host {dead}" in shown


def test_a_provider_that_nobody_has_blames_nobody():
    done = harness.run("scan --agents 3 -p udp --json -", status=1, env={"FI_PROVIDER": "^udp"})
    verdict = harness.strict_json(done.stdout)["verdict"]
    assert verdict["bad_hosts"] == verdict["bad_links"] == []
    assert "no udp on" in done.stderr


def test_a_quick_scan_measures_few_pairs_but_every_host_and_the_bisection():
    result = harness.result("scan --quick --agents 6 -p shm -n 10 -w 0", LENIENT)
    pairs = {(row["from"], row["to"]) for row in result["results"]}
    assert 6 * 3 <= len(pairs) <= 6 * 4 and {first for first, _ in pairs} == set(range(6))
    assert result["verdict"]["bisection"]["pairs"] == 3 and result["verdict"]["bisection"]["bytes_per_second"] > 0


def test_a_long_scan_says_so_at_the_start():
    with Background(harness.command("scan --agents 2 -p shm -D 200s")) as scan:
        wait_for(lambda: "will take at least 13 minutes" in scan.stderr, "the warning")
        scan.process.send_signal(signal.SIGINT)
        assert scan.wait() == 130
