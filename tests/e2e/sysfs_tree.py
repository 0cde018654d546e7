"""Writes the sysfs of a made-up server, in the kernel's layout: two sockets, each with one root port,
a switch, two more switches under it, and two GPUs under each of those."""

import struct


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


def make_tree(root, acs=False, readable=True, narrow_gpu=None):
    system = root / "sys/devices/system"
    write(system / "cpu/online", "0-1")
    write(system / "node/online", "0-1")
    write(root / "proc/cpuinfo", "")
    write(root / "sys/kernel/iommu_groups/1/type", "DMA-FQ")

    def device(socket, bus, slot, buses=None, acs_control=None):
        folder = root / f"sys/bus/pci/devices/0000:{bus:02x}:{slot:02x}.0"
        vendor, kind = (0x1000, 0x0604) if buses else (0x10DE, 0x0302)
        write(folder / "config", config_space(vendor, kind, buses, acs_control)[: 4096 if readable else 64])
        write(folder / "vendor", f"0x{vendor:04x}")
        write(folder / "device", "0x0001")
        write(folder / "class", f"0x{kind:04x}00")
        write(folder / "local_cpus", 1 << socket)
        return folder

    for socket in (0, 1):
        for name in ("core_cpus", "package_cpus"):
            write(system / f"cpu/cpu{socket}/topology/{name}", 1 << socket)
        write(system / f"cpu/cpu{socket}/topology/physical_package_id", socket)
        write(system / f"cpu/cpu{socket}/topology/core_id", 0)
        write(system / f"node/node{socket}/cpumap", 1 << socket)
        write(system / f"node/node{socket}/meminfo", f"Node {socket} MemTotal: 1000000 kB")
        base = 0x10 + 0x80 * socket
        control = 0x1D if acs else 0
        device(socket, base, 0, (base, base + 1, base + 10), control)
        device(socket, base + 1, 0, (base + 1, base + 2, base + 10))
        for half in (0, 1):
            bus = base + 3 + 4 * half
            device(socket, base + 2, half, (base + 2, bus, bus + 3), control)
            device(socket, bus, 0, (bus, bus + 1, bus + 3))
            for port in (0, 1):
                device(socket, bus + 1, port, (bus + 1, bus + 2 + port, bus + 2 + port), control)
                gpu = device(socket, bus + 2 + port, 0)
                (gpu / "iommu_group").symlink_to(root / "sys/kernel/iommu_groups/1")
                write(gpu / "max_link_width", 16)
                write(gpu / "current_link_width", 4 if 4 * socket + 2 * half + port == narrow_gpu else 16)
                for name in ("max_link_speed", "current_link_speed"):
                    write(gpu / name, "16.0 GT/s PCIe")
    return root
