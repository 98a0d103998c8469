"""What every stack must do, and the known gaps. A gap must show as a skipped row with a reason."""
import re
from collections import namedtuple

import harness

MESSAGES = ("send", "send-data", "tagged")
MEMORY = ("write", "write-data", "read")
ATOMICS = ("fetch-add", "compare-swap")
OPS = MESSAGES + MEMORY + ATOMICS
SEEN = MESSAGES + ("write-data",)

Stack = namedtuple("Stack", "ops largest lacks atomics_from", defaults=(None, (), (1, 0)))

# `largest` is in bytes, `lacks` names the settings that the stack must refuse, and `atomics_from`
# is the libfabric that mended its atomics.
STACKS = {
    "sockets/rdm": Stack(OPS),
    "sockets/msg": Stack(OPS, lacks=("contexts",)),
    "sockets/dgram": Stack(MESSAGES, lacks=("shared-rx", "multi-recv")),
    "tcp/msg": Stack(("send", "send-data") + MEMORY, lacks=("contexts", "multi-recv")),
    "tcp/rdm": Stack(OPS, lacks=("contexts", "shared-rx")),
    "tcp+rxm": Stack(OPS, lacks=("contexts", "shared-rx")),
    "shm": Stack(OPS, lacks=("contexts", "shared-rx", "wait")),
    "udp/dgram": Stack(("send",), 1472, ("contexts", "shared-rx", "multi-recv")),
    "udp+rxd": Stack(OPS, lacks=("contexts", "shared-rx", "wait"), atomics_from=(2, 5)),
    "usnic": Stack(("send",), 1472, ("contexts", "shared-rx", "multi-recv")),
    "strict": Stack(OPS, lacks=("contexts", "shared-rx", "multi-recv")),
    "verbs/msg": Stack(("send", "send-data") + MEMORY + ATOMICS, lacks=("contexts", "multi-recv"), atomics_from=(2, 2)),
    "verbs/dgram": Stack(("send", "send-data"), 1024, ("contexts", "shared-rx", "multi-recv")),
    "verbs+rxm": Stack(OPS, lacks=("contexts", "shared-rx")),
    "verbs+rxd": Stack(OPS, lacks=("contexts", "shared-rx", "wait"), atomics_from=(2, 5)),
}


def is_gap(stack, op, size, flags, libfabric):
    facts = STACKS[stack]
    return (op not in facts.ops or (facts.largest is not None and size > facts.largest)
            or (op in ATOMICS and libfabric < facts.atomics_from)
            or ((stack, op) == ("verbs/msg", "write-data") and "--shared-rx" in flags)
            or any(f"--{setting}" in flags for setting in facts.lacks))


def problem(row, count, verified):
    """What is wrong with a row that should have measured `count` operations, or None."""
    if row["status"] != "ok":
        return f"{row['status']}: {row['reason']}"
    ops = row["ops"]
    exact = {"offered": count, "completed": count, "failed": 0, "dropped": 0, "unfinished": 0}
    if row["op"] in SEEN and row["pattern"] != "pingpong":
        exact |= {"received": count, "lost": 0, "duplicates": 0}
    if any(ops[key] != value for key, value in exact.items()):
        return f"counted {ops}, not {count}"
    # The rates of several flows are taken over the time in which all of them ran.
    single = len(row["flows"]) <= 1
    if not row["ops_per_second"] > 0 or (single and abs(row["ops_per_second"] * row["seconds"] - count) > count / 1000):
        return f"{row['ops_per_second']} a second for {row['seconds']} s is not {count}"
    if row["pattern"] == "pingpong" and row["latency"]["count"] != count:
        return f"{row['latency']['count']} samples, not {count}"
    if verified and row["verified_bytes"] < count * row["size"]:
        return f"verified only {row['verified_bytes']} bytes"
    return None


def check(command, stacks, ops, sizes, flags="", count=100, **options):
    """Runs all combinations at once, and gives the rows that are not gaps."""
    words = (f"{command} -p {','.join(stacks)} -o {','.join(ops)} -s {','.join(map(str, sizes))} "
             f"-n {count} -w 1ms {flags}")
    done = harness.run(words, "--json -", status=None, **options)
    assert done.stdout, (words, done.stderr)
    document = harness.strict_json(done.stdout)
    rows = document["results"]
    libfabric = tuple(map(int, document["agents"][0]["libfabric"].split(".")))
    cases = [(stack, op, size) for stack in stacks for op in ops for size in sizes]
    assert len(rows) == len(cases), (words, done.stderr)
    total = count * (2 if re.search(r"(^| )(-b|--bidirectional)\b", flags) else 1)
    problems, measured = [], []
    for (stack, op, size), row in zip(cases, rows):
        if is_gap(stack, op, size, flags, libfabric):
            found = None if row["status"] == "skipped" and row["reason"] else f"a gap is {row['status']}"
        else:
            found = problem(row, total, "--verify" in flags)
            measured.append(row)
        if found:
            problems.append(f"{stack} {op} {size}: {found}")
    broken_rules = re.findall(r"\w+ double: .*", done.stderr)
    assert not problems, "\n".join([f"fabmark {words}", *problems, *broken_rules])
    assert done.returncode == 0, done.stderr
    return measured
