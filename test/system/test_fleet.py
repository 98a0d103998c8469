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


def test_a_frozen_worker_is_named_and_not_the_peer_that_hangs_on_its_lock():
    """In a stream over shm, the worker holds that lock for much of the time."""
    for _ in range(4):
        with Run("bandwidth -p shm -s 4k --timeout 2s") as leader:
            leader.await_traffic()
            os.kill(agents_and_workers(leader.pid)[1][1], signal.SIGSTOP)
            assert "agent 1" in leader.failure()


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


@pytest.mark.parametrize("variables", ["PALS_RANKID=0", "PALS_RANKID=1", "PMI_ID=1", "PMI_ID=0 MPI_LOCALNRANKS=2",
                                       "PMI_RANK=1 PMI_SIZE=2 PMIX_NAMESPACE=outer PMIX_RANK=0"])
def test_ranks_that_cannot_find_each_other_measure_nothing(variables):
    done = run(QUICK, status=2, env=dict(each.split("=") for each in variables.split()))
    assert "several ranks" in done.stderr and not done.stdout


def test_a_rank_that_cannot_reach_its_launcher_says_so():
    done = run(QUICK, status=None, env={"PMIX_NAMESPACE": "gone", "PMIX_RANK": "1"})
    assert done.returncode != 0 and "PMIx" in done.stderr and not done.stdout


AGENT = 'while [ $# -gt 2 ]; do shift; done; exec "$@"'
DROP = 'echo "kex_exchange_identification: read: Connection reset by peer" >&2; exit 255'


def logins_to(host):
    return Path("arguments").read_text().splitlines().count(host)


def test_a_dropped_login_is_tried_again():
    ssh = fake_ssh(f'if mkdir "$1.1" || mkdir "$1.2"; then {DROP}; fi 2>&-\n{AGENT}')
    run(QUICK, "--hosts a,b", ssh)
    assert logins_to("a") == logins_to("b") == 3


def test_only_a_drop_is_tried_again_and_not_for_ever():
    ssh = fake_ssh(f'[ "$1" = denied ] && echo "Permission denied (publickey)." >&2 && exit 255\n{DROP}')
    complaint = run(QUICK, "--hosts dropping,denied --timeout 1s", ssh, status=1, timeout=30).stderr
    assert logins_to("denied") == 1 and f"all {logins_to('dropping')} tries were closed" in complaint
    assert "--remote-program" not in complaint


def test_few_logins_are_in_progress_at_once():
    ssh = fake_ssh('touch "in.$1"; echo in.* >>seen; sleep 0.2; rm "in.$1"; exit 1')
    run(QUICK, "--hosts n[1-24] --timeout 600s", ssh, status=1)
    at_once = [len(line.split()) for line in Path("seen").read_text().splitlines()]
    assert len(at_once) == 24 and max(at_once) <= 8


def test_dead_hosts_do_not_take_a_timeout_each():
    """Eight at a time, these would take 50 s."""
    complaint = run(QUICK, "--hosts n[1-400] --timeout 1s", fake_ssh("exec sleep 60"), status=1, timeout=40).stderr
    assert "400 of 400 agents are missing" in complaint and "ssh was still connecting" in complaint


def names(document):
    return [agent["name"] for agent in document["agents"]]


def test_under_ssh_a_number_is_a_port_where_sshd_answers_on_it():
    ssh = fake_ssh('[ "$2" = 64 ] && echo "ssh: connect to host b port 64: Connection refused" >&2 && exit 255\n' + AGENT)
    Path("hosts").write_text("a:4\nb:64\nc:222\nd:2222\n")
    assert names(result(QUICK, "--hosts @hosts", ssh)) == ["a", "b", "c:222", "d:2222"]
    assert logins_to("4") == 0


def test_under_ssh_a_batch_systems_own_file_gives_one_agent_per_host():
    Path("nodes").write_text("a\na\nb\nb\n")
    assert names(result(QUICK, "--hosts @nodes", fake_ssh(AGENT), env={"PBS_NODEFILE": "nodes"})) == ["a", "b"]
    assert "`sort -u`" in run(QUICK, "--hosts @nodes", fake_ssh(AGENT)).stderr


def test_the_leaders_own_limit_is_named_and_no_host_is_blamed():
    for limit, args in (7, []), (16, ["--hosts n[1-8]", fake_ssh("exec sleep 60")]):
        complaint = run("scan", *args, prefix=["prlimit", f"--nofile={limit}"], status=1).stderr
        assert f"raise `ulimit -n`, which is {limit}" in complaint and "n1" not in complaint
