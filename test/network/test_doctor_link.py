"""`fabmark doctor HOST` on a link that is slow, blocked or down."""
from harness import run, strict_json
from namespaces import Network
from servers import server_on


def findings(host, check, status, *args, exit_status=0):
    done = run("doctor --json -", *args, prefix=host.prefix, status=exit_status)
    return [each["finding"] for each in strict_json(done.stdout)["checks"]
            if (each["check"], each["status"]) == (check, status)]


def test_a_link_far_below_its_speed_is_found():
    with Network(2) as (near, far), server_on(far) as server:
        near.shape("400mbit")
        slow = findings(near, "bandwidth", "warning", server.host, "-p tcp")
    assert any(f"to {server.host}" in each and "of the link's 10" in each for each in slow)


def test_only_the_provider_that_a_firewall_blocks_is_blamed():
    with Network(2) as (near, far), server_on(far) as server:
        far.filter("ip protocol udp drop")
        (blocked,) = findings(near, "data-path", "problem", server.host, "--timeout 3s", exit_status=1)
    assert blocked.startswith("udp from") and "firewall" in blocked


def test_unequal_mtus_are_found_although_tcp_passes():
    with Network(2) as (near, far), server_on(far) as server:
        far.run("ip link set eth0 mtu 1400")
        (unequal,) = findings(near, "mtu", "warning", server.host, "-p tcp -D 20ms -w 0")
    assert unequal == f"the MTU is 1500 on eth0 of {near.name}, but 1400 on eth0 of {server.host}"
