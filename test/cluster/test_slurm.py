"""Under srun, on a Slurm of two nodes whose daemons run in namespaces."""
import json
import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

import metrics
from harness import FABMARK, SOURCE, command, result, run, strict_json
from namespaces import Network, require
from processes import Background, wait_for
from runs import Run

QUICK = "latency -p tcp -n 100 -w 0"
CONFIGURATION = """
ClusterName=test
SlurmctldHost=node0(10.77.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
TmpFS={folder}/%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
TopologyPlugin=topology/tree
MailProg=/bin/true
Prolog={folder}/prolog
SlurmdParameters=config_overrides
NodeName=node[0-1] NodeAddr=10.77.0.[1-2] CPUs=2
PartitionName=all Nodes=ALL Default=YES OverSubscribe=FORCE
"""


@pytest.fixture(scope="module")
def cluster():
    """Its hosts, its folder, and the prefix under which Slurm's commands reach it."""
    require("munged", "slurmctld", "slurmd", "srun", "sinfo", "sbatch", "scontrol")
    with Network(2) as hosts, ExitStack() as stack:
        # Not pytest's folder, whose path is too long for Unix sockets.
        folder = Path(tempfile.mkdtemp(prefix="slurm"))
        stack.callback(shutil.rmtree, folder)
        (folder / "key").write_bytes(os.urandom(64))
        (folder / "key").chmod(0o600)
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
        # It stands in for /etc/default/fabmark-prolog, and does nothing until a test writes the settings.
        (folder / "prolog").write_text(f"#!/bin/sh\n[ -e {folder}/settings ] || exit 0\nset -a\n. {folder}/settings\n"
                                       f"exec {SOURCE}/examples/slurm-prolog.sh 2>>{folder}/prolog.log\n")
        (folder / "prolog").chmod(0o755)
        (folder / "topology.conf").write_text("SwitchName=leaf0 Nodes=node0\nSwitchName=leaf1 Nodes=node1\n"
                                              "SwitchName=top Switches=leaf[0-1]\n")
        for host in hosts:
            (folder / host.name).mkdir()
        configured = ["env", f"SLURM_CONF={folder}/slurm.conf"]
        prefix = [*hosts[0].prefix, *configured]

        stack.enter_context(Background(
            ["munged", "--foreground", "--force", f"--socket={folder}/munge", f"--key-file={folder}/key",
             f"--pid-file={folder}/munged.pid", f"--seed-file={folder}/seed"]))
        wait_for((folder / "munge").exists, "munged")
        daemons = [stack.enter_context(Background([*prefix, "slurmctld", "-D"]))]
        daemons += [stack.enter_context(Background([*host.prefix, *configured, "slurmd", "-D", "-N", host.name]))
                    for host in hosts]

        def idle():
            for daemon in daemons:
                assert daemon.process.poll() is None, daemon.stderr
            return subprocess.run([*prefix, "sinfo", "-h", "-o", "%t %D"], capture_output=True, text=True,
                                  timeout=30).stdout == "idle 2\n"

        wait_for(idle, "Slurm's nodes")
        yield hosts, folder, prefix


@pytest.fixture
def on_slurm(cluster):
    return cluster[2]


def test_two_nodes_give_one_result(on_slurm):
    document = result("collective -p tcp -s 4k -n 100 -w 0", prefix=[*on_slurm, "srun", "--mpi=pmix", "-N", "2"])
    assert document["results"][0]["collective"]["ranks"] == 2
    assert [agent["name"] for agent in document["agents"]] == ["node0 (rank 0)", "node1 (rank 1)"]
    assert (document["results"][0]["status"], document["results"][0]["device"]) == ("ok", "eth0")


def test_without_pmix_it_says_so_and_measures_nothing(on_slurm):
    done = run(QUICK, prefix=[*on_slurm, "srun", "-N", "2"], status=2)
    assert "srun --mpi=pmix" in done.stderr and not done.stdout


def test_one_task_is_no_launcher(on_slurm):
    document = result(QUICK, prefix=[*on_slurm, "srun", "-n", "1"])
    assert [agent["name"] for agent in document["agents"]] == ["agent 0", "agent 1"]


def on_a_terminal(words, typed=""):
    """Gives the exit status."""
    ours, theirs = pty.openpty()
    try:
        os.write(ours, typed.encode())
        return subprocess.run(["setsid", "--ctty", "--wait", *words], stdin=theirs, stdout=theirs, stderr=theirs,
                              timeout=60).returncode
    finally:
        os.close(ours)
        os.close(theirs)


def agents_in(file):
    return [agent["name"] for agent in strict_json(Path(file).read_text())["agents"]]


def test_the_shell_of_a_step_is_no_launcher_but_srun_in_it_is(on_slurm):
    Path("here").write_text('#!/bin/sh\nshift\nexec "$@"\n')
    Path("here").chmod(0o755)
    fabmark = shlex.join(command(QUICK))
    Path("typed").write_text(
        f"{fabmark} --json alone\n"
        f"{fabmark} --json ssh --hosts a,b --ssh-command ./here\n"
        f"srun --overlap --mpi=pmix -N 2 {fabmark} --json ranks\n"
        f"srun --overlap --mpi=none -N 2 {fabmark} --json refused\n"
        "echo $? >status\n")
    on_a_terminal([*on_slurm, "srun", "--mpi=pmix", "-N", "2", "--pty", "bash", "--norc"], ". ./typed >log 2>&1; exit\n")
    assert Path("status").read_text() == "2\n" and not Path("refused").exists(), Path("log").read_text()
    assert agents_in("alone") == ["agent 0", "agent 1"]
    assert agents_in("ssh") == ["a", "b"]
    assert agents_in("ranks") == ["node0 (rank 0)", "node1 (rank 1)"]


