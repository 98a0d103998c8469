"""`fabmark collective`, matrices and the figures per host, as a user sees them."""
import csv
import json
import os
import re
import signal
from pathlib import Path

import pytest

import made_up
import plugins
from harness import notices, result, row, run
from runs import Run, agents_and_workers

BRIEF = "-p tcp -n 5 -w 0"
BUS_FACTORS = {"all-reduce": 4 / 3, "reduce-scatter": 2 / 3, "all-gather": 2 / 3, "all-to-all": 2 / 3, "broadcast": 1}


def rows_in(path):
    return json.loads(Path(path).read_text())["results"]


def test_the_figures_are_those_of_nccl_tests_in_every_form_of_the_result():
    names = "allreduce,reduce_scatter,AllGather,alltoall,broadcast,barrier"
    table = run("collective --agents 3 -s 4100 --collective", names, BRIEF, "--json r.json --csv r.csv").stdout
    *rows, barrier = rows_in("r.json")
    assert [each["collective"]["bytes"] for each in rows] == [4100, 4080, 4080, 4080, 4100]
    lines = csv.DictReader(Path("r.csv").read_text().splitlines())
    for each, (name, factor), line in zip(rows, BUS_FACTORS.items(), lines):
        figures = each["collective"]
        assert (figures["name"], figures["ranks"], figures["iterations"], each["latency"]["count"]) == (name, 3, 5, 5)
        assert figures["algbw_bytes_per_second"] == pytest.approx(1e9 * figures["bytes"] / figures["time_ns"])
        assert figures["busbw_bytes_per_second"] == pytest.approx(factor * figures["algbw_bytes_per_second"])
        assert each["ops_per_second"] == pytest.approx(1e9 / figures["time_ns"])
        assert figures["slowest_link"] is None and figures["busbw_link_share"] is None
        assert (line["collective"], float(line["time_ns"])) == (name, pytest.approx(figures["time_ns"]))
    assert barrier["size"] is None and barrier["collective"]["time_ns"] > 0
    assert re.search(r"time +algbw +busbw +p50 +p99", table) and "only moved the data" in table
    assert run("report r.json").stdout == table
    assert "Bus bandwidth" in run("report r.json -O -").stdout


def test_algorithms_are_side_by_side_and_run_again():
    table = run("collective --collective broadcast,all-reduce --algorithm tree,recursive_doubling -s 64 --verify",
                BRIEF, "--json old.json").stdout
    assert [each["status"] for each in rows_in("old.json")] == ["ok", "skipped", "ok", "ok"]
    assert [each["collective"]["reduced"] for each in rows_in("old.json")] == [None, None, True, True]
    assert "broadcast has no recursive-doubling algorithm" in " ".join(table.split())
    assert re.search(r"tree +recursive-doubling +fastest", table) and "include the sums" in table
    run("run old.json --json new.json")
    cases = json.loads(run("diff old.json new.json --json -", status=None).stdout)["cases"]
    assert [case["metric"] for case in cases if case["metric"]] == ["p50_ns"] * 3


def test_diff_sees_stalls_that_leave_the_median_of_a_large_collective_alone():
    saved = result("collective -s 1M --repeat 6", BRIEF)
    for name, mean in ("old.json", 1e6), ("new.json", 2e6):
        for repeat, jitter in zip(saved["results"][0]["repeats"], made_up.JITTER):
            repeat["latency"].update(p50_ns=1e6 * jitter, mean_ns=mean * jitter)
        Path(name).write_text(json.dumps(saved))
    case, = json.loads(run("diff old.json new.json --json -", status=None).stdout)["cases"]
    assert (case["metric"], case["regression"]) == ("mean_ns", True)


def test_a_collective_runs_from_gpu_memory():
    done = row("collective -p strict --memory cuda -o write-data -s 4k -n 3 -w 0", env=plugins.gpu())
    assert (done["transfer"], done["collective"]["iterations"]) == ("direct", 3)


def test_a_rank_that_dies_is_named():
    with Run("collective --agents 3 -p tcp -s 4k --timeout 5s") as leader:
        leader.await_traffic()
        os.kill(agents_and_workers(leader.pid)[1][1], signal.SIGKILL)
        assert "agent 1" in leader.failure()
        assert leader.result()["results"][0]["collective"]["slowest_link"] is None


