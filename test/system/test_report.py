import csv
import html
import io
import json
import re
import subprocess

import pytest

import harness
import made_up
import plugins
from harness import FIXTURES
from made_up import row, save

FOLDER = harness.SOURCE / "test/fixtures/format1"
# Their keys are users' or providers' words.
FREE_FORM = {"settings", "tags", "sweep", "variables", "errors", "counters", "inexact_counters"}


def fields(value):
    if isinstance(value, list):
        return {field for item in value for field in fields(item)}
    if isinstance(value, dict):
        return {*value, *fields([item for key, item in value.items() if key not in FREE_FORM])}
    return set()


def documented():
    page = (harness.SOURCE / "man/fabmark-result.5").read_text()
    return {name for tag in re.findall(r"^\.TP\n\.B (.*)", page, re.M) for name in tag.split(", ")}


def words(line):
    return re.split(r" {2,}", line.strip())


def test_a_format_1_result_of_every_command_opens():
    done = harness.run("report", *FIXTURES)
    for command in "compare", "latency", "bandwidth", "run", "load", "scan", "sst":
        assert f"\nfabmark {command} on node0" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 100
    lines = list(csv.DictReader(io.StringIO(harness.run("report", *FIXTURES, "--csv -").stdout)))
    rows = [each for path in FIXTURES for each in json.loads(path.read_text())["results"]]
    assert [line["case"] for line in lines] == [each["case"] for each in rows]
    for line, each in zip(lines, rows):
        assert json.loads(line["ops_per_second"] or "null") == each["ops_per_second"]
        assert json.loads(line["p99_ns"] or "null") == (each["latency"] or {}).get("p99_ns")


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_a_format_1_result_runs_again_and_the_manual_has_all_its_fields(fixture):
    old = json.loads(fixture.read_text())
    # On a busy machine, scan may blame a link and load may miss its objective.
    new = harness.result("run", fixture, status=None, env=plugins.gpu() if '"strict"' in fixture.read_text() else None)
    assert (new["command"], new["status"]) == (old["command"], "ok")
    if old["command"] != "load":
        assert [each["case"] for each in new["results"]] == [each["case"] for each in old["results"]]
    assert fields(new) - documented() == set()


def test_the_manual_has_no_field_that_results_lack():
    outcome = harness.run("diff", FOLDER / "compare.json", save("r.json", []), "--json -", status=2)
    fresh = harness.result("bandwidth -p shm -n 10 -w 0")
    others = [harness.result(words, "-p shm -n 10 -w 0 --repeat 1") for words in (
        "compare", "bandwidth --tune -t 1 --batch 1 --signal-every 1 --inject off --window batch")]
    others.append(harness.result("bandwidth --rails 1 -p tcp -n 10 -w 0"))
    others.append(harness.result("scan --agents 2 -p shm -n 10 -w 0", status=None))
    others.append(json.loads((FOLDER.parent / "scan-with-cut.json").read_text()))
    others.append(harness.result("latency -p strict", env=plugins.strict("crash"), status=1))
    made_up.large_scan("scan.json", 64)
    others.append(json.loads(harness.run("report scan.json --json -").stdout))
    others.append(json.loads(harness.run("diff scan.json scan.json --json -").stdout))
    assert fields(others[-2:]) - documented() == set()
    seen = fields([fresh, *others, json.loads(outcome.stdout), *(json.loads(path.read_text()) for path in FIXTURES)])
    assert documented() - seen - {"error"} == set()
    assert fields(json.loads(outcome.stdout)) - documented() == set()


def test_a_copy_of_a_result_keeps_the_fields_of_a_later_version():
    path = save("r.json", [row("a", pattern="ring", later={"x": [1, None]})], "collective", tags={"rack": "7"})
    assert json.loads(harness.run("report r.json --json -").stdout) == json.loads(path.read_text())
    assert ", ring," in harness.run("report r.json").stdout


def test_a_saved_result_shows_as_it_did_when_new():
    live = harness.run("latency -p tcp -s 8,64 -n 50 -w 1ms --json r.json")
    assert "half a round trip" in live.stdout
    assert harness.run("report r.json").stdout == live.stdout


