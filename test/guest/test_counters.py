"""Soft-RoCE's own counters, on a cable that loses packets."""
import subprocess

import harness


def test_planted_loss_shows_in_the_words():
    subprocess.run("tc qdisc add dev rdma0 root netem loss 2%".split(), check=True)
    try:
        row = harness.row("bandwidth -p verbs/msg -o write -d rxe0,rxe1 -s 16k -n 100 -w 1ms --timeout 60s",
                          timeout=300)
    finally:
        subprocess.run("tc qdisc del dev rdma0 root".split(), check=True)
    sender, receiver = (end["counters"] for end in row["ends"])
    assert sender["sent_pkts"] > receiver["rcvd_pkts"] >= 1600 and receiver["out_of_seq_request"] >= 3
    (words,) = (each["text"] for each in row["notices"] if each["code"] == "transport-retries")
    assert "(rxe0)" in words and "retransmitted" in words and "whole port" in words
