"""What the profiles claim of the providers that run here."""
import harness


def test_every_stack_that_offers_to_sleep_does():
    devices = harness.strict_json(harness.run("info -d lo --json -").stdout)["devices"]
    stacks = [f"{each['provider']}/{each['endpoint']}" for each in devices
              if "wait event" in each["limits"]["features"]]
    assert "tcp/msg" in stacks
    # With a full receive queue, sockets' own thread makes it allocate entries that it never frees.
    found = harness.result("bandwidth -d lo -s 8 -t 4 --wait event --rate 10/s --arrival fixed -D 300ms -w 100ms -p",
                           ",".join(stacks))
    for row in found["results"]:
        for end in row["ends"]:
            assert end["user_seconds"] + end["system_seconds"] < end["cpu_seconds"] / 2, row["provider"]
