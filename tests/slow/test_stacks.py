"""Each MPI under each launcher, from one install."""

import functools
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from namespaces import Cluster
from stacks import INTEL_MPI, LARGE_NODE, MPICH_5, MVAPICH, OPEN_MPI_4, OPEN_MPI_5, PREFIX, STACKS, check_shipped
from support import (
    PLUGINS,
    Hopscope,
    faulty,
    needs_mpi,
    needs_root,
    needs_two_cpus,
    read_if_alive,
    wait_until,
    workers_left,
)

pytestmark = [needs_root, needs_mpi, needs_two_cpus]
on_every_stack = pytest.mark.parametrize("stack", [pytest.param(None, id="own"), *STACKS], ids=str)
SMALL = {"plugin": "mpi_shm", "params": {"tests": "pingpong", "sizes": 8}}
KEY = rb"OMPI_HOPSCOPE_KEY=(\w+)"


def loaded(stack, folder):
    return stack.hopscope(folder) if stack else Hopscope(folder)


@on_every_stack
def test_on_one_host(stack, tmp_path):
    results = check_shipped(loaded(stack, tmp_path).run, stack)
    assert results["network"].facts("transport")[0]["interface"] == "lo"
    assert results["quick"].facts("transport", "messages")[0]["protocol"] == "unseen"
    assert len(set(results["quick"].facts("binding", "messages")[0]["cpus_by_rank"].split())) == 2


@on_every_stack
def test_on_a_large_node(stack, tmp_path):
    results = check_shipped(functools.partial(loaded(stack, tmp_path).run, env=LARGE_NODE), stack)
    assert results["quick"].figures("memory", "triad", threads=128)
    assert results["slow-shm"].figures(test="multi_pair", pairs=4)


@on_every_stack
def test_under_mpiexec_on_several_hosts(stack, tmp_path):
    with Cluster(loaded(stack, tmp_path), 2) as cluster:
        results = check_shipped(cluster.run, stack, spans_hosts=True)
        assert {fact["interface"] for fact in results["network"].facts("transport")} == {"eth0"}
        # The launcher has bound nothing, and the launcher's own variables set no host apart.
        assert len({host["cpus_allowed"] for host in results["quick"].result["hosts"]}) == 1
        assert results["quick"].figures("memory", "triad")[0]["at"]["threads"] > 1
        assert results["network"].facts("environment") == []


@on_every_stack
def test_ranks_are_placed_in_order_and_a_host_that_is_down_is_named(stack, tmp_path):
    with Cluster(loaded(stack, tmp_path), 4) as cluster:
        cluster.hopscope.write("down-n2", "")
        ran = cluster.run(faulty("throw", "faulty_mpi", {"rank": 4}, ranks=5, startup_timeout="20s", min_samples=1))
    assert ran.findings("endpoint.unreachable")[0]["at"]["hosts"] == ["n2"]
    assert ran.run()["reason"] == "n4: spin: told to throw"


@on_every_stack
def test_the_key_is_on_no_command_line(stack, tmp_path):
    def keys_and_command_lines():
        wait_until(lambda: sum(b"-worker\0probe" in command for command in workers_left()) == 2, 60)
        keys = {key for path in Path("/proc").glob("[0-9]*/environ") for key in re.findall(KEY, read_if_alive(path))}
        return keys, b" ".join(map(read_if_alive, Path("/proc").glob("[0-9]*/cmdline")))

    with Cluster(loaded(stack, tmp_path), 2) as cluster, ThreadPoolExecutor() as pool:
        seen = pool.submit(keys_and_command_lines)
        cluster.run(faulty("hang", "faulty_mpi", timeout="2s"))
    (key,), command_lines = seen.result()
    assert key not in command_lines


@on_every_stack
def test_under_srun(stack, tmp_path, slurm):
    # On UCX, MPICH 5 sends whatever follows its address in memory too, which at times is more than Slurm takes.
    env = {"MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp"} if stack is MPICH_5 else {}
    results = check_shipped(functools.partial(slurm.run, loaded(stack, tmp_path), env=env), stack, spans_hosts=True)
    assert {fact["interface"] for fact in results["network"].facts("transport")} == {"eth0"}


@on_every_stack
def test_under_mpiexec_in_an_allocation(stack, tmp_path, slurm):
    run = {"plugin": "gatherv", "ranks": [2, 6], "min_samples": 1, "params": {"tests": "gather", "sizes": 8}}
    ran = slurm.run(loaded(stack, tmp_path), run, SMALL, args=["--launcher", "mpiexec"])
    assert [(run["status"], run["hosts"]) for run in ran.result["runs"]] == [("ok", ["n1", "n2"])] * 2


