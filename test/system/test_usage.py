"""Help, completion, the manual and bad input: nothing here moves traffic."""
import functools
import gzip
import json
import lzma
import re
import shlex
import subprocess

import pytest

from harness import FABMARK, SOURCE, run


@functools.cache
def commands():
    return re.findall(r"^  ([a-z]+) ", run("--help").stdout, re.M)


@functools.cache
def flags_of(command):
    """From each long flag to its letter and its help."""
    found = re.findall(r"^  (?:-(\w), |    )--([a-z-]+)(.*(?:\n {30}.*)*)", run(command, "--help-all").stdout, re.M)
    return {name: (letter, " ".join(text.split())) for letter, name, text in found}


def manual(name):
    text = (SOURCE / "man" / name).read_text()
    return re.sub(r"\\f[BIR]|\\&", "", text).replace("\\-", "-")


def manual_items(name):
    return re.findall(r"^\.TP\n(.*)\n((?:[^.].*\n)*)", manual(name), re.M)


def test_the_manual_has_every_command_and_flag_and_no_other():
    items = manual_items("fabmark.1")
    assert "compare" in commands() and set(commands()) <= {head.split()[0] for head, _ in items}
    documented = {}
    for head, body in items:
        if match := re.match(r"(?:-(\w), )?--([a-z-]+)", head):
            documented[match[2]] = (match[1] or "", " ".join(f"{head} {body}".split()))
    assert set(documented) == {name for command in commands() for name in flags_of(command)}
    for command in commands():
        for name, (letter, text) in flags_of(command).items():
            assert documented[name][0] == letter, name
            if default := re.search(r"\(default: ([\w%-]+)\)", text):
                assert re.search(rf"Default:.* {default[1]}[;. ]", documented[name][1]), (command, name)
            if choices := re.match(r"NAME.*: ((?:[a-z-]+, )+[a-z-]+)", text):
                assert set(choices[1].split(", ")) <= set(re.findall(r"[a-z-]+", documented[name][1])), name


def test_the_experiment_manual_has_every_key():
    headings = run("run --help-all").stdout.split("\nHosts:")[0]
    keys = set(re.findall(r"^  (?:-\w, |    )--([a-z-]+)", headings, re.M))
    listed = {word for item in manual_items("fabmark-experiment.5") for word in re.findall(r"[a-z-]+", " ".join(item))}
    assert "depth" in keys and keys <= listed


def test_the_example_in_the_experiment_manual_is_valid(tmp_path):
    (tmp_path / "x.yaml").write_text(re.search(r"^\.EX\n(.*?)^\.EE", manual("fabmark-experiment.5"), re.M | re.S)[1])
    plan = run("run x.yaml --dry-run").stdout
    assert "Point 4 of 4, provider shm, burst.size 1048576" in plan
    assert "agent 0: target of agent 1, agent 2, agent 3; 3 endpoints, 1 thread" in plan
    assert "Expected time: 8.80 s" in plan
    assert re.search(r"Expected memory: [\d.]+ MiB of buffers at most, on agent 0", plan)


def test_help_is_short_and_says_how_to_see_the_rest():
    text = run("bandwidth --help").stdout
    assert len(text.splitlines()) <= 40 and "--cq-size" not in text
    assert "fabmark bandwidth --help-all" in text and "cq-size" in flags_of("bandwidth")


