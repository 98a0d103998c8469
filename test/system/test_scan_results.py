"""What is made of a scan: its switches, its host lists, its views and its diff."""
import csv
import json
import re
from pathlib import Path

import harness
import made_up
from servers import Server, serving

BRIEF = "-p tcp -n 100 -w 0 --min-bandwidth 1b/s --max-latency 100s"


def lines(path):
    return Path(path).read_text().splitlines()


def edit(path, change):
    document = json.loads(Path(path).read_text())
    change(document)
    Path(path).write_text(json.dumps(document))


def test_switches_come_from_the_file_or_from_slurm_and_a_replay_keeps_them():
    Path("topology.conf").write_text("SwitchName=a Nodes=127.0.0.1\nSwitchName=b Nodes=127.0.0.2\n"
                                     "SwitchName=top Switches=a,b\n")
    slurm = {"SLURM_TOPOLOGY_ADDR": "core.leaf.n1", "SLURM_TOPOLOGY_ADDR_PATTERN": "switch.switch.node"}
    with serving(Server(listen=f"127.0.0.{number}", env=slurm) for number in (1, 2)) as (a, b):
        harness.run(f"scan --hosts {a.host},{b.host} --switches topology.conf --json r.json", BRIEF,
                    "--good-hosts good --bad-hosts bad")
        again = harness.result(f"run r.json --hosts {b.host},{a.host}")
        plain = harness.result(f"scan --hosts {a.host},{b.host}", BRIEF)
    assert [agent["switches"] for agent in again["agents"]] == ["top.b", "top.a"]
    assert [agent["switches"] for agent in plain["agents"]] == ["core.leaf"] * 2
    assert lines("bad") == [] and set(lines("good")) == {"127.0.0.1", "127.0.0.2"} - {
        host["host"].split(":")[0] for host in json.loads(Path("r.json").read_text())["verdict"]["inconclusive"]}
    assert "has none of the hosts" in harness.run("scan --agents 2 --switches topology.conf", status=2).stderr


def test_files_are_checked_before_the_scan():
    Path("conf").write_text("BlockName=b Nodes=n1\n")
    assert "conf:1: BlockName" in harness.run("scan --switches conf", status=2).stderr
    assert "would replace a file" in harness.run("scan --switches conf --bad-hosts conf", status=2).stderr
    assert "both write to" in harness.run("scan --bad-hosts x --good-hosts x", status=2).stderr
    assert "folder does not exist" in harness.run("scan --good-hosts no/x", status=1).stderr
    made_up.save("r.json", [made_up.row("a")])
    assert "needs the result of a scan" in harness.run("report r.json --bad-hosts x", status=2).stderr


def test_the_lists_name_each_host_once_and_call_only_proven_hosts_good():
    def change(document):
        names = "me@a:22", "b:7000", "c (rank 2)", "[fd00::1]:1", "e", "f", "g", "g", "i", "b:7001", "k", "dead"
        for agent, name in zip(document["agents"], names):
            agent["name"] = name
        document["verdict"].update(inconclusive=[{"agent": 5}], bad_cuts=[{"agents": [8]}])
        for row in document["results"]:
            if 10 in (row["from"], row["to"]):
                row.update(status="skipped", finding=None)

    edit(made_up.scan("r.json", 12), change)
    harness.run("report r.json --bad-hosts bad --good-hosts good")
    assert (lines("bad"), lines("good")) == (["b", "dead"], ["a", "fd00::1", "g"])
    edit("r.json", lambda document: document.update(status="interrupted"))
    assert harness.run("report r.json --good-hosts -").stdout == ""


def test_a_compact_scan_shows_its_causes_first_and_its_map_by_group():
    path = made_up.large_scan("r.json", 512, rails=("ib0", "ib1"))
    shown = harness.run("report r.json --csv r.csv --json copy.json --good-hosts good").stdout
    parts = ["1 bad cut and 1 bad host among 512", "bad cut at leaf1 on ib0", "bad host node0002", "bisection",
             "8.0:1", "All pairs on ib0", "Scan on ib1"]
    assert sorted(parts, key=shown.index) == parts and "All pairs on ib1" not in shown
    assert re.search(r"\+node0001 +s s \. \.( s){28}\n.* node0257 +s s \. \.( s){28}\n", shown)
    assert len(lines("good")) == 512 - 32 - 1

    saved, copy = (json.loads(Path(each).read_text()) for each in (path, "copy.json"))
    cases = list(csv.DictReader(lines("r.csv")))
    assert copy["results"] == saved["results"] and copy["pairs"][5] == saved["pairs"][5]
    assert len({case["case"] for case in cases}) == len(cases) >= 2 * sum(len(each["to"]) for each in saved["pairs"])


