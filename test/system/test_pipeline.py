"""Limits, tags, and the files that a nightly job leaves."""
import csv
import json
import os
import shlex
import signal
from datetime import datetime
from pathlib import Path

import pytest

import made_up
import metrics
import plugins
from harness import result, run
from processes import wait_for
from runs import Run

BRIEF = "-p tcp -n 100 -w 0"
AWKWARD = 'a "b" \\ c,é'


def judged(document):
    return [(row["name"], {each["limit"]: each["met"] for each in row.get("limits", [])}) for row in document["results"]]


def test_a_miss_is_one_line_and_every_file_is_written_with_the_runs_origin():
    old = os.umask(0o077)
    try:
        done = run("bandwidth", BRIEF, "-s 8,64 --quiet --min-bandwidth 900Tb/s --slo p50=10s --tag rack=a3",
                   ["--tag", f"note={AWKWARD}"], "--json r.json --csv r.csv --json-lines r.lines --prometheus r.prom", status=3)
    finally:
        os.umask(old)
    (line,) = done.stderr.splitlines()
    assert line.startswith("fabmark: --min-bandwidth 900 Tb/s was missed in 2 of 2 cases") and "--slo" not in line
    document, tags = json.loads(Path("r.json").read_text()), {"rack": "a3", "note": AWKWARD}
    assert (document["status"], document["tags"], document["settings"]["time_ops"]) == ("ok", tags, True)
    assert judged(document) == 2 * [("bandwidth", {"min-bandwidth": False, "slo": True})]
    row, host = document["results"][0], document["agents"][0]["host"]
    assert [(each["bound"], each["value"]) for each in row["limits"]] == [
        (900e12 / 8, row["bytes_per_second"]), (10e9, row["latency"]["p50_ns"])]

    cells = next(csv.DictReader(Path("r.csv").read_text().splitlines()))
    assert (cells["started"], cells["hosts"], cells["limits_missed"]) == (document["started"], host, "min-bandwidth")
    assert dict(word.split("=", 1) for word in shlex.split(cells["tags"])) == tags
    interval = json.loads(Path("r.lines").read_text().splitlines()[0])
    assert (interval["started"], interval["hosts"], interval["tags"]) == (document["started"], [host], tags)

    series = metrics.read("r.prom")
    assert Path("r.prom").stat().st_mode & 0o777 == 0o644
    assert all(tags.items() <= labels.items() for _, labels, _ in series)
    assert metrics.values(series, "latency_seconds", size="8", statistic="p50") == [pytest.approx(row["latency"]["p50_ns"] / 1e9)]
    assert metrics.values(series, "limit_met", size="8") == [0, 1]
    assert metrics.values(series, "run_ok") + metrics.values(series, "run_passed") == [1, 0]
    assert metrics.values(series, "run_start_timestamp_seconds") == [datetime.fromisoformat(document["started"]).timestamp()]

    shown = " ".join(run("report r.json --prometheus r.prom").stdout.split())
    assert "Tags: rack=a3" in shown and "was missed in 2 of 2" in shown and "--slo p50=10.0 s was met" in shown
    assert [each[:2] for each in metrics.read("r.prom")] == [each[:2] for each in series]
    again = result("run r.json --min-bandwidth off --slo p50=1ns", status=3)
    assert judged(again) == 2 * [("bandwidth", {"slo": False})] and "tags" not in again
    assert [each["case"] for each in again["results"]] == ["bandwidth tcp send 8", "bandwidth tcp send 64"]


