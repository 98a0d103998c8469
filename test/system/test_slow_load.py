"""libfabric may take far longer to load than --timeout, as on a host with GPUs."""
import time

import plugins
from harness import row


def test_a_slow_load_is_not_taken_for_a_frozen_worker():
    began = time.monotonic()
    slow = {**plugins.load("broken"), "BROKEN_DOUBLE": "slow-to-load"}
    assert row("latency -p shm -n 100 -w 0 --timeout 1s", env=slow)["status"] == "ok"
    assert time.monotonic() - began > 12, "the plug-in takes 6 s in the survey and 6 s in a worker"
