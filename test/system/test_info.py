"""`fabmark info` on the real library."""
import pytest

import plugins
from harness import SOURCE, run, strict_json

FOUR_NODES = SOURCE / "test/unit/topologies/four-nodes.xml"


def info(*args, **options):
    return strict_json(run("info --json -", *args, **options).stdout)


def test_lists_every_stack_with_limits_and_one_chosen_device():
    document = info()
    stacks = {}
    for device in document["devices"]:
        stacks.setdefault((device["provider"], device["endpoint"]), []).append(device)
        assert device["reason"] and "send" in device["ops"]
        for size in ("tx", "rx", "iov", "inject"):
            assert 0 < device["limits"][size]["default"] <= device["limits"][size]["max"]
    assert {("shm", "rdm"), ("tcp", "msg"), ("tcp;ofi_rxm", "rdm"), ("udp", "dgram"), ("sockets", "rdm")} <= set(stacks)
    assert all(sum(device["chosen"] for device in devices) == 1 for devices in stacks.values())
    absent = {each["provider"] for each in document["absent"] if each["reason"]}
    offered = {provider for provider, _ in stacks}
    assert {"verbs", "usnic", "efa", "cxi", "psm3", "opx"} <= absent | offered
    assert not absent & offered


def test_the_table_fits_and_explains(tmp_path):
    text = run("info --json", tmp_path / "info.json").stdout
    assert max(map(len, text.splitlines())) <= 100
    assert "tcp+rxm/rdm" in text and "256/1024*" in text and "does not enforce" in text
    for each in strict_json((tmp_path / "info.json").read_text())["absent"]:
        assert each["reason"] in " ".join(text.split())


def test_filters_narrow_and_sizes_show_what_would_be_granted():
    devices = info("-p tcp/msg,udp+rxd -d 127.0.0.1 --tx-size 5000 --rx-size 7")["devices"]
    assert [(each["provider"], each["device"]) for each in devices] == [("tcp", "lo"), ("udp;ofi_rxd", "lo")]
    assert devices[0]["limits"]["tx"] == dict(default=256, max=1024, enforced=False, requested=5000, granted=1024)
    assert devices[1]["limits"]["rx"]["granted"] == 7


def test_a_queue_without_a_limit_reads_as_any():
    text = run("info -p opx", env=plugins.load("opx")).stdout
    assert "any*" in text and "nan" not in text


def test_a_hidden_provider_is_explained_and_an_unknown_one_refused():
    assert "hidden by FI_PROVIDER=udp" in run("info -p tcp", env={"FI_PROVIDER": "udp"}, status=1).stdout
    assert "did you mean tcp?" in run("info -p shm,tpc", status=2).stderr


@pytest.mark.parametrize("cpus, nearest, node", [("0", "mlx5_0", 0), ("6", "mlx5_2", 3)])
def test_ranks_the_cards_of_another_machine(cpus, nearest, node):
    devices = info("--topology", FOUR_NODES, "--cpus", cpus)["devices"]
    (chosen,) = (each for each in devices if each["chosen"])
    assert (chosen["device"], chosen["numa_node"], chosen["distance"]) == (nearest, node, 10)
    assert max(each["distance"] or 0 for each in devices) > 10