def test_a_scan_with_more_rows_than_are_held_is_copied_whole_or_refused_when_cut_short():
    path = made_up.scan("r.json", 26)
    edit(path, lambda document: document["results"][-1].update(later={"field": '"]}\\'}))
    harness.run("report r.json --json copy.json --csv r.csv")
    saved, copied = ([(row["case"], row.get("later")) for row in json.loads(Path(each).read_text())["results"]]
                     for each in (path, "copy.json"))
    assert copied == saved
    assert len(lines("r.csv")) == 1 + 2 * 26 * 25
    text = Path("copy.json").read_text()[:-2000]
    path.write_text(text)
    assert f"ends early, at line {text.count(chr(10)) + 1};" in harness.run("report r.json", status=2).stderr


def test_diff_says_which_causes_came_and_went_and_compares_compact_pairs():
    made_up.large_scan("good.json", 256, healthy=True)
    made_up.large_scan("bad.json", 256, rails=("ib0", "ib1"))
    worse = json.loads(harness.run("diff good.json bad.json --json -", status=3).stdout)
    assert [(each["change"], each["what"].split()[1]) for each in worse["causes"]] == [("new", "cut"), ("new", "host")]
    latency, bandwidth = worse["pairs"]
    assert latency["worse"] == 0 and 0 < bandwidth["worse"] < bandwidth["compared"] / 2
    assert {each["change"] for each in worse["cases"]} == {-0.75}
    assert "No regression" in harness.run("diff bad.json bad.json").stdout
    assert "gone: bad host node0002 on ib0" in harness.run("diff bad.json good.json", status=3).stdout

    def halve(document):
        for each in document["pairs"]:
            each["bytes_per_second"] = [value // 2 for value in each["bytes_per_second"]]

    edit(made_up.large_scan("slow.json", 256, healthy=True), halve)
    assert "median pair's bandwidth is 50% worse" in harness.run("diff good.json slow.json", status=2).stdout


def test_the_evidence_lists_the_cases_that_lost_packets():
    def change(document):
        row = next(row for row in document["results"] if row["name"] == "bandwidth")
        row.update(finding="lossy", ends=[{"agent": row["from"], "loss": {"packets": 2000, "retransmitted": 25}},
                                          {"agent": row["to"], "loss": {"errors": 3}}])

    edit(made_up.scan("r.json", 5), change)
    shown = " ".join(harness.run("report r.json").stdout.split())
    assert "node000 node001 bandwidth 2000 25 1.25% 3" in shown and "! lost packets" in shown


def test_the_summary_counts_a_host_once_and_claims_only_the_rails_that_were_measured():
    def change(document):
        bisection = {"pairs": 2, "bytes_per_second": 1e9, "share": 1.0}
        document["verdict"] = {
            "bad_hosts": [{"agent": 1, "host": "node001", "rail": rail, "reason": "slow"} for rail in "ab"],
            "references": [{"rail": "a", "bisection": bisection}, {"rail": "b"}], "bisection": bisection,
            "groups": [{"hosts": ["node003", "node001", "node002"], "agents": [3, 1, 2]},
                       {"hosts": ["node000", "node004"], "agents": [0, 4], "bytes_per_second": 1e9}]}

    edit(made_up.scan("r.json", 5), change)
    shown = harness.run("report r.json").stdout
    assert "1 bad host among 5 hosts" in shown and "node[001-003]" in shown and "too few usable hosts" in shown
    assert "bisection bandwidth on a is" in shown and "all rails" not in shown
    assert "100% of what that many median pairs carry" in " ".join(shown.split())


def test_a_diff_of_scans_shows_the_slower_stream_and_not_the_jitter():
    def change(document):
        for row in document["results"]:
            if row["name"] == "latency":
                row["latency"]["p50_ns"] *= 1.3
        next(row for row in document["results"] if row["case"] == "bandwidth 6 5")["bytes_per_second"] /= 2

    made_up.scan("old.json", 8)
    edit(made_up.scan("new.json", 8), change)
    shown = harness.run("diff old.json new.json", status=2).stdout
    assert re.search(r"node006 -> node005.* Gb/s .*-50%", shown) and " p50 " not in shown


def test_the_order_of_the_hosts_makes_no_difference_between_scans():
    def reverse(document):
        document["agents"].reverse()
        for row in document["results"]:
            row["from"], row["to"] = 5 - row["from"], 5 - row["to"]
            row["case"] = f"{row['name']} {row['from']} {row['to']} {row['from_host']} {row['to_host']}"

    made_up.scan("old.json", 6)
    edit(made_up.scan("new.json", 6), reverse)
    shown = harness.run("diff old.json new.json").stdout
    assert "No regression" in shown and "Nothing else differed" in shown