@pytest.mark.parametrize("words, status, expected", [
    ("compare --repeat 1 --min-bandwidth 1b/s --slo p50=1ns", 3,
     [("latency", {"slo": False}), ("rate", {}), ("bandwidth", {"min-bandwidth": True})]),
    ("load --steps 2 --min-bandwidth 900Tb/s --max-latency 100s", 3,
     [("saturation", {"min-bandwidth": False}), ("step", {"max-latency": True}), ("step", {})]),
    ("sst --min-bandwidth 1b/s --max-latency 10s", 0, [("sst", {"min-bandwidth": True, "max-latency": True})]),
    ("collective -s 4k --collective all-reduce,barrier --min-bandwidth 1b/s --slo p50=10s", 0,
     [("collective", {"min-bandwidth": True, "slo": True}), ("collective", {"slo": True})]),
    ("bandwidth --pattern rpc -s 64 --max-latency 1ns", 3, [("rpc", {"max-latency": False})]),
    ("bandwidth --tune -t 1 --batch 1 --signal-every 1 --inject off --window batch --repeat 1 --min-bandwidth 1b/s", 0,
     [("default", {"min-bandwidth": True}), ("tuned", {})]),
], ids=lambda each: str(each).split()[0][:9])
def test_each_command_judges_the_cases_that_a_limit_is_about(words, status, expected):
    assert judged(result(words, "-p tcp -n 40 -w 0", status=status)) == expected


def test_a_scan_holds_its_ping_pongs_to_an_objective():
    document = result("scan --agents 2 -s 64 --min-bandwidth 1b/s --slo p50=1ns", BRIEF, status=3)
    assert {(name, str(limits)) for name, limits in judged(document)} == {("latency", "{'slo': False}"), ("bandwidth", "{}")}


def test_a_scan_blames_no_link_for_too_few_samples():
    done = run("scan --agents 2 -s 64 --min-bandwidth 1b/s --max-latency 10s --slo p99.99=10s --json r.json --quiet", BRIEF, status=3)
    verdict = json.loads(Path("r.json").read_text())["verdict"]
    assert "measure for longer" in done.stderr
    assert verdict["bad_hosts"] + verdict["bad_links"] + verdict.get("inconclusive", []) == []


def test_a_scans_last_line_says_what_missed():
    (line,) = run("scan --agents 2 -s 64 --min-bandwidth 900Tb/s --max-latency 10s --quiet", BRIEF, status=3).stderr.splitlines()
    assert "2 bad links; bad link agent" in line and line.endswith("against a limit of 900 Tb/s")


def test_a_large_scan_does_not_count_its_sample_as_if_it_were_all_cases():
    document = json.loads(made_up.large_scan("r.json", 64, healthy=True).read_text())
    for row in document["results"]:
        row["limits"] = [{"limit": "slo", "figure": "p50_ns", "bound": 1000, "value": 2000, "met": False}]
    Path("r.json").write_text(json.dumps(document))
    assert "--slo p50=1.00 us was missed; for example," in run("report r.json").stdout


def test_each_entry_has_its_own_limits():
    Path("x.yaml").write_text("""
max-latency: 10s
min-bandwidth: 1b/s
traffic:
  - {name: probe, pattern: pingpong, slo: p99.99=10s}
  - {name: bulk, size: 64}
""")
    done = run("run x.yaml --json r.json --quiet", BRIEF, status=3)
    assert "probe" in done.stderr and "uncertain" in done.stderr
    assert judged(json.loads(Path("r.json").read_text())) == [
        ("probe", {"max-latency": True, "slo": False}), ("bulk", {"min-bandwidth": True, "max-latency": None})]


def test_a_limit_is_bad_usage_only_if_no_case_judged_it_and_the_results_are_kept():
    Path("x.yaml").write_text("{provider: udp/dgram, size: 64, iterations: 30, warmup: 0, sweep: {op: [send, read], max-latency: 9s},"
                              " pattern: pingpong}")
    assert [limits for _, limits in judged(result("run x.yaml"))] == [{"max-latency": True}, {"max-latency": None}]
    # The stream's 64 KiB do not fit into a datagram.
    Path("x.yaml").write_text("{provider: udp/dgram, name: x, min-bandwidth: 1b/s, sweep: {pattern: [pingpong, flows]}}")
    assert "could not be judged" in run("run x.yaml -n 30 -w 0 --json r.json", status=2).stderr
    assert judged(json.loads(Path("r.json").read_text())) == [("x", {}), ("x", {"min-bandwidth": None})]


