"""SVG files, the colours and titles of charts, and --units."""
import json
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import harness
from made_up import row, save

SVG = "{http://www.w3.org/2000/svg}"
FOLDER = harness.SOURCE / "test/fixtures/format1"
FIXTURES = sorted(FOLDER.parent.glob("*/*.json"))
IN_BYTES, IN_BITS = r"\d [kMG]?B/s|in [kMG]B/s", r"\d [kMG]?b/s|in [kMG]b/s"


def chart(*results):
    harness.run("report", *results, "-O chart.SVG")
    root = ElementTree.parse("chart.SVG").getroot()
    assert root.tag == SVG + "svg" and all(element.tag.startswith(SVG) for element in root.iter())
    return root


def texts(root):
    return [text.text for text in root.iter(SVG + "text")]


def sweep(provider, op="send"):
    return [row(f"{provider} {op} {size}", size=size, name="bandwidth", provider=provider, op=op) for size in (1024, 4096)]


@pytest.mark.parametrize("kind, title", [
    ("bandwidth", "Bandwidth against size: shm/rdm, send"),
    ("latency", "Median latency (half a round trip) against size: tcp/msg, send"),
    ("compare", "Median latency (half a round trip): send, 8 B"),
    ("load", "Latency against offered load: tcp/msg, send, 8 B"),
    ("scan", "Bandwidth of each pair"),
])
def test_the_image_is_the_main_chart(kind, title):
    shown = chart(FOLDER / f"{kind}.json").find(SVG + "title").text
    assert shown.startswith(title) and "send" in shown


def test_a_title_names_the_workloads_of_a_table():
    assert chart(FOLDER / "sst.json").find(SVG + "title").text == "Rate: shm/rdm; count, multicast"


def test_long_labels_of_sizes_are_not_crowded():
    rows = [row(f"tcp {size}", size=size, name="bandwidth") for size in (1 << 10, 512 << 10)]
    assert {"128 KiB", "256 KiB", "512 KiB"} & set(texts(chart(save("r.json", rows)))) == {"128 KiB", "512 KiB"}


def test_every_kind_of_result_gives_an_image_that_draws():
    for fixture in FIXTURES:
        assert len(texts(chart(fixture))) > 5, fixture
    if shutil.which("rsvg-convert"):
        assert subprocess.run(["rsvg-convert", "chart.SVG"], check=True, capture_output=True).stdout.startswith(b"\x89PNG")


def test_one_figure_is_a_bar_and_none_is_a_sentence():
    assert "65.5 GB/s" in texts(chart(save("one.json", [row("bandwidth", size=65536)])))
    assert "nothing was measured" in texts(chart(save("none.json", [], status="failed")))[-1]


def test_a_bar_says_when_its_percentile_is_uncertain():
    rows = [row("few", p50=2000), row("many", p50=3000)]
    rows[0]["latency"]["uncertain"] = ["p50_ns"]
    assert {"few, uncertain", "many"} <= set(texts(chart(save("r.json", rows))))


def test_a_sweep_shows_the_line_rate_and_says_when_it_is_only_a_part():
    rows = [{**each, "link_share": each["bytes_per_second"] / 5e9} for each in sweep("tcp")]
    assert {"line rate", "40 Gb/s"} <= set(texts(chart(save("r.json", rows), "--units bits")))
    rows[0]["link_share"] /= 2
    assert "line rate" not in texts(chart(save("r.json", rows)))
    many = sum((sweep(f"provider{number}") for number in range(10)), [])
    assert chart(save("r.json", many)).find(SVG + "title").text.endswith("(1 to 8 of 10)")


def test_any_text_leaves_the_image_well_formed():
    name = "</svg>]]><&\"'\x01\uffff"
    shown = texts(chart(save("r.json", [row(name), row("other")])))
    assert "</svg>]]><&\"'\\x01\\xef\\xbf\\xbf" in "".join(shown)


def test_a_provider_keeps_its_colour_and_its_series_differ():
    def pens(*rows):
        groups = chart(save("r.json", sum(rows, []))).iter(SVG + "g")
        return [(group.get("color"), group.get("stroke-dasharray")) for group in groups if group.get("color")][:len(rows)]

    tcp, shm, layered = pens(sweep("tcp"), sweep("shm"), sweep("tcp;ofi_rxm"))
    assert len({tcp[0], shm[0], layered[0]}) == 3
    first, send, write = pens(sweep("shm"), sweep("tcp"), sweep("tcp", "write"))
    assert (first, send) == (shm, tcp) and write[0] == tcp[0] and write[1] != send[1]
    assert chart("r.json").find(SVG + "title").text == "Bandwidth against size: send, write"
    bars = chart(save("r.json", sweep("shm")[:1] + sweep("tcp")[:1])).iter(SVG + "rect")
    assert [bar.get("color") for bar in bars if bar.get("color")] == [shm[0], tcp[0]]


def test_units_apply_to_tables_sentences_and_charts_but_not_to_data():
    for words in "", "-O -":
        in_bits = harness.run("report", *sorted(FOLDER.glob("*.json")), words, "--units bits").stdout
        assert re.search(IN_BITS, in_bits) and not re.search(IN_BYTES, in_bits)
    assert re.search("Bandwidth in [MG]B/s", harness.run("report", FOLDER / "scan.json", "--units bytes").stdout)
    path = save("r.json", sweep("tcp"))
    assert {"10 Gb/s", "30 Gb/s"} <= set(texts(chart(path, "--units bits")))
    assert not re.search(IN_BITS, harness.run("report r.json --units bytes").stdout)
    assert "32.8 Gb/s" in harness.run("diff r.json r.json --units bits").stdout
    for flag in "--csv -", "--json -":
        assert harness.run("report r.json --units bits", flag).stdout == harness.run("report r.json", flag).stdout


def test_units_apply_to_a_run_and_its_progress():
    done = harness.run("bandwidth -p shm --duration 2s --interval 500ms --units bits --json r.json")
    assert re.search(r"at \d\.\d s: .*b/s", done.stderr) and re.search(IN_BITS, done.stdout)
    assert not re.search(IN_BYTES, done.stdout + done.stderr)
    assert "units" not in json.loads(Path("r.json").read_text())["settings"]["given"]