def test_compare_has_ratios_to_the_baseline_and_marks_unlike_promises():
    def stack(provider, endpoint, scale, largest=1 << 20, **fields):
        fields.update(provider=provider, endpoint=endpoint)
        return [row("latency", p50=4000 / scale, **fields),
                row("rate", 1e5 * scale, cpu={"ns_per_op": 500}, **fields),
                row("bandwidth", 1000 * scale, size=largest, **fields)]

    rows = [*stack("verbs", "msg", 1), *stack("udp", "dgram", 2, 1000),
            *stack("tcp;ofi_rxm", "rdm", 0.5, notices=[{"code": "different-link", "text": "elsewhere"}])]
    rows[-1].update(status="failed", reason="crashed")
    save("r.json", rows, "compare", baseline={"provider": "verbs", "endpoint": "msg"},
         absent=[{"provider": name, "reason": "no such device"} for name in ("psm", "usnic")])
    text = harness.run("report r.json").stdout
    assert [" ".join(line.split()) for line in text.splitlines()[3:6]] == [
        "verbs/msg eth0 4.00 us 8.00 us 100 k/s 1.05 GB/s 500 ns 1.6% 1.00x 1.00x 1.00x",
        "udp/dgram! eth0 2.00 us 4.00 us 200 k/s 2.00 MB/s* 500 ns 1.6% 0.50x 2.00x 0.002x*",
        "tcp+rxm/rdm eth0~ 8.00 us 16.0 us 50.0 k/s failed 500 ns 1.6% 2.00x 0.50x -"]
    for remark in ("\n! unreliable", "\n+ a utility provider", "\n* measured with smaller", "\n~ not on the",
                   "psm, usnic: no such device", "crashed", "tcp+rxm/rdm: elsewhere"):
        assert text.count(remark) == 1


def test_a_winner_within_the_noise_is_called_so():
    rows = [row("rate", rate, provider=name) for name, rate in (("a", 1.001e6), ("b", 1e6), ("c", 9e5))]
    page = harness.run("report", save("r.json", rows, "compare"), "-O -").stdout
    assert "a/msg has the highest message rate: 1.00 M/s at 8 B. Its lead over b/msg is within the noise of the repeats.<" in page


def test_remarks_are_not_repeated_for_each_size():
    rows = [row("a", size=1 << power, provider=provider, notices=[{"code": "crowded", "text": "crowded"}])
            for provider in ("tcp", "udp") for power in range(10, 16)]
    for each in rows[7:]:
        each.update(status="skipped", reason=f"{each['size'] >> 10} KiB is too large")
    text = harness.run("report", save("r.json", rows)).stdout
    assert text.count("crowded") == text.count("too large") == 1
    assert "udp/msg, 2 KiB to 32 KiB: 2 KiB is too large" in text


def test_names_stay_text_in_terminal_csv_and_command(tmp_path):
    name = "=cmd|'x',\"y\" \x1b[2J\x9b\n"
    device = "it's $(touch bad) `x` <b>"
    save("r.json", [row(name), row("other")], "latency", settings={"given": {"device": device, "verify": "true"}})
    assert not re.search("[\x1b\x9b]", harness.run("report r.json").stdout)
    harness.run("report r.json --csv r.csv -O r.html")
    first, _ = csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text()))
    assert first["name"] == "'=cmd|'x',\"y\" \\x1b[2J\\xc2\\x9b\\x0a"
    command = html.unescape(re.search("<code>(.*?)</code>", (tmp_path / "r.html").read_text())[1])
    echoed = subprocess.run(["sh", "-c", f"printf '%s\\n' {command}"], capture_output=True, text=True, check=True)
    assert echoed.stdout.splitlines() == ["fabmark", "latency", f"--device={device}", "--verify", "--hosts", "node0,node1"]


def test_a_scan_of_128_hosts_fits_the_terminal_and_makes_a_small_page(tmp_path):
    made_up.scan("r.json", 128)
    lines = harness.run("report r.json").stdout.splitlines()
    assert len(lines) < 100 and max(map(len, lines)) <= 100
    assert words(next(line for line in lines if " node002  " in line))[-1] == "..s" + "." * 60 + "X"
    assert "  - bad link node002 -> node004: slow" in lines
    harness.run("report r.json -O r.html")
    assert (tmp_path / "r.html").stat().st_size < 200_000


def test_a_full_disk_is_an_error_and_costs_no_other_output(tmp_path):
    done = harness.run("latency -p tcp -n 10 -w 1ms --json /dev/full --csv r.csv", status=1)
    assert "cannot write /dev/full: No space left" in done.stderr
    assert "p50" in done.stdout and len((tmp_path / "r.csv").read_text().splitlines()) == 2


