"""A cluster of network namespaces on a bridge, each with its own host name. Nothing touches the
machine's own network: hopscope itself runs in a namespace that holds the bridge."""

import itertools
import os
import subprocess

import pytest
from support import sh

# As with the real one, the command starts without the caller's environment. A host with a file in the
# folder is down, hangs, or has another hostname. The file `profile` holds variables for every host.
SSH = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
host=$1
shift
[ -e {folder}/down-$host ] && echo "connect to host $host: No route to host" >&2 && exit 255
[ -e {folder}/hung-$host ] && exec sleep 600
name=$(cat {folder}/name-$host 2>/dev/null || echo $host)
profile=$(cat {folder}/profile 2>/dev/null)
exec ip netns exec {prefix}$host unshare --uts env -i HOME=/ PATH=/usr/bin:/bin $profile sh -c "hostname $name; $*"
"""
NUMBERS = itertools.count()


class Cluster:
    def __init__(self, hopscope, count):
        self.hopscope = hopscope
        self.prefix = f"hopscope{os.getpid()}.{next(NUMBERS)}-"
        self.hosts = [f"n{i}" for i in range(1, count + 1)]

    def __enter__(self):
        try:
            subprocess.run(["ip", "netns", "add", self.prefix + "head"], capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("no privilege to make network namespaces, or no iproute2")
        self.on(
            "head",
            "ip link add br0 type bridge",
            "ip addr add 10.77.0.254/24 dev br0",
            "ip link set br0 up",
            "ip link set lo up",
        )
        for host in self.hosts:
            sh("ip", "netns", "add", self.prefix + host)
            self.on(
                "head",
                f"ip link add {host} type veth peer name eth0 netns {self.prefix}{host}",
                f"ip link set {host} master br0 up",
            )
            self.on(host, f"ip addr add {self.address(host)}/24 dev eth0", "ip link set eth0 up", "ip link set lo up")
        self.ssh = self.hopscope.script("bin/ssh", SSH.format(folder=self.hopscope.folder, prefix=self.prefix))
        known = [("127.0.0.1", "localhost"), ("10.77.0.254", os.uname().nodename)]
        known += [(self.address(host), host) for host in self.hosts]
        self.etc_hosts = self.hopscope.write("hosts", "".join(f"{address} {name}\n" for address, name in known))
        return self

    def __exit__(self, *_):
        for name in ["head", *self.hosts]:
            subprocess.run(["ip", "netns", "delete", self.prefix + name], capture_output=True, check=False)

    def address(self, host):
        return f"10.77.0.{host[1:]}"

    def inside(self, host):
        """What goes before a command. `ip netns exec` gives it mounts of its own."""
        mount = f'mount --bind {self.etc_hosts} /etc/hosts && exec "$@"'
        return ["ip", "netns", "exec", self.prefix + host, "sh", "-c", mount, "sh"]

    def on(self, host, *commands):
        for command in commands:
            sh("ip", "netns", "exec", self.prefix + host, *command.split())

    def throttle(self, host, rate, to=None):
        """Limits what `host` sends: all of it, or what goes to one other host."""
        limit = f"tbf rate {rate} burst 128kb latency 50ms"
        if to is None:
            return self.on(host, f"tc qdisc add dev eth0 root {limit}")
        # A second interface, and a route through it, single the pair out without a classifier.
        self.on(
            "head",
            f"ip link add {host}x type veth peer name eth1 netns {self.prefix}{host}",
            f"ip link set {host}x master br0 up",
        )
        return self.on(
            host,
            "ip link set eth1 up",
            f"tc qdisc add dev eth1 root {limit}",
            f"ip route add {self.address(to)} dev eth1 src {self.address(host)}",
        )

    def add_rail(self, number):
        """Another network, which reaches every host as ethNUMBER."""
        self.on("head", f"ip link add br{number} type bridge", f"ip link set br{number} up")
        for host in self.hosts:
            self.on(
                "head",
                f"ip link add {host}r{number} type veth peer name eth{number} netns {self.prefix}{host}",
                f"ip link set {host}r{number} master br{number} up",
            )
            self.on(host, f"ip addr add 10.77.{number}.{host[1:]}/24 dev eth{number}", f"ip link set eth{number} up")

    def run(self, *runs, site="", env=None, args=(), **options):
        return self.hopscope.run(
            *runs,
            args=["--site", self.hopscope.write("site.toml", site), "--hosts", f"n[1-{len(self.hosts)}]", *args],
            prefix=self.inside("head"),
            env={
                "PATH": f"{self.ssh.parent}:{self.hopscope.env['PATH']}",
                "HYDRA_LAUNCHER_EXEC": str(self.ssh),
                "UCX_TLS": "tcp,self",
                "UCX_NET_DEVICES": "eth0",
                **(env or {}),
            },
            **options,
        )
