"""Counts fabmark's own instructions with callgrind, on the null provider."""
import re
import statistics
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import harness
import plugins

PLUGIN = "libnull-fi.so"
READ = "null_read"
SENDS = ("plain", "plain_inject", "plain_message", "plain_data", "plain_inject_data")
SERVER = "run_replies"
TRANSMITS = re.compile("plain|tagged|put|get")


@dataclass
class Part:
    """What one process did between two of callgrind's dumps."""
    trigger: str = ""
    own: Counter[str] = field(default_factory=Counter)  # By function.
    in_libc: Counter[str] = field(default_factory=Counter)  # Called straight from fabmark.
    transmits: int = 0  # Spent in the provider's calls of that kind, which tells who initiates.


def read_profile(path: Path) -> list[Part]:
    parts: list[Part] = []
    now = {"ob": "", "fn": "", "cob": "", "cfn": "", "calls": ""}
    for line in path.read_text(errors="replace").splitlines():
        if line.startswith("desc: Trigger: "):
            parts.append(Part(line.rpartition("=")[2]))
        elif line[:1].isdigit():
            cost = int((line.split() + ["0"])[1])
            ours = now["ob"].endswith("/fabmark")
            if ours and not now["calls"]:
                parts[-1].own[now["fn"]] += cost
            elif ours and "/libc.so" in now["cob"] and "start_main" not in now["cfn"] + now["fn"]:
                parts[-1].in_libc[now["cfn"]] += cost
            elif now["ob"].endswith(PLUGIN) and TRANSMITS.match(now["fn"]):
                parts[-1].transmits += cost
            now["calls"] = now["cob"] = ""
        elif (key := line.partition("=")[0]) in now:
            now[key] = line.partition("=")[2]
    return parts


def profile(words: str, *options: str) -> tuple[list[list[Part]], dict[str, Any]]:
    """The profiles of the two processes that moved data, and the result's row."""
    with tempfile.TemporaryDirectory() as folder:
        callgrind = ["valgrind", "-q", "--tool=callgrind", "--trace-children=yes", "--fair-sched=yes",
                     "--compress-strings=no", "--compress-pos=no", "--combine-dumps=yes",
                     f"--callgrind-out-file={folder}/%p", *options]
        row = harness.row(words, "-p null -w 0 --timeout 120s --interval 1000s", prefix=callgrind,
                          env=plugins.load("null"), timeout=900)
        processes = [read_profile(path) for path in Path(folder).iterdir()]
    processes.sort(key=lambda parts: -sum(part.transmits for part in parts))
    if not any(part.transmits for part in processes[1]):
        raise RuntimeError("a worker was ended before callgrind had written its profile; try a quieter machine")
    # In calls both ends transmit as much.
    return sorted(processes[:2], key=lambda parts: any(SERVER in part.own for part in parts)), row


def per_operation(words: str, count: int) -> list[Counter[str]]:
    """By function, at the initiator and the target. Set-up cancels out between two runs."""
    def costs(operations: int) -> list[Counter[str]]:
        processes, _ = profile(f"{words} -n {operations}")
        return [parts[-1].own + parts[-1].in_libc for parts in processes]

    differences = []
    for short, long in zip(costs(count), costs(2 * count)):
        long.subtract(short)
        differences.append(Counter({name: cost / count for name, cost in long.items()}))
    return differences


def arrival_to_reply() -> list[float]:
    """From the return of the read that brought a message to the next send, at each end."""
    processes, _ = profile("latency -s 8 -n 300", f"--dump-after={READ}",
                           *(f"--dump-before={name}" for name in SENDS))
    return sorted(
        statistics.median(part.own.total() for before, part in zip(parts, parts[1:])
                          if before.trigger == READ and part.trigger in SENDS)
        for parts in processes)