def test_the_tail_curve_ranks_what_an_open_loop_lost_above_every_sample():
    def spots(**ops):
        each = row("a", p50=1000, ops=ops)
        each["latency"].update(kind="response", count=90000, histogram=[[990, 1000, 80000], [1990, 2000, 10000]])
        return re.findall(r'<polyline points="([^"]*)"', harness.run("report", save("r.json", [each]), "-O -").stdout)

    assert spots(lost=10000) == spots(dropped=10000) != spots()


def shown(*args):
    """The terminal's text and the page's, each with single spaces."""
    page = html.unescape(re.sub("<[^>]*>", " ", harness.run("report", *args, "-O -").stdout))
    return " ".join(harness.run("report", *args).stdout.split()), " ".join(page.split())


def test_compare_takes_no_ratio_between_unlike_kinds_of_latency():
    rows = [row(name, provider=provider, op="write", p50=p50 if name == "latency" else None)
            for provider, p50 in (("verbs", 4000), ("tcp", 1000), ("net", 2000)) for name in ("latency", "rate")]
    rows[0]["latency"]["kind"] = "completion"
    text, page = shown(save("r.json", rows, "compare", baseline={"provider": "verbs", "endpoint": "msg"}))
    assert "tcp/msg eth0 1.00 us^ 2.00 us^ 1.00 M/s 1.6% - 1.00x" in text
    assert "timed as post to local completion" in text and "tcp/msg is timed as half a round trip" in text
    assert "tcp/msg has the lowest median latency among those timed as half a round trip: 1.00 us at 8 B. " in page
    assert "verbs/msg has the lowest median latency among those timed as post to local completion" in page
    assert set(re.findall(r"[\d.]+x\b", text + page.split("}")[-1])) == {"1.00x"}


def ends(*devices, **path):
    return [{"agent": number, "device": device, "address": f"10.0.0.{number}", "path": path or None}
            for number, device in enumerate(devices)]


@pytest.mark.parametrize("command", ["bandwidth", "compare"])
def test_both_devices_show_where_the_ends_differ(command):
    rows = [row("rate", device="rail1", ends=ends("rail0", "rail1", status="proved"), flows=[{"from": 1, "to": 0}])]
    assert all("rail1 -> rail0" in each for each in shown(save("r.json", rows, command)))
    (line,) = csv.DictReader(io.StringIO(harness.run("report r.json --csv -").stdout))
    assert list(line.items())[50:56] == [("finding", ""), ("peer_device", "rail0"), ("address", "10.0.0.1"),
                                       ("peer_address", "10.0.0.0"), ("path", "proved"), ("link_share", "")]


def test_a_ratio_to_a_stack_whose_data_took_another_card_is_marked():
    rows = [row("rate", provider=provider, ends=ends(device, device, status=status)) for provider, device, status in (
        ("verbs", "rxe1", "proved"), ("tcp", "eth0", "rerouted"), ("net", "eth1", "proved"), ("shm", "shm", "local"))]
    text, _ = shown(save("r.json", rows, "compare", baseline={"provider": "verbs", "endpoint": "msg"}))
    assert re.findall(r"\w+~", text) == ["eth0~"]


def test_ports_asymmetric_routes_and_a_swept_device_that_was_not_used_show():
    rows = [row("port", ends=ends("mlx4_0", "mlx4_0"), flows=[{"from": 0, "to": 1}]),
            row("route", ends=ends("eth0", "eth0", sent_device="eth0", received_device="eth1")),
            row("swept", sweep={"device": "eth2"}, ends=ends("eth3", "eth3"))]
    rows[0]["ends"][0]["port"], rows[0]["ends"][1]["port"] = 1, 2
    text, _ = shown(save("r.json", rows))
    for devices in "mlx4_0 -> mlx4_0:2", "eth0 out/eth1 in", "eth3":
        assert f"device {devices}" in text


def test_the_report_says_whether_the_path_was_proved():
    rows = [row("a", ends=ends("eth0", "eth0", status="proved")), row("older", ends=ends("eth0", "eth0")),
            row("b", ends=ends("eth0", "eth0", status="rerouted", requested_device="eth1")),
            row("c", ends=ends("ib0", "ib0", status="unproved", reason="ib0 has no counters"))]
    _, page = shown(save("r.json", rows))
    for words in ("In 1 of 4 cases, the devices' byte counters proved the path", "rerouted from eth1",
                  "In 1 of 4 cases, the path was not checked", "could not be proved", "ib0 has no counters"):
        assert words in page


