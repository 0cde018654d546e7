"""A cluster of network namespaces on a bridge, each with its own host name. Nothing touches the
machine's own network: hopscope itself runs in a namespace that holds the bridge."""

import os
import subprocess

import pytest
from support import sh

# Hydra calls this as rsh. A host with a file in the folder is down, hangs, or has another hostname.
RSH = """#!/bin/sh
host=$1
shift
[ -e {folder}/down-$host ] && echo "connect to host $host: No route to host" >&2 && exit 255
[ -e {folder}/hung-$host ] && exec sleep 600
name=$(cat {folder}/name-$host 2>/dev/null || echo $host)
exec ip netns exec {prefix}$host unshare --uts sh -c "hostname $name; exec $*"
"""


class Cluster:
    def __init__(self, hopscope, count):
        self.hopscope = hopscope
        self.prefix = f"hopscope{os.getpid()}-"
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
        self.rsh = self.hopscope.write("rsh", RSH.format(folder=self.hopscope.folder, prefix=self.prefix))
        self.rsh.chmod(0o755)
        return self

    def __exit__(self, *_):
        for name in ["head", *self.hosts]:
            subprocess.run(["ip", "netns", "delete", self.prefix + name], capture_output=True, check=False)

    def address(self, host):
        return f"10.77.0.{host[1:]}"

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

    def run(self, *runs, site="", env=None, args=(), **options):
        launcher = f'["-launcher", "rsh", "-launcher-exec", "{self.rsh}", "-localhost", "10.77.0.254"]'
        site_file = self.hopscope.write("site.toml", f'[launcher]\nkind = "mpiexec"\nargs = {launcher}\n{site}')
        return self.hopscope.run(
            *runs,
            args=["--site", site_file, "--hosts", f"n[1-{len(self.hosts)}]", *args],
            prefix=["ip", "netns", "exec", self.prefix + "head"],
            env={"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "eth0", **(env or {})},
            **options,
        )
