"""GPUs in `info`, `doctor` and placement. The rules themselves are in test/unit/{pairing,gpu_*}.c."""
from harness import BUILD, SOURCE, run, strict_json
from servers import Server

MACHINE = SOURCE / "test/unit/topologies/gpu-switches.xml"
DRIVERS = {"LD_LIBRARY_PATH": str(BUILD / "test/doubles/gpu"), "HIP_VISIBLE_DEVICES": "",
           "FAKE_GPUS": "00f0:53:00.0,00f0:64:00.0,00f0:75:00.0"}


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
