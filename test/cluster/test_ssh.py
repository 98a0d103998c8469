"""--ssh, with OpenSSH's client and server."""
import os
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from harness import FABMARK, result, run
from namespaces import Network, require
from processes import Background, assert_gone, descendants, wait_for
from runs import Run

SSH = ["--ssh", "--ssh-command", "ssh -F ssh_config"]


@pytest.fixture
def cluster(tmp_path):
    """The leader's host, two hosts with a login script that talks, and their daemons."""
    require("ssh", "sshd", "ssh-keygen")
    for name in "host", "user":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name], check=True)
    Path("known_hosts").write_text("* " + Path("host.pub").read_text())
    Path("ssh_config").write_text(
        f"IdentityFile {tmp_path}/user\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n"
        f"UserKnownHostsFile {tmp_path}/known_hosts\n")
    Path("sshd_config").write_text(
        f"HostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\nStrictModes no\nPidFile none\n"
        'MaxStartups 2\nPort 22\nPort 2222\nForceCommand echo Welcome; eval "$SSH_ORIGINAL_COMMAND"\n')
    script = 'mount -t tmpfs none /run && mkdir /run/sshd && exec "$(command -v sshd)" -De -f sshd_config'
    with Network(3) as (home, *hosts), ExitStack() as stack:
        daemons = [stack.enter_context(Background([*host.prefix, "unshare", "--mount", "sh", "-c", script]))
                   for host in hosts]
        wait_for(lambda: all("port 22." in daemon.stderr for daemon in daemons), "sshd")
        yield home, hosts, daemons


def logins(daemons):
    return [each for daemon in daemons for each in descendants(daemon.pid)]


def test_agents_start_on_the_hosts_and_leave_nothing(cluster):
    home, (one, two), daemons = cluster
    for words, names in (("collective -s 4k --hosts 10.77.0.[2-3]", [one.name, two.name]),
                         (f"latency {two.address}:2222", [home.name, two.name])):
        document = result(words, "-p tcp -n 100 -w 0", SSH, prefix=home.prefix)
        assert [agent["host"] for agent in document["agents"]] == names
        assert (document["results"][0]["status"], document["results"][0]["device"]) == ("ok", "eth0")
        assert_gone(logins(daemons))
    assert not Path("config").exists()


@pytest.mark.parametrize("fault", ["ctrl-c", "killed", "cut-off"])
def test_nothing_stays_running_after_a_fault(cluster, fault):
    home, (_, two), daemons = cluster
    with Run("latency -p tcp --timeout 3s --hosts 10.77.0.[2-3]", SSH, prefix=home.prefix) as leader:
        leader.await_traffic()
        agents = [each for each in logins(daemons) if os.path.samefile(f"/proc/{each}/exe", FABMARK)]
        assert {Path(f"/proc/{each}/cmdline").read_text() for each in agents} == {f"{os.path.realpath(FABMARK)}\0agent\0"}
        processes = agents + descendants(leader.pid)
        if fault == "ctrl-c":
            leader.signal_all(signal.SIGINT)
            assert leader.wait() == 130 and leader.result()["results"][0]["latency"]["count"] > 0
        elif fault == "killed":
            leader.signal_all(signal.SIGKILL)
        else:
            two.cut_off()
            assert two.address in leader.failure()
        assert_gone(processes)
        # sshd's own process for a login outlives a link that is cut.
        for each in logins(daemons) if fault == "cut-off" else []:
            with suppress(ProcessLookupError):
                os.kill(each, signal.SIGKILL)


def test_a_missing_program_is_explained(cluster):
    home, (one, _), _ = cluster
    complaint = run("latency --remote-program /absent/fabmark", one.address, SSH, prefix=home.prefix, status=1).stderr
    assert "/absent/fabmark" in complaint and "status 127" in complaint and "--remote-program" in complaint


def test_logins_that_sshd_drops_are_tried_again(cluster):
    """It takes two at a time."""
    home, (one, _), (daemon, _) = cluster
    document = result("latency -p tcp -n 10 -w 0 --timeout 30s --hosts", ",".join([one.address] * 6), SSH,
                      prefix=home.prefix)
    assert "MaxStartups" in daemon.stderr
    assert [agent["lost"] for agent in document["agents"]] == [None] * 6


def test_an_mpich_host_file_reaches_sshd(cluster):
    home, (one, two), _ = cluster
    Path("hosts").write_text(f"{one.address}:4\n{two.address}:64\n")
    document = result("latency -p tcp -n 100 -w 0 --hosts @hosts", SSH, prefix=home.prefix)
    assert [agent["name"] for agent in document["agents"]] == [one.address, two.address]
