"""A build for aarch64 against Debian's packages, run under qemu-user."""

import os
import shutil

import pytest
from support import BUILD, ROOT, Hopscope, sh

FOLDER = BUILD / "aarch64"
SYSROOT = FOLDER / "sysroot"
QEMU = ["qemu-aarch64", "-L", str(SYSROOT)]
PACKAGES = """libboost-program-options-dev libboost-filesystem-dev libhwloc-dev libhwy-dev libfmt-dev
    nlohmann-json3-dev libsimdjson-dev libtomlplusplus-dev libsodium-dev libgtest-dev"""

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("aarch64-linux-gnu-g++", "qemu-aarch64", "apt-get"))),
    reason="needs the cross compiler, qemu-user and apt",
)


def unpack_debians_packages():
    """With lists of its own, so that this machine's apt learns of no other architecture."""
    apt = FOLDER / "apt"
    for name in ("lists/partial", "archives/partial"):
        (apt / name).mkdir(parents=True, exist_ok=True)
    (apt / "status").touch()
    settings = ["APT::Architecture=arm64", "APT::Architectures=arm64", "APT::Sandbox::User=root"]
    settings += [f"Dir::State::Lists={apt}/lists", f"Dir::State::status={apt}/status", f"Dir::Cache={apt}"]
    apt_get = ["apt-get", "-qq", *(word for setting in settings for word in ("-o", setting))]
    sh(*apt_get, "update")
    sh(*apt_get, "install", "--download-only", "--no-install-recommends", *PACKAGES.split())
    for package in apt.glob("archives/*.deb"):
        sh("dpkg-deb", "--extract", package, SYSROOT)
    for link in [path for path in SYSROOT.rglob("*") if path.is_symlink() and path.readlink().is_absolute()]:
        target = SYSROOT / link.readlink().relative_to("/")
        link.unlink()
        link.symlink_to(target)
    (SYSROOT / "whole").touch()


@pytest.fixture(scope="module")
def build():
    if not (SYSROOT / "whole").exists():
        unpack_debians_packages()
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
        "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
        "CMAKE_SYSROOT": SYSROOT,
        "CMAKE_CROSSCOMPILING_EMULATOR": ";".join(QEMU),
        "HOPSCOPE_MPI": "OFF",
        "HOPSCOPE_CUDA": "OFF",
        "HOPSCOPE_TESTS": "ON",
        "HOPSCOPE_WERROR": "ON",
    }
    env = {
        **os.environ,
        "PKG_CONFIG_SYSROOT_DIR": str(SYSROOT),
        "PKG_CONFIG_LIBDIR": f"{SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig",
    }
    options = [f"-D{name}={value}" for name, value in settings.items()]
    sh("cmake", "-S", ROOT, "-B", FOLDER / "build", "-GNinja", *options, env=env)
    sh("cmake", "--build", FOLDER / "build", env=env)
    return FOLDER / "build"


def test_the_unit_tests(build):
    assert "PASSED" in sh(*QEMU, build / "tests/unit-tests")


@pytest.mark.parametrize("cpu", ["neoverse-n1", "a64fx"])
def test_stream(build, tmp_path, cpu):
    # In namespaces of its own, the kernel can be told to start Arm programs through QEMU without that
    # changing anything for the rest of the machine.
    magic = r"\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00"
    mask = r"\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff"
    register = f"""mount -t binfmt_misc none {tmp_path}/binfmt || exit 77
        printf %s ':arm:M::{magic}:{mask}:{shutil.which("qemu-aarch64")}:' >{tmp_path}/binfmt/register && exec "$@"
    """
    (tmp_path / "binfmt").mkdir()
    hopscope = Hopscope(tmp_path, build / "bin/hopscope", {"QEMU_LD_PREFIX": str(SYSROOT), "QEMU_CPU": cpu}, tmp_path)
    run = {"plugin": "stream", "min_samples": 1, "params": {"array_size": "1MiB"}}
    ran = hopscope.run(run, prefix=["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", register, "sh"])
    if ran.status == 77:
        pytest.skip("needs binfmt_misc in a user namespace, which Linux has from 6.7 on")
    assert (ran.status, len(ran.figures()), ran.facts("corruption")) == (0, 12, [])
    assert ran.result["hosts"][0]["architecture"] == "aarch64"
    assert ran.facts("vectors")[0]["instruction_set"].startswith(("NEON", "SVE"))
