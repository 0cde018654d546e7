"""./bootstrap without root, from conda-forge, and with the MPI that a user has loaded."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from stacks import OPEN_MPI_4, OPEN_MPI_5
from support import ROOT, Hopscope, sh, toml_runs

pytestmark = pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")


def bare_path(folder):
    """The system's programs, as on a cluster without apt, MPI or CUDA."""
    folder.mkdir()
    for program in [*Path("/usr/bin").iterdir(), Path(shutil.which("micromamba"))]:
        if (
            not program.name.startswith(("mpi", "hydra", "dpkg", "apt", "nvcc"))
            and not (folder / program.name).exists()
        ):
            (folder / program.name).symlink_to(program)
    return str(folder)


def bootstrap(tmp_path, path):
    """Returns the program, with that PATH, and what ./bootstrap said."""
    env = {"PATH": path, "HOPSCOPE_BUILD": str(tmp_path / "build"), "HOPSCOPE_CMAKE_ARGS": "-DHOPSCOPE_CUDA=OFF"}
    # conda-forge's wrapper would call conda-forge's compiler.
    everything = {**os.environ, **env, "OMPI_CXX": "g++"}
    done = subprocess.run([ROOT / "bootstrap", "run"], env=everything, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return Hopscope(tmp_path, tmp_path / "build/bin/hopscope", env), done.stderr


def libraries_of_the_plugins(hopscope):
    config = hopscope.write("run.toml", toml_runs(*({"plugin": name} for name in ("mpi_shm", "mpi_net", "gatherv"))))
    ran = hopscope("run", config, "-o", hopscope.output)
    assert [run["status"] for run in ran.result["runs"]] == ["ok"] * 3
    return {ran.facts("mpi", run["name"])[0]["library"][:11] for run in ran.result["runs"]}


def test_conda_brings_everything(tmp_path):
    hopscope, said = bootstrap(tmp_path, bare_path(tmp_path / "bin"))
    assert f"MPI: {tmp_path}/build/deps/conda/bin/mpicxx" in said
    assert libraries_of_the_plugins(hopscope) == {"MPICH Versi"}


def test_building_under_each_loaded_mpi_adds_it_to_one_install(tmp_path):
    bare = bare_path(tmp_path / "bin")
    for stack in (OPEN_MPI_4, OPEN_MPI_5):
        stack.download()
        _, said = bootstrap(tmp_path, f"{stack.prefix}/bin:{bare}")
        assert f"MPI: {stack.prefix}/bin/mpicxx" in said
    assert "installing environment.yml" not in said
    sh("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "prefix")
    for stack in (OPEN_MPI_4, OPEN_MPI_5):
        installed = Hopscope(tmp_path, tmp_path / "prefix/bin/hopscope", {"PATH": f"{stack.prefix}/bin:{bare}"})
        assert libraries_of_the_plugins(installed) == {stack.library}
