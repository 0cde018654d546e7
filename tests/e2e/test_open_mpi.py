"""Open MPI 5, as a second MPI in one install. tests/slow has the other MPIs."""

import functools
import shutil

import pytest
from namespaces import Cluster
from stacks import LARGE_NODE, OPEN_MPI_5, PREFIX, check_shipped
from support import ROOT, Hopscope, faulty, needs_mpi, needs_two_cpus, sh

pytestmark = [needs_mpi, needs_two_cpus]
SMALL = {"plugin": "mpi_shm", "params": {"tests": "pingpong", "sizes": 8}}


@pytest.fixture
def hopscope(tmp_path):
    return OPEN_MPI_5.hopscope(tmp_path)


def test_the_shipped_descriptions_on_a_large_node(hopscope):
    results = check_shipped(functools.partial(hopscope.run, env=LARGE_NODE), OPEN_MPI_5)
    assert results["quick"].figures("memory", "triad", threads=128)
    assert "128 cores, 8 NUMA nodes (a made-up topology" in results["quick"].text
    assert {m["at"]["pairs"] for m in results["slow-shm"].figures(test="multi_pair")} == {1, 2, 4}


def test_a_run_takes_the_mpi_that_is_loaded_and_compare_tells_them_apart(hopscope):
    unloaded = Hopscope(hopscope.folder, hopscope.program)
    own = unloaded.run({**SMALL, "launches": 3})
    unloaded.keep("own.json")
    ran = hopscope.run({**SMALL, "launches": 3})
    assert own.run()["settings"]["mpi"] != ran.run()["settings"]["mpi"]
    assert "mpi_shm for openmpi-5" in ran.out
    assert "ready, for openmpi-5" in hopscope("plugins").out
    compared = hopscope("compare", "own.json", hopscope.output).text
    assert f"MPI library: {own.facts('mpi')[0]['library']} -> Open MPI v5" in compared
    assert "pingpong" in compared


def test_the_sites_launcher_chooses_its_own_mpi(hopscope):
    site = hopscope.write("site.toml", f'[launcher]\nkind = "mpiexec"\ncommand = "{OPEN_MPI_5.prefix}/bin/mpiexec"\n')
    ran = Hopscope(hopscope.folder, hopscope.program).run(SMALL, args=["--site", site])
    assert ran.facts("mpi")[0]["library"].startswith("Open MPI v5")


def test_with_no_variant_that_fits_the_error_says_how_to_add_one(hopscope):
    other = hopscope.script("bin/mpiexec", "#!/bin/sh\nexit 1\n")
    ran = hopscope.run(SMALL, faulty(), env={"PATH": f"{other.parent}:{hopscope.env['PATH']}"})
    assert (ran.status, ran.run("mpi_shm")["status"], ran.run("faulty")["status"]) == (3, "failed", "ok")
    for part in ("openmpi-5", str(other), "./bootstrap build"):
        assert part in ran.run("mpi_shm")["reason"]
    assert "no MPI is loaded" in hopscope.run(SMALL, env={"PATH": "/nowhere"}).run()["reason"]


def test_a_lone_variant_needs_no_module(hopscope):
    prefix = shutil.copytree(PREFIX, hopscope.folder / "prefix")
    for variant in prefix.glob("lib/hopscope/plugins/mpi/*"):
        if OPEN_MPI_5.variant not in (variant / "mpi.json").read_text():
            shutil.rmtree(variant)
    unloaded = Hopscope(hopscope.folder, prefix / "bin/hopscope", {"PATH": "/nowhere"})
    assert unloaded.run(SMALL).figures()
    site = hopscope.write("site.toml", '[launcher]\nkind = "mpiexec"\ncommand = "mpirun"\n')
    assert unloaded.run(SMALL, args=["--site", site]).figures()


def test_a_vendors_plugin_gets_a_variant_too(hopscope):
    source = hopscope.write(
        "source/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.23)\nproject(acme CXX)\nfind_package(hopscope REQUIRED)\n"
        f"find_package(MPI REQUIRED)\nhopscope_add_plugin(barrier {ROOT}/sdk/examples/barrier/barrier.cpp MPI)\n",
    ).parent
    build = hopscope.folder / "build"
    sh("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={PREFIX}", env={**hopscope.env, "OMPI_CXX": "g++"})
    sh("cmake", "--build", build)
    sh("cmake", "--install", build, "--prefix", hopscope.folder / "acme")
    ran = hopscope.run({"plugin": "barrier"}, args=["--plugin-dir", hopscope.folder / "acme/lib/hopscope/plugins"])
    assert (ran.status, ran.run()["settings"]["mpi"][:9]) == (0, "openmpi-5")


def test_the_prolog_passes(hopscope):
    prolog = (ROOT / "configs/slurm/prolog.sh").read_text()
    prolog = prolog.replace("/usr/local/bin/hopscope", str(hopscope.program))
    prolog = prolog.replace("/etc/hopscope/health.toml", "health")
    prolog = prolog.replace("PATH=/usr/local/bin", f"PATH={OPEN_MPI_5.prefix}/bin").replace("logger", "echo")
    job = {"SLURM_JOBID": "7", "SLURM_JOB_ID": "7", "SLURM_NODELIST": "n[1-4]", "SLURM_SCRIPT_CONTEXT": "prolog_slurmd"}
    assert sh(hopscope.script("prolog", prolog), env=job) == ""


def test_mistakes_are_named(hopscope):
    assert "MPI_ERR_RANK: invalid rank" in hopscope.run(faulty("mpi_error", "faulty_mpi")).run()["reason"]
    assert "the fabric is on fire" in hopscope.run(faulty("abort", "faulty_mpi", {"rank": 1})).run()["reason"]
    site = hopscope.write("site.toml", '[launcher]\nkind = "mpiexec"\nargs = ["--no-such-option"]\n')
    assert "--no-such-option" in hopscope.run(SMALL, args=["--site", site]).run()["reason"]


def test_remote_ranks_get_the_exported_settings_and_four_rails_are_seen(hopscope):
    with Cluster(hopscope, 2) as cluster:
        for rail in (1, 2, 3):
            cluster.add_rail(rail)
        hopscope.write("profile", "MALLOC_ARENA_MAX=1")
        exported = {"MALLOC_ARENA_MAX": "3", "UCX_LOG_LEVEL": "error"}
        run = {"plugin": "mpi_net", "env": {"UCX_LOG_LEVEL": "warn"}, "params": {"tests": "all_pairs"}}
        ran = cluster.run(run, env=exported)
    assert (ran.run()["hosts"], ran.facts("environment")) == (["n1", "n2"], [])
    assert {"MALLOC_ARENA_MAX": "3", "UCX_LOG_LEVEL": "warn"}.items() <= ran.run()["environment"].items()
    assert [fact["interface"] for fact in ran.facts("transport")] == ["eth0+eth1+eth2+eth3"] * 2
