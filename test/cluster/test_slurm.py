"""Under srun, on a Slurm of two nodes whose daemons run in namespaces."""
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import result, run
from namespaces import Network, require
from processes import Background, wait_for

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
MailProg=/bin/true
SlurmdParameters=config_overrides
NodeName=node[0-1] NodeAddr=10.77.0.[1-2] CPUs=2
PartitionName=all Nodes=ALL Default=YES OverSubscribe=FORCE
"""


@pytest.fixture(scope="module")
def on_slurm():
    """The prefix under which Slurm's commands reach it."""
    require("munged", "slurmctld", "slurmd", "srun", "sinfo")
    with Network(2) as hosts, ExitStack() as stack:
        # Not pytest's folder, whose path is too long for Unix sockets.
        folder = Path(tempfile.mkdtemp(prefix="slurm"))
        stack.callback(shutil.rmtree, folder)
        (folder / "key").write_bytes(os.urandom(64))
        (folder / "key").chmod(0o600)
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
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
        yield prefix


def test_two_nodes_give_one_result(on_slurm):
    document = result(QUICK, prefix=[*on_slurm, "srun", "--mpi=pmix", "-N", "2"])
    assert [agent["name"] for agent in document["agents"]] == ["node0 (rank 0)", "node1 (rank 1)"]
    assert (document["results"][0]["status"], document["results"][0]["device"]) == ("ok", "eth0")


def test_without_pmix_it_says_so_and_measures_nothing(on_slurm):
    done = run(QUICK, prefix=[*on_slurm, "srun", "-N", "2"], status=2)
    assert "srun --mpi=pmix" in done.stderr and not done.stdout


def test_one_task_is_no_launcher(on_slurm):
    document = result(QUICK, prefix=[*on_slurm, "srun", "-n", "1"])
    assert [agent["name"] for agent in document["agents"]] == ["agent 0", "agent 1"]
