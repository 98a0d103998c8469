"""GPU memory, on fake drivers whose memory faults if the CPU touches it."""
import csv
import io
import json
import re
from pathlib import Path

import pytest

import conformance
import harness
import plugins
from conformance import MEMORY, MESSAGES, OPS

GPUS = ["00fa:1b:00.0", "00fa:2b:00.0"]
BRIEF = "-n 60 -w 0"
SLOW_COPY_NS = 2_000_000


def memories(row):
    return [end["memory"] for end in row["ends"]]


def refusal(words, **variables):
    """The reasons of a command whose cases cannot run."""
    done = harness.run(words, BRIEF, "--json -", status=None, env=plugins.gpu(**variables))
    rows = json.loads(done.stdout)["results"]
    assert done.returncode != 0 and all(row["status"] != "ok" and row["bytes_per_second"] is None for row in rows)
    return " ".join(row["reason"] for row in rows)


def has_dmabuf(document):
    return tuple(map(int, document["agents"][0]["libfabric"].split("."))) >= (1, 20)


@pytest.mark.parametrize("command, memory", [("latency", "cuda"), ("bandwidth", "rocm"), ("bandwidth", "host,cuda:1")])
def test_every_operation_goes_direct(command, memory):
    rows = conformance.check(command, ["strict"], OPS, [8], f"--verify --memory {memory}", 30, env=plugins.gpu())
    for row in rows:
        assert (row["memory"], row["transfer"]) == (memory, "direct")
        for wish, end in zip(memory.split(",") * 2, row["ends"]):
            assert end["memory"]["kind"] == wish.split(":")[0] and end["memory"]["registration_ns"] >= 0
            assert wish == "host" or (end["memory"]["gpu"] == GPUS[end["memory"]["ordinal"]]
                                      and end["applied"]["inject"] == 0)


def test_large_payloads_on_several_threads():
    conformance.check("bandwidth", ["strict"], ["send", "write", "read"], [300_003],
                      "--verify --memory cuda:1 -q 2 --threads 2 -t 2 --regions 2", 8, env=plugins.gpu())


def test_verify_finds_a_wrong_byte_in_a_gpu():
    assert "byte 200000 of" in refusal("bandwidth -p strict --memory cuda --verify -s 256k -t 2",
                                       STRICT_FAULTS="flip min=1024 nth=3 value=200000")


@pytest.mark.parametrize("command, memory, flags", [
    ("latency", "cuda", "--verify"), ("bandwidth", "rocm", "--verify -t 8 -b"), ("bandwidth", "cuda", "-t 8"),
    ("bandwidth", "host,cuda", "--verify -t 8"), ("latency", "cuda,host", "")])
def test_staging_on_real_providers(command, memory, flags):
    rows = conformance.check(command, ["tcp/msg", "shm"], ("send", "tagged") + MEMORY, [70_001],
                             f"--memory {memory} --staged {flags}", 40, env=plugins.gpu())
    assert {row["transfer"] for row in rows} == {"staged"}


@pytest.mark.parametrize("stacks, ops, flags", [
    (["strict"], MESSAGES + MEMORY, "-b --tx-size 4 --rx-size 16"),
    (["strict"], ("send", "read"), "-q 3 --threads 2 --cq private --iov 2"),
    (["udp/dgram", "usnic"], ["send"], "-t 4"),
    (["shm"], ["send"], "--multi-recv -t 2")])
def test_staging_keeps_to_the_rules_of_queues(stacks, ops, flags):
    conformance.check("bandwidth", stacks, ops, [1000], f"--memory cuda --staged --verify {flags}", 120,
                      env={**plugins.gpu(), **plugins.load("strict", "usnic")})


@pytest.mark.parametrize("fault", ["slow-in", "slow-out"])
def test_staged_times_include_the_copies_of_both_ends(fault):
    env = plugins.gpu(FAKE_GPU_FAULT=fault)
    for words in ("latency", "bandwidth --rate 1000/s"):
        for row in harness.result(words, "-p shm -o send,write,read -s 8 -n 10 -w 0 --memory cuda --staged",
                                  env=env)["results"]:
            assert row["latency"]["min_ns"] >= SLOW_COPY_NS, row["case"]


@pytest.mark.parametrize("fault", ["lose-in", "lose-out"])
def test_staged_data_really_passes_through_the_gpus(fault):
    reasons = refusal("bandwidth -p shm -o send,write -t 2 -s 4k --memory cuda --staged --verify", FAKE_GPU_FAULT=fault)
    assert reasons.count("verification failed") == 2


def test_a_failed_copy_gives_no_figure():
    assert re.search(r"a copy failed on cuda:\d .*illegal memory access",
                     refusal("bandwidth -p shm --memory cuda --staged", FAKE_GPU_FAULT="error"))


@pytest.mark.parametrize("words, variables, expected", [
    ("-p strict --memory cuda", {"FAKE_GPUS": ""}, "the CUDA driver shows no GPU; check nvidia-smi"),
    ("-p strict --memory rocm:2", {}, "rocm:2"),
    ("-p strict --memory cuda", {"FAKE_GPU_LACKS": "memory"}, "out of memory; try a smaller --size"),
    ("-p strict --memory rocm", {"STRICT_HMEM": "unbuilt"}, "libfabric was built without ROCm.*--with-rocr"),
    ("-p strict --memory cuda", {"FAKE_GPU_LACKS": "gpudirect"}, "does not support GPUDirect RDMA; .*--staged"),
    ("-p strict --memory cuda", {"STRICT_HMEM": "no-peer-memory no-dmabuf"}, "dmabuf was not used.*nvidia-peermem"),
    ("-p strict --memory cuda --dmabuf on", {"FAKE_GPU_LACKS": "dmabuf"}, "as a dmabuf: it needs"),
    ("-p strict --memory cuda --dmabuf on", {"STRICT_HMEM": "no-dmabuf"}, "as a dmabuf: .*--dmabuf auto"),
    ("-p tcp --memory cuda", {}, "does not offer FI_HMEM.*--staged"),
    ("-p shm --memory cuda --staged -o fetch-add", {}, "atomics cannot be staged"),
    ("-p tcp --memory cuda --staged --wait event", {}, "--staged needs --wait poll")])
