"""The memory check: it sees a cgroup's limit, and its estimate is near what providers really take."""
import re
import subprocess
from pathlib import Path

import pytest

import harness
from processes import descendants
from runs import Run

MEBIBYTE = 1 << 20
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": MEBIBYTE, "GiB": 1 << 30}


def in_cgroup(limit):
    """A prefix that shows the command a container's cgroup with this limit, in either version's files."""
    script = ("cd /sys/fs/cgroup && mount -t tmpfs none . && cd \"$PWD\" && mkdir memory && "
              f"echo {limit} | tee memory.max >memory/memory.limit_in_bytes && cd '{Path.cwd()}' && exec \"$@\"")
    prefix = ["unshare", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("cannot mount a cgroup's files, which needs root")
    return prefix


def test_a_cgroup_too_small_for_the_provider_costs_only_that_case():
    fits, too_many = harness.result("bandwidth -p tcp/msg,tcp+rxm -d lo -s 8 -n 100 -w 0 -q 8",
                                    prefix=in_cgroup(512 * MEBIBYTE))["results"]
    assert (fits["status"], too_many["status"]) == ("ok", "skipped")
    assert "16 endpoints. The cgroup / has 512 MiB available; use fewer endpoints" in too_many["reason"]


def resident_bytes(pid):
    lines = [line.split() for each in descendants(pid) for line in Path(f"/proc/{each}/smaps_rollup").read_text().splitlines()]
    return 1024 * sum(int(words[1]) for words in lines if words[0] in ("Pss_Anon:", "Pss_Shmem:"))


@pytest.mark.parametrize("flags", ["-p tcp+rxm -d lo -q 2", "-p udp+rxd -d lo -q 16", "-p shm -q 16",
                                   "-p tcp/msg -d lo -q 4 -t 1024 --working-set 8MiB"])
def test_the_estimate_is_near_what_a_provider_takes(flags):
    words = "bandwidth -s 1k", flags
    reason = harness.row(*words, prefix=in_cgroup(1), status=None)["reason"]
    number, unit = re.search(r"needs about ([\d.]+) (\w+)", reason).groups()
    with Run(*words) as run:
        run.await_traffic()
        taken = resident_bytes(run.pid)
    # A sanitizer adds memory of its own.
    least = 0.2 if harness.sanitized() else 0.6
    assert least < float(number) * UNITS[unit] / taken < 1.1
