"""Bandwidth against an independent instrument, on a link whose rate is known."""
import json
from pathlib import Path

import pytest

import harness
from namespaces import Network, require
from processes import Background, wait_for
from servers import server_on

SECONDS = 3
TRIES = 3


def iperf3_bits_per_second(client, server):
    listen = [*server.prefix, "iperf3", "--server", "--one-off", "--bind", server.address]
    with Background(listen):
        wait_for(lambda: server.run("ss --no-header --listening --tcp sport 5201"), "iperf3 to listen")
        report = client.run(f"iperf3 --json --client {server.address} --time {SECONDS}")
    return json.loads(report)["end"]["sum_received"]["bits_per_second"]


def test_a_shaped_link_reads_within_two_percent_of_iperf3():
    require("iperf3", "ss")
    ours = theirs = 0
    with Network(2) as (client, host), server_on(host) as server:
        client.shape("200mbit", burst="256kb")
        # A busy machine can only lower a reading, so each side's best is compared.
        for _ in range(TRIES):
            theirs = max(theirs, iperf3_bits_per_second(client, host))
            row = harness.row("bandwidth", server.host, f"-p tcp -D {SECONDS}s", prefix=client.prefix)
            ours = max(ours, 8 * row["bytes_per_second"])
            if ours == pytest.approx(theirs, rel=0.02):
                break
    print(f"fabmark {ours / 1e6:.2f} Mb/s, iperf3 {theirs / 1e6:.2f} Mb/s")
    assert ours == pytest.approx(theirs, rel=0.02)
    assert ours < 200e6


def test_a_limit_can_be_a_share_of_line_rate():
    """A veth claims 10 Gb/s, of which the bucket lets 0.2% through."""
    with Network(2) as (a, b), server_on(a) as near, server_on(b) as far:
        a.shape("20mbit")
        words = f"-p tcp -s 16k -t 4 -D 200ms -w 100ms --hosts {near.host},{far.host}"
        Path("x.yaml").write_text("{min-bandwidth: 0.001%, sweep: {bidirectional: [false, true]}}")
        one, both = harness.result("run x.yaml", words, prefix=a.prefix)["results"]
        assert [(each["bound"], each["value"], each["met"]) for each in one["limits"]] == [(1e-5, one["link_share"], True)]
        assert both["limits"][0]["value"] == pytest.approx(8 * both["bytes_per_second"] / 20e9)
        verdict = harness.result("scan --min-bandwidth 50%", words, prefix=a.prefix, status=3)["verdict"]
        assert verdict["references"][0]["min_bytes_per_second"] == 0.5 * 10e9 / 8
