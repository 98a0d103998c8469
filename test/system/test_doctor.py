"""`fabmark doctor`. The checks that read /sys are provoked in test/unit/doctor.c."""
import socket
from pathlib import Path

import plugins
from harness import SOURCE, run, strict_json
from servers import Server

BROKEN = {**plugins.load("broken"), "BROKEN_DOUBLE": "crash"}


def checks(*args, **options):
    return strict_json(run("doctor --json -", *args, **options).stdout)["checks"]


def said(findings, check, status, host=None):
    return " ".join(f"{each['finding']} {each['advice']}" for each in findings
                    if (each["check"], each["status"], each["host"]) == (check, status, host))


def test_every_check_reports_and_the_text_fits(tmp_path):
    done = run("doctor --json", tmp_path / "doctor.json", status=None)
    findings = strict_json((tmp_path / "doctor.json").read_text())["checks"]
    assert {each["check"] for each in findings if "gpu" not in each["check"]} == {
        "providers", "ports", "memlock", "shm-room", "process-copy", "variables", "distance", "governor", "clock",
        "libfabric", "open-files", "processes", "key", "pcie"}
    assert done.returncode == any(each["status"] == "problem" for each in findings)
    assert max(map(len, done.stdout.splitlines())) <= 100


def test_finds_a_crashing_provider_a_harmful_variable_and_a_low_limit():
    findings = checks(env={**BROKEN, "FI_SHM_DISABLE_CMA": "yes"}, prefix=["prlimit", "--memlock=4096"], status=1)
    assert "opx is unusable: it crashed" in said(findings, "providers", "problem")
    assert "tcp" in said(findings, "providers", "ok")
    assert "FI_SHM_DISABLE_CMA=yes" in said(findings, "variables", "warning")
    assert "4 KiB" in said(findings, "memlock", "note") + said(findings, "memlock", "warning")


def test_no_provider_at_all_is_a_problem_and_values_stay_text():
    done = run("doctor", env={"FI_PROVIDER": "none\x1b[2J"}, status=1)
    assert "no provider is usable" in done.stdout and "FI_PROVIDER=none" in done.stdout
    assert "\x1b" not in done.stdout


def test_what_was_asked_for_must_be_here():
    assert "did you mean tcp?" in run("doctor -p shm,tpc", status=2).stderr
    findings = checks("-p tcp,shm,udp/msg,sockets -d 127.0.0.1", env={"FI_PROVIDER": "^sockets"}, status=1)
    missing = [each["finding"] for each in findings if "was asked for" in each["finding"]]
    assert len(missing) == 2 and "udp with msg" in missing[0] and "hidden by FI_PROVIDER" in missing[1]
    assert "on nosuch0 was asked for" in said(checks("-d nosuch0", status=1), "providers", "problem")


def test_finds_a_far_device():
    machine = SOURCE / "test/unit/topologies/four-nodes.xml"
    assert "mlx5_0" in said(checks("--topology", machine, "--cpus 0"), "distance", "ok")
    far = said(checks("--topology", machine, "--cpus 0 -d mlx5_2"), "distance", "warning")
    assert "node 3" in far and "--device mlx5_0" in far


def test_tries_the_data_path_both_ways_and_examines_the_host():
    with Server(env={"FI_PROVIDER": "^udp"}) as server:
        findings = checks(server.host, "-p tcp,udp -d lo -D 20ms -w 0", status=1)
        assert "did you mean tcp?" in run("doctor", server.host, "-p tpc", status=2).stderr
    passed = said(findings, "data-path", "ok")
    assert f"to {server.host}" in passed and f"tcp from {server.host}" in passed
    assert "unknown" in said(findings, "bandwidth", "note")
    assert "udp" in said(findings, "data-path", "problem")
    assert "FI_PROVIDER=^udp" in said(findings, "variables", "warning", server.host)


def test_every_check_of_this_machine_is_made_on_the_far_host_and_names_its_host():
    limits = ["prlimit", "--memlock=2097152", "--nofile=100"]
    with Server(prefix=limits) as server:
        done = run("doctor", server.host, "-p tcp -d lo -D 20ms -w 0 --json doctor.json", status=None)
    document = strict_json(Path("doctor.json").read_text())
    findings, here = document["checks"], document["host"]
    own, far = ({each["check"] for each in findings if each["host"] == host} for host in (here, server.host))
    assert own == far == {each["check"] for each in checks(status=None)}
    assert all(each["hosts"] and set(each["hosts"]) <= {here, server.host} for each in findings)
    assert {each["host"] for each in findings if "only 2 MiB" in each["finding"]} == {server.host}
    assert "only 100 files" in said(findings, "open-files", "warning", server.host)
    assert f"memlock on {server.host}: only 2 MiB" in done.stdout and f"memlock on {here}: " in done.stdout
    assert "\nPassed\n" in done.stdout
    # The device that is named is the one that was tested.
    assert "would be used" not in done.stdout and "lo was used" in said(findings, "distance", "ok", here)


def test_does_not_say_that_another_device_than_the_named_one_would_be_used():
    assert "no card would be used" in said(checks("-d lo", status=None), "distance", "ok")


def test_a_home_in_which_no_key_can_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    findings = checks(env={"XDG_CONFIG_HOME": "", "HOME": str(tmp_path / "file")}, status=None)
    assert str(tmp_path / "file") in said(findings, "key", "warning")


def test_a_host_that_does_not_answer_is_a_finding():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unused.getsockname()[1]}"
        assert host in said(checks(host, "--timeout 1s", status=1), "control-path", "problem")
