"""A worker's threads, and its agent's watch on them."""
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import harness
import plugins
from runs import Run, agents_and_workers

# ThreadSanitizer runs a thread of its own in every process.
counts_threads = pytest.mark.skipif(b"__tsan_init" in Path(harness.FABMARK).read_bytes(), reason="built with tsan")


def threads(pid):
    return len(os.listdir(f"/proc/{pid}/task"))


def workers(parent):
    return [worker for _, worker in agents_and_workers(parent)]


@counts_threads
@pytest.mark.parametrize("words, count", [("latency", 1), ("sst", 1), ("bandwidth -q 2 --threads 2", 2)])
def test_a_worker_has_no_thread_but_those_that_measure(words, count):
    with Run(words, "-p shm") as run:
        run.await_traffic()
        assert [threads(worker) for worker in workers(run.pid)] == [count, count]


@counts_threads
@pytest.mark.parametrize("counts, processes", [([2, 1], 4), ([1, 2], 2)])
def test_a_case_with_one_thread_gets_a_worker_that_never_had_more(counts, processes):
    Path("sweep.yaml").write_text(json.dumps({
        "agents": 2, "provider": "shm", "warmup": "0s", "iterations": 100,
        "traffic": [{"pattern": "flows", "endpoints": 2}], "sweep": {"threads": counts}}))
    log = harness.run("run sweep.yaml", env={"FI_LOG_LEVEL": "info", "FI_LOG_PROV": "shm"}).stderr
    assert len(set(re.findall(r"libfabric:(\d+):.*:shm:(?:av|ep_ctrl|cq):", log))) == processes


@pytest.mark.parametrize("flags", ["", "-q 2 --threads 2"])
def test_a_thread_that_hangs_in_the_provider_is_named(flags):
    row = harness.row("bandwidth -p strict -s 1KiB -D 60 --timeout 1s", flags, status=1,
                      env=plugins.strict("hang min=1024 nth=50"))
    assert "strict hung" in row["reason"]


@pytest.mark.parametrize("limit, value", [("shmmax", 65536), ("shmmni", 1), ("shmall", 10)])
def test_a_low_limit_on_shared_memory_is_named(limit, value):
    prefix = ["unshare", "--ipc", "sh", "-c", f'echo {value} >/proc/sys/kernel/{limit} && exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("cannot make an IPC namespace, which needs root")
    assert f"kernel.{limit}" in harness.row("latency -p shm -n 10", status=1, prefix=prefix)["reason"]
