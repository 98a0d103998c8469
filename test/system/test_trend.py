"""report on many results of the same cases."""
import csv
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import harness
from made_up import nights, row, wobble

SVG = "{http://www.w3.org/2000/svg}"
FOLDER = harness.SOURCE / "test/fixtures/format1"


def stream(night, drop_at=17, **fields):
    return row("bandwidth", rate=1e5 * wobble(night) * (0.8 if night >= drop_at else 1), size=100_000, **fields)


def report(*words, status=0):
    done = harness.run("report", *words, status=status)
    assert max(map(len, done.stdout.splitlines()), default=0) <= 100
    return " ".join(done.stdout.split())


def edit(path, change):
    result = json.loads(path.read_text())
    change(result)
    path.write_text(json.dumps(result))


def lines_of(paths):
    harness.run("report", *paths, "-O t.svg")
    chart = ElementTree.parse("t.svg").getroot()
    lines = [[float(point.split(",")[0]) for point in line.get("points").split()] for line in chart.iter(SVG + "polyline")]
    return chart, [line for line in lines if line[0] > 0]


def test_a_change_is_named_with_its_night_whatever_the_order_of_the_files():
    paths = nights(".", lambda night: [stream(night)])
    for path in paths[17:]:
        edit(path, lambda result: [agent.update(libfabric="2.6") for agent in result["agents"]])
    text = report(*paths)
    assert re.search(r"1 change of level: - .* bandwidth fell from 9\.9\d GB/s to 8\.\d\d GB/s \(-\S+%, worse\) "
                     r"at 2026-03-18 02:00 \(night017.json\)\. In that run libfabric went from 1.17 to 2.6", text)
    assert "==>" not in text
    assert report(*paths[1::2], *reversed(paths[::2])) == text
    assert "to 64." in report(*paths, "--units bits")
    assert "The level held" in report(*paths, "--tolerance 25%")
    assert "rate fell" in report(*paths, "--metric rate")
    assert "--metric" in harness.run("report", *paths, "--metric p99", status=2).stderr
    assert "2026-03-18" in harness.run("report", *paths, "-O -").stdout


def test_one_bad_night_is_no_change_and_a_copy_is_no_run():
    paths = nights(".", lambda night: [stream(night, drop_at=0 if night in (11, 29) else 99)])
    Path("latest.json").symlink_to(paths[-1])
    text = report(*paths, "latest.json")
    assert "trend of 30 results" in text and "The level held" in text and "The latest run stands out" in text


def test_the_axis_is_time_and_a_failed_night_breaks_the_line():
    paths = nights(".", lambda night: [stream(night, **({"status": "failed", "reason": "peer lost"} if night == 20 else {}))])
    del paths[3:8]
    chart, (before, after) = lines_of(paths)
    assert (len(before), len(after)) == (15, 9)
    assert before[3] - before[2] == pytest.approx(6 * (before[1] - before[0]), abs=1)
    classes = [element.get("class") for element in chart.iter()]
    assert classes.count("missing") == 1 and classes.count("guide change") == 1
    text = report(*paths)
    assert "(night020.json) had 1 failed case" in text and "peer lost" in text
    assert "no result between 2026-03-03 02:00 and 2026-03-09 02:00" in text


def test_files_that_cannot_be_placed_do_not_lose_the_rest():
    paths = nights(".", lambda night: [stream(night)])
    paths[0].write_text('{"format": 1, "resu')
    paths[5].unlink()
    edit(paths[6], lambda result: result.update(started="yesterday"))
    edit(paths[7], lambda result: result.update(results=[], agents=[], status="failed", error="node1 is down"))
    text = report(*paths, "--csv all.csv", status=2)
    for words in ("night000.json is truncated", "night005.json cannot be read", "night006.json does not say when it started",
                  "(night007.json) failed: node1 is down", "at 2026-03-18 02:00"):
        assert words in text
    assert len(list(csv.DictReader(io.StringIO(Path("all.csv").read_text())))) == 27
    assert report(*paths[:3], status=2) == ""


@pytest.mark.parametrize("change, label", [
    (lambda result: result["results"][0].update(provider="shm"), "shm/msg"),
    (lambda result: result["results"][0].update(depth=1), "depth 1"),
    (lambda result: result["agents"][1].update(host="node7"), "on node0, node7"),
    (lambda result: result["settings"]["given"].update(threads="4"), "--threads 4"),
    (lambda result: result.update(tags={"cluster": "b"}), "cluster=b"),
], ids=["provider", "depth", "hosts", "flag", "tag"])
def test_only_like_things_are_joined(change, label):
    paths = nights(".", lambda night: [stream(night, drop_at=0 if night % 2 else 99)])
    for path in paths[1::2]:
        edit(path, change)
    chart, lines = lines_of(paths)
    assert [len(line) for line in lines] == [15, 15]
    assert any(label in (text.text or "") for text in chart.iter(SVG + "text"))


def test_hosts_that_a_scheduler_picks_anew_each_night_share_a_series():
    paths = nights(".", lambda night: [stream(night)])
    for night, path in enumerate(paths):
        edit(path, lambda result: [agent.update(host=f"n{night}-{agent['agent']}") for agent in result["agents"]])
    assert "on various hosts: bandwidth fell" in report(*paths)


def test_a_few_results_are_still_shown_one_by_one():
    paths = nights(".", lambda night: [stream(night)], 5)
    assert "trend" not in report(*paths[:3])
    text = report(*paths)
    assert text.count("==> night") == 5 and "trend of 5 results" in text and "takes 8 runs" in text


@pytest.mark.parametrize("kind, slow_down, words", [
    ("scan", lambda result: result["verdict"]["references"][0].update(median_bytes_per_second=5e8),
     "median pair's bandwidth fell from 8.64 Gb/s to 4.00 Gb/s"),
    ("scan", lambda result: result["verdict"].update(bad_links=[]), "number of faults fell from 1 to 0 (-1, better)"),
    ("load", lambda result: result["load"][0].update(saturation_per_second=1000), "saturation rate fell"),
], ids=["scan", "faults", "load"])
def test_scans_and_load_curves_go_by_their_summaries(kind, slow_down, words):
    result = json.loads((FOLDER / f"{kind}.json").read_text())
    for night in range(14):
        if night == 7:
            slow_down(result)
        Path(f"{night}.json").write_text(json.dumps({**result, "started": f"2026-03-{night + 1:02}T04:00:00+02:00"}))
    text = report(*Path().glob("*.json"))
    assert "1 change of level" in text and words in text and "at 2026-03-08 02:00" in text
