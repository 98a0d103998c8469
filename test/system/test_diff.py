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


def test_a_rail_that_fails_now_is_a_regression_whatever_the_total():
    sound = [{"device": name, "status": "ok"} for name in "ab"]
    broken = [sound[0], {"device": "b", "status": "failed", "reason": "it is down"}]
    changes = {"lost": (sound, broken), "still": (broken, broken), "mended": (broken, sound)}
    found = diff(*([row(case, rails=rails[side]) for case, rails in changes.items()] for side in (0, 1)), status=3)
    unsure = ("not distinguishable", False)
    assert verdicts(found) == {"lost": ("now fails", True), "still": unsure, "mended": unsure}
    assert found["cases"][0]["reason"] == "rail b failed: it is down"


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
    def queued(cpu, queue, **fields):
        queues = {"tx": {"granted": queue}}
        return [row("a", queues=queues, ends=[{"agent": 1, "cpus": [cpu], "queues": queues}], **fields)]

    save("old.json", queued(1, 256))
    save("new.json", queued(9, 64, provider="tcp+rxm", device="eth1"), version="0.2.0",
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


def placed(case, *ends, **fields):
    return row(case, ends=[{"agent": number, **end} for number, end in enumerate(ends)],
               flows=[{"from": 0, "to": 1}], **fields)


@pytest.mark.parametrize("changed, cause", [
    ({"provider": "verbs;ofi_rxm"}, "the provider was tcp and is now verbs"),
    ({"ends": [{"agent": 0}, {"agent": 1, "memory": {"kind": "cuda"}}]}, "host memory before and cuda memory now"),
])
def test_another_core_provider_or_memory_is_judged_only_when_allowed(changed, cause):
    old, new = [row("a"), row("b")], [row("a", rate=2e6, **changed), row("b")]
    found = diff(old, new, status=3)
    assert (found["verdict"], found["regressions"], found["different"]) == ("different", 0, 1)
    assert (found["cases"][0]["verdict"], found["cases"][0]["change"]) == ("not comparable", None)
    text = harness.run("diff old.json new.json", status=3).stdout
    assert cause in text and "--allow-different" in text and "No regression" not in text
    assert diff(old[:1], new[:1], status=3)["verdict"] == "different"
    allowed = diff(old, new, "--allow-different", status=0)["cases"][0]
    assert allowed["verdict"] == "better" and cause in allowed["reason"]
    assert diff(new, old, "--allow-different", status=3)["verdict"] == "regression"


def test_memory_that_is_not_named_is_the_hosts():
    diff([placed("a", {}, {})], [placed("a", *[{"memory": {"kind": "host"}}] * 2)], status=0)


@pytest.mark.parametrize("name, host, addresses, remote", [
    ("node1", "node1", [None, None], True),
    ("127.0.0.1:2000", "node1", ["10.0.0.1", "10.0.0.2"], True),
    ("10.0.0.2", "node0", ["10.0.0.1", "10.0.0.2"], True),
    ("rank 1", "node0", ["10.0.0.1", "10.0.0.2"], True),
    ("localhost", "node0", ["127.0.0.1", "127.0.0.1"], False),
    ("10.0.0.1", "node0", ["10.0.0.1", "10.0.0.1"], False),
    ("agent 1", "node0", ["10.0.0.1", "10.1.0.1"], False),
], ids=["no IP", "tunnel", "namespace", "ranks in namespaces", "server here", "own address", "two cards"])
def test_a_remote_run_is_not_compared_with_a_local_one(name, host, addresses, remote):
    def agents(name, host):
        return [{"agent": 0, "name": "agent 0", "host": "node0"}, {"agent": 1, "name": name, "host": host}]

    save("local.json", [placed("a", *[{"address": "127.0.0.1"}] * 2)], agents=agents("agent 1", "node0"))
    save("other.json", [placed("a", *({"address": each} for each in addresses))], agents=agents(name, host))
    for files in "other.json local.json", "local.json other.json":
        assert ("between hosts" in harness.run("diff", files, status=3 * remote).stdout) == remote
        harness.run("diff --allow-different", files)


def test_a_missing_case_passes_only_when_allowed_and_a_failed_one_never():
    old = [row("a"), row("b"), row("c", provider="verbs")]
    assert diff(old[:2], old[:1], status=3)["verdict"] == "different"
    assert "1 case is missing from the new result" in harness.run("diff old.json new.json", status=3).stdout
    diff(old, old[:1], "--allow-different", status=0, absent=[{"provider": "verbs", "reason": "no device"}])
    diff(old, old[:1], "--allow-different", status=3, error="node1 is lost")
    diff(old, [row("a"), row("b", status="failed")], "--allow-different", status=3)


def test_only_the_steps_that_load_chose_for_itself_may_be_missing():
    steps = [{"case": f"at {fraction}", "fraction": fraction} for fraction in (0.5, 0.75, 1)]
    rows = [row(step["case"]) for step in steps]
    save("old.json", rows, "load", load=[{"steps": steps}], settings={"steps": 2})
    harness.run("diff old.json", save("new.json", rows[::2], "load"))
    harness.run("diff old.json", save("new.json", rows[:2], "load"), status=3)


@pytest.mark.parametrize("flags", ["", "--allow-different", "--metric rate"])
def test_unlike_kinds_of_latency_are_never_compared(flags):
    old, new = [row("a", p50=1000)], [row("a", 5e5, p50=2000)]
    new[0]["latency"]["kind"] = "completion"
    (case,) = diff(old, new, flags, status=2)["cases"]
    assert (case["verdict"], case["change"]) == ("not comparable", None) and "half a round trip" in case["reason"]


def test_the_end_of_the_targets_pauses_is_a_change_of_method_and_no_regression():
    def rows(pause, rate):
        return [placed("paused", {"longest_rest_ns": 0}, {"longest_rest_ns": pause}, rate=rate),
                placed("never paused", *[{"longest_rest_ns": 0}] * 2, rate=rate)]

    old, new = rows(32000, 1e6), rows(0, 5e5)
    assert verdicts(diff(old, new, status=3)) == {"paused": ("worse", False), "never paused": ("worse", True)}
    assert diff(old[:1], new[:1], status=0)["method_differs"] == 1
    assert "differ in method" in harness.run("diff old.json new.json").stdout
    assert diff(old[:1], rows(32000, 5e5)[:1], status=3)["method_differs"] == 0


def test_a_rate_that_no_longer_waits_for_the_slowest_flow_is_noted_and_still_judged():
    old = [row("raised"), row("fell"), row("one flow")]
    new = [row("raised", 4e6, rate_seconds=0.25), row("fell", 5e5, rate_seconds=0.25), row("one flow", rate_seconds=1.0)]
    found = diff(old, new, status=3)["cases"]
    assert [("the method differs" in (case["reason"] or ""), case["regression"]) for case in found] == [
        (True, False), (True, True), (False, False)]
    assert not any(case["reason"] for case in diff(new, new, status=0)["cases"])
