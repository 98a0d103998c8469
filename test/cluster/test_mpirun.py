"""Under Open MPI's mpirun."""
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

import made_up
from harness import result, run
from namespaces import Network, require
from processes import assert_gone, descendants
from runs import Run

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]


@pytest.fixture
def hosts():
    require("mpirun")
    with Network(3) as made:
        yield made


def across(hosts):
    """mpirun, with a stand-in for ssh that enters the hosts."""
    cases = "".join(f"{host.name}) pid={host.pid};; " for host in hosts)
    Path("enter").write_text(f'#!/bin/sh\ncase $1 in {cases}esac\nshift\nexec nsenter -t "$pid" -n -u sh -c "$*"\n')
    Path("enter").chmod(0o755)
    return [*MPIRUN, "--mca", "plm_rsh_agent", str(Path("enter").absolute())]


def test_ranks_on_one_node_give_one_result_over_loopback(hosts):
    document = result("latency -p shm,tcp -n 100 -w 0", prefix=[*hosts[0].prefix, *MPIRUN, "-n", "2"])
    assert [agent["name"] for agent in document["agents"]] == ["rank 0", "rank 1"]
    assert [row["status"] for row in document["results"]] == ["ok", "ok"]
    assert document["results"][1]["device"] == "lo"
    assert not Path("config").exists()


def test_ranks_on_three_nodes_find_each_other(hosts):
    Path("all.yaml").write_text("provider: tcp\niterations: 100\nwarmup: 0\nsweep: {pattern: [all-to-all, collective]}\n")
    launch = [*hosts[0].prefix, *across(hosts),
              "--host", ",".join(host.name for host in hosts), "-n", "3"]
    document = result("run all.yaml", prefix=launch)
    assert [agent["host"] for agent in document["agents"]] == [host.name for host in hosts]
    assert len(document["results"][0]["flows"]) == 6 and document["results"][0]["device"] == "eth0"
    assert [host["host"] for host in document["results"][1]["hosts"]] == [agent["name"] for agent in document["agents"]]
    assert document["results"][1]["collective"]["iterations"] == 100


def test_one_rank_runs_as_if_there_were_no_launcher(hosts):
    document = result("latency -p shm -n 100 -w 0", prefix=[*hosts[0].prefix, *MPIRUN, "-n", "1"])
    assert [agent["name"] for agent in document["agents"]] == ["agent 0", "agent 1"]


def test_a_rank_that_never_comes_is_named(hosts):
    late = ["sh", "-c", '[ "$PMIX_RANK" = 1 ] && exec sleep 60; exec "$@"', "sh"]
    done = run("latency --timeout 1s", prefix=[*hosts[0].prefix, *MPIRUN, "-n", "2", *late], status=1, timeout=30)
    assert "rank 1: did not join" in done.stderr


def test_workers_do_not_inherit_the_slower_libc_of_a_process_with_pmix_threads(hosts):
    with Run("latency -p shm", prefix=[*hosts[0].prefix, *MPIRUN, "-n", "2"]) as job:
        job.await_traffic()
        assert sum(b"--as-worker" in Path(f"/proc/{each}/cmdline").read_bytes() for each in descendants(job.pid)) == 2


def test_a_lost_rank_is_named_and_nothing_stays(hosts):
    with Run("latency -p shm", prefix=[*hosts[0].prefix, *MPIRUN, "-n", "2"]) as job:
        job.await_traffic()
        processes = descendants(job.pid)
        _, agent, _ = (each for each in processes if b"\0PMIX_RANK=1\0" in Path(f"/proc/{each}/environ").read_bytes())
        os.kill(agent, signal.SIGKILL)
        assert "rank 1" in job.failure()
        assert_gone(processes)


def test_sigterm_for_every_process_keeps_the_results(hosts):
    with Run("latency -p shm", prefix=[*hosts[0].prefix, *MPIRUN, "-n", "2"]) as job:
        job.await_traffic()
        processes = descendants(job.pid)
        # Workers first: they must still be there when the leader hears of it.
        for each in sorted(processes, reverse=True):
            with suppress(ProcessLookupError):
                os.kill(each, signal.SIGTERM)
        job.wait()
        (cut,) = job.result()["results"]
        assert cut["status"] == "ok" and cut["latency"]["count"] > 0
        assert_gone(processes)


def test_a_rank_that_cannot_reach_the_launcher_says_so(hosts):
    cut = ["sh", "-c", '[ "$PMIX_RANK" = 1 ] && unset $(env | grep -o "^PMIX_SERVER_URI[0-9]*"); exec "$@"', "sh"]
    done = run("latency --timeout 5s", prefix=[*hosts[0].prefix, *MPIRUN, "-n", "2", *cut], status=1, timeout=30)
    assert "rank 1: PMIx could not" in done.stderr


def test_mpirun_takes_a_scans_good_hosts(hosts):
    passed = {**made_up.row("bandwidth"), "from": 1, "to": 2, "finding": "ok"}
    made_up.save("r.json", [passed], "scan", ["node0", "me@node1:22", "node2 (rank 2)"], verdict={})
    run("report r.json --good-hosts good")
    started = subprocess.run([*hosts[0].prefix, *across(hosts),
                              "--hostfile", "good", "-N", "1", "hostname"], capture_output=True, text=True, timeout=60)
    assert sorted(started.stdout.split()) == ["node1", "node2"]
