"""Faults and known delays, from the doubles. `min=` keeps a fault off the small control messages."""
import re

import pytest

import harness
import plugins
from conformance import ATOMICS, MEMORY, MESSAGES

BRIEF = "-s 1KiB -n 200 -w 0"
DELAY_NS = 5_000_000


def rows(*args, **options):
    return harness.result(*args, **options)["results"]


def assert_no_figures(row):
    assert row["status"] == "failed", row["case"]
    assert row["ops_per_second"] is None and row["latency"] is None, row["case"]


@pytest.mark.parametrize("fault", ["flip", "flip value=0", "flip value=515", "blank", "replay"])
@pytest.mark.parametrize("command", ["latency", "bandwidth"])
def test_verify_catches_damage_in_every_operation(command, fault):
    ops = MESSAGES + MEMORY
    found = rows(command, "-p strict --verify --timeout 2s", BRIEF, "-o", ",".join(ops), status=1,
                 env=plugins.strict(f"{fault} min=1024 nth=150"))
    assert [row["op"] for row in found] == list(ops)
    for row in found:
        assert_no_figures(row)
        assert "verif" in row["reason"], row["case"]


@pytest.mark.parametrize("nth", [1, 150, 200])
def test_verify_catches_a_dropped_write(nth):
    row = harness.row("bandwidth -p strict -o write --verify", BRIEF, status=1,
                      env=plugins.strict(f"lose op=write min=1024 nth={nth}"))
    assert_no_figures(row)
    assert "verif" in row["reason"]


@pytest.mark.parametrize("command", ["latency", "bandwidth"])
def test_wrong_atomics_give_no_figure_even_without_verify(command):
    for row in rows(command, "-p strict -s 8 -n 100 -w 0 -o", ",".join(ATOMICS), status=1,
                    env=plugins.strict("wrong")):
        assert_no_figures(row)


def test_errors_are_counted_by_cause_and_return_their_credit():
    faults = plugins.strict("error min=1024 nth=20 count=9", "error min=1024 nth=90 count=2 value=13")
    for row in rows("bandwidth -p strict -o send,write,read -t 4", BRIEF, status=1, env=faults):
        assert row["errors"] == {"Input/output error": 9, "Permission denied": 2}, row["case"]
        assert (row["ops"]["failed"], row["ops"]["completed"]) == (11, 189), row["case"]


@pytest.mark.parametrize("flags, aim", [("", ""), ("--batch 8", "in-batch=1")])
def test_refused_posts_are_retries(flags, aim):
    for row in rows("bandwidth -p strict -o send,write --verify", BRIEF, flags,
                    env=plugins.strict(f"again min=1024 {aim} nth=20 every=5 count=7")):
        assert (row["ops"]["retries"], row["ops"]["completed"]) == (7, 200), row["case"]


def test_refused_control_messages_come_again():
    for command in ("latency", "bandwidth"):
        row = harness.row(command, "-p strict --verify", BRIEF, env=plugins.strict("again percent=30"))
        assert row["ops"]["completed"] == 200


def test_refused_registration_names_the_bytes_and_the_limit():
    row = harness.row("bandwidth -p strict", BRIEF, status=1, env=plugins.strict("error op=register"))
    assert re.search(r"\d+ bytes.*RLIMIT_MEMLOCK", row["reason"])


def test_a_small_completion_queue_lowers_the_depth():
    row = harness.row("bandwidth -p strict -t 200 --verify", BRIEF, env=plugins.strict("error op=queue min=65"))
    assert row["queues"]["cq"]["granted"] <= 64
    assert row["depth"] < 64 and row["ops"]["completed"] == 200
    assert any("depth" in text for text in harness.notices(row).values())


@pytest.mark.parametrize("flags", ["", "--verify"])
def test_loss_is_exact_with_the_first_and_last_datagram(flags):
    faults = plugins.usnic("lose min=1024 nth=1", "lose min=1024 nth=100 count=5", "lose min=1024 nth=200")
    row = harness.row("bandwidth -p usnic", BRIEF, flags, env=faults)
    assert (row["ops"]["offered"], row["ops"]["received"], row["ops"]["lost"]) == (200, 193, 7)
    assert row["bytes_per_second"] * row["seconds"] == pytest.approx(193 * 1024)


def test_duplicates_do_not_count_as_received():
    faults = plugins.usnic("duplicate min=1024 nth=1", "duplicate min=1024 nth=100")
    ops = harness.row("bandwidth -p usnic --verify", BRIEF, env=faults)["ops"]
    assert (ops["received"], ops["lost"], ops["duplicates"]) == (200, 0, 2)


def test_loss_in_an_open_loop_spoils_the_tail():
    row = harness.row("bandwidth -p usnic -s 1KiB --rate 5000/s -n 500 -w 0", env=plugins.usnic("lose min=1024 every=5"))
    assert row["ops"]["lost"] == 100
    assert "p90_ns" in row["latency"]["uncertain"] and "p50_ns" not in row["latency"]["uncertain"]


@pytest.mark.parametrize("command", ["latency", "bandwidth"])
def test_a_bad_network_ends_with_its_books_balanced(command):
    ops = harness.row(command, "-p usnic --verify -s 1KiB -n 100 -w 0", env=plugins.usnic(plugins.BAD_NETWORK))["ops"]
    assert ops["lost"] > 0
    assert ops["received"] + ops["lost"] == ops["offered"] == 100


@pytest.mark.parametrize("double", ["usnic", "strict"])
def test_a_black_hole_is_named(double):
    row = harness.row("latency --timeout 1s -p", double, status=1, env=getattr(plugins, double)("lose"))
    assert re.search(r"no data from .+ to .+", row["reason"])


@pytest.mark.parametrize("words, kind, delays", [
    ("latency -o send,write-data", "half_round_trip", 1),
    ("latency -o write", "completion", 2),
    ("latency -o read,fetch-add", "round_trip", 2),
    ("bandwidth -o read -t 1 --time-ops", "completion", 2),
    ("bandwidth -o read --rate 200/s", "response", 2),
])
def test_a_known_delay_reads_right(words, kind, delays):
    for row in rows(words, "-p strict -s 8 -n 15 -w 0", env=plugins.strict(f"delay value={DELAY_NS // 1000}")):
        assert row["latency"]["kind"] == kind
        # The minimum is what a loaded machine leaves alone.
        assert 0.99 <= row["latency"]["min_ns"] / (delays * DELAY_NS) < 1.9, row["case"]


def test_bandwidth_waits_for_the_arrival():
    for row in rows("bandwidth -p strict -o send,write -s 1KiB -n 8 -w 0", env=plugins.strict("delay value=50000")):
        assert row["seconds"] >= 0.05, row["case"]


@pytest.mark.parametrize("command", ["latency", "bandwidth"])
def test_a_slow_first_send_is_outside_the_window(command):
    row = harness.row(command, "-p strict -s 8 -n 10 -w 0", env=plugins.strict("stall nth=1 value=500000"))
    assert row["seconds"] < 0.5


@pytest.mark.parametrize("fault", ["crash op=open", "crash nth=50", "hang op=open", "hang nth=50"])
def test_a_broken_provider_costs_only_its_own_rows(fault):
    found = rows("compare -p udp,strict,shm -n 100 -w 0 -s 64 --repeat 1 --timeout 1s", status=1,
                 env=plugins.strict(fault))
    assert {(row["provider"], row["status"]) for row in found} == {
        ("udp", "ok"), ("strict", "failed"), ("shm", "ok")}
    assert all(row["reason"] for row in found if row["provider"] == "strict")
