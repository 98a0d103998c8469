"""Starts fabmark in the background, and finds and ends the processes that it made."""
import os
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path


def wait_for(condition, what, seconds=30):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.01)
    return value


def stat(pid):
    """The fields of /proc/PID/stat from the state on, or None."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    except OSError:
        return None


def alive(pid):
    return (fields := stat(pid)) is not None and fields[0] != "Z"


def cpu_seconds(pid):
    fields = stat(pid)
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK") if fields else 0


def children(pid):
    """In the order in which they were started."""
    every = ((int(name), stat(name)) for name in os.listdir("/proc") if name.isdigit())
    started = [(int(fields[19]), each) for each, fields in every if fields and int(fields[1]) == pid]
    return [each for _, each in sorted(started)]


def descendants(pid):
    return [each for child in children(pid) for each in (child, *descendants(child))]


def shm_files(pids):
    return [path for pid in pids for path in Path("/dev/shm").glob(f"{pid}:*")]


def assert_gone(pids, seconds=10):
    wait_for(lambda: not any(map(alive, pids)), f"the end of processes {pids}", seconds)
    wait_for(lambda: not shm_files(pids), f"the removal of /dev/shm files of {pids}", 2)


class Background:
    """A command in a process group of its own, which is ended on leaving a `with` block."""

    def __init__(self, words, env=None):
        self._out, self._err = (tempfile.TemporaryFile("a+b") for _ in range(2))
        # It must also end if the tests are killed.
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "TERM", *map(str, words)], env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL, stdout=self._out, stderr=self._err, start_new_session=True)
        self.pid = self.process.pid

    @staticmethod
    def _text(file):
        return os.pread(file.fileno(), 1 << 28, 0).decode(errors="replace")

    @property
    def stdout(self):
        return self._text(self._out)

    @property
    def stderr(self):
        return self._text(self._err)

    def wait(self, seconds=60):
        return self.process.wait(seconds)

    def signal_all(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def stop(self):
        self.signal_all(signal.SIGTERM)
        self.signal_all(signal.SIGCONT)
        with suppress(subprocess.TimeoutExpired):
            self.wait(10)
        self.signal_all(signal.SIGKILL)
        self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
