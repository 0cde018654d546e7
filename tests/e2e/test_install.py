"""The packages, and a build from a clone, used by an ordinary user outside the checkout."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from support import BUILD, ROOT, Hopscope, needs_mpi, sh

AS_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []


@pytest.fixture
def folder():
    """Unlike pytest's own, one that another user can reach."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        (Path(name) / "home").mkdir()
        (Path(name) / "home").chmod(0o777)
        yield Path(name)


def main_job(folder, prefix, *arguments):
    installed = Hopscope(folder / "home", prefix / "bin/hopscope")
    config = prefix / "share/hopscope/configs/quick.toml"
    ran = installed(
        "run", config, "-o", installed.output, *arguments, prefix=AS_USER, env={"HOME": str(folder / "home")}
    )
    assert ran.status == 0
    assert ran.figures("memory", "triad")
    return ran


def test_the_tarball(folder):
    sh("cpack", "-G", "TGZ", "-B", folder, cwd=BUILD)
    sh("tar", "-xf", *folder.glob("*.tar.gz"), cwd=folder)
    (prefix,) = (path for path in folder.glob("hopscope-*") if path.is_dir())
    # A node without MPI has the same tree, less the libraries.
    for plugin in prefix.glob("lib/hopscope/plugins/mpi/*/mpi_shm.so"):
        plugin.write_bytes(plugin.read_bytes().replace(b"libmpi", b"libmp_"))
    if any(prefix.glob("lib/hopscope/plugins/mpi/*/mpi_shm.so")):
        assert "needs the library libmp_" in main_job(folder, prefix).run("messages")["reason"]


@needs_mpi
@pytest.mark.skipif(
    not shutil.which("dpkg-shlibdeps") or (BUILD / "deps/conda").exists(), reason="needs Debian's libraries"
)
def test_the_debian_packages(folder):
    sh("cpack", "-G", "DEB", "-B", folder, cwd=BUILD)
    (core,) = folder.glob("hopscope_*.deb")
    depends = sh("dpkg-deb", "--field", core, "Depends")
    assert "libhwloc" in depends
    assert "mpi" not in depends
    for package in folder.glob("*.deb"):
        sh("dpkg-deb", "--extract", package, folder / "root")
    assert main_job(folder, folder / "root/usr").figures("messages")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_plain_cmake_from_a_git_url_without_mpi_or_cuda(folder):
    sh("git", "clone", "-q", ROOT.as_uri(), folder / "source")
    options = ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON", "-DHOPSCOPE_CUDA=OFF"]
    said = sh("cmake", "-S", folder / "source", "-B", folder / "build", *options)
    assert "leaving out mpi_shm, mpi_net and gatherv: no MPI was found" in said
    assert "leaving out cuda_p2p: HOPSCOPE_CUDA is off" in said
    sh("cmake", "--build", folder / "build", "--parallel", len(os.sched_getaffinity(0)))
    sh("cmake", "--install", folder / "build", "--prefix", folder / "prefix")
    for name in ("source", "build"):
        shutil.rmtree(folder / name)
    assert "did not build" in main_job(folder, folder / "prefix").text
