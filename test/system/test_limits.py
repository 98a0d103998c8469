"""Each stated limit, at it and just past it, under caps on memory and time."""
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import harness

CAP_MIB = 2048
MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def capped(*args, **options):
    """A sanitizer reserves terabytes of addresses, so it is asked to watch resident memory instead."""
    if not harness.sanitized():
        return harness.run(*args, prefix=["prlimit", f"--as={CAP_MIB << 20}"], **options)
    names = "ASAN_OPTIONS", "TSAN_OPTIONS"
    return harness.run(*args, **options, env={
        name: f"{os.environ.get(name, '')}:hard_rss_limit_mb={CAP_MIB}" for name in names})


def listed(form, count):
    return "[" + ",".join(form.format(number + 1) for number in range(count)) + "]"


PLAN = "run {file} --dry-run"
ENTRY = "{{name: e{}}}"

# The limit, a command and the text of its file for some amount, and what one more is told.
LIMITS = {
    "experiment bytes": (1 << 20, PLAN, lambda n: "size: 8\n#".ljust(n, "x"), "limit of 1 MiB"),
    "parts": (16, PLAN, lambda n: "mix: " + listed("{{size: {}}}", n), "1 to 16 parts"),
    "entries": (256, PLAN, lambda n: "traffic: " + listed(ENTRY, n), "1 to 256 entries"),
    "agents": (4096, PLAN, "agents: {}".format, "the limit is 4096"),
    "points": (4096, PLAN, lambda n: "seed: " + listed("{}", n), "limit of 4096"),
    "hosts": (4096, "latency --dry-run --hosts @{file}", "n[1-{}]".format, "limit of 4096"),
    "host file bytes": (1 << 20, "latency --dry-run --hosts @{file}", lambda n: "a b #".ljust(n, "x"), "1024 KiB"),
    "message bytes": (1 << 30, PLAN, "size: {}".format, "the limit is 1 GiB"),
    "gibibytes of buffers": (63, PLAN, "working-set: {}GiB".format, "64 GiB"),
}


def test_a_limit_is_accepted_and_one_more_is_refused():
    def attempt(name, excess):
        limit, words, text, complaint = LIMITS[name]
        file = Path(f"{name}-{excess}".replace(" ", "-"))
        file.write_text(text(limit + excess))
        done = capped(words.format(file=file), status=None, timeout=60)
        assert done.returncode == (2 if excess else 0), (name, done.stderr)
        assert complaint in done.stderr if excess else done.stdout, (name, done.stderr)

    # Most of a short run is a sleep while libfabric loads.
    with ThreadPoolExecutor(4) as pool:
        for each in [pool.submit(attempt, name, excess) for name in LIMITS for excess in (0, 1)]:
            each.result()


def test_buffers_that_the_machine_cannot_hold_cost_only_their_case():
    each = min(MEMORY * 3 // 5, 60 << 30)
    agents = 2 * (MEMORY // (2 * each) + 1)
    Path("x.yaml").write_text(f"{{agents: {agents}, provider: tcp, iterations: 1, warmup: 0, working-set: [{each}, 1]}}")
    large, small = harness.strict_json(capped("run x.yaml --json -").stdout)["results"]
    assert (large["status"], small["status"]) == ("skipped", "ok")
    assert "available; lower size" in large["reason"]


@pytest.mark.skipif(MEMORY > 1 << 40, reason="this machine can hold the largest scan")
@pytest.mark.parametrize("size, complaint", [(1 << 30, "not valid JSON"), ((1 << 30) + 1, "up to 1 GiB")])
def test_a_result_is_read_only_up_to_its_limit(size, complaint):
    with open("sparse.json", "w") as file:
        file.write("x" * 100)
        file.truncate(size)
    assert complaint in capped("report sparse.json", status=2).stderr


def test_all_to_all_plans_for_1024_agents():
    Path("mesh.yaml").write_text("{agents: 1024, pattern: all-to-all, size: 8}")
    plan = capped("run mesh.yaml --dry-run").stdout
    assert "1024 agents, 1 point" in plan and "agent 7, agent 8 and 1015 more" in plan
