"""Hosts made of network namespaces on one bridge, with no way out. Needs root.

    with Network(2) as (a, b), server_on(b) as server:
        a.shape("100mbit")
        harness.run("bandwidth", server.host, prefix=a.prefix)

Each namespace is held by a process that ends with the tests, so none can be left behind.
"""
import os
import shutil
import subprocess
import sys

import pytest

from processes import wait_for

# ETHTOOL_SSET through SIOCETHTOOL, which a tap takes as it comes.
SET_SPEED = """
import array, fcntl, socket, struct, sys
megabits = int(sys.argv[2])
link = array.array("B", struct.pack("3IH6x2IH14x", 2, 0, 0, megabits & 0xffff, 0, 0, megabits >> 16))
fcntl.ioctl(socket.socket(), 0x8946, struct.pack("16sP16x", sys.argv[1].encode(), link.buffer_info()[0]))
"""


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
        self.index, self.switch = index, switch
        self.plug("eth0", f"{self.address}/24", f"{self.address6}/64 nodad")

    def plug(self, name, *addresses, megabits=None, cabled=True):
        """Adds a card on the one switch. A veth claims 10 Gb/s, and a bridge its fastest port's speed."""
        port, veth = f"{name}-{self.index}", f"{name}-port" if megabits else name
        self.switch.run("ip -batch -", f"link add {port} type veth peer name {veth} netns {self.pid}\n"
                                       f"link set {port} {'master bridge0' * cabled} up\n")
        if megabits:
            self.run(f"ip tuntap add {name}-tap mode tap")
            self.run([sys.executable, "-c", SET_SPEED, f"{name}-tap", str(megabits)])
            self.run("ip -batch -", f"link add {name} type bridge\nlink set {veth} master {name} up\n"
                                    f"link add {name}-speed master {name} up type vxlan id {sum(name.encode())} "
                                    f"dev {name}-tap dstport 4789\n")
        self.run("ip -batch -", "".join(f"address add {each} dev {name}\n" for each in addresses) +
                 f"link set {name} up\n")
        if megabits:
            # The kernel takes up to a second to act on a bridge's carrier.
            wait_for(lambda: "state UP" in self.run(f"ip link show {name}") and
                     "state forwarding" in self.run(f"ip -details link show {veth}"), f"{name} to come up")

    def answer_arp_only_for_own_card(self):
        self.run("tee /proc/sys/net/ipv4/conf/all/arp_ignore", "1")
        self.run("tee /proc/sys/net/ipv4/conf/all/arp_announce", "2")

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
