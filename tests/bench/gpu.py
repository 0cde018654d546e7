"""cuda_p2p against nvbandwidth, on the same paths and sizes."""

import json
import statistics

from harness import Bench, Figures, find_peer, timed


def paths(gpus: int) -> dict[str, dict[str, object]]:
    """Each of nvbandwidth's tests, with the coordinates of hopscope's figures for it."""
    out: dict[str, dict[str, object]] = {"device_local_copy": {"path": "local", "engine": "copy"}}
    for suffix, engine in (("ce", "copy"), ("sm", "kernel")):
        for infix, traffic in (("", "one_way"), ("bidirectional_", "two_way")):
            at: dict[str, object] = {"engine": engine, "traffic": traffic}
            out[f"host_to_device_{infix}memcpy_{suffix}"] = {**at, "src": "host"}
            out[f"device_to_host_{infix}memcpy_{suffix}"] = {**at, "dst": "host"}
        for access in ("read", "write") if gpus > 1 else ():
            at = {"engine": engine, "traffic": "one_way", "access": access, "peer_access": True}
            out[f"device_to_device_memcpy_{access}_{suffix}"] = at
    out["host_device_latency_sm"] = {"path": "host", "engine": "load"}
    return out


def compare_at(bench: Bench, size_mib: int, gpus: int) -> None:
    tests = paths(gpus)

    def nvbandwidth() -> Figures:
        printed, seconds = timed([find_peer("nvbandwidth"), "--json", "-b", str(size_mib), "-t", *tests])
        figures = {"time": seconds}
        for case in json.loads(printed)["nvbandwidth"]["testcases"]:
            cells = [float(c) for row in case.get("bandwidth_matrix", []) for c in row if c != "N/A"]
            if cells:
                figures[case["name"]] = statistics.median(cells) * (1e-9 if "latency" in case["name"] else 1e9)
        return figures

    def hopscope() -> Figures:
        ran = bench.hopscope("cuda_p2p", sizes=f"{size_mib}MiB", variants=["single", "latency"], peer_access="on")
        figures = {"time": ran.seconds}
        local_kernel: dict[str, object] = {"path": "local", "engine": "kernel"}
        for name, at in {**tests, "local_kernel": local_kernel}.items():
            values = [
                m["value"]
                for m in ran.measurements
                if at.items() <= m["at"].items()
                and (m["metric"] == "latency") == ("latency" in name)
                and m["at"].get("link_class") != "far"
            ]
            if values:
                figures[name] = statistics.median(values)
                # nvbandwidth's two-way kernel moves equal bytes each way and halves the total.
        both = ("host_to_device_bidirectional_memcpy_sm", "device_to_host_bidirectional_memcpy_sm")
        return figures | dict.fromkeys(both, statistics.mean(figures[name] for name in both))

    ours, theirs = bench.interleave(hopscope, nvbandwidth)
    for name in (name for name in tests if name in theirs):
        if "latency" in name:
            bench.row(f"{size_mib} MiB, {name}", ours[name], theirs[name], "ns", most=1.02)
        else:
            bench.row(f"{size_mib} MiB, {name}", ours[name], theirs[name], "GB/s", least=0.98)
    local = f"{size_mib} MiB, local copy kernel against cudaMemcpyAsync"
    bench.row(local, ours["local_kernel"], ours["device_local_copy"], "GB/s", least=0.95)
    bench.row(f"{size_mib} MiB, time for these tests", ours["time"], theirs["time"], "s", most=0.5)


def compare(bench: Bench) -> None:
    find_peer("nvbandwidth")
    gpus = len(bench.hopscope("cuda_p2p", tests="local", engines="copy", sizes="1MiB").measurements)
    for size_mib in (512, 64):
        compare_at(bench, size_mib, gpus)
