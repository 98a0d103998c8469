"""Hosts made of network namespaces on one bridge, with no way out. Needs root.

    with Network(2) as (a, b), server_on(b) as server:
        a.shape("100mbit")
        harness.run("bandwidth", server.host, prefix=a.prefix)

Each namespace is held by a process that ends with the tests, so none can be left behind.
"""
import os
import shutil
import subprocess

import pytest


def require(*programs):
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    for program in programs:
        if not shutil.which(program, path=path):
            pytest.skip(f"{program} is not installed")
    os.environ["PATH"] = path


class Namespace:
    def __init__(self, name):
        script = f"hostname {name} && ip link set lo up && echo && exec cat"
        self._holder = subprocess.Popen(["unshare", "--net", "--uts", "sh", "-c", script],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self._holder.stdout.readline():
            self.close()
            pytest.skip("cannot make network namespaces, which needs root")
        self.name = name
        self.pid = self._holder.pid
        self.prefix = ["nsenter", f"--target={self.pid}", "--net", "--uts"]

    def run(self, words, text=None):
        words = words.split() if isinstance(words, str) else words
        return subprocess.run([*self.prefix, *words], input=text, stdout=subprocess.PIPE, text=True,
                              check=True, timeout=60).stdout

    def close(self):
        self._holder.kill()
        self._holder.communicate()


class Host(Namespace):
    """Has the interface eth0, with `address` and `address6`."""

    def __init__(self, index, switch):
        super().__init__(f"node{index}")
        self.address, self.address6 = f"10.77.0.{index + 1}", f"fd77::{index + 1}"
        switch.run("ip -batch -", f"link add port{index} type veth peer name eth0 netns {self.pid}\n"
                                  f"link set port{index} master bridge0 up\n")
        self.run("ip -batch -", f"address add {self.address}/24 dev eth0\n"
                                f"address add {self.address6}/64 dev eth0 nodad\n"
                                "link set eth0 up\n")

    def shape(self, rate, to=None, burst="64kb"):
        """Limits what this host sends, to everyone or to one other host, with a token bucket."""
        bucket = f"tbf rate {rate} burst {burst} latency 50ms"
        if to is None:
            self.run(f"tc qdisc replace dev eth0 root {bucket}")
            return
        self.run("tc -batch -",
                 "qdisc replace dev eth0 root handle 1: htb\n"
                 "class add dev eth0 parent 1: classid 1:2 htb rate 100gbit burst 10m cburst 10m quantum 60000\n"
                 f"qdisc add dev eth0 parent 1:2 {bucket}\n"
                 f"filter add dev eth0 parent 1: protocol ip u32 match ip dst {to.address} flowid 1:2\n")

    def unshape(self):
        self.run("tc qdisc del dev eth0 root")

    def filter(self, *rules, direction="input"):
        """Replaces the nftables rules for packets that arrive on eth0, or with "output" leave it."""
        outside = {"input": "iifname", "output": "oifname"}[direction]
        lines = "".join(f'{outside} "eth0" {rule}\n' for rule in rules)
        self.run("nft -f -", f"add table inet {direction}s\ndelete table inet {direction}s\n"
                             f"table inet {direction}s {{\nchain rules {{\n"
                             f"type filter hook {direction} priority 0\n{lines}}}\n}}\n")

    def cut_off(self):
        """Silently drops everything, both ways."""
        self.filter("drop")
        self.filter("drop", direction="output")

    def reconnect(self):
        self.run("nft flush ruleset")


class Network:
    def __init__(self, count):
        require("unshare", "nsenter", "ip", "tc", "nft")
        self._count = count
        self._made = []

    def __enter__(self):
        try:
            self._made.append(switch := Namespace("switch"))
            switch.run("ip link add bridge0 up type bridge")
            for index in range(self._count):
                self._made.append(Host(index, switch))
        except BaseException:
            self.__exit__()
            raise
        return self._made[1:]

    def __exit__(self, *_):
        for namespace in self._made:
            namespace.close()
