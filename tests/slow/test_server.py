"""Two sockets, SMT, a NUMA node without CPUs and RDMA, on an emulated server."""

import functools
import shutil

import pytest
from server import running_server
from stacks import MPICH_5, MVAPICH, OPEN_MPI_5, PREFIX, check_shipped, install
from support import BUILD, Hopscope, needs_mpi, needs_root

pytestmark = [needs_root, needs_mpi]
# Without the last, UCX times out on Soft-RoCE.
RDMA = {"UCX_TLS": "rc,ud,self", "UCX_NET_DEVICES": "rxe0:1", "UCX_UD_VERBS_ETH_DGID_CHECK": "n"}
# The server plays two hosts, which share its RDMA device.
SSH = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1
shift
exec unshare --uts sh -c "hostname $host; $*"
"""
PINGPONG = {"plugin": "mpi_net", "min_samples": 3, "params": {"tests": "pingpong", "sizes": [8, "64KiB"]}}
NUMA_MATRIX = {"plugin": "stream", "min_samples": 1, "params": {"tests": "read", "numa_matrix": True}}


@pytest.fixture(scope="module")
def folder():
    with running_server() as shared:
        yield shared


@pytest.fixture
def hopscope(folder):
    install()
    return Hopscope(folder, PREFIX / "bin/hopscope")


def run_on_server(hopscope, *runs, prefix=(), **options):
    if not isinstance(runs[0], dict):
        runs = [hopscope.folder / shutil.copy(runs[0], hopscope.folder)]
    return hopscope.run(*runs, prefix=[hopscope.folder / "inside", *prefix], **options)


def run_on_two_hosts(hopscope, *runs, args=(), env=None):
    ssh = hopscope.script("bin/ssh", SSH)
    env = {**RDMA, "HYDRA_LAUNCHER_EXEC": str(ssh), "PATH": f"{ssh.parent}:{hopscope.env['PATH']}", **(env or {})}
    return run_on_server(hopscope, *runs, args=[*args, "--hosts", "n1,n2"], env=env)


def transports(ran):
    return {(fact["path"], fact["protocol"], fact.get("interface")) for fact in ran.facts("transport")}


def test_the_shipped_descriptions_over_rdma(hopscope):
    results = check_shipped(functools.partial(run_on_server, hopscope, env=RDMA), None)
    assert transports(results["network"]) == {("loopback", "rdma", "rxe0:1")}
    assert RDMA.items() <= results["network"].run()["environment"].items()
    (host,) = results["quick"].result["hosts"]
    assert (len(host["topology"]["packages"]), len(host["topology"]["cores"]), host["numa_nodes"]) == (2, 4, 3)
    assert results["quick"].figures("memory", "triad")[0]["details"]["cpus"] == "0,2,4,6"


def test_two_hosts_over_rdma(hopscope):
    ran = run_on_two_hosts(hopscope, {**PINGPONG, "params": {"tests": "all_pairs"}})
    assert (ran.status, len(ran.figures(load="concurrent"))) == (0, 3)
    assert transports(ran) == {("net", "rdma", "rxe0:1")}


def test_tcp_beside_an_rdma_device_is_a_finding(hopscope):
    ran = run_on_two_hosts(hopscope, PINGPONG, env={"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "v0"})
    assert "although rxe0:1 (rdma, 10 Gb/s) is up" in ran.findings("transport.slow_path")[0]["summary"]


@pytest.mark.parametrize("stack", [OPEN_MPI_5, MPICH_5, MVAPICH], ids=str)
def test_other_mpis_over_rdma(folder, stack):
    # Open MPI takes UCX by itself only for Mellanox's devices.
    ucx = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
    ran = run_on_server(stack.hopscope(folder), PINGPONG, env={**RDMA, **ucx})
    assert (ran.status, len(ran.figures()), transports(ran)) == (0, 2, {("loopback", "rdma", "rxe0:1")})


def test_ranks_are_bound_as_their_placement_says(hopscope):
    params = {"tests": "pingpong", "sizes": 8, "placement": ["same_core", "same_cache", "cross_socket"]}
    ran = run_on_server(hopscope, {"plugin": "mpi_shm", "params": params}, env={"UCX_TLS": "sm,self"})
    bound = {fact["placement"]: fact["cpus_by_rank"] for fact in ran.facts("binding") if "placement" in fact}
    assert bound == {"same_core": "0 1", "same_cache": "0 2", "cross_socket": "0 4"}


def test_the_numa_matrix_reaches_memory_without_cpus(hopscope):
    ran = run_on_server(hopscope, NUMA_MATRIX)
    assert [m["at"]["link_class"] for m in ran.figures(dst="numa0")] == ["local", "cross_socket", "memory_only"]
    assert {m["details"]["placed_by"] for m in ran.figures()} == {"mbind"}


def test_without_mbind_it_measures_what_first_touch_can_place(hopscope):
    ran = run_on_server(hopscope, NUMA_MATRIX, prefix=[BUILD / "tests/without-mbind"])
    assert (ran.status, {m["at"]["src"] for m in ran.figures()}) == (0, {"numa0", "numa1"})
    assert "placement is unverified" in ran.text
