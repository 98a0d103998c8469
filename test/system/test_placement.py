"""Placement on this machine, whatever its shape."""
import os

import harness

CPUS = sorted(os.sched_getaffinity(0))
PING = "latency -n 50 -w 0"


def cpus_of(row):
    return [end["cpus"] for end in row["ends"]]


def test_agents_get_a_cpu_each_if_there_are_enough_and_sockets_use_loopback():
    row = harness.row(PING, "-p tcp")
    (first,), (second,) = cpus_of(row)
    assert {first, second} <= set(CPUS)
    assert (first == second) == (len(CPUS) == 1) == ("crowded" in harness.notices(row))
    assert row["device"] == "lo"


def test_an_inherited_binding_is_kept_even_if_it_crowds():
    row = harness.row(PING, "-p shm", prefix=["taskset", "-c", str(CPUS[-1])])
    assert cpus_of(row) == [[CPUS[-1]]] * 2
    assert "crowded" in harness.notices(row)


def test_cpus_are_handed_out_in_the_order_given():
    assert cpus_of(harness.row(PING, f"-p shm --cpus {CPUS[-1]},{CPUS[0]}")) == [[CPUS[-1]], [CPUS[0]]]


def test_a_cpu_that_is_not_there_is_bad_usage():
    assert "CPU 16000" in harness.run(PING, "--cpus 16000", status=2).stderr


def test_a_device_that_is_not_there_is_named_beside_those_that_are():
    row = harness.row(PING, "-p tcp -d lo,nonesuch0", status=1)
    assert row["status"] == "skipped"
    assert "no device nonesuch0" in row["reason"] and "lo" in row["reason"].split("it has")[1]
