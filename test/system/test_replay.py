"""A result knows its hosts: the report's commands name them, and a replay says when it lacks them."""
import html
import json
import re
import shlex

import pytest

import harness
import plugins
from made_up import row, save
from servers import Server

BRIEF = "-p tcp -n 20 -w 1ms"


def commands(path):
    page = harness.run("report", path, "-O -").stdout
    return [shlex.split(html.unescape(code)) for code in re.findall("<code>(.*?)</code>", page)]


def test_a_replay_says_when_it_lacks_the_hosts_that_it_had():
    with Server() as server:
        harness.run("latency 127.0.0.1", f"--port {server.port}", BRIEF, "--json old.json")
        fresh, again = commands("old.json")
        assert fresh[-2:] == [f"--port={server.port}", "127.0.0.1"]
        for words in fresh, again:
            document = harness.result(words[1:])
            assert document["agents"][1]["name"] == "127.0.0.1"
            assert "replay-without-hosts" not in harness.notices(document["results"][0])
    done = harness.run("run old.json --json new.json")
    assert done.stderr.startswith("fabmark: the saved result was measured with 127.0.0.1, but this run has no hosts")
    with open("new.json") as file:
        assert "--hosts" in harness.notices(json.load(file)["results"][0])["replay-without-hosts"]
    assert "replay-without-hosts" not in harness.notices(harness.row("run new.json"))


def test_a_run_that_reached_no_host_still_names_it():
    harness.run("latency --ssh-command false --hosts", ["node[1-2]"], "--json r.json", status=1)
    assert commands("r.json")[0] == ["fabmark", "latency", "--ssh", "--hosts", "node[1-2]"]


@pytest.mark.parametrize("names, fresh, again", [
    (["agent 0", "agent 1"], "fabmark latency", "fabmark run r.json"),
    (["agent 0", "[fd00::2]:99"], "fabmark latency '[fd00::2]:99'", "fabmark run r.json --hosts '[fd00::2]:99'"),
    (["agent 0", "-x"], "fabmark latency -- -x", "fabmark run r.json --hosts -x"),
    (["a", "b';$(c)<i>"], '''fabmark latency --hosts "a,b';$(c)<i>"''', '''fabmark run r.json --hosts "a,b';$(c)<i>"'''),
    (["me@a", "b"], "fabmark latency --ssh --hosts me@a,b", "fabmark run r.json --ssh --hosts me@a,b"),
    (["a (rank 0)", "b (rank 1)"], "mpirun -n 2 --host a,b fabmark latency", "mpirun -n 2 --host a,b fabmark run r.json"),
    (["rank 0", "rank 1"], "mpirun -n 2 fabmark latency", "mpirun -n 2 fabmark run r.json"),
])
def test_an_older_result_gives_its_hosts_by_the_names_of_its_agents(names, fresh, again):
    assert commands(save("r.json", [row("a")], "latency", names)) == [shlex.split(fresh), shlex.split(again)]


def test_a_failed_run_names_its_case_in_words_and_prints_no_empty_table():
    done = harness.run("bandwidth -p strict -n 20 -w 0", env=plugins.strict("crash op=open"), status=1)
    assert re.search(r"^fabmark: bandwidth \(strict/\w+, send, 64 KiB\) failed: ", done.stderr, re.M)
    assert "status" not in done.stdout and "65536" not in done.stdout + done.stderr
