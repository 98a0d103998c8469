"""compare, load and bandwidth --tune: the commands that make their own cases."""
import os
import pty
import subprocess

import pytest

import plugins
from harness import command, notices, result, run, strict_json

BRIEF = "-w 2ms -D 10ms"


def by_case(document):
    return {(each["provider"], each["name"]): each for each in document["results"]}


def test_every_usable_stack_does_the_same_work_and_the_rest_is_explained():
    done = run("compare --repeat 1 --json all.json", BRIEF, env={"FI_PROVIDER": "tcp,shm,udp,ofi_rxm,verbs"})
    with open("all.json") as file:
        document = strict_json(file.read())
    rows = by_case(document)
    assert {"tcp", "shm", "udp", "tcp;ofi_rxm"} <= {provider for provider, _ in rows}
    assert all(each["status"] == "ok" for each in rows.values())
    assert [(rows["tcp", name]["size"], rows["tcp", name]["depth"]) for name in ("latency", "rate", "bandwidth")] == [
        (8, 1), (8, 64), (1 << 20, 16)]
    assert rows["udp", "bandwidth"]["size"] < 1 << 16 and "size-clamped" in notices(rows["udp", "bandwidth"])
    assert "layered" in notices(rows["tcp;ofi_rxm", "rate"])
    measured = {provider for provider, _ in rows}
    assert document["baseline"]["provider"] == ("verbs" if "verbs" in measured else "tcp")
    assert "verbs" in measured or any(each["provider"] == "verbs" and each["reason"] for each in document["absent"])
    assert max(map(len, done.stdout.splitlines())) <= 100


def test_named_stacks_are_repeated_in_turn_against_the_chosen_baseline():
    document = result("compare -p tcp,udp,shm --baseline SHM --json-lines lines", BRIEF, env={"FI_PROVIDER": "^udp"})
    assert document["baseline"] == {"provider": "shm", "endpoint": "rdm"}
    assert [each["status"] for each in document["results"]] == ["ok"] * 3 + ["skipped"] * 3 + ["ok"] * 3
    assert all(len(each["repeats"]) == 7 and each["confidence"] for each in document["results"][:3])
    with open("lines") as file:
        assert [strict_json(line)["repeat"] for line in file] == sorted(list(range(7)) * 6)


def test_a_device_that_no_provider_has_is_not_stood_in_for_by_shared_memory():
    document = result("compare -d nonesuch0", BRIEF, status=1)
    assert document["results"] == [] and "no device nonesuch0" in document["error"]


def test_a_baseline_that_is_not_compared_is_refused():
    done = run("compare -p tcp --baseline shm", status=2)
    assert "--baseline shm" in done.stderr and "tcp" in done.stderr and not done.stdout


@pytest.mark.parametrize("fault", ["crash nth=50", "hang nth=50", "hang op=open"])
def test_a_stack_that_crashes_or_hangs_costs_only_its_own_rows(fault):
    document = result("compare -p strict,tcp --repeat 2 --timeout 2s -w 2ms -n 100", env=plugins.strict(fault), status=1)
    assert [each["status"] for each in document["results"]] == ["failed"] * 3 + ["ok"] * 3
    assert [each["reason"].startswith("this case was not tried") for each in document["results"][:3]] == [False, True, True]


def test_a_sweep_stops_waiting_for_a_stack_that_keeps_hanging():
    rows = result("bandwidth -p strict -s 1k..16k --timeout 1s", BRIEF, env=plugins.strict("lose min=1024"),
                  status=1)["results"]
    assert [each["reason"].startswith("this case was not tried") for each in rows] == [False] * 2 + [True] * 3


def test_progress_on_a_terminal_is_one_line_that_is_wiped():
    ours, theirs = pty.openpty()
    try:
        subprocess.run(command("compare -p tcp --repeat 2", BRIEF), stdout=subprocess.DEVNULL, stderr=theirs,
                       check=True, timeout=120)
        shown = os.read(ours, 1 << 16).decode()
    finally:
        os.close(ours)
        os.close(theirs)
    progress, wipe, _ = shown.rpartition("\r\033[K")
    assert wipe and "\n" not in progress and "repeat 2" in progress and "s left" in progress
    assert "bandwidth (tcp/" in progress and ", send, 1 MiB), repeat 2" in progress and "0->1" not in progress


