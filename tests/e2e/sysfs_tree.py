"""Writes a server's sysfs in the kernel's layout. The PCI tree is that of a real DGX-2, as the hwloc project
recorded it (tests/hwloc/xml/nvidiaDGX2.xml), less most NVSwitches. CPUs, ACS bits, IOMMU and link states are
made up."""

import struct

# Each socket's root ports, and all that lies below one: BUS:SLOT of a device, with the buses behind a bridge.
DGX2 = [
    [
        """2b:00=2c-3b 2c:00=2d-3b
        2d:04=32-36 32:00=33-36 33:00=34-34 34:00=gpu 33:10=36-36 36:00=gpu
        2d:0c=37-3b 37:00=38-3b 38:00=39-39 39:00=gpu 38:10=3b-3b 3b:00=gpu""",
        """4e:00=4f-67 4f:00=50-67
        50:04=55-59 55:00=56-59 56:00=57-57 57:00=gpu 56:10=59-59 59:00=gpu
        50:0c=5a-5e 5a:00=5b-5e 5b:00=5c-5c 5c:00=gpu 5b:10=5e-5e 5e:00=gpu
        50:10=5f-67 5f:00=60-67 60:02=61-61 61:00=nvswitch 60:03=62-62 62:00=nvswitch""",
    ],
    [
        """ae:00=af-c7 af:00=b0-c7
        b0:04=b5-b9 b5:00=b6-b9 b6:00=b7-b7 b7:00=gpu b6:10=b9-b9 b9:00=gpu
        b0:0c=ba-be ba:00=bb-be bb:00=bc-bc bc:00=gpu bb:10=be-be be:00=gpu
        b0:10=bf-c7 bf:00=c0-c7 c0:02=c1-c1 c1:00=nvswitch c0:03=c2-c2 c2:00=nvswitch""",
        """d7:00=d8-e7 d8:00=d9-e7
        d9:04=de-e2 de:00=df-e2 df:00=e0-e0 e0:00=gpu df:10=e2-e2 e2:00=gpu
        d9:0c=e3-e7 e3:00=e4-e7 e4:00=e5-e5 e5:00=gpu e4:10=e7-e7 e7:00=gpu""",
    ],
]
# One root port of each socket: 8 GPUs, in pairs under a switch and in fours under two levels of switches.
HALF_OF_DGX2 = [ports[:1] for ports in DGX2]
KINDS = {"gpu": (0x10DE, 0x0302), "nvswitch": (0x10DE, 0x0680)}
BRIDGE = (0x10B5, 0x0604)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())


def config_space(vendor, kind, buses, acs_control):
    config = bytearray(4096)
    struct.pack_into("<HH", config, 0, vendor, 1)
    struct.pack_into("<H", config, 0x0A, kind)
    if buses:
        config[0x0E] = 1
        config[0x18:0x1B] = bytes(buses)
    if acs_control is not None:
        struct.pack_into("<I", config, 0x100, 0x0001 | 0x148 << 20)
        struct.pack_into("<IHH", config, 0x148, 0x1000D, 0x5F, acs_control)
    return bytes(config)


def write_socket(system, socket):
    for name in ("core_cpus", "package_cpus"):
        write(system / f"cpu/cpu{socket}/topology/{name}", 1 << socket)
    write(system / f"cpu/cpu{socket}/topology/physical_package_id", socket)
    write(system / f"cpu/cpu{socket}/topology/core_id", 0)
    write(system / f"node/node{socket}/cpumap", 1 << socket)
    write(system / f"node/node{socket}/meminfo", f"Node {socket} MemTotal: 1000000 kB")


def make_tree(root, layout=HALF_OF_DGX2, acs=False, readable=True, narrow_gpu=None):
    """Returns the GPUs' addresses."""
    system = root / "sys/devices/system"
    write(system / "cpu/online", "0-1")
    write(system / "node/online", "0-1")
    write(root / "proc/cpuinfo", "")
    write(root / "sys/kernel/iommu_groups/1/type", "DMA-FQ")
    gpus = []
    for socket, ports in enumerate(layout):
        write_socket(system, socket)
        for device in " ".join(ports).split():
            place, what = device.split("=")
            folder = root / f"sys/bus/pci/devices/0000:{place}.0"
            vendor, kind = KINDS.get(what, BRIDGE)
            buses = None if what in KINDS else [int(bus, 16) for bus in (place[:2], *what.split("-"))]
            config = config_space(vendor, kind, buses, (0x1D if acs else 0) if buses else None)
            write(folder / "config", config[: 4096 if readable else 64])
            write(folder / "vendor", f"0x{vendor:04x}")
            write(folder / "device", "0x0001")
            write(folder / "class", f"0x{kind:04x}00")
            write(folder / "local_cpus", 1 << socket)
            if what != "gpu":
                continue
            (folder / "iommu_group").symlink_to(root / "sys/kernel/iommu_groups/1")
            write(folder / "max_link_width", 16)
            write(folder / "current_link_width", 4 if len(gpus) == narrow_gpu else 16)
            for name in ("max_link_speed", "current_link_speed"):
                write(folder / name, "16.0 GT/s PCIe")
            gpus.append(folder.name)
    return gpus
