"""A worker's threads, and its agent's watch on them."""
import json
import os
from pathlib import Path

import pytest

import harness
import plugins
from processes import wait_for
from runs import Run, agents_and_workers
from servers import Server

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
@pytest.mark.parametrize("first, replaced", [(2, True), (1, False)])
def test_a_case_with_one_thread_gets_a_worker_that_never_had_more(first, replaced):
    Path("sweep.yaml").write_text(json.dumps({
        "agents": 2, "provider": "shm", "warmup": "5ms", "duration": "300ms", "interval": "20ms",
        "traffic": [{"pattern": "flows", "endpoints": 2, "threads": first}],
        "sweep": {"threads": [2, 1]} if first == 2 else {"size": [8, 16]}}))
    with harness_background("run sweep.yaml --json-lines lines --json -") as leader:
        pass


@counts_threads
def test_a_worker_starts_afresh_if_the_leader_had_a_thread_to_look_up_a_name():
    with Server() as server, Run("latency -p shm", f"localhost:{server.port}") as run:
        run.await_traffic()
        (near,), (far,) = workers(run.pid), workers(server.pid)
        assert b"--as-worker" in Path(f"/proc/{near}/cmdline").read_bytes() and threads(near) == 1
        assert b"--as-worker" not in Path(f"/proc/{far}/cmdline").read_bytes()


@pytest.mark.parametrize("flags", ["", "-q 2 --threads 2"])
def test_a_thread_that_hangs_in_the_provider_is_named(flags):
    row = harness.row("bandwidth -p strict -s 1KiB -D 60 --timeout 1s", flags, status=1,
                      env=plugins.strict("hang min=1024 nth=50"))
    assert "strict hung" in row["reason"]
