"""fabmark serve: keys, strangers, and staying up."""
import json
import os
import signal
import socket
import stat
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

import plugins
import wire
from harness import result, run
from processes import assert_gone, descendants, wait_for
from runs import Run, agents_and_workers
from servers import Server

QUICK = "latency -p tcp -n 100 -w 0"
KEY = Path("config/fabmark/key")


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=30)


def is_closed_after_challenge(connection):
    with suppress(ConnectionResetError):
        while connection.recv(100):
            pass
    return True


def against_stand_in(answer, *args):
    """Runs a client against a listener whose one connection goes to `answer`."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(30)
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        client = pool.submit(run, QUICK, host, *args, status=1)
        with listener.accept()[0] as connection:
            connection.settimeout(30)
            answer(connection)
            assert host in client.result().stderr
            return client.result().stderr


def test_a_server_outlasts_refused_failed_and_killed_runs(tmp_path):
    with Server() as server:
        assert stat.S_IMODE(KEY.stat().st_mode) == 0o600
        descriptors = os.listdir(f"/proc/{server.pid}/fd")

        refusal = run(QUICK, server.host, status=1, env={"XDG_CONFIG_HOME": str(tmp_path / "other")})
        assert "different key" in refusal.stderr and "scp" in refusal.stderr

        with Run("latency -p shm", server.host) as first:
            first.await_traffic()
            assert "busy with a run from 127.0.0.1" in run(QUICK, server.host, status=1).stderr
            first.await_traffic()
            processes = descendants(first.pid) + descendants(server.pid)
            os.kill(first.pid, signal.SIGKILL)
            assert_gone(processes)

        with Run("latency -p shm", server.host) as second:
            second.await_traffic()
            processes = agents_and_workers(server.pid)[0]
            for each in processes:
                with suppress(ProcessLookupError):  # A child may follow its parent first.
                    os.kill(each, signal.SIGKILL)
            assert server.host in second.failure()
            assert_gone(processes)

        Path("copy").write_bytes(b"\xef\xbb\xbf" + KEY.read_bytes().replace(b"\n", b"\r\n"))
        document = result(QUICK, "localhost --key-file copy --port", server.port)
        assert document["results"][0]["ops"]["completed"] == 100
        wait_for(lambda: "finished" in server.stderr, "the server's log")
        assert os.listdir(f"/proc/{server.pid}/fd") == descriptors and not descendants(server.pid)


def test_a_server_frees_itself_of_a_frozen_agent():
    with Server() as server, Run("latency -p shm --timeout 2s", server.host) as frozen:
        frozen.await_traffic()
        processes = agents_and_workers(server.pid)[0]
        os.kill(processes[0], signal.SIGSTOP)
        assert server.host in frozen.failure()
        assert_gone(processes)
        assert server.process.poll() is None


def test_a_run_that_ends_during_the_survey_leaves_the_server_no_zombie():
    with Server(env={**plugins.load("broken"), "BROKEN_DOUBLE": "hang"}) as server:
        with Run("latency", server.host) as brief:
            wait_for(lambda: len(descendants(server.pid)) == 3, "an agent, its worker and that one's scout")
            brief.signal_all(signal.SIGINT)
        wait_for(lambda: not descendants(server.pid), "the server to reap them", 10)


def test_strangers_are_limited_and_lock_nobody_out():
    with Server() as server, ExitStack() as stack:
        idle = [stack.enter_context(connect(server)) for _ in range(100)]
        for junk in b"GET / HTTP/1.0\r\n\r\n", struct.pack("!II", 65, wire.PROOF):
            with connect(server) as connection:
                connection.sendall(junk)
                assert is_closed_after_challenge(connection)
        assert len(os.listdir(f"/proc/{server.pid}/fd")) < 64 + 16
        run(QUICK, server.host)
        assert is_closed_after_challenge(idle[-1])


def test_a_proof_is_good_only_once_and_the_server_names_both_versions():
    with Server() as server:
        with connect(server) as connection:
            challenge, nonce = wire.receive(connection)[1], os.urandom(32)
            proof = wire.sign(KEY.read_bytes(), b"C", challenge, nonce) + nonce
            wire.send(connection, wire.PROOF, proof)
            assert wire.receive(connection) == (wire.PROOF, wire.sign(KEY.read_bytes(), b"A", challenge, nonce))
            wire.send(connection, wire.INTRODUCTION, b'{"version": "99.0"}')
            version = json.loads(wire.receive(connection)[1])["version"]
        wait_for(lambda: f"fabmark 99.0 and this is fabmark {version}" in server.stderr, "the log")
        for kind, payload in (wire.PROOF, proof), (wire.INTRODUCTION, b"{}"):
            with connect(server) as connection:
                wire.receive(connection)
                wire.send(connection, kind, payload)
                assert connection.recv(100) in (b"", struct.pack("!II", 0, wire.REFUSAL))
        assert not descendants(server.pid)


def test_the_client_names_both_versions():
    own = []

    def answer(connection):
        wire.send(connection, wire.CHALLENGE, bytes(32))
        nonce = wire.receive(connection)[1][32:]
        wire.send(connection, wire.PROOF, wire.sign(KEY.read_bytes(), b"A", bytes(32), nonce))
        own.append(json.loads(wire.receive(connection)[1])["version"])
        wire.send(connection, wire.INTRODUCTION, b'{"version": "99.0"}')

    complaint = against_stand_in(answer)
    assert f"fabmark 99.0 and this is fabmark {own[0]}" in complaint


def test_the_client_tells_nothing_to_a_server_without_the_key():
    def answer(connection):
        wire.send(connection, wire.CHALLENGE, bytes(32))
        wire.send(connection, wire.PROOF, wire.receive(connection)[1][:32])
        assert connection.recv(100) == b""

    assert "different key" in against_stand_in(answer)


def test_the_quorum_names_who_is_missing():
    with Server() as server, socket.create_server(("127.0.0.1", 0)) as mute, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        silent, absent = (f"127.0.0.1:{each.getsockname()[1]}" for each in (mute, closed))
        Path("all.yaml").write_text("traffic: [{pattern: all-to-all}]\n")
        Path("hosts").write_bytes(f"{server.host}\r\n{silent} # spare\r\n{absent}\r\n".encode())
        complaint = run("run all.yaml --hosts @hosts --timeout 1s", status=1).stderr
        assert f"2 of 3 agents are missing ({silent}, {absent})" in complaint
        assert "says nothing" in complaint


def test_the_host_files_of_mpi_and_batch_systems_reach_servers():
    with Server() as one, Server(listen="127.0.0.2", port=one.port):
        for lines in ("me@127.0.0.1 slots=4\n127.0.0.2 slots=4 max_slots=8", "127.0.0.1:4\n127.0.0.2:4",
                      "127.0.0.1\n127.0.0.1\n127.0.0.2\n127.0.0.2", "127.0.0.1 localhost\n127.0.0.2 other"):
            Path("hosts").write_text(lines)
            document = result(QUICK, "--hosts @hosts --port", one.port)
            assert [agent["name"] for agent in document["agents"]] == ["127.0.0.1", "127.0.0.2"]


def test_a_key_that_cannot_be_made_names_the_folder():
    Path("home").touch()
    home = str(Path("home").absolute())
    complaint = run("serve --listen 127.0.0.1 --port 0", env={"XDG_CONFIG_HOME": "", "HOME": home}, status=2).stderr
    assert f"{home} (HOME) is not writable" in complaint


def test_ipv6_and_a_port_in_use():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this host has no IPv6 loopback")
    with Server(listen="::1") as server:
        assert server.host == f"[::1]:{server.port}"
        run(QUICK, server.host)
        assert "in use" in run("serve --listen", server.host, status=1).stderr
        os.kill(server.pid, signal.SIGTERM)
        assert server.wait() == 0
