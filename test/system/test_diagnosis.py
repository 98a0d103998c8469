"""A failure on one machine names the limit that caused it, and guesses at nothing."""
import os
import subprocess

import pytest

import harness
import plugins
from servers import Server


def failed_row(*args, **options):
    row = harness.row(*args, status=1, **options)
    assert row["status"] == "failed"
    return row


def with_dev_shm(mebibytes):
    prefix = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o size={mebibytes}m none /dev/shm && exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("cannot mount a /dev/shm, which needs root")
    return prefix


@pytest.mark.parametrize("stack", ["tcp/msg", "udp"])
def test_a_far_host_that_is_out_of_files_is_named(stack):
    with Server(prefix=["prlimit", "--nofile=64"]) as server:
        row = failed_row("bandwidth", server.host, "-d lo -q 100 -s 64 -D 50ms --timeout 2s -p", stack)
    assert f"{server.host} ran out of open files" in row["reason"] and "firewall" not in row["reason"]
    assert row["diagnosis"]["cause"] == "open-files"
    limits = {end["name"]: end["resources"]["open_files"]["limit"] for end in row["diagnosis"]["ends"]}
    assert limits[server.host] == 64 and limits["agent 0"] > 64


def test_a_dev_shm_that_fills_up_is_named():
    # Enough for shm to be offered, and far less than these buffers.
    room = 17 * os.cpu_count() + 1
    row = failed_row(f"bandwidth -p shm -q {2 * room} -s 4k -D 200ms", prefix=with_dev_shm(room))
    assert row["diagnosis"]["cause"] == "shared-memory" and "/dev/shm on agent" in row["reason"]


def test_a_dev_shm_too_small_for_shm_to_be_offered_is_named():
    assert "/dev/shm has 1 MiB free" in harness.run("latency -p shm", prefix=with_dev_shm(1), status=1).stderr


def test_a_stall_without_evidence_gets_no_advice():
    row = failed_row("bandwidth -p strict -o read -s 4k --timeout 1s", env=plugins.strict("lose min=1024"))
    assert row["diagnosis"]["stalled"] and len(row["diagnosis"]["ends"]) == 2
    # Only a machine that is overloaded at this moment has a cause to show.
    if row["diagnosis"]["cause"] != "overload":
        assert "the cause is not known" in row["reason"]
        assert "firewall" not in row["reason"] and "--timeout" not in row["reason"]


def test_a_failure_that_names_its_own_cause_keeps_its_words_and_gains_the_facts():
    row = failed_row("bandwidth -p strict -s 1k -n 200 -w 0", env=plugins.strict("error min=1024 nth=20"))
    assert row["reason"].endswith("Input/output error") and row["diagnosis"]["cause"] is None
    assert all(end["resources"]["open_files"]["used"] > 2 for end in row["diagnosis"]["ends"])
    assert harness.row("latency -p shm -n 10 -w 0")["diagnosis"] is None
