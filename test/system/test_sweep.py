"""Steps of one sweep share their agents, and nothing else."""
import harness


def test_no_step_meets_what_the_one_before_left_and_a_skipped_one_names_the_limit():
    # The last size is more than the kernel buffers, so it arrives only if its sender keeps polling.
    sizes = [1024, 4096, 64, 8 << 20]
    rows = harness.result("bandwidth -p tcp,udp/dgram --inject off --verify -t 1 -n 3 -w 0 -s",
                          ",".join(map(str, sizes)))["results"]
    assert [row["size"] for row in rows] == 2 * sizes
    for row in rows:
        if row["provider"] == "udp" and row["size"] > 1472:
            assert row["status"] == "skipped" and "agent" in row["reason"] and "1472 B" in row["reason"]
        else:
            assert (row["status"], row["ops"]["received"]) == ("ok", 3), row["case"]
            assert row["verified_bytes"] >= 3 * row["size"]