def test_a_scan_heads_each_rail_with_its_own_devices_and_lists_what_it_left_untested():
    def pair(rail, *devices, **path):
        each = row(rail, name="latency", p50=2000, rail=rail, device=devices[0], ends=ends(*devices, **path))
        each["latency"]["kind"] = "round_trip"
        return {**each, "from": 0, "to": 1}

    untested = [{"agent": None, "host": None, "device": "ib0", "reason": "it was not asked for"},
                *({"agent": each, "host": f"node{each}", "device": "eth2", "reason": "the data crossed eth0"}
                  for each in (0, 1))]
    rows = [pair("eth0", "eth0", "eth0"), pair("eth1", "eth1", "ens1"), pair("eth2", "eth0", "eth0", status="rerouted")]
    for text in shown(save("r.json", rows, "scan", verdict={"bad_hosts": [], "untested": untested})):
        assert re.search(r"Scan on eth0 [^S]*device eth0.*Scan on eth1 [^S]*devices eth1 \(node0\); ens1 \(node1\)", text)
        assert "on eth2 in us: a whole round trip (~ crossed another device)" in text and "half a" not in text
        assert "among 2 hosts, but only on the devices that were tested. These devices were not tested:" in text
        assert "ib0 on all hosts: it was not asked for" in text and "eth2 on node0, node1: the data crossed" in text


def test_the_map_of_a_large_scan_does_not_call_a_pair_good_whose_traffic_went_around_the_device():
    path = made_up.scan("r.json", 12)
    document = json.loads(path.read_text())
    for each in document["results"]:
        if (each["from"], each["to"]) == (0, 3):
            each.update(finding=None, ends=ends("eth0", "eth0", status="rerouted"))
    path.write_text(json.dumps(document))
    assert "node000 - . . - . . . . . . . X" in shown(path)[0]


def test_load_shows_the_share_of_the_link_at_each_step_and_at_saturation():
    rows, curves = [], []
    for provider, share in ("tcp", 0.9), ("udp", 0.4):
        rows += [row(provider, name="saturation", link_share=share, bytes_per_second=share * 1e9),
                 row(f"{provider} step", name="step", link_share=share / 2)]
        step = {"case": f"{provider} step", "fraction": 0.5, "offered_per_second": 500, "ops_per_second": 500}
        curves.append({"provider": provider, "saturation_per_second": 1000, "steps": [step]})
    for text in shown(save("r.json", rows, "load", load=curves)):
        assert "500 /s 500 /s 45%" in text and "500 /s 500 /s 20%" in text
        assert re.search(r"1.00 k/s \(900 MB/s or 90% of the link\).*\(400 MB/s or 40% of the link\)", text)


def test_a_report_says_at_the_top_that_a_rail_failed():
    rails = [{"device": "a", "status": "ok"}, {"device": "b", "status": "failed", "reason": "it is down"}]
    assert "A rail failed in 1 of 2 cases" in shown(save("r.json", [row("x", rails=rails), row("y")]))[1]


def test_load_shows_the_steps_that_fell_short_or_failed_and_says_so():
    steps = [{"case": f"step {number}", "fraction": number / 3, "offered_per_second": 2310 * number,
              "ops_per_second": 2210 * number, "p50_ns": 1000 * number, "reached": False} for number in (1, 2, 3)]
    rows = [row(step["case"], name="step", notices=[{"code": "rate-not-reached", "text": "fell short"}])
            for step in steps]
    rows[2].update(status="failed", reason="crashed")
    curve = {"provider": "tcp", "saturation_per_second": 6930, "steps": steps}
    for text in shown(save("r.json", rows, "load", load=[curve])):
        assert "33% 2.31 k/s 2.21 k/s 1.00 us rate not reached" in text and "100% 6.93 k/s - - failed" in text
        assert "No step reached its offered rate. The first offered 2.31 k/s and achieved 2.21 k/s." in text
        assert "the knee is not known" in text and "1 of 3 steps failed" in text and "fell short" not in text
    curve.update(saturation_per_second=0, steps=[])
    assert "delivered nothing at saturation" in shown(save("r.json", [], "load", load=[curve]))[0]
