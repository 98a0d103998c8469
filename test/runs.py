"""A run that goes on until a test does something to it."""
import json
import tempfile
from pathlib import Path

from harness import command, strict_json
from processes import Background, children, wait_for


class Run(Background):
    def __init__(self, *args, prefix=(), env=None, duration="60s"):
        folder = Path(tempfile.mkdtemp(dir="."))
        self.json, self._intervals = folder / "result.json", folder / "intervals"
        super().__init__([*prefix, *command(
            *args, f"-w 10ms -D {duration} --interval 50ms",
            "--json", self.json, "--json-lines", self._intervals)], env)

    def intervals(self):
        return self._intervals.read_text().count("\n") if self._intervals.exists() else 0

    def await_traffic(self):
        """Returns once traffic is known to have flowed since this call."""
        seen = self.intervals()

        def flowing():
            assert self.process.poll() is None, self.stderr
            return self.intervals() > seen + 1

        wait_for(flowing, "traffic")

    def await_completed(self, count):
        """Returns once the intervals that end after this call hold that many operations."""
        seen = self.intervals()

        def enough():
            lines = self._intervals.read_text().split("\n")[seen:-1]
            return sum(json.loads(line)["ops"]["completed"] for line in lines) >= count

        wait_for(enough, f"{count} operations")

    def result(self):
        return strict_json(self.json.read_text())

    def failure(self):
        """All that the result of a failed run says, as text."""
        assert self.wait() == 1, self.stderr
        assert self.result()["status"] == "failed"
        return json.dumps([self.result().get("reason"), [row["reason"] for row in self.result()["results"]]])


def agents_and_workers(parent):
    """[(agent, worker)] under a leader or a server."""
    return [(agent, worker) for agent in children(parent) for worker in children(agent)]
