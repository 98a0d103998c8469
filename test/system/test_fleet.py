"""Faults among the processes of one machine, and starting agents without a server."""
import os
import signal
import time
from pathlib import Path

import pytest

from harness import FABMARK, result, run
from processes import assert_gone, descendants
from runs import Run, agents_and_workers

QUICK = "latency -p tcp -n 100 -w 0"


@pytest.mark.parametrize("victim, fault, cause", [
    ("worker", signal.SIGKILL, "signal 9"),
    ("worker", signal.SIGSTOP, ""),
    ("agent", signal.SIGKILL, "signal 9"),
])
def test_a_lost_peer_ends_the_run_by_name_and_leaves_nothing(victim, fault, cause):
    with Run("latency -p shm --timeout 2s") as leader:
        leader.await_traffic()
        processes = descendants(leader.pid)
        agent, worker = agents_and_workers(leader.pid)[1]
        os.kill({"agent": agent, "worker": worker}[victim], fault)
        assert "agent 1" in leader.failure() and cause in leader.failure()
        assert_gone(processes, seconds=0)


def test_agents_leave_a_frozen_leader():
    with Run("latency -p shm --timeout 2s") as leader:
        leader.await_traffic()
        processes = descendants(leader.pid)
        os.kill(leader.pid, signal.SIGSTOP)
        assert_gone(processes)
        os.kill(leader.pid, signal.SIGCONT)
        assert "the leader was silent" in leader.failure()


def test_ctrl_z_costs_nothing_and_ctrl_c_keeps_the_results():
    with Run("latency -p shm") as leader:
        leader.await_traffic()
        processes = descendants(leader.pid)
        leader.signal_all(signal.SIGSTOP)
        time.sleep(1.2)
        leader.signal_all(signal.SIGCONT)
        leader.await_traffic()
        leader.signal_all(signal.SIGINT)
        assert leader.wait() == 130
        assert leader.result()["status"] == "interrupted"
        assert leader.result()["results"][0]["latency"]["count"] > 0
        assert_gone(processes, seconds=0)


def fake_ssh(body):
    Path("fake ssh").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >>arguments\n{body}\n')
    Path("fake ssh").chmod(0o755)
    return ["--ssh", "--ssh-command", "'./fake ssh'"]


def test_ssh_gets_a_host_and_a_quoted_program_and_may_chat():
    program = Path("it's; $(here)").absolute()
    program.symlink_to(FABMARK)
    ssh = fake_ssh('echo "Welcome, \002fabmark user"; shift; exec sh -c "$*"')
    document = result(QUICK, "--hosts one,me@two --remote-program", program, ssh)
    assert document["results"][0]["ops"]["completed"] == 100
    arguments = Path("arguments").read_text().splitlines()
    assert len(arguments) == 6 and {"one", "me@two", "agent"} < set(arguments)


def test_a_failed_login_is_reported_in_its_own_words():
    ssh = fake_ssh('[ "$1" = slow ] && echo $$ >pid && exec sleep 60\necho "Permission denied." >&2; exit 255')
    complaint = run(QUICK, "--hosts denied,slow --timeout 1s", ssh, status=1).stderr
    assert "(denied, slow)" in complaint and "status 255: Permission denied" in complaint
    assert_gone([int(Path("pid").read_text())], seconds=0)


def test_a_host_name_never_reaches_ssh_as_an_option():
    assert "not a host name" in run(QUICK, "--hosts a,-oProxyCommand", fake_ssh(""), status=2).stderr
    assert not Path("arguments").exists()


def test_a_launcher_without_pmix_is_refused_but_a_batch_script_is_no_launcher():
    allocation = {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "4", "SLURM_PROCID": "0"}
    assert "--mpi=pmix" in run(QUICK, status=2, env={**allocation, "SLURM_STEP_NUM_TASKS": "4"}).stderr
    run(QUICK, env=allocation)
