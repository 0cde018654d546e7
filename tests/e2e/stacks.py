"""Other MPIs than the build's own, from conda-forge, and one install of hopscope that has a variant for each.
What is downloaded and built stays in the build folder for the next run."""

import functools
import os
import shutil
from dataclasses import dataclass

import pytest
from support import BUILD, ROOT, Hopscope, sh

FOLDER = BUILD / "stacks"
PREFIX = FOLDER / "prefix"
TEST_PLUGINS = FOLDER / "build/tests/plugins"

# Two sockets of four NUMA nodes of 16 cores, with two threads each. Binding does nothing on it.
LARGE_NODE = {"HWLOC_SYNTHETIC": "pack:2 numa:4 l3:1 l2:16 l1d:1 core:1 pu:2(indexes=2*128:1*2)"}

INTEL_WRAPPER = """#!/bin/sh
flags="-I{0}/include -L{0}/lib -Wl,-rpath,{0}/lib -lmpi"
[ "$1" = -show ] && exec echo g++ $flags
exec g++ "$@" $flags
"""


@dataclass(frozen=True)
class Stack:
    name: str
    package: str
    variant: str  # how its name starts
    library: str  # how MPI_Get_library_version starts

    def __str__(self):
        return self.name

    @property
    def prefix(self):
        return FOLDER / self.name

    @property
    def env(self):
        """What its module would set."""
        loaded = {"PATH": f"{self.prefix}/bin:{os.environ['PATH']}"}
        if self is INTEL_MPI:
            loaded |= {"I_MPI_ROOT": str(self.prefix), "FI_PROVIDER_PATH": f"{self.prefix}/lib"}
        return loaded

    def download(self):
        if (self.prefix / "bin/mpicxx").exists():
            return
        if not shutil.which("micromamba"):
            pytest.skip("needs micromamba")
        sh("micromamba", "create", "-qy", "-p", self.prefix, "--override-channels", "-c", "conda-forge", self.package)
        if self is INTEL_MPI:
            # conda-forge has only its run-time part. Its binary interface is MPICH's.
            MPICH_5.download()
            for header in MPICH_5.prefix.glob("include/mpi*.h"):
                (self.prefix / "include").mkdir(exist_ok=True)
                shutil.copy(header, self.prefix / "include")
            (self.prefix / "bin/mpicxx").write_text(INTEL_WRAPPER.format(self.prefix))
            (self.prefix / "bin/mpicxx").chmod(0o755)

    def hopscope(self, folder):
        """The install, with this MPI loaded."""
        add_variant(self)
        return Hopscope(folder, PREFIX / "bin/hopscope", self.env, TEST_PLUGINS)


OPEN_MPI_5 = Stack("openmpi5", "openmpi=5", "openmpi-5", "Open MPI v5")
OPEN_MPI_4 = Stack("openmpi4", "openmpi=4", "openmpi-4", "Open MPI v4")
MPICH_5 = Stack("mpich5", "mpich=5", "mpich-5", "MPICH Version: 5")
MVAPICH = Stack("mvapich", "mvapich=4", "mvapich-4", "MVAPICH Version: 4")
INTEL_MPI = Stack("intel", "impi_rt", "intelmpi-2021", "Intel(R) MPI Library 2021")
STACKS = [OPEN_MPI_5, OPEN_MPI_4, MPICH_5, MVAPICH, INTEL_MPI]


def check_shipped(run, stack, *, spans_hosts=False):
    """Calls `run` with each of the descriptions that must work on every stack. `stack` is None for the
    build's own MPI. Warnings may come, since namespaces and emulated cores share two real ones."""
    quickly = ["--set", "*.point_budget=5ms", "--set", "*.min_samples=1"]
    results = {}
    for name in ("quick", "slow-shm", "network", "gatherv-scaling", "health"):
        ran = results[name] = run(ROOT / f"configs/{name}.toml", args=quickly)
        print(f"{name} took {ran.seconds:.1f} s")
        assert ran.status == 0, name
        for done in ran.result["runs"]:
            may_skip = done["plugin"] == "cuda_p2p" or (done["name"] == "links" and not spans_hosts)
            assert may_skip or (done["status"] == "ok" and done["measurements"]), (name, done["name"])
            if stack and done["plugin"].startswith(("mpi_", "gatherv")):
                assert done["settings"]["mpi"].startswith(stack.variant)
                assert ran.facts("mpi", done["name"])[0]["library"].startswith(stack.library)
    path = "net" if spans_hosts else "loopback"
    assert len(results["network"].figures("pair", path=path)) == 47
    return results


@functools.cache
def install():
    shutil.rmtree(PREFIX, ignore_errors=True)
    sh("cmake", "--install", BUILD, "--prefix", PREFIX)


@functools.cache
def add_variant(stack):
    """Builds under this MPI as ./bootstrap would, but only what depends on it."""
    install()
    stack.download()
    # conda-forge's wrappers would call conda-forge's compiler.
    env = {**os.environ, **stack.env, "OMPI_CXX": "g++", "MPICH_CXX": "g++"}
    build = FOLDER / "build"
    options = ["-DHOPSCOPE_CUDA=OFF", "-DHOPSCOPE_TESTS=ON", f"-DMPI_CXX_COMPILER={stack.prefix}/bin/mpicxx"]
    (build / "CMakeCache.txt").unlink(missing_ok=True)
    shutil.rmtree(build / "lib", ignore_errors=True)
    sh("cmake", "-S", ROOT, "-B", build, "-GNinja", *options, env=env)
    sh("cmake", "--build", build, "--target", "mpi_shm", "mpi_net", "gatherv", "faulty_mpi", "faulty", env=env)
    sh("cmake", "--install", build, "--component", "mpi", "--prefix", PREFIX)