def test_a_refusal_names_the_cause_and_the_cure(words, variables, expected):
    assert re.search(expected, refusal(f"latency {words}", **variables))


def test_dmabuf_is_used_where_the_library_has_it():
    document = harness.result("latency -p strict --memory cuda,rocm", BRIEF, env=plugins.gpu())
    assert {memory["registration"] for memory in memories(document["results"][0])} == {
        "dmabuf" if has_dmabuf(document) else "address"}
    for flags, variables in (("--dmabuf off", {}), ("", {"STRICT_HMEM": "no-dmabuf"})):
        row = harness.row("latency -p strict --memory cuda", BRIEF, flags, env=plugins.gpu(**variables))
        assert {memory["registration"] for memory in memories(row)} == {"address"}


@pytest.mark.parametrize("answer, transfer", [("copies", "copied"), ("silent", "unknown")])
def test_a_row_is_direct_only_on_evidence(answer, transfer):
    row = harness.row("latency -p strict --memory cuda", BRIEF, env=plugins.gpu(STRICT_HMEM=answer))
    assert [memory["transfer"] for memory in memories(row)] == [transfer] * 2


def test_a_row_between_two_ends_in_host_memory_is_not_staged():
    row = harness.row("latency -p shm --memory host,host,cuda --staged", BRIEF, env=plugins.gpu())
    assert [memory["kind"] for memory in memories(row)] == ["host"] * 2 and "transfer" not in row


def test_memory_in_tables_and_diffs():
    for name, flags in (("host", ""), ("gpu", "--memory CUDA"), ("staged", "--memory cuda --staged")):
        shown = harness.run(f"latency -p strict --json {name}.json --csv {name}.csv", BRIEF, flags, env=plugins.gpu())
        (line,) = csv.DictReader(io.StringIO(Path(f"{name}.csv").read_text()))
        expected = {"host": ("host", ""), "gpu": ("cuda", "direct"), "staged": ("cuda", "staged")}[name]
        assert (line["memory"], line["transfer"]) == expected
        assert (f"memory {expected[0]}, transfer {expected[1]}" in shown.stdout) == (name != "host")
    assert "host memory before and cuda memory now" in " ".join(harness.run("diff host.json gpu.json", status=3).stdout.split())
    assert "was direct before and is staged now" in " ".join(harness.run("diff gpu.json staged.json", status=3).stdout.split())
    again = harness.row("run staged.json", env=plugins.gpu())
    assert again["transfer"] == "staged" and "memory=cuda staged" in again["case"]


def test_compare_shows_host_direct_and_staged_side_by_side():
    shown = harness.run("compare -p strict,tcp --memory cuda -s 4k --repeat 1 --json r.json", BRIEF, env=plugins.gpu()).stdout
    assert re.findall(r"^(\w+)/\w+ +4 KiB +(host|cuda) +(direct|staged)?", shown, re.M) == [
        ("strict", "host", ""), ("strict", "cuda", "direct"), ("strict", "cuda", "staged"),
        ("tcp", "host", ""), ("tcp", "cuda", "staged")]
    assert re.search(r"x that of staging and [\d.]+x that of host memory", " ".join(shown.split()))
    cases = [row["case"] for row in json.loads(Path("r.json").read_text())["results"]]
    assert len(set(cases)) == len(cases) == 12


def test_gpus_are_listed_by_a_process_that_has_not_started_the_driver():
    Path("sweep.yaml").write_text(json.dumps({
        "agents": 2, "provider": "strict", "sweep": {"memory": ["host", "cuda"]},
        "traffic": [{"pattern": "flows", "flows": [{"from": 0, "to": 1}], "size": 8}]}))
    done = harness.run("run sweep.yaml --json -", BRIEF, env=plugins.gpu(STRICT_HMEM="eager"))
    rows = json.loads(done.stdout)["results"]
    assert "fake cuda" not in done.stderr
    assert [(row["status"], row.get("transfer")) for row in rows] == [("ok", None), ("ok", "direct")]


def test_info_lists_gpus_before_libfabric_starts_the_driver():
    done = harness.run("info -p strict --json -", env=plugins.gpu(STRICT_HMEM="eager"))
    assert "fake cuda" not in done.stderr
    assert [gpu["pci"] for gpu in json.loads(done.stdout)["gpus"] if gpu["memory"] == "cuda" and gpu["name"]] == GPUS


def test_the_host_is_not_charged_for_the_memory_of_a_gpu():
    words = "bandwidth --working-set 1024GiB --dry-run --memory cuda"
    harness.run(words)
    assert "memory" in harness.run(words, "--staged", status=2).stderr


@pytest.mark.parametrize("value", ["gpu", "cuda:", "cuda:-1", "cuda:1x", "host:0", "cuda,", "cuda:64"])
def test_a_malformed_memory_is_refused(value):
    assert "is not a kind of memory" in harness.run("latency --memory", value, status=2).stderr
