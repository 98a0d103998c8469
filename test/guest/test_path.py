"""The proof of a path by an RDMA port's own counters, and a libfabric that is slow to load."""
import harness

PATIENT = "-w 1ms --timeout 60s"


def paths(row):
    return [(end["device"], end["port"], end["path"]["status"]) for end in row["ends"]]


def test_ports_prove_verbs_while_sockets_between_them_cross_lo():
    rows = harness.result("bandwidth -p verbs/msg,verbs/dgram,tcp/msg -d rxe0,rxe1 -s 1k -n 100", PATIENT)["results"]
    assert [paths(row) for row in rows] == [[("rxe0", 1, "proved"), ("rxe1", 1, "proved")]] * 2 + [
        [("lo", None, "rerouted")] * 2]


def test_one_port_needs_no_wire_and_the_kernels_symbols_may_be_searched():
    # The guest hides them from its other tests, where the search would take most of the time.
    visible = ["unshare", "--mount", "sh", "-c", 'umount /proc/kallsyms && exec "$@"', "sh"]
    row = harness.row("latency -p verbs/msg -d rxe0:1 -n 10 -w 1ms", prefix=visible, timeout=300)
    assert paths(row) == [("rxe0", 1, "local")] * 2
