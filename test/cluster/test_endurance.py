"""What only many samples, repeats or runs would show."""
import json
import os
import re
import socket
import time
from contextlib import suppress
from pathlib import Path

import plugins
import wire
from harness import command, strict_json
from namespaces import Network
from processes import Background, descendants, wait_for
from servers import Server, server_on

SLACK = 1 << 20


def holdings(pid):
    """Its peak resident bytes and its descriptors."""
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak[1]) << 10, len(os.listdir(f"/proc/{pid}/fd"))


def measured_with_peak(length):
    """A row, and the peak memory of the leader, the agents and the workers together."""
    words = command("bandwidth -p null -s 8 --time-ops -w 0 --cooldown 300ms --json -", length)
    peak, deadline = 0, time.monotonic() + 120
    with Background(words, plugins.load("null")) as run:
        while run.process.poll() is None:
            assert time.monotonic() < deadline
            # Scouts come and go, and a process that is ending has no figures.
            with suppress(OSError, TypeError):
                if len(family := [run.pid, *descendants(run.pid)]) == 5:
                    peak = max(peak, sum(holdings(pid)[0] for pid in family))
            time.sleep(0.03)
        assert run.wait() == 0 and peak, run.stderr
        return strict_json(run.stdout)["results"][0], peak


def test_statistics_take_no_more_memory_for_a_hundred_times_the_samples():
    (few, small), (many, large), (timed, _) = map(measured_with_peak, ["-n 1e5", "-n 1e7", "-D 50ms"])
    assert (few["latency"]["count"], many["latency"]["count"]) == (10**5, 10**7)
    assert large < small + 2 * SLACK
    assert timed.keys() == many.keys() and timed["latency"].keys() == many["latency"].keys()
    assert None not in timed["latency"].values()


def test_two_hundred_barriers_pass_while_tcp_still_holds_the_last_message():
    lines = Path("intervals")

    def await_repeats(count):
        wait_for(lambda: run.process.poll() is not None or lines.exists() and
                 lines.read_text().count("\n") >= count, f"{count} repeats", 120)
        assert run.process.poll() is None, run.stderr

    with Network(2) as (near, far), server_on(far) as server:
        near.shape("1gbit")
        words = command("bandwidth -p tcp -s 1MiB -n 2 -w 0 --repeat 200 --json - --json-lines", lines, server.host)
        with Background([*near.prefix, *words]) as run:
            await_repeats(20)
            followers = descendants(run.pid) + descendants(server.pid)
            early = [holdings(pid) for pid in followers]
            await_repeats(150)
            late = [holdings(pid) for pid in followers]
            assert run.wait() == 0, run.stderr
            (row,) = strict_json(run.stdout)["results"]
    assert [repeat["ops"]["received"] for repeat in row["repeats"]] == [2] * 200
    assert len(followers) == 6, "an agent, its worker and that one's counter reader, at each end"
    # A case has some 20 descriptors open, which either look may have caught.
    assert all(after[0] < before[0] + SLACK and after[1] < before[1] + 40 for before, after in zip(early, late))


def test_a_server_holds_no_more_after_a_thousand_runs():
    def serve_runs(count):
        for _ in range(count):
            with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                challenge, nonce = wire.receive(connection)[1], os.urandom(32)
                wire.send(connection, wire.PROOF, wire.sign(key, b"C", challenge, nonce) + nonce)
                wire.receive(connection)
                wire.send(connection, wire.INTRODUCTION, introduction)
                assert wire.receive(connection)[0] == wire.INTRODUCTION
                wire.send(connection, wire.BYE)
                while connection.recv(100):
                    pass
        wait_for(lambda: not descendants(server.pid), "the last agent to go")
        return holdings(server.pid)

    with Server() as server:
        key = Path("config/fabmark/key").read_bytes()
        introduction = json.dumps({"version": server.stderr.split()[1], "address": "", "peer_address": "",
                                   "timeout_ns": 10**10, "rank": 0}).encode()
        (small, few), (large, many) = serve_runs(20), serve_runs(980)
        wait_for(lambda: server.stderr.count("finished") == 1000, "the server's log")
    assert large < small + SLACK // 8 and many == few