def test_load_steps_up_to_saturation_beside_background_traffic():
    document = result("load -p tcp,shm --steps 2 --slo p50=10s --background -w 5ms -D 40ms", status=None)
    assert [curve["provider"] for curve in document["load"]] == ["tcp", "shm"]
    rows = {each["case"]: each for each in document["results"]}
    assert len(rows) == len(document["results"]) and document["status"] == "ok"
    for curve in document["load"]:
        steps = curve["steps"]
        assert [step["fraction"] for step in steps] == sorted({0.5, 1, *(step["fraction"] for step in steps)})
        for step in steps:
            assert step["offered_per_second"] == pytest.approx(step["fraction"] * curve["saturation_per_second"])
            assert rows[step["case"]]["latency"]["kind"] == "response"
        met = [step["offered_per_second"] for step in steps if step["meets_slo"]]
        assert curve["slo"]["highest_per_second"] == max(met, default=None)
        background = curve["background"]
        assert background["p50_ratio"] == pytest.approx(background["loaded_p50_ns"] / background["idle_p50_ns"])


def test_an_objective_that_no_rate_meets_is_exit_3():
    (curve,) = result("load -p tcp --steps 1 --slo p99=1ns", BRIEF, status=3)["load"]
    assert curve["slo"]["highest_per_second"] is None
    assert [step["fraction"] for step in curve["steps"]] == [0.125, 0.25, 0.5, 1]


def test_tune_finds_the_depth_that_a_slow_link_needs_and_keeps_given_flags():
    document = result("bandwidth -p strict -s 64 --tune --batch 1 --signal-every 1 --inject off --window sliding",
                      "--repeat 2 -w 10ms -D 40ms", env=plugins.strict("delay value=5000"))
    (tuned,) = document["tune"]
    assert [each["name"] for each in document["results"]] == ["default", "tuned"]
    assert all(trial["flags"].endswith("--batch 1 --signal-every 1 --inject off --window sliding")
               for trial in tuned["trials"])
    assert len(tuned["trials"]) == 10 and tuned["smallest_depth"] >= 4
    assert tuned["ops_per_second"] == document["results"][tuned["confirmed"]]["ops_per_second"]


def test_each_operation_has_its_own_stacks_baseline_and_table():
    env = {"FI_PROVIDER": "tcp,udp,shm,ofi_rxm"}
    done = run("compare -o send,read,send --repeat 1 --json all.json", BRIEF, env=env)
    with open("all.json") as file:
        document = strict_json(file.read())
    alone = result("compare -o read --repeat 1", BRIEF, env=env)
    cases = [each["case"] for each in document["results"]]
    assert len(set(cases)) == len(cases) and "latency tcp send 8 0->1" in cases
    assert [case for case in cases if " read " in case] == [each["case"] for each in alone["results"]]
    assert [(each["op"], each["provider"]) for each in document["baselines"]] == [("send", "tcp"), ("read", "tcp")]
    assert [each.get("op") for each in document["absent"] if each["provider"] == "udp"] == ["read"]
    _, send, read = done.stdout.split("Operation: ")
    assert "timed as half a round trip" in send and "timed as a whole round trip" in read and "udp for read" in read
    for table in send, read:
        assert next(line for line in table.splitlines() if line.startswith("tcp/")).split()[-3:] == ["1.00x"] * 3


def test_an_operation_that_the_baseline_lacks_has_no_ratios_and_atomics_have_one_size():
    done = run("compare -p udp/dgram,shm --baseline udp -o send,fetch-add -s 16,64 --repeat 1 --csv r.csv", BRIEF)
    atomics = done.stdout.split("Operation: fetch-add")[1]
    assert "there are no ratios" in atomics and "x p50" not in atomics and "--size has no effect" in atomics
    with open("r.csv") as file:
        assert file.read().count("latency shm fetch-add") == 1


@pytest.mark.parametrize("fault", ["crash", "hang"])
def test_a_trial_that_crashes_or_hangs_fails_the_search(fault):
    # Only a trial posts in batches.
    done = run("bandwidth -p strict -s 64 --tune -t 8 --repeat 1 --timeout 2s --json r.json", BRIEF,
               env=plugins.strict(f"{fault} in-batch=1"), status=1)
    with open("r.json") as file:
        document = strict_json(file.read())
    assert [(each["name"], each["status"]) for each in document["results"]] == [
        ("default", "ok"), ("tuned", "ok"), ("trial", "failed")]
    assert document["tune"][0]["complete"] is False
    shown = " ".join(done.stdout.split())
    assert "The search is incomplete" in shown and "the trial with --depth 8 --batch 4" in shown
    assert "no trial beat" not in shown and "winning" not in shown


def test_load_takes_no_ratio_beside_a_stream_that_failed():
    document = result("load -p strict --steps 1 --background", BRIEF, env=plugins.strict("error min=1048576"), status=1)
    assert document["results"][-1]["status"] == "failed"
    assert document["load"][0]["background"]["p99_ratio"] is None
