import pytest

import harness
from made_up import JITTER, row, save


def diff(old, new, *flags, status, **fields):
    files = save("old.json", old), save("new.json", new, **fields)
    return harness.strict_json(harness.run("diff", *files, *flags, "--json -", status=status).stdout)


def verdicts(document):
    return {case["case"]: (case["verdict"], case["regression"]) for case in document["cases"]}


def test_each_case_is_judged_by_its_headline_in_its_own_direction():
    noisy = (0.7, 1.3, 0.8, 1.2, 0.9, 1.1, 1.0, 1.0)
    pairs = [(row("slower"), row("slower", rate=0.9e6)),
             (row("faster"), row("faster", rate=1.2e6)),
             (row("later", p50=1000), row("later", p50=1100)),
             (row("sooner", p50=1000), row("sooner", p50=900)),
             (row("tolerated"), row("tolerated", rate=0.97e6)),
             (row("same"), row("same")),
             (row("noisy", jitter=noisy), row("noisy", rate=0.9e6, jitter=noisy)),
             (row("outlier"), row("outlier", jitter=(0.01, *JITTER)))]
    found = diff([old for old, _ in pairs], [new for _, new in reversed(pairs)], status=3)
    unsure = ("not distinguishable", False)
    assert verdicts(found) == {
        "slower": ("worse", True), "faster": ("better", False), "later": ("worse", True),
        "sooner": ("better", False), "tolerated": ("worse", False), "same": unsure, "noisy": unsure,
        "outlier": unsure}
    slower = found["cases"][0]
    assert slower["change"] == pytest.approx(-0.1)
    assert -0.12 < slower["low"] < slower["change"] < slower["high"] < -0.08


def test_a_ping_pong_that_times_completions_is_still_judged_by_its_latency():
    rows = [row(pattern, p50=1000) for pattern in ("pingpong", "flows")]
    for each in rows:
        each["pattern"], each["latency"]["kind"] = each["case"], "completion"
    assert [case["metric"] for case in diff(rows, rows, status=0)["cases"]] == ["p50_ns", "ops_per_second"]


def test_tolerance_and_metric():
    old, new = [row("a", p50=1000)], [row("a", p50=1100)]
    assert diff(old, new, "--tolerance 15% --metric P99", status=0)["cases"][0]["metric"] == "p99_ns"
    assert "p99.9" in harness.run("diff old.json new.json --metric p98", status=2).stderr
    assert "--metric" in harness.run("diff old.json new.json --metric max", status=2).stderr


def test_many_cases_need_more_repeats_and_it_says_how_many():
    for name, rate in ("old.json", 1e6), ("new.json", 5e5):
        save(name, [row(f"case {number}", rate, jitter=JITTER[:6]) for number in range(24)])
    done = harness.run("diff old.json new.json", status=2)
    assert "--repeat 7" in done.stderr
    assert done.stdout.count("-50%") == 24 and "worse" not in done.stdout
    together = harness.run("diff old.json new.json", status=2, prefix=["sh", "-c", '"$@" 2>&1', "sh"])
    assert together.stdout.lower().count("no verdict") == 1


def test_cases_that_were_lost_are_regressions_unless_they_were_not_asked_for():
    old = [row("kept"), row("broken"), row("gone", provider="verbs"), row("dropped")]
    new = [row("kept"), row("broken", status="failed", reason="peer died"), row("added")]
    found = diff(old, new, status=3, absent=[{"provider": "verbs", "reason": "no RDMA device"}])
    assert verdicts(found) == {
        "kept": ("not distinguishable", False), "broken": ("now fails", True),
        "gone": ("no longer runs", True), "dropped": ("only in old", False), "added": ("only in new", False)}
    assert "no case ran in both" in diff([row("a")], [row("b")], status=2)["reason"]


def test_what_else_differed_is_listed():
    def placed(cpu, queue, **fields):
        queues = {"tx": {"granted": queue}}
        return [row("a", queues=queues, ends=[{"agent": 1, "cpus": [cpu], "queues": queues}], **fields)]

    save("old.json", placed(1, 256))
    save("new.json", placed(9, 64, provider="tcp+rxm", device="eth1"), version="0.2.0",
         agents=[{"host": "node0", "libfabric": "2.1", "variables": {"FI_TCP_IFACE": "eth1"}}])
    text = harness.run("diff old.json new.json").stdout
    for line in ("version: 0.1.0 -> 0.2.0", "agent 0 libfabric: 1.17 -> 2.1", "provider: tcp -> tcp+rxm",
                 "FI_TCP_IFACE: (none) -> eth1", "device: eth0 -> eth1", "agent 1 cpus: [1] -> [9]",
                 "queues.tx.granted: 256 -> 64", "No regression beyond 5%"):
        assert line in text


def test_a_file_cut_short_is_named():
    whole = save("old.json", [row("a")])
    whole.with_name("new.json").write_text(whole.read_text()[:300])
    assert "new.json is truncated" in harness.run("diff old.json new.json", status=2).stderr
