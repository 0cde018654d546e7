"""A real Slurm of two nodes, in a network namespace of its own that has only loopback."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import PROGRAM, ROOT, TEST_PLUGINS, faulty, needs_mpi, needs_root, sh, toml_runs, wait_until

pytestmark = [needs_root, needs_mpi, pytest.mark.skipif(not shutil.which("slurmctld"), reason="needs Slurm")]

SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
ReturnToService=2
Prolog={folder}/prolog
NodeName=n1 NodeAddr=127.0.0.1 Port=17001 CPUs=2 RealMemory=4000
NodeName=n2 NodeAddr=127.0.0.1 Port=17002 CPUs=2 RealMemory=4000
PartitionName=all Nodes=ALL Default=YES
"""


class Slurm:
    def __init__(self, folder, namespace):
        self.folder = folder
        self.inside = ["ip", "netns", "exec", namespace]
        self.env = {
            **os.environ,
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}",
        }
        self.env["HOPSCOPE_SITE"] = str(folder / "site.toml")

    def __call__(self, *command):
        done = subprocess.run(
            [*self.inside, *map(str, command)],
            env=self.env,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        print(done.stdout, done.stderr)
        return done

    def write(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)
        return self.folder / name

    def states(self):
        return self("sinfo", "-h", "-N", "-o", "%T").stdout.split()

    def result(self, pattern):
        return json.loads(next(self.folder.glob(pattern)).read_text())


@pytest.fixture(scope="module")
def slurm():
    namespace = f"hopscope-slurm{os.getpid()}"
    daemons = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        made = Slurm(folder, namespace)
        sh("ip", "netns", "add", namespace)
        try:
            made("ip", "link", "set", "lo", "up")
            # Slurm's name look-ups find nothing unless some address is not 127.0.0.1.
            made("ip", "addr", "add", "127.0.0.2/8", "dev", "lo")
            made.write("slurm.conf", SLURM_CONF.format(folder=folder, host=os.uname().nodename.split(".")[0]))
            # No plugin here uses cgroups, but slurmd would look for the machine's if none were named.
            made.write("cgroup.conf", "CgroupPlugin=cgroup/v1\n")
            made.write("prolog", "#!/bin/sh\n")
            made.write(
                "site.toml", f'plugin_dirs = ["{TEST_PLUGINS}"]\n[launcher]\nkind = "srun"\nargs = ["--mpi=pmi2"]\n'
            )
            for node in ("n1", "n2"):
                (folder / f"spool-{node}").mkdir()
            sh("mungekey", "-c", "-k", folder / "key")
            files = [f"--{what}-file={folder}/munge.{what}" for what in ("pid", "log", "seed")]
            commands = [
                ["munged", "-F", "-f", f"--key-file={folder}/key", f"--socket={folder}/munge.socket", *files],
                ["slurmctld", "-D"],
            ]
            start = "hostname {0}; exec slurmd -D -N {0}"
            commands += [["unshare", "--uts", "sh", "-c", start.format(node)] for node in ("n1", "n2")]
            for command in commands:
                daemons.append(subprocess.Popen([*made.inside, *command], env=made.env))
                wait_until((folder / "munge.socket").exists)
            wait_until(lambda: made.states() == ["idle", "idle"], 60)
            yield made
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()
            sh("ip", "netns", "delete", namespace)


def test_the_batch_script_uses_the_allocation(slurm):
    net = {"plugin": "mpi_net", "env": {"UCX_TLS": "tcp,self"}, "params": {"tests": "all_pairs"}}
    config = slurm.write("fleet.toml", toml_runs(faulty(), net))
    assert slurm("sbatch", "--wait", "--nodes=2", ROOT / "configs/slurm/acceptance.sbatch", config).returncode == 0
    fleet, links = slurm.result("hopscope-*.json")["runs"]
    assert {m["at"]["host"] for m in fleet["measurements"]} == {"n1", "n2"}
    assert {(m["at"]["src"], m["at"]["dst"]) for m in links["measurements"]} == {("n1", "n2"), ("n2", "n1")}


@pytest.mark.parametrize(("shape", "cpus"), [(["-n1", "-c1"], 1), (["-n1", "-c2"], 2), (["-n2"], 2)])
def test_it_keeps_to_the_jobs_cpus(slurm, shape, cpus):
    stream = {"plugin": "stream", "params": {"tests": "read", "array_size": "1MiB"}}
    config = slurm.write("cpus.toml", toml_runs(stream, {"plugin": "mpi_shm", "params": {"sizes": 8}}))
    slurm("salloc", "-N1", *shape, "hopscope", "run", config, "-o", "cpus.json")
    result = slurm.result("cpus.json")
    assert [run["status"] for run in result["runs"]] == ["ok", "ok"]
    assert result["runs"][0]["measurements"][0]["at"]["threads"] == cpus
    assert any(finding["id"] == "ranks.share_core" for finding in result["findings"]) == (cpus == 1)


def test_one_task_may_run_it_and_several_are_refused(slurm):
    config = slurm.write("one.toml", toml_runs(faulty()))
    assert slurm("srun", "-N1", "-n1", "hopscope", "run", config).returncode == 0
    several = slurm("srun", "-N2", "hopscope", "run", config)
    assert several.returncode == 2
    assert "salloc -N2 hopscope run" in several.stderr


def test_without_pmi_the_error_says_what_srun_needs(slurm):
    site = slurm.write("plain.toml", f'plugin_dirs = ["{TEST_PLUGINS}"]\n')
    done = slurm(
        "salloc", "-N2", "hopscope", "run", slurm.write("mpi.toml", toml_runs({"plugin": "barrier"})), "--site", site
    )
    assert "--mpi=pmi2" in done.stdout


def test_the_prolog_drains_for_a_fault_and_not_for_a_typo(slurm):
    config = slurm.folder / "health.toml"
    prolog = (ROOT / "configs/slurm/prolog.sh").read_text().replace("/usr/local/bin/hopscope", str(PROGRAM))
    slurm.write(
        "prolog",
        prolog.replace("/etc/hopscope/health.toml", str(config)).replace(
            "logger -t hopscope --", f"echo >>{slurm.folder}/log"
        ),
    )
    healthy = (ROOT / "configs/health.toml").read_text()
    for text in (healthy, healthy.replace("plugin =", "plugn =")):
        config.write_text(text)
        assert slurm("srun", "-w", "n1", "true").returncode == 0
    (complaint,) = (slurm.folder / "log").read_text().splitlines()
    assert "did you mean 'plugin'" in complaint
    config.write_text(healthy.replace('stores = "streaming"', 'stores = "streaming"\n[[run.expect]]\nmin = "900TB/s"'))
    slurm("sbatch", "--no-requeue", "-w", "n1", "--wrap", "true")
    wait_until(lambda: slurm.states()[0].startswith("drain"), 60)
    assert "is below the limit" in (slurm.folder / "log").read_text()
