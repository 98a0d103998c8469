"""Clusters of namespaces for `scan`, with leaves and faults. Needs root."""
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import harness
from namespaces import Network
from servers import Server, serving

BRIEF = "-s 16KiB -t 16 -D 80ms -w 20ms"

# The spinners share the command's session, as nice has no effect between sessions.
STARVED = ["sh", "-c", f"""
    for cpu in {' '.join(map(str, os.sched_getaffinity(0)))}; do
        taskset -c $cpu timeout --foreground 900 sh -c 'while :; do :; done' &
    done
    exec nice -n 15 "$@"
""", "sh"]


@contextmanager
def cluster(count, rate, starved=None):
    """Hosts, each with a server on a shaped link. That of host `starved` gets little CPU time."""
    with Network(count) as hosts:
        with serving(Server(listen=host.address, port=7000,
                            prefix=host.prefix + STARVED * (host.index == starved)) for host in hosts):
            for host in hosts:
                host.shape(rate)
            yield hosts


def add_leaf(name, hosts, uplink):
    """Moves the hosts to a switch of their own, whose uplink has that rate each way."""
    switch = hosts[0].switch
    switch.run("ip -batch -", f"link add {name} up type bridge\n"
                              f"link add {name}-up type veth peer name {name}-down\n"
                              f"link set {name}-up master {name} up\nlink set {name}-down master bridge0 up\n" +
               "".join(f"link set eth0-{host.index} master {name}\n" for host in hosts))
    switch.run("tc -batch -", "".join(f"qdisc add dev {name}-{end} root tbf rate {uplink} burst 32kb latency 30ms\n"
                                      for end in ("up", "down")))
    for host in hosts:
        host.run("ip link set eth0 gso_max_size 16000")


def lose_packets(host, one_in):
    host.filter(f"numgen random mod {one_in} == 0 drop")


@contextmanager
def busy_cpus():
    """One spinning process on each CPU."""
    with ExitStack() as stack:
        for cpu in os.sched_getaffinity(0):
            spinner = stack.enter_context(subprocess.Popen(
                ["timeout", "900", "taskset", "-c", str(cpu), sys.executable, "-c", "while True: pass"]))
            stack.callback(spinner.terminate)
        yield


def scan(hosts, *args, status, length=BRIEF):
    names = ",".join(f"{host.address}:7000" for host in hosts)
    return harness.result("scan --hosts", names, length, *args, prefix=hosts[0].prefix, status=status,
                          timeout=600)


def causes(result):
    """All that the verdict blames, such as {"host 2 slow", "cut 0,1 slow under load", "link 4>1 dead"}."""
    verdict = result["verdict"]
    return ({f"host {host['agent']} {host['finding']}" for host in verdict["bad_hosts"]} |
            {f"link {link['from']}>{link['to']} {link['finding']}" for link in verdict["bad_links"]} |
            {f"cut {','.join(map(str, cut['agents']))} {cut['finding']}" + " under load" * cut["under_load"]
             for cut in verdict["bad_cuts"]})
