"""Runs the real program for the tests."""
import json
import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("FABMARK_BUILD", SOURCE))
FABMARK = str(BUILD / "fabmark")
# A folder per release, holding the kinds of result that it added. They are never edited.
FIXTURES = sorted(SOURCE.glob("test/fixtures/*/*.json"))


def sanitized():
    return b"__sanitizer_" in Path(FABMARK).read_bytes()


def command(*args):
    """A string is split at spaces; pass a list or a path to keep one whole."""
    words = [FABMARK]
    for arg in args:
        if isinstance(arg, str):
            words += arg.split()
        else:
            words += map(str, arg) if isinstance(arg, list) else [str(arg)]
    return words


def run(*args, status=0, env=None, timeout=120, prefix=()):
    done = subprocess.run(
        [*prefix, *command(*args)], env={**os.environ, **(env or {})}, timeout=timeout,
        stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert status is None or done.returncode == status, (done.returncode, done.stderr, done.stdout[:2000])
    return done


def strict_json(text):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def result(*args, **options):
    """The result document, checked for what must hold in every one."""
    document = strict_json(run(*args, "--json -", **options).stdout)
    for each in document["results"]:
        ops = each["ops"]
        if ops and ops["offered"] is not None:
            assert ops["offered"] == sum(ops[k] for k in ("completed", "failed", "dropped", "unfinished"))
    return document


def row(*args, **options):
    (only,) = result(*args, **options)["results"]
    return only


def notices(of_row):
    return {notice["code"]: notice["text"] for notice in of_row["notices"]}
