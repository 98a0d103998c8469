"""Both Soft-RoCE devices at once."""
import harness


def test_each_device_runs_from_its_own_node():
    row = harness.row("bandwidth --rails all -p verbs/msg -s 1k -n 200 -w 1ms --timeout 60s --verify", timeout=300)
    assert [(end["device"], end["cpus"], end["numa_node"], end["distance"]) for end in row["ends"]] == [
        (f"rxe{node}", [node], node, 10) for node in (0, 0, 1, 1)]
    assert [(rail["device"], rail["bytes_per_second"] > 0, rail["alone_bytes_per_second"] > 0)
            for rail in row["rails"]] == [("rxe0", True, True), ("rxe1", True, True)]
    assert row["ops"]["received"] == 200 and "rails-local" in harness.notices(row)