def test_no_failure_leaves_the_figures_of_an_earlier_run():
    good = run("report", made_up.save("r.json", [made_up.row("a")]), "--prometheus -").stdout
    assert metrics.values(metrics.parse(good), "run_passed") == [1]
    for words, status, cause in [("latency -p strict --max-latency 1ns", 1, "failed"),
                                 ("bandwidth -p shm --min-bandwidth 95%", 2, "no link whose speed is known"),
                                 ("run missing.yaml", 2, "missing.yaml")]:
        Path("r.prom").write_text(good)
        assert cause in run(words, "--prometheus r.prom", env=plugins.strict("crash"), status=status).stderr
        series = metrics.read("r.prom")
        assert metrics.values(series, "run_ok") == [0] and not metrics.values(series, "bandwidth_bytes_per_second")
    run("report r.json --prometheus r.json", status=2)
    assert json.loads(Path("r.json").read_text())["results"]


def test_the_metrics_are_current_during_a_run():
    def rate():
        return Path("r.prom").exists() and metrics.values(metrics.read("r.prom"), "operations_per_second")

    with Run("latency -p tcp --prometheus r.prom") as job:
        first = wait_for(rate, "metrics")
        wait_for(lambda: rate() != first, "newer metrics")
        series = metrics.read("r.prom")
        assert metrics.values(series, "run_in_progress") == [1] and not metrics.values(series, "run_ok")
        os.kill(job.pid, signal.SIGINT)
        assert job.wait() == 130
    assert metrics.values(metrics.read("r.prom"), "run_in_progress") == [0]


def test_a_scans_series_grow_with_hosts_and_name_the_bad_ones():
    series = metrics.parse(run("report", made_up.scan("r.json", 40), "--prometheus -").stdout)
    assert len(series) < 10 * 40 + 20
    assert [labels["host"] for name, labels, value in series if name == "scan_host_bad" and value] == ["node001", "node039"]
    assert metrics.values(series, "scan_host_bad_links", host="node004") == [1]
    median, least = metrics.values(series, "scan_host_bytes_per_second", host="node002", direction="send")
    assert (median / 2**20, least / 2**20) == pytest.approx((11000, 2000), rel=0.12)


def test_an_unfinished_scan_calls_no_host_healthy():
    document = json.loads(made_up.large_scan("r.json", 64).read_text())
    Path("r.json").write_text(json.dumps({**document, "status": "interrupted"}))
    series = metrics.parse(run("report r.json --prometheus -").stdout)
    assert [(labels["host"], value) for name, labels, value in series if name == "scan_host_bad"] == [("node0002", 1)]
    assert metrics.values(series, "scan_bad_hosts") + metrics.values(series, "scan_bad_links") == [1]


def test_each_load_curve_has_its_own_series():
    curves = [{"provider": "tcp", "endpoint": "msg", "op": "send", "size": 8, "reply_size": reply,
               "saturation_per_second": 1e9 / reply} for reply in (1000, 4000)]
    series = metrics.parse(run("report", made_up.save("r.json", [], "load", load=curves), "--prometheus -").stdout)
    assert [(labels["reply_size"], value) for name, labels, value in series if name == "load_saturation_per_second"] == [
        ("1000", 1e6), ("4000", 250e3)]


def test_a_line_break_in_a_tag_stays_visible_in_its_csv_cell():
    (cells,) = csv.DictReader(run("report", made_up.save("r.json", [made_up.row("a")], tags={"x": "a\nb"}), "--csv -").stdout.splitlines())
    assert shlex.split(cells["tags"]) == [r"x=a\x0ab"]


def test_a_row_stays_small_with_thousands_of_hosts():
    ranged = made_up.save("a.json", [made_up.row("a")], hosts=[f"node{number:04}" for number in range(4000)])
    scattered = made_up.save("b.json", [made_up.row("a")], hosts=[f"rack{number}-node7" for number in range(4000)])
    first, second = csv.DictReader(run("report", ranged, scattered, "--csv -").stdout.splitlines())
    assert (first["hosts"], first["host_count"]) == ("node[0000-3999]", "4000")
    assert len(second["hosts"]) < 400 and second["hosts"].endswith(" ...")