def test_an_experiment_may_come_through_a_pipe():
    done = subprocess.run([FABMARK, "run", "-", "--dry-run"], input="size: 3k", capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "send 3 KiB" in done.stdout


@pytest.mark.parametrize("padding", [0, 2**21])
def test_a_result_of_any_length_may_come_through_a_pipe_with_its_keys_in_any_order(padding):
    saved = {"absent": ["x" * 2000], "command": "latency", "format": 1, "results": [{"name": "x" * padding}],
             "settings": {"given": {"size": "3k"}}}
    done = subprocess.run([FABMARK, "run", "-", "--dry-run"], input=json.dumps(saved), capture_output=True, text=True,
                          timeout=120)
    assert done.returncode == 0 and "pingpong on the best provider, send 3 KiB" in done.stdout


def test_settings_without_effect_are_named():
    done = run("latency -t 8 --remote-program x --dry-run")
    assert "notice: --depth has no effect" in done.stdout and "--remote-program has no effect" in done.stderr


def test_an_output_that_cannot_be_written_fails_before_anything_runs():
    done = run("latency -D 1h --json missing/out.json", status=1)
    assert "its folder does not exist" in done.stderr and done.stdout == ""


def test_the_packages_have_the_version_of_the_program():
    version = re.fullmatch(r"fabmark (\d+\.\d+\.\d+)\n", run("--version").stdout)[1]
    assert f"\nVersion:        {version}\n" in (SOURCE / "packaging/fabmark.spec").read_text()
    assert (SOURCE / "packaging/debian/changelog").read_text().startswith(f"fabmark ({version}-")


def test_completion_offers_commands_flags_choices_and_files(tmp_path):
    script = run("--completion").stdout
    (tmp_path / "my test.yaml").touch()

    def offers(*words):
        call = f"COMP_WORDS=(fabmark {shlex.join(words)}); COMP_CWORD={len(words)}; _fabmark"
        return subprocess.run(["bash", "-c", f'{script}\n{call}; printf "%s\\n" "${{COMPREPLY[@]}}"'],
                              capture_output=True, text=True, check=True).stdout.splitlines()

    assert offers("l") == ["latency", "load"]
    assert offers("bandwidth", "--ra") == ["--rails", "--rate"]
    assert offers("bandwidth", "--he") == ["--help", "--help-all"]
    assert offers("latency", "--ra") == [""]
    assert offers("latency", "-o", "wr") == ["write", "write-data"]
    assert offers("run", "m") == offers("latency", "--json", "m") == ["my test.yaml"]


@pytest.mark.parametrize("arguments, content, message", [
    ("latency --provder tcp", "", "did you mean --provider?"),
    ("compare -p shm,tpc --json out.json", "", "did you mean tcp?"),
    ("run x.yaml", "sweep: {provider: [verbs+rxm, tcp+rxn]}", "did you mean tcp+rxm?"),
    ("latency 127.0.0.1:1 --agents 4", "", "a HOST makes two agents"),
    ("scan --hosts 127.0.0.1:1,127.0.0.1:2 --agents 4", "", "--hosts names 2 agents"),
    ("run missing.yaml", "", "missing.yaml: No such file"),
    ("run .", "", "Is a directory"),
    ("run x.yaml --json out.json", "op: send\nsise: 8\n", "x.yaml:2: unknown key 'sise'; did you mean size?"),
    ("run x.yaml --tune", "op: send\n", "run does not take --tune"),
    ("run x.yaml", "#" * 2**20 + "\n", "limit of 1 MiB"),
    ("run x.yaml", "[" * 2**19, "limit of 16 levels"),
    ("run x.yaml", '"\\e[2J": 1', "unknown key"),
], ids=lambda value: value[:20])
def test_bad_input_is_refused_before_anything_starts(tmp_path, arguments, content, message):
    (tmp_path / "x.yaml").write_text(content)
    done = run(arguments, status=2)
    assert message in done.stderr and "\x1b" not in done.stderr
    assert done.stdout == "" and not (tmp_path / "out.json").exists()


@pytest.mark.parametrize("command", ["run x", "report x", "diff x x"])
@pytest.mark.parametrize("pack, message", [
    (lambda text: text.encode("utf-16"), "is UTF-16"),
    (lambda text: text.encode("utf-16-be"), "is UTF-16"),
    (lambda text: gzip.compress(text.encode()), "unpack it with gunzip"),
    (lambda text: lzma.compress(text.encode()), "unpack it with unxz"),
    (lambda text: f"Welcome to node0\n{text}".encode(), "not valid JSON at line 1"),
], ids=["utf-16", "utf-16-unmarked", "gzip", "xz", "banner"])
def test_a_result_that_is_not_plain_json_is_refused_with_the_cause(tmp_path, command, pack, message):
    (tmp_path / "x").write_bytes(pack((SOURCE / "test/fixtures/format1/latency.json").read_text()))
    assert message in run(command, status=2).stderr


def test_an_experiment_may_be_utf_16(tmp_path):
    (tmp_path / "x").write_text("size: 3k\r\n", "utf-16")
    assert "send 3 KiB" in run("run x --dry-run").stdout
