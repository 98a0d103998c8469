"""fabmark and what it is compared with, each as a function that runs once and gives one figure.

A latency is a mean half round trip in nanoseconds, and a rate is in messages a second.
"""
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from typing import Any, Callable

import harness

Contender = Callable[[], float]
PORT = 47592


@dataclass(frozen=True)
class Work:
    provider: str
    size: int
    depth: int  # 0 for a ping-pong.
    seconds: float


def cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def fabmark_row(*words: Any, program: str = harness.FABMARK) -> dict[str, Any]:
    arguments = harness.command(*words, "--cpus", ",".join(map(str, cpus())), "--quiet --json -")[1:]
    (row,) = json.loads(subprocess.check_output([program, *arguments], timeout=120))["results"]
    if row["status"] != "ok":
        raise RuntimeError(row["reason"])
    return row


def flags(work: Work) -> str:
    return f"-p {work.provider} -e rdm -s {work.size} -D {work.seconds}"


def fabmark(work: Work, more: str = "", program: str = harness.FABMARK) -> Contender:
    if work.depth:
        return lambda: fabmark_row("bandwidth", flags(work), f"-t {work.depth}", more, program=program)["ops_per_second"]
    return lambda: fabmark_row("latency", flags(work), more, program=program)["latency"]["mean_ns"]


def bare_loop(work: Work, mode: str = "pingpong") -> Contender:
    """In a stream the depth is both its window and its posted receives."""
    words = [harness.BUILD / "test/bench/bare-loop", work.provider, "stream" if work.depth else mode,
             work.size, work.seconds, work.depth]
    return lambda: float(subprocess.check_output(list(map(str, words)), timeout=work.seconds + 60))


def gpu_copies(work: Work) -> float:
    words = [sys.executable, harness.SOURCE / "test/bench/gpu_copies.py", work.size, work.seconds / 2]
    return float(subprocess.check_output(list(map(str, words)), timeout=work.seconds + 120))


# Its mtl asks for FI_REMOTE_COMM, which shm lacks, so there it goes through its btl. Open MPI 4.1
# cannot open libfabric 2's own tcp/rdm.
OPEN_MPI_ROUTES = {"tcp+rxm": "pml=cm mtl=ofi mtl_ofi_provider_include=tcp;ofi_rxm btl=self",
                   "shm": "pml=ob1 btl=ofi,self btl_ofi_mode=2 btl_ofi_provider_include=shm",
                   "its own shared memory": "pml=ob1 btl=vader,self"}


def open_mpi(work: Work, program: str, route: str) -> Contender:
    """The mean nanoseconds of an all-reduce of two ranks."""
    words = ["mpirun", "--allow-run-as-root", "-n", 2, "--cpu-list", ",".join(map(str, cpus())),
             "--bind-to", "cpu-list:ordered", program, work.size, work.seconds]
    settings = (each.split("=") for each in f"{OPEN_MPI_ROUTES[route]} oob_tcp_if_include=lo".split())
    env = {**os.environ, **{f"OMPI_MCA_{key}": value for key, value in settings},
           "FI_PROVIDER": "tcp,ofi_rxm" if route == "tcp+rxm" else "shm", "FI_TCP_IFACE": "lo"}
    return lambda: float(subprocess.check_output(list(map(str, words)), env=env, timeout=work.seconds + 120))


def serve_and_ask(server: list[str], client: list[str], env: dict[str, str]) -> list[str]:
    """The words of the last line that the client prints."""
    for_client, for_server = (["taskset", "-c", str(cpu)] for cpu in cpus())
    env = {**os.environ, **env}
    with subprocess.Popen(for_server + server, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + 20
            while not subprocess.check_output(f"ss -Hltn sport = :{PORT}".split()):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{server[0]} does not listen")
                time.sleep(0.02)
            output = subprocess.check_output(for_client + client, env=env, text=True, timeout=120)
            process.wait(20)
        finally:
            process.terminate()
    return output.strip().splitlines()[-1].split()


def by_count(work: Work, seconds_each: Callable[[int], float]) -> Contender:
    """For a tool that takes a count: finds the one that lasts as long as the others' runs."""
    count = 0

    def measure() -> float:
        nonlocal count
        if not count:
            count = 64
            # The first runs are mostly the making of a connection, so it takes several.
            for share in (0.1, 0.5, 1, 1):
                rounds = share * work.seconds / seconds_each(count) / (1 if work.depth else 2)
                count = 64 * max(1, round(rounds / 64))
        each = seconds_each(count)
        return 1 / each if work.depth else each * 1e9

    return measure


def fi_pingpong(work: Work) -> Contender:
    def seconds_each(count: int) -> float:
        words = f"fi_pingpong -p {work.provider} -e rdm -S {work.size} -I {count}".split()
        # Its microseconds have only two decimals, and so do its megabytes; take the finer one.
        line = serve_and_ask([*words, "-B", str(PORT)], [*words, "-P", str(PORT), "127.0.0.1"], {})
        return finer(float(line[-3]), float(line[-2]), work.size)

    return by_count(work, seconds_each)


def finer(megabytes_per_second: float, microseconds: float, size: int) -> float:
    if megabytes_per_second > microseconds:
        return size / megabytes_per_second / 1e6
    return microseconds / 1e6


def fabtests(work: Work, more: str = "") -> Contender:
    program = f"fi_rdm_tagged_bw -W {work.depth}" if work.depth else "fi_rdm_pingpong"
    if work.provider != "shm":
        program += " -s 127.0.0.1"

    def seconds_each(count: int) -> float:
        words = f"{program} {more} -p {work.provider} -S {work.size} -I {count} -w {64 + count // 640 * 64} -b={PORT}".split()
        line = serve_and_ask(words, [*words, "-B", str(PORT + 1), "127.0.0.1"], {})
        return finer(float(line[-3]), float(line[-2]), work.size)

    return by_count(work, seconds_each)


def ucx_perftest(work: Work) -> Contender:
    test = f"tag_bw -O {work.depth}" if work.depth else "tag_lat"
    env = {"UCX_TLS": "sm" if work.provider == "shm" else "tcp", "UCX_LOG_LEVEL": "error"}

    def seconds_each(count: int) -> float:
        words = f"ucx_perftest -p {PORT} -f".split()
        client = f"127.0.0.1 -t {test} -s {work.size} -n {count} -w {count // 10}".split()
        return 1 / float(serve_and_ask(words, words + client, env)[-1])

    return by_count(work, seconds_each)


def tools(work: Work) -> dict[str, Contender]:
    """The tools that users compare with, as far as they are installed."""
    found = {}
    if not work.depth and shutil.which("fi_pingpong"):
        found["fi_pingpong"] = fi_pingpong(work)
    if shutil.which("fi_rdm_tagged_bw" if work.depth else "fi_rdm_pingpong"):
        found["fabtests"] = fabtests(work)
    if work.provider in ("shm", "tcp") and shutil.which("ucx_perftest"):
        found["ucx_perftest"] = ucx_perftest(work)
    return found
