"""--rails on one machine, where sockets have one rail. test/network has those with several."""
import csv
import json
from pathlib import Path

import pytest

from harness import notices, result, row, run

BRIEF = "-s 1k -n 50 -w 0"


def test_a_rail_is_in_every_form_of_the_result_and_runs_again():
    table = run("bandwidth --rails", [" ALL"], BRIEF, "--json first.json --csv first.csv").stdout
    (first,) = json.loads(Path("first.json").read_text())["results"]
    (rail,) = first["rails"]
    assert first["case"].endswith(" rails=all") and first["provider"].startswith("tcp")
    assert (rail["device"], rail["status"]) == ("lo", "ok")
    assert rail["bytes_per_second"] == rail["alone_bytes_per_second"] == pytest.approx(first["bytes_per_second"])
    assert "alone" in table
    (line,) = csv.DictReader(Path("first.csv").read_text().splitlines())
    assert (line["rails"], float(line["rail_bytes_per_second"])) == ("lo", pytest.approx(rail["bytes_per_second"]))
    run("report first.json -O first.html")
    assert "alone" in Path("first.html").read_text()
    again = row("run first.json")
    assert (again["case"], again["rails"][0]["device"]) == (first["case"], "lo")
    assert "rails" not in row("run first.json --rails off")


def test_rails_are_a_sweep_axis():
    Path("x.yaml").write_text("{provider: tcp, iterations: 5, warmup: 0, sweep: {rails: [off, 1, [lo]]}}")
    rows = result("run x.yaml")["results"]
    assert [each["case"].partition(" rails=")[2] for each in rows] == ["", "1", "lo"]
    assert [len(each.get("rails", [])) for each in rows] == [0, 1, 1]


@pytest.mark.parametrize("words, status, said", [
    ("bandwidth --rails 200 -p tcp", 1, "its rails are: lo"),
    ("bandwidth --rails nosuch0 -p tcp", 1, "tcp has no rail nosuch0; its rails are: lo"),
    ("compare --rails nosuch0", 1, "has no rail nosuch0"),
    ("bandwidth --rails 0", 2, "not a count from 1"),
    ("bandwidth --rails all -d lo", 2, "both choose the devices"),
    ("latency --rails all", 2, "bandwidth"),
])
def test_what_cannot_run_says_why(words, status, said):
    assert said in run(words, status=status).stderr


def test_shared_memory_has_no_rails():
    assert "uses no device" in notices(row("bandwidth -p shm --rails all", BRIEF))["rails-unused"]


def test_a_dry_run_counts_the_rails():
    plan = run("bandwidth --rails 4 -D 1s -w 0 --dry-run").stdout
    assert "on each of 4 rails" in plan and "Expected time: 5.00 s" in plan
