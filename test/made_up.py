"""Results with known figures, for what no real run can be made to measure."""
import datetime
import json
import random
import statistics
from pathlib import Path

# Each repeat's deviation from its median.
JITTER = (1.0, 1.004, 0.996, 1.008, 0.992, 1.002, 0.998, 1.006, 0.994, 1.0)


def figures(rate, p50, size):
    latency = p50 and {"kind": "half_round_trip", "p50_ns": p50, "p99_ns": 2 * p50, "uncertain": []}
    return {"seconds": 1.0, "ops_per_second": rate, "bytes_per_second": rate * size, "latency": latency}


def row(case, rate=1e6, p50=None, size=8, jitter=JITTER, **fields):
    """A stream, or with `p50` a ping-pong."""
    middle = statistics.median(jitter)
    return {"case": case, "name": case, "status": "ok", "reason": None, "notices": [],
            "provider": "tcp", "endpoint": "msg", "device": "eth0", "op": "send", "size": size,
            "pattern": "pingpong" if p50 else "flows", "depth": 64, "window": "sliding",
            **figures(rate * middle, p50 and p50 * middle, size),
            "repeats": [figures(rate * each, p50 and p50 * each, size) for each in jitter], **fields}


def save(path, rows, command="run", hosts=("node0", "node1"), **fields):
    agents = [{"agent": number, "name": host, "host": host, "libfabric": "1.17", "variables": {}}
              for number, host in enumerate(hosts)]
    Path(path).write_text(json.dumps({"format": 1, "version": "0.1.0", "command": command, "status": "ok",
                                      "settings": {"given": {}}, "agents": agents, "results": rows, **fields}))
    return Path(path)


def scan(path, count):
    """The second host is slow, the last is dead, and so is the link from the third to the fifth slow."""
    hosts = [f"node{number:03}" for number in range(count)]
    rows = []
    for source in range(count):
        for sink in set(range(count)) - {source}:
            slow = source == 1 or (source, sink) == (2, 4)
            pair = {"from": source, "to": sink, "from_host": hosts[source], "to_host": hosts[sink],
                    "finding": "slow" if slow else "ok", "repeats": []}
            if count - 1 in (source, sink):
                pair.update(status="skipped", finding="dead", reason=f"{hosts[-1]} does not answer")
            wobble = 1 + ((source * 31 + sink * 17) % 23 - 11) / 100
            rows += [row(f"{name} {source} {sink}", name=name, **measured, **pair) for name, measured in (
                ("latency", {"p50": 2000 * wobble}),
                ("bandwidth", {"rate": (2000 if slow else 11000) * wobble, "size": 1 << 20}))]
    verdict = {"bad_hosts": [{"agent": 1, "host": hosts[1], "reason": "slow in sending to every peer"},
                             {"agent": count - 1, "host": hosts[-1], "reason": "does not answer"}],
               "bad_links": [{"from": 2, "to": 4, "from_host": hosts[2], "to_host": hosts[4], "reason": "slow"}]}
    return save(path, rows, "scan", hosts, verdict=verdict)


def large_scan(path, count, rails=("",), leaf=32, healthy=False):
    """A compact scan of a few pairs per host. Host N is on leaf N modulo the number of leaves.

    Unless it is healthy, the first rail has a slow uplink on leaf 1, and host 2 is slow there.
    """
    hosts, leaves = [f"node{number:04}" for number in range(count)], count // leaf
    chance = random.Random(1)
    rows, pairs, groups = [], [], []
    for rail in rails:
        faulty = rail == rails[0] and not healthy
        for name, measured in ("latency", {"p50": 2000}), ("bandwidth", {"rate": 11000, "size": 1 << 20}):
            key = f"{name} 0->{leaves} {hosts[0]} -> {hosts[leaves]}" + f" on {rail}" * (rail != rails[0])
            rows.append({**row(key, name=name, **measured), "from": 0, "to": leaves, "from_host": hosts[0],
                         "to_host": hosts[leaves], "rail": rail, "finding": "ok", "repeats": []})
        for source in range(count):
            sinks = sorted(set(chance.sample(range(count), 16)) - {source})
            slow = [faulty and (2 in (source, sink) or (source % leaves == 1) != (sink % leaves == 1))
                    for sink in sinks]
            pairs.append({"rail": rail, "from": source, "to": sinks, "p50_ns": [2000 + sink % 50 for sink in sinks],
                          "bytes_per_second": [3_000_000_000 if each else 12_000_000_000 for each in slow],
                          "latency_findings": "." * len(sinks),
                          "bandwidth_findings": "".join(".s"[each] for each in slow)})
        groups += [{"hosts": hosts[each::leaves], "agents": list(range(each, count, leaves)), "rail": rail,
                    "switch": f"leaf{each}", "bytes_per_second": 2e11,
                    "oversubscription": 8.0 if faulty and each == 1 else 2.0} for each in range(leaves)]
    verdict = {"groups": groups, "bisection": {"pairs": count // 2, "bytes_per_second": 1e13, "share": 0.5},
               "references": [{"rail": rail} for rail in rails]}
    if not healthy:
        verdict.update(bad_cuts=[{**groups[1], "finding": "slow", "under_load": False, "reason": "suspect their uplink"}],
                       bad_hosts=[{"agent": 2, "host": hosts[2], "rail": rails[0], "finding": "slow", "reason": "slow"}])
    return save(path, rows, "scan", hosts, verdict=verdict, pairs=pairs)


def nights(folder, rows_of, count=30, command="run", **fields):
    """A result for each night from 2026-03-01 on, with the rows that `rows_of` gives for its number."""
    first = datetime.datetime(2026, 3, 1, 2)
    return [save(Path(folder) / f"night{night:03}.json", rows_of(night), command,
                 started=f"{(first + datetime.timedelta(days=night)).isoformat()}Z", **fields)
            for night in range(count)]


def wobble(night):
    """Noise of up to 2%."""
    return 1 + (night * 7919 % 41 - 20) / 1000
