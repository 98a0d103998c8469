"""Leader or agent; killed, frozen or cut off; during set-up, traffic or collection."""
import ctypes
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import wire
from harness import result, run
from namespaces import Network
from processes import assert_gone, descendants
from runs import Run
from servers import Server, server_on

TIMEOUT = 3
# For a loaded machine. Less than the timeout, so that waiting twice still fails.
SLACK = 2
PHASES = {"set-up": b'"type":"connect"', "traffic": b'"type":"interval"', "collection": b'"type":"collect"'}


def socket_in(host):
    def make():
        with open(f"/proc/{host.pid}/ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
        return socket.socket()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(make).result()


class Tripwire:
    """Relays a server's control connection on its host, and acts just before a message passes."""

    def __init__(self, host, server, message, action):
        self.message, self.action = message, action
        self.tripped = threading.Event()
        self.listener, self.inner = socket_in(host), socket_in(host)
        self.listener.bind((host.address, 0))
        self.listener.listen()
        self.host = "%s:%d" % self.listener.getsockname()
        threading.Thread(target=self.serve, args=[(host.address, server.port)], daemon=True).start()

    def serve(self, server):
        with self.listener, self.inner, self.listener.accept()[0] as outer:
            self.inner.connect(server)
            threading.Thread(target=self.relay, args=[outer, self.inner], daemon=True).start()
            self.relay(self.inner, outer)

    def relay(self, source, sink):
        with suppress(OSError):
            while True:
                kind, payload = wire.receive(source)
                if self.message in payload and not self.tripped.is_set():
                    self.action()
                    self.tripped.set()
                wire.send(sink, kind, payload)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize("fault", ["killed", "frozen", "cut-off"])
@pytest.mark.parametrize("victim", ["leader", "agent"])
def test_every_survivor_ends_within_the_timeout(victim, fault, phase):
    processes = []

    def strike():
        processes.extend(descendants(leader.pid) + descendants(server.pid))
        if fault == "cut-off":
            (near if victim == "leader" else far).cut_off()
        else:
            os.kill(leader.pid if victim == "leader" else descendants(server.pid)[0],
                    signal.SIGKILL if fault == "killed" else signal.SIGSTOP)

    with Network(2) as (near, far), server_on(far) as server:
        tripwire = Tripwire(far, server, PHASES[phase], strike)
        with Run(f"bandwidth -b -p tcp --timeout {TIMEOUT}s", tripwire.host, prefix=near.prefix,
                 duration="100ms" if phase == "collection" else "60s") as leader:
            assert tripwire.tripped.wait(30), leader.stderr
            deadline = time.monotonic() + TIMEOUT + SLACK
            assert len(processes) == 6, "an agent, its worker and that one's counter reader, at each end"
            assert_gone(processes, deadline - time.monotonic())
            if (victim, fault) == ("leader", "killed"):
                assert not leader.json.exists()
            else:
                os.kill(leader.pid, signal.SIGCONT)
                leader.wait(deadline - time.monotonic())
                check_result(leader, tripwire.host, victim == "leader" and fault == "frozen", phase)
        assert server.process.poll() is None


def check_result(leader, peer, thawed, phase):
    if thawed and phase == "collection" and leader.wait() == 0:
        # The reports were on their way, so nothing was lost.
        assert leader.result()["results"][0]["ops"]["completed"] > 0
    else:
        assert ("leader was silent" if thawed else peer) in leader.failure()


def test_a_run_between_two_hosts_uses_their_link_over_ipv4_and_ipv6():
    with Network(2) as (near, far), Server(listen=None, prefix=far.prefix) as server:
        for address in far.address, f"[{far.address6}]":
            document = result(f"latency -p tcp,udp,sockets -n 100 -w 0 {address}:{server.port}", prefix=near.prefix)
            assert [agent["host"] for agent in document["agents"]] == [near.name, far.name]
            assert [(row["status"], row["device"]) for row in document["results"]] == [("ok", "eth0")] * 3


def test_a_blocked_fabric_is_told_from_a_lost_host():
    with Network(2) as (near, far), server_on(far) as server:
        far.filter(f"tcp dport {server.port} accept", "drop")
        document = result("latency -p tcp,udp -n 100 --timeout 1s", server.host, prefix=near.prefix, status=1)
        for row in document["results"]:
            assert "no data from " in row["reason"] and server.host in row["reason"]
        assert len(document["results"]) == 2


def test_a_dead_host_and_a_dead_resolver_cost_only_the_timeout(tmp_path):
    (tmp_path / "resolv.conf").write_text("nameserver 10.77.0.2\noptions timeout:30\n")
    own_resolver = ["unshare", "--mount", "sh", "-c", 'mount --bind resolv.conf /etc/resolv.conf && exec "$@"', "sh"]
    with Network(2) as (near, far):
        far.cut_off()
        for host, cause in (far.address, "port 18517 timed out"), ("node1.test", "check DNS"):
            complaint = run("latency --timeout 500ms", host, prefix=near.prefix + own_resolver, status=1,
                            timeout=10).stderr
            assert f"{host}: did not join" in complaint and cause in complaint and "firewall" not in complaint


def test_a_refusal_is_told_from_a_missing_host_and_a_missing_route():
    with Network(2) as (near, far):
        near.run("sysctl -q net.ipv4.neigh.eth0.retrans_time_ms=50")
        for host, cause in ((far.address, "Connection refused; start `fabmark serve`"),
                            ("10.77.0.99", "No route to host; nothing answered for that address"),
                            ("10.78.0.1", "Network is unreachable; there is no route")):
            complaint = run("latency --timeout 2s", host, prefix=near.prefix, status=1).stderr
            assert f"cannot connect to {host} port 18517: {cause}" in complaint
