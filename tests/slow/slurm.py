"""A real Slurm: the controller and two nodes, each in a network namespace of its own. Each node has two
GPUs, which are device files that nothing opens."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from namespaces import Cluster
from support import PROGRAM, TEST_PLUGINS, Hopscope, sh, wait_until

PORTS = "60001-60200"
SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(10.77.0.254)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
TmpFS={folder}/spool-%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SrunPortRange={ports}
GresTypes=gpu
ReturnToService=2
Prolog={folder}/prolog
NodeName=n[1-2] NodeAddr=10.77.0.[1-2] CPUs=2 RealMemory=4000 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
"""


class Slurm:
    def __init__(self, cluster):
        self.cluster = cluster
        self.folder = cluster.hopscope.folder
        self.write = cluster.hopscope.script
        self.env = {
            "SLURM_CONF": str(self.folder / "slurm.conf"),
            "HOPSCOPE_SITE": str(self.write("site.toml", f'plugin_dirs = ["{TEST_PLUGINS}"]\n')),
            # Namespaces share memory, which UCX would find.
            "UCX_TLS": "tcp,self",
        }

    def __call__(self, *command, env=None):
        done = subprocess.run(
            [*self.cluster.inside("head"), *map(str, command)],
            env={**os.environ, **self.env, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", **(env or {})},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        print(done.stdout, done.stderr)
        return done

    def run(self, hopscope, *runs, job=("-N2", "--exclusive"), env=None, **options):
        """hopscope.run, in an allocation."""
        prefix = [*self.cluster.inside("head"), "salloc", "--quiet", *job]
        return hopscope.run(*runs, prefix=prefix, env={**self.env, "HOPSCOPE_SITE": "", **(env or {})}, **options)

    def states(self):
        return self("sinfo", "-h", "-N", "-o", "%T").stdout.split()

    def result(self, pattern):
        return json.loads(next(self.folder.glob(pattern)).read_text())

    def daemons(self):
        folder = self.folder
        self.write("slurm.conf", SLURM_CONF.format(folder=folder, host=os.uname().nodename.split(".")[0], ports=PORTS))
        self.write("gres.conf", "Name=gpu File=/dev/tty[1-2] Flags=nvidia_gpu_env\n")
        # No plugin here uses cgroups, but slurmd would look for the machine's if none were named.
        self.write("cgroup.conf", "CgroupPlugin=cgroup/v1\n")
        self.write("prolog", "#!/bin/sh\n")
        sh("mungekey", "-c", "-k", folder / "key")
        files = [f"--{what}-file={folder}/munge.{what}" for what in ("pid", "log", "seed")]
        yield ["munged", "-F", "-f", f"--key-file={folder}/key", f"--socket={folder}/munge.socket", *files]
        wait_until((folder / "munge.socket").exists)
        yield [*self.cluster.inside("head"), "slurmctld", "-D"]
        for node in self.cluster.hosts:
            (folder / f"spool-{node}").mkdir()
            start = f"hostname {node}; exec slurmd -D -N {node}"
            yield [*self.cluster.inside(node), "unshare", "--uts", "sh", "-c", start]


@contextlib.contextmanager
def running_slurm():
    if not shutil.which("slurmctld"):
        pytest.skip("needs Slurm")
    with contextlib.ExitStack() as undo:
        folder = Path(undo.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        slurm = Slurm(undo.enter_context(Cluster(Hopscope(folder), 2)))
        for command in slurm.daemons():
            environment = {**os.environ, "SLURM_CONF": slurm.env["SLURM_CONF"]}
            daemon = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
            undo.callback(daemon.wait)
            undo.callback(daemon.terminate)
        wait_until(lambda: slurm.states() == ["idle", "idle"], 60)
        yield slurm
