"""The kernel's own counters, on a link that is healthy or loses packets."""
import csv

import pytest

import harness
import plugins
from namespaces import Network
from servers import server_on


def notices(row):
    return {each["code"]: each["text"] for each in row["notices"]}


def test_planted_loss_shows_in_the_words_of_a_run_and_of_its_saved_result(tmp_path):
    saved, report = tmp_path / "result.json", tmp_path / "report.html"
    with Network(2) as (near, far), server_on(far) as server:
        # Without offload one packet is one segment, so the share that is dropped is known.
        near.run("ip link set eth0 gso_max_segs 1")
        far.filter(f"tcp dport != {server.port} meta length > 1000 numgen inc mod 50 == 49 counter drop")
        shown = harness.run("bandwidth", server.host, "-p tcp -s 64k -n 100 -w 0 --repeat 2 --json", saved,
                            prefix=near.prefix).stdout
        dropped = int(far.run("nft list ruleset").split("packets ")[1].split()[0])
    (row,) = harness.strict_json(saved.read_text())["results"]
    sender, receiver = (end["counters"] for end in row["ends"])
    assert sender["TcpRetransSegs"] >= 0.9 * dropped > 100
    assert min(sender["tx_bytes"], receiver["rx_bytes"]) > 2 * 100 * 65536
    assert 0 not in sender.values() and "TcpCurrEstab" not in sender
    percent = 100 * sender["TcpRetransSegs"] / sender["TcpOutSegs"]
    words = f"on {near.name} (eth0), {percent:.2g}% of TCP segments were retransmitted"
    harness.run("report", saved, "-O", report)
    for text in shown, harness.run("report", saved).stdout, report.read_text():
        assert words in " ".join(text.split()) and "whole host" in " ".join(text.split())


def test_a_healthy_link_has_no_words_and_a_share_for_its_busier_direction(tmp_path):
    with Network(2) as (near, far), server_on(far) as server:
        shown = harness.run("bandwidth", server.host, "-p udp -b -s 1k --rate 2k -n 40 -w 0 --json",
                            tmp_path / "r.json", "--csv", tmp_path / "r.csv", prefix=near.prefix).stdout
    (row,) = harness.strict_json((tmp_path / "r.json").read_text())["results"]
    assert "other traffic" not in " ".join(shown.split()) and "of link" in shown
    assert all(end["counters"]["UdpInDatagrams"] >= 40 for end in row["ends"])
    shares = [8 * flow["bytes_per_second"] / 10e9 for flow in row["flows"]]
    assert [flow["link_share"] for flow in row["flows"]] == pytest.approx(shares)
    assert row["link_share"] == pytest.approx(max(shares))
    (line,) = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert float(line["link_share"]) == pytest.approx(max(shares))


def test_traffic_within_a_host_has_no_share():
    with Network(1) as (host,):
        rows = harness.result("bandwidth -p shm,tcp -d eth0 -s 1k -n 10 -w 0", prefix=host.prefix)["results"]
    assert [(row["status"], row["link_share"]) for row in rows] == [("ok", None)] * 2


def test_the_reader_is_not_forked_from_a_worker_that_has_started_a_gpu():
    with Network(1) as (host,):
        done = harness.run("latency -p shm,tcp -d eth0 --memory cuda --staged -n 10 -w 0 --json -",
                           prefix=host.prefix, env=plugins.gpu())
    assert [row["status"] for row in harness.strict_json(done.stdout)["results"]] == ["ok"] * 2