@on_every_stack
def test_health_passes_with_a_prologs_variables(stack, tmp_path):
    hopscope = loaded(stack, tmp_path)
    job = {"SLURM_JOBID": "7", "SLURM_JOB_ID": "7", "SLURM_NODELIST": "n[1-4]", "SLURM_SCRIPT_CONTEXT": "prolog_slurmd"}
    hopscope.env = {"PATH": "/usr/bin", **(stack.env if stack else {}), **job}
    ran = hopscope("run", "health", "--launcher", "local", "-o", hopscope.output)
    assert (ran.status, ran.run("shm")["status"]) == (0, "ok")


@on_every_stack
@pytest.mark.parametrize(("fault", "said"), [("abort", "the fabric is on fire"), ("mpi_error", "invalid rank")])
def test_the_reason_arrives(stack, tmp_path, fault, said):
    ran = loaded(stack, tmp_path).run(*(faulty(fault, "faulty_mpi", {"rank": 1}, name=f"run{i}") for i in range(3)))
    for run in ran.result["runs"]:
        assert "rank 1" in run["reason"]
        assert said in run["reason"].lower()


@pytest.mark.parametrize(
    ("stack", "plugin", "variable"),
    [
        (OPEN_MPI_4, "mpi_shm", "OMPI_MCA_btl_vader_eager_limit"),
        (OPEN_MPI_4, "mpi_net", "OMPI_MCA_btl_tcp_eager_limit"),
        (OPEN_MPI_5, "mpi_shm", "OMPI_MCA_btl_sm_eager_limit"),
        (OPEN_MPI_5, "mpi_net", "OMPI_MCA_btl_tcp_eager_limit"),
        (MPICH_5, "mpi_shm", "MPIR_CVAR_CH4_IPC_CMA_P2P_THRESHOLD"),
        (MVAPICH, "mpi_shm", "MVP_CH4_IPC_CMA_P2P_THRESHOLD"),
    ],
    ids=str,
)
def test_an_investigation_finds_the_setting_that_moves_the_eager_limit(stack, tmp_path, plugin, variable):
    # A low limit makes a step that shows on any machine.
    run = {"plugin": plugin, "env": {variable: 1024}, "params": {"tests": "pingpong", "sizes": "64B..8KiB"}}
    ran = stack.hopscope(tmp_path).run(run, args=["--investigate-budget", "200s"])
    trials = [done for done in ran.result["runs"] if done.get("experiment", {}).get("role") == "trial"]
    tried = next(done for done in trials if done["experiment"]["cause"] == "protocol_switch")
    assert variable in tried["experiment"]["change"]
    assert ran.facts("eager_limit", tried["name"])[0]["bytes"] > ran.facts("eager_limit")[0]["bytes"]


def test_an_investigation_resets_what_keeps_intel_mpi_off_shared_memory(tmp_path):
    env = {"I_MPI_FABRICS": "ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
    ran = INTEL_MPI.hopscope(tmp_path).run(SMALL, env=env, args=["--investigate"])
    (finding,) = ran.findings("transport.slow_path")
    assert finding["advice"].startswith("Set I_MPI_FABRICS=shm:ofi and unset FI_PROVIDER FI_TCP_IFACE: measured")


def test_a_module_with_the_same_binary_interface_needs_no_variant(tmp_path):
    MPICH_5.hopscope(tmp_path)
    INTEL_MPI.download()
    prefix = shutil.copytree(PREFIX, tmp_path / "prefix")
    for variant in prefix.glob("lib/hopscope/plugins/mpi/intelmpi-*"):
        shutil.rmtree(variant)
    hopscope = Hopscope(tmp_path, prefix / "bin/hopscope", INTEL_MPI.env, tmp_path)
    assert hopscope.run(SMALL).run()["status"] == "failed"
    ran = hopscope.run(SMALL, env={"LD_LIBRARY_PATH": f"{INTEL_MPI.prefix}/lib"})
    assert ran.facts("mpi")[0]["library"].startswith(INTEL_MPI.library)
    assert ran.run()["settings"]["mpi"].endswith(f"with the library in {INTEL_MPI.prefix}")


def test_open_mpi_4_sends_past_2_gib_without_large_count_calls(tmp_path):
    run = {"plugin": "mpi_shm", "min_samples": 1, "params": {"tests": "pingpong", "sizes": 2**31 + 4099}}
    assert OPEN_MPI_4.hopscope(tmp_path).run(run).figures()


def test_a_plugin_of_another_mpi_than_the_launchers_is_named(tmp_path):
    (library,) = PLUGINS.glob("mpi/*/mpi_shm.so")
    assert "the launcher belongs to another MPI" in OPEN_MPI_4.hopscope(tmp_path)("plugins", "--check", library).text