def test_a_script_that_every_task_runs_is_no_shell_even_with_a_terminal(on_slurm):
    script = shlex.join(command(QUICK, "--json ranks")) + " >/dev/null; true"
    assert on_a_terminal([*on_slurm, "srun", "--mpi=pmix", "-N", "2", "--pty", "sh", "-c", script]) == 0
    assert agents_in("ranks") == ["node0 (rank 0)", "node1 (rank 1)"]


@pytest.mark.parametrize("sender", ["scancel", "ctrl-c"])
def test_an_interrupt_that_srun_passes_on_keeps_the_results(on_slurm, sender):
    with Run("latency -p tcp", prefix=[*on_slurm, "srun", "-X", "--mpi=pmix", "-N", "2", "--job-name", sender]) as job:
        job.await_traffic()
        if sender == "scancel":
            subprocess.run([*on_slurm, "scancel", "--signal=INT", "--name", sender], check=True, timeout=30)
        else:
            os.kill(job.pid, signal.SIGINT)
        assert job.wait() == 130
        assert job.result()["status"] == "interrupted" and job.result()["results"][0]["latency"]["count"] > 0


def test_srun_takes_a_scans_host_lists(on_slurm):
    scan = result("scan -p tcp -n 100 -w 0 --min-bandwidth 1b/s --max-latency 100s",
                  prefix=[*on_slurm, "srun", "--mpi=pmix", "-N", "2"])
    assert [agent["switches"] for agent in scan["agents"]] == ["top.leaf0", "top.leaf1"]
    scan["verdict"].update(bad_hosts=[{"agent": 0}], inconclusive=[])
    Path("r.json").write_text(json.dumps(scan))
    run("report r.json --bad-hosts bad --good-hosts good")
    for flag in "--exclude=./bad", "--nodelist=./good":
        assert subprocess.run([*on_slurm, "srun", "-N", "1", flag, "hostname"], capture_output=True, text=True,
                              timeout=60).stdout == "node1\n"


def test_the_acceptance_job_scans_and_holds_a_collective_to_its_limit(on_slurm):
    Path("topology.conf").write_text("SwitchName=leaf Nodes=node[0-1]\n")
    env = {**os.environ, "FABMARK": FABMARK, "OUT": "out", "SWITCHES": "topology.conf", "MIN_BANDWIDTH": "900Tb/s",
           "SCAN_FLAGS": "-p tcp -n 20 -w 0 --min-bandwidth 1b/s --max-latency 10s", "COLLECTIVE_FLAGS": "-p tcp -s 4k -n 5 -w 0"}
    job = subprocess.run([*on_slurm, "sbatch", "--parsable", "-N", "2", "-o", "log", SOURCE / "examples/slurm-acceptance.sh"],
                         env=env, capture_output=True, text=True, check=True, timeout=30).stdout.strip()

    def ended():
        """sbatch --wait looks only every few seconds."""
        time.sleep(0.2)
        shown = subprocess.run([*on_slurm, "scontrol", "show", "job", job], capture_output=True, text=True, timeout=30).stdout
        return re.search("JobState=(COMPLETED|FAILED)", shown) and shown

    shown, log = wait_for(ended, "the job", 120), Path("log").read_text()
    assert "ExitCode=3:0" in shown and "--min-bandwidth 900 Tb/s was missed" in log, log
    assert (Path("out/good-hosts.txt").read_text(), Path("out/bad-hosts.txt").read_text()) == ("node0\nnode1\n", "")
    assert metrics.values(metrics.read("out/fabmark-scan.prom"), "run_passed", cluster="test") == [1]
    assert metrics.values(metrics.read("out/fabmark-collective.prom"), "limit_met") == [0]
    assert "fabmark collective between node0 and node1" in Path("out/report.html").read_text()


def test_the_prolog_drains_only_a_node_whose_card_stopped_working(cluster):
    """It is the last test here, because it leaves the node drained."""
    (_, host), folder, on_slurm = cluster
    host.plug("eth1", "10.78.0.2/24")
    settings = {"FABMARK": FABMARK, "DEVICES": "eth1", "STATE": f"{folder}/passed"}
    inherited = {key: value for key, value in os.environ.items() if key == "LD_LIBRARY_PATH" or key.endswith("SAN_OPTIONS")}
    (folder / "settings").write_text("".join(f"{key}={shlex.quote(value)}\n" for key, value in {**inherited, **settings}.items()))

    def state():
        return subprocess.run([*on_slurm, "sinfo", "-h", "-n", host.name, "-o", "%t"], capture_output=True, text=True, timeout=30).stdout

    def by_hand(**changes):
        done = subprocess.run([*host.prefix, SOURCE / "examples/slurm-prolog.sh"], env={**os.environ, **settings, **changes},
                              capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stderr

    subprocess.run([*on_slurm, "srun", "-w", host.name, "true"], check=True, timeout=60)
    assert (folder / "passed/eth1").exists(), (folder / "prolog.log").read_text()
    host.run("ip link set eth1 down")
    assert "never passed" in by_hand(DEVICES="eht1")
    assert "not checked (status 127)" in by_hand(FABMARK="./missing")
    assert "shared memory fails too" in by_hand(FI_PROVIDER="^shm,tcp,net,sockets,udp")
    with Background([*on_slurm, "srun", "-w", host.name, "true"]):
        wait_for(lambda: state().startswith(("drain", "drng")), "the node to drain")
    assert "eth1 has stopped working" in (folder / "prolog.log").read_text()
