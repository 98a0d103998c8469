"""Calls and batches of pages on shaped links."""
import pytest

import harness
from namespaces import Network
from servers import server_on, serving

PAYLOAD = 1448 / 1514  # Of a link's bits, with TCP and an MTU of 1500.
TRIES = 4


def test_large_replies_fill_the_return_link():
    allowed = 40e6 / 8 * PAYLOAD
    with Network(2) as (client, host), server_on(host) as server:
        client.shape("100mbit")
        host.shape("40mbit", burst="32kb")
        # A busy machine can only lower a reading.
        for _ in range(TRIES):
            row = harness.row("bandwidth --pattern rpc -s 64 --reply-size 256KiB -t 4 -p tcp -D 1s", server.host,
                              prefix=client.prefix)
            if row["reply_bytes_per_second"] > 0.97 * allowed:
                break
    print(f"{row['reply_bytes_per_second'] / allowed:.2%} of the return link")
    assert row["reply_bytes_per_second"] == pytest.approx(allowed, rel=0.03)
    assert row["link_share"] == pytest.approx(8 * row["reply_bytes_per_second"] / row["ends"][0]["link_speed"])
    assert [end["path"]["status"] for end in row["ends"]] == ["proved"] * 2


def test_the_kv_cache_example_times_a_transfer_until_its_last_page_has_crossed_the_link():
    pages, size = 640, 1024
    with Network(2) as (decode, prefill), server_on(decode) as own, server_on(prefill) as server:
        prefill.shape("40mbit", burst="32kb")
        row = harness.row("run", harness.SOURCE / "examples/kv-cache.yaml", f"-p tcp -s {size} -n 2 -w 0 --hosts",
                          [f"{own.host},{server.host}"], prefix=decode.prefix)
    assert row["rounds"]["count"] == 2
    assert row["rounds"]["min_ns"] > (pages * size - 32768) * 8 / 40e6 * 1e9


def test_a_fan_out_runs_at_the_rate_of_its_slow_server_and_names_it():
    allowed = 20e6 / 8 * PAYLOAD / 16384
    with Network(3) as hosts, serving(server_on(host) for host in hosts) as servers:
        hosts[2].shape("20mbit", burst="8kb")
        for window in "-n 100 -w 0", "-D 1s":
            # A busy machine disturbs a reading now and then.
            for _ in range(TRIES):
                row = harness.row("bandwidth --pattern rpc --degree 2 -p tcp -s 64 --reply-size 16KiB", window, "--hosts",
                                  [",".join(server.host for server in servers)], prefix=hosts[0].prefix)
                if 0.7 * allowed < row["ops_per_second"] < 1.08 * allowed:
                    break
            else:
                pytest.fail(f"{row['ops_per_second']} calls per second, where the link allows {allowed}")
            assert row["reply_bytes_per_second"] == pytest.approx(2 * 16384 * row["ops_per_second"])
            assert row["hosts"][row["slowest_host"]]["agents"] == [2]
            assert row["hosts"][2]["p50_ns"] == row["flows"][1]["latency"]["p50_ns"]
