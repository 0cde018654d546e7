"""An emulated server: two sockets of two cores of two threads, a third NUMA node without CPUs, and an RDMA
device. It shows behaviour, never speed. It has no network card, so nothing that it sends can leave it."""

import contextlib
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import BUILD, sh, wait_until

KERNEL = BUILD / "deps/kernel"
MODULES = ["virtio_pci", "9pnet_virtio", "9p", "veth", "crc32_generic", "ib_uverbs", "rdma_ucm", "rdma_rxe"]

INIT = """#!/boot/busybox sh
b=/boot/busybox
$b mount -t proc proc /proc; $b mount -t sysfs sys /sys; $b mount -t devtmpfs dev /dev
$b mkdir /dev/shm; $b mount -t tmpfs shm /dev/shm; $b ln -s /proc/self/fd /dev/fd
$b mkdir /dev/pts; $b mount -t devpts pts /dev/pts
for module in {modules}; do $b insmod /boot/$module; done
{mounts}
echo "127.0.0.1 localhost server n1 n2" >/hosts; $b mount --bind /hosts /etc/hosts
exec /usr/bin/sh /serve {folder}
"""
# Runs each script that appears in the shared folder, and leaves the output and the exit status there.
SERVE = """
export PATH=/usr/sbin:/usr/bin HOME=/tmp
hostname server; ulimit -l unlimited
ip link set lo up; ip link add v0 type veth peer name v1; ip addr add 10.78.0.1/24 dev v0
ip link set v0 up; ip link set v1 up; rdma link add rxe0 type rxe netdev v0
until grep -q ACTIVE /sys/class/infiniband/rxe0/ports/1/state; do sleep 0.2; done
cd "$1"; touch ready
while sleep 0.2; do
    [ -e command ] || continue
    mv command running; sh running >out 2>err; echo $? >ending; mv ending status
done
"""

# Stands where the program would, and has the server run it.
RELAY = """#!/usr/bin/python3
import os, pathlib, shlex, sys, time
folder = pathlib.Path(__file__).parent
(folder / "status").unlink(missing_ok=True)
passed = [f"{name}={value}" for name, value in os.environ.items() if name.startswith(("UCX_", "OMPI_", "HYDRA_"))]
(folder / "next").write_text(shlex.join(["env", f"PATH={os.environ['PATH']}", *passed, *sys.argv[1:]]))
(folder / "next").rename(folder / "command")
while not (folder / "status").exists():
    time.sleep(0.1)
print((folder / "out").read_text(), end="")
print((folder / "err").read_text(), end="", file=sys.stderr)
sys.exit(int((folder / "status").read_text()))
"""


def debians_kernel():
    """Unpacks it into the build folder, and gives its version."""
    if not any(KERNEL.glob("lib/modules/*/modules.dep")):
        KERNEL.mkdir(parents=True, exist_ok=True)
        sh("apt-get", "update", "-qq")
        package = sh("apt-cache", "depends", "linux-image-amd64").split("Depends:")[1].split()[0]
        sh("apt-get", "download", package, cwd=KERNEL)
        sh("dpkg-deb", "--extract", *KERNEL.glob("*.deb"), KERNEL)
        if not (KERNEL / "lib").exists():
            (KERNEL / "lib").symlink_to("usr/lib")
        sh("depmod", "-b", KERNEL, *(path.name for path in KERNEL.glob("lib/modules/*")))
    return next(KERNEL.glob("lib/modules/*")).name


def make_initramfs(root, version, shares, folder):
    for name in ("boot", "proc", "sys", "dev", "tmp"):
        (root / name).mkdir(parents=True)
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    shutil.copy(shutil.which("busybox"), root / "boot")
    needed = sh("modprobe", "-d", KERNEL, "-S", version, "--show-depends", "--all", *MODULES).splitlines()
    modules = dict.fromkeys(Path(line.split()[1]) for line in needed if line.startswith("insmod"))
    for module in modules:
        shutil.copy(module, root / "boot")
    mounts = []
    for number, share in enumerate(shares):
        cache = "none" if share == folder else "loose"
        mounts.append(
            f"$b mkdir -p {share}; $b mount -t 9p -o trans=virtio,msize=512000,cache={cache} s{number} {share}"
        )
    names = " ".join(module.name for module in modules)
    (root / "init").write_text(INIT.format(modules=names, mounts="\n".join(mounts), folder=folder))
    (root / "serve").write_text(SERVE)
    (root / "init").chmod(0o755)
    sh("sh", "-c", "find . | cpio -o -H newc >../initramfs", cwd=root)


def qemu_command(version, initramfs, shares, folder):
    command = ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "max,vendor=GenuineIntel", "-machine", "q35"]
    command += ["-nic", "none", "-display", "none", "-serial", f"file:{folder}/console", "-no-reboot"]
    command += ["-smp", "8,sockets=2,cores=2,threads=2", "-m", "7G"]
    for node, (size, cpus) in enumerate([("3G", ",cpus=0-3"), ("3G", ",cpus=4-7"), ("1G", "")]):
        command += ["-object", f"memory-backend-ram,id=m{node},size={size}", "-numa", f"node,memdev=m{node}{cpus}"]
    for number, share in enumerate(shares):
        access = "" if share == folder else ",readonly=on"
        command += ["-virtfs", f"local,path={share},mount_tag=s{number},security_model=none,multidevs=remap{access}"]
    kernel = KERNEL / f"boot/vmlinuz-{version}"
    return [*command, "-kernel", kernel, "-initrd", initramfs, "-append", "console=ttyS0 quiet panic=-1"]


@contextlib.contextmanager
def running_server():
    """Gives a folder that the server shares. A command that starts with its file `inside` runs on the server."""
    if not all(map(shutil.which, ("qemu-system-x86_64", "busybox", "cpio", "depmod", "apt-get"))):
        pytest.skip("needs QEMU, BusyBox, cpio, kmod and apt")
    version = debians_kernel()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shares = [Path("/usr"), Path("/etc"), BUILD, folder]
        make_initramfs(folder / "root", version, shares, folder)
        (folder / "inside").write_text(RELAY)
        (folder / "inside").chmod(0o755)
        with subprocess.Popen(qemu_command(version, folder / "initramfs", shares, folder)) as qemu:
            try:
                wait_until(lambda: (folder / "ready").exists() or qemu.poll() is not None, 120)
                assert qemu.poll() is None, (folder / "console").read_text()
                yield folder
            finally:
                qemu.kill()