def test_traffic_follows_a_matrix_and_runs_again_without_its_file():
    Path("there").mkdir()
    Path("there/m.csv").write_text('\ufeff,a,b,c\r\na,7,"100,000",0\r\nb,,,1 KiB\r\nc,0,3,0\r\n')
    Path("there/x.yaml").write_text("{pattern: matrix, matrix: m.csv, verify: true}")
    run("run there/x.yaml", BRIEF, "--json file.json")
    table = run("bandwidth --matrix there/m.csv", BRIEF, "--json flag.json").stdout
    Path("there/m.csv").unlink()
    for each in *rows_in("file.json"), *rows_in("flag.json"), row("run flag.json"), row("run file.json"):
        moved = {(flow["from"], flow["to"]): round(flow["bytes_per_second"] * each["rate_seconds"])
                 for flow in each["flows"] if flow["bytes_per_second"]}
        assert moved == {(0, 1): 5 * 100_000, (1, 2): 5 * 1024, (2, 1): 5 * 3}
        figures = each["collective"]
        assert figures["busbw_bytes_per_second"] == pytest.approx(1e9 * 100_003 / figures["time_ns"])
        assert each["latency"]["count"] == 5 and "matrix-diagonal" in notices(each)
    assert "busiest rank" in table


@pytest.mark.parametrize("text, words, said", [
    ("0 1\n1 0\n", "--agents 3", "m is for 2 agents, but 3 take part"),
    ("from to bytes\n0 2 5\n", "--agents 2", "m is for 3 agents, but 2 take part"),
    ("0 0 5\n0 0 5\n5 5 0\n", "--agents 2", "no bytes between two different agents that take part"),
    ("5 0\n0 5\n", "", "no bytes between two different agents"),
    ("from to bytes\n0 1 5\n0 1 6\n", "", "0 -> 1 twice"),
    ("0 1\n1 0\n", "--pattern ring", "pattern ring takes no matrix"),
    ("0 " * (2**23 + 1), "", "larger than the limit"),
], ids=lambda value: value[:12])
def test_a_matrix_that_does_not_fit_is_refused(text, words, said):
    Path("m").write_text(text)
    assert said in run("bandwidth --matrix m", words, status=2).stderr


def test_a_larger_square_gives_its_first_rows_and_columns():
    Path("m").write_text("0 100 7\n20 0 7\n7 7 0\n")
    done = row("bandwidth --matrix m --agents 2", BRIEF)
    assert done["collective"]["bytes"] == 120 and "matrix-cut" in notices(done)


def test_hosts_add_up_their_flows():
    Path("x.yaml").write_text("{agents: 4, size: 1k, sweep: {pattern: [ring, permutation, bisection], op: [send, read]}}")
    for each in result("run x.yaml -p tcp -n 50 -w 0")["results"]:
        sender, receiver = ("to", "from") if each["op"] == "read" else ("from", "to")
        assert [host["agents"] for host in each["hosts"]] == [[0], [1], [2], [3]]
        for agent, host in enumerate(each["hosts"]):
            for end, key in (sender, "sent_bytes_per_second"), (receiver, "received_bytes_per_second"):
                assert host[key] == pytest.approx(sum(flow["bytes_per_second"] for flow in each["flows"] if flow[end] == agent))
        slowest = min(each["flows"], key=lambda flow: flow["bytes_per_second"])
        assert each["slowest_host"] in (slowest["from"], slowest["to"])


def test_thousands_of_hosts_fit_on_a_screen():
    hosts = [{"host": f"node{i}", "agents": [i], "sent_bytes_per_second": 1e9 + i, "received_bytes_per_second": 2e9}
             for i in range(4000)]
    hosts[1234]["sent_bytes_per_second"] = 3e8
    path = made_up.save("r.json", [{**made_up.row("ring"), "pattern": "ring", "latency": None, "hosts": hosts, "slowest_host": 1234}], "bandwidth")
    table = run("report", path).stdout
    assert re.search(r"node1234 +300 MB/s +2.00 GB/s +slowest", table) and "median of 4000" in table
    assert table.count("\n") < 50
    page = run("report", path, "-O -").stdout
    assert "The slowest of the 4000 hosts is node1234" in page and len(page) < 100_000


def test_a_host_of_calls_is_ranked_by_both_directions():
    hosts = [{"host": f"node{i}", "agents": [i], "sent_bytes_per_second": 1e6, "received_bytes_per_second": 99e6 * (i + 1)}
             for i in range(3)]
    path = made_up.save("r.json", [{**made_up.row("calls"), "pattern": "rpc", "hosts": hosts, "slowest_host": 0}], "bandwidth")
    assert "is node0, with 100 MB/s" in run("report", path, "-O -").stdout
