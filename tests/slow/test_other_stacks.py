"""./bootstrap without root, from conda-forge, and with the MPI that a user has loaded."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT, Hopscope, sh

pytestmark = pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
# Open MPI refuses root, which CI often is.
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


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


def bootstrap_and_measure(tmp_path, path, library):
    env = {
        **AS_ROOT,
        "PATH": path,
        "HOPSCOPE_BUILD": str(tmp_path / "build"),
        "HOPSCOPE_CMAKE_ARGS": "-DHOPSCOPE_CUDA=OFF",
    }
    done = subprocess.run(
        [ROOT / "bootstrap", "run"], env={**os.environ, **env}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "installing environment.yml" in done.stderr
    hopscope = Hopscope(tmp_path, tmp_path / "build/bin/hopscope")
    for plugin in ("mpi_shm", "mpi_net", "gatherv"):
        checked = hopscope("plugins", "--check", tmp_path / f"build/lib/hopscope/plugins/{plugin}.so", env=env)
        assert checked.status == 0
        assert "NOT run" not in checked.text
        config = hopscope.write("run.toml", f'[[run]]\nplugin = "{plugin}"\n')
        ran = hopscope("run", config, "-o", hopscope.output, env=env)
        assert (ran.status, ran.run()["status"]) == (0, "ok")
        assert library in ran.facts("mpi")[0]["library"]
    return hopscope, env, done.stderr


def test_conda_brings_everything(tmp_path):
    _, _, said = bootstrap_and_measure(tmp_path, bare_path(tmp_path / "bin"), "MPICH Version: 5")
    assert f"MPI: {tmp_path}/build/deps/conda/bin/mpicxx" in said


def test_a_loaded_open_mpi_4_is_preferred(tmp_path):
    mpi = tmp_path / "openmpi"
    sh("micromamba", "create", "-q", "-y", "-p", mpi, "-c", "conda-forge", "openmpi=4")
    os.environ["OMPI_CXX"] = "g++"  # its wrapper would call conda's compiler
    hopscope, env, said = bootstrap_and_measure(tmp_path, f"{mpi}/bin:{bare_path(tmp_path / 'bin')}", "Open MPI v4")
    assert f"MPI: {mpi}/bin/mpicxx" in said

    # Version 4 has no large-count calls.
    config = hopscope.write(
        "run.toml",
        '[[run]]\nplugin = "mpi_shm"\nmin_samples = 1\nparams = { tests = "pingpong", sizes = 2147487747 }\n',
    )
    assert hopscope("run", config, "-o", hopscope.output, env=env).figures()
    if shutil.which("mpiexec.mpich"):
        site = hopscope.write(
            "site.toml", f'[launcher]\nkind = "mpiexec"\ncommand = "{shutil.which("mpiexec.mpich")}"\n'
        )
        assert "the launcher belongs to another MPI" in hopscope("run", config, "--site", site, env=env).text
