"""The addresses that a survey finds. Needs root."""
from contextlib import closing

import harness
from namespaces import Namespace


def test_an_address_on_lo_is_offered_and_carries_data():
    with closing(Namespace("routed")) as host:
        host.run("ip address add 10.77.9.1/32 dev lo")
        found = harness.result("latency -p tcp/msg,tcp+rxm,udp/dgram,sockets/rdm -d 10.77.9.1 -s 8 -n 10 -w 1ms",
                               prefix=host.prefix)
    assert [(row["status"], row["ends"][0]["address"]) for row in found["results"]] == [("ok", "10.77.9.1")] * 4
