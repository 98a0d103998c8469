"""GPUs in `info`, `doctor` and placement. The rules themselves are in test/unit/{pairing,gpu_*}.c."""
import subprocess

import pytest

import plugins
from harness import SOURCE, row, run, strict_json
from servers import Server

MACHINE = SOURCE / "test/unit/topologies/gpu-switches.xml"
GPUS = ["00f0:53:00.0", "00f0:64:00.0", "00f0:75:00.0"]
DRIVERS = plugins.gpu(FAKE_GPUS=",".join(GPUS), HIP_VISIBLE_DEVICES="")


def document(command, *args, **options):
    return strict_json(run(command, "--json -", *args, **options).stdout)


def test_info_and_doctor_pair_the_gpus_of_another_machine():
    gpus = document("info", "--topology", MACHINE)["gpus"]
    assert [(gpu["pci"], gpu["numa_node"], gpu["memory"], gpu["path"], gpu["devices"]) for gpu in gpus] == [
        ("0000:13:00.0", 0, "cuda", "PIX", ["mlx5_0", "mlx5_1"]),
        ("0000:23:00.0", 0, "cuda", "PIX", ["mlx5_2", "mlx5_3"]),
        ("0000:85:00.0", 1, "cuda", "PXB", ["mlx5_4"]),
        ("0000:90:01.0", 1, "rocm", "PHB", ["hsi0"]),
        ("0000:a0:01.0", 1, "rocm", "NODE", ["hsi1"])]
    lines = [line.split() for line in run("info --topology", MACHINE).stdout.splitlines()]
    assert ["0000:23:00.0", "cuda", "0", "PIX", "mlx5_2", "mlx5_3"] in lines
    checks = document("doctor", "--topology", MACHINE)["checks"]
    assert [(each["check"], each["status"]) for each in checks if "gpu" in each["check"]] == [("gpu-distance", "ok")]
    assert "GPU" not in run("info --topology", MACHINE.with_name("switches.xml")).stdout


def test_info_lists_gpus_that_only_the_driver_shows():
    gpus = document("info", "-p shm", env={**DRIVERS, "CUDA_VISIBLE_DEVICES": "2,0"})["gpus"]
    assert [(gpu["pci"], gpu["ordinal"], gpu["path"]) for gpu in gpus if gpu["ordinal"] is not None] == [
        ("00f0:75:00.0", 0, None), ("00f0:53:00.0", 1, None)]


def test_doctor_asks_the_far_hosts_driver():
    with Server(env=DRIVERS) as server:
        checks = document("doctor", server.host, "-p tcp -d lo -D 20ms -w 0", status=None)["checks"]
    assert [each["finding"] for each in checks if (each["check"], each["host"]) == ("gpu-driver", server.host)] == [
        "the cuda driver shows 3 GPUs"]


def test_agents_take_distinct_gpus_by_address():
    ends = row("latency -p strict --memory cuda -n 10 -w 0", env={**DRIVERS, "CUDA_VISIBLE_DEVICES": "2,0"})["ends"]
    assert [(end["memory"]["gpu"], end["memory"]["ordinal"]) for end in ends] == [(GPUS[2], 0), (GPUS[0], 1)]


@pytest.fixture
def switch_with_acs(tmp_path):
    """A prefix under which /sys shows the second GPU and the strict double's card behind one switch."""
    def add(address, vendor, kind, buses=None, acs=0):
        config = bytearray(4096)
        config[0:2], config[0x0a:0x0c] = vendor.to_bytes(2, "little"), kind.to_bytes(2, "little")
        if buses:
            config[0x0e], config[0x18:0x1b] = 1, bytes([int(address[5:7], 16), *buses])
            config[0x100], config[0x106] = 0x0d, acs
        folder = tmp_path / "pci" / address
        folder.mkdir(parents=True)
        (folder / "config").write_bytes(config)
        for name, value in (("vendor", vendor), ("device", 0x2330), ("class", kind << 8)):
            (folder / name).write_text(f"{value:#x}\n")

    add("00f0:60:01.0", 0x1000, 0x0604, (0x61, 0x65))
    add("00f0:61:00.0", 0x1000, 0x0604, (0x62, 0x65))
    add("00f0:62:00.0", 0x1000, 0x0604, (0x64, 0x64))
    add("00f0:62:01.0", 0x1000, 0x0604, (0x65, 0x65), acs=0x1d)
    add(GPUS[1], 0x10de, 0x0302)
    add("00f0:65:00.0", 0x15b3, 0x0207)
    (tmp_path / "class/infiniband").mkdir(parents=True)
    (tmp_path / "class/infiniband/strict").symlink_to("../../devices/pci00f0:60/00f0:65:00.0/infiniband/strict")
    script = 'mount --bind "$0/pci" /sys/bus/pci/devices && mount --bind "$0/class" /sys/class && exec "$@"'
    prefix = ["unshare", "--mount", "sh", "-c", script, tmp_path]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("cannot mount over /sys, which needs root")
    return prefix


def test_a_failed_case_and_doctor_name_acs_on_the_path(switch_with_acs):
    options = {"env": {**DRIVERS, "STRICT_CARD": "1", "STRICT_FAULTS": "error min=1024 nth=3"}, "prefix": switch_with_acs}
    failed = row("bandwidth -p strict -d strict --memory cuda:1 -s 4k -n 50 -w 0", status=1, **options)
    assert failed["diagnosis"]["cause"] == "gpu-acs" and "on at 00f0:62:01.0; turn ACS off" in failed["reason"]
    assert [end["memory"]["path"] for end in failed["ends"]] == ["PIX"] * 2
    checks = document("doctor", status=None, **options)["checks"]
    assert any("00f0:62:01.0" in each["finding"] for each in checks if each["check"] == "gpu-acs")
