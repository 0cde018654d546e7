"""mpi_shm against OSU's benchmarks, built with the same MPI."""

import re
import statistics
from collections.abc import Sequence

from harness import Bench, Figures, find_peer, timed

PAIRED_LAUNCHES = 20


def osu(name: str, test: str, scale: float, *options: str) -> Figures:
    printed, seconds = timed([find_peer("mpiexec"), "-n", "2", "-bind-to", "core", find_peer(name), *options])
    rows = re.findall(r"^(\d+)\s+([\d.]+)\s*$", printed, re.MULTILINE)
    return {f"{test} time": seconds, **{f"{test} {size}": scale * float(value) for size, value in rows}}


def ours(bench: Bench, **params: object) -> Figures:
    ran = bench.hopscope("mpi_shm", **params)
    return {"time": ran.seconds, **{f"{m['test']} {m['at']['bytes']}": m["value"] for m in ran.measurements}}


def scatter(launches: Sequence[float]) -> float:
    """The standard deviation between launches, as a fraction of their mean."""
    return statistics.stdev(launches) / statistics.mean(launches)


def against_osu(bench: Bench) -> None:
    a, b = bench.interleave(
        lambda: ours(bench, tests=["pingpong", "bandwidth"], sizes="1B..4MiB"),
        lambda: osu("osu_latency", "pingpong", 1e-6) | osu("osu_bw", "bandwidth", 1e6),
        repeats=max(bench.repeats, PAIRED_LAUNCHES),
    )
    their_time = [x + y for x, y in zip(b["pingpong time"], b["bandwidth time"], strict=True)]
    bench.row("time for latency and bandwidth, 1 B to 4 MiB", a["time"], their_time, "s", most=0.5)
    for test, unit in (("pingpong", "us"), ("bandwidth", "GB/s")):
        points = [name for name in a if name.startswith(test)]
        what = f"{test}: scatter between launches, median over sizes"
        bench.row(what, [scatter(a[p]) for p in points], [scatter(b[p]) for p in points], "%", most=1.0)
        bench.row(f"{test} 8", a[f"{test} 8"], b[f"{test} 8"], unit)
        for point in (p for p in points if int(p.split()[1]) >= 64 << 10):
            bench.row(point, a[point], b[point], unit, least=0.9, most=1.1)


def large_latency(bench: Bench) -> None:
    a, b = bench.interleave(
        lambda: ours(bench, tests="pingpong", sizes="1B..128MiB"),
        lambda: osu("osu_latency", "pingpong", 1e-6, "-m", f"1:{128 << 20}"),
        repeats=min(bench.repeats, 3),
    )
    bench.row("time for latency, 1 B to 128 MiB", a["time"], b["pingpong time"], "s", most=0.1)


def window(bench: Bench) -> None:
    def measure() -> Figures:
        ran = bench.hopscope("mpi_shm", tests=["bandwidth", "window_copy"], sizes="256MiB")
        return {m["at"].get("data", "messages"): m["value"] for m in ran.measurements}

    (rates,) = bench.interleave(measure)
    for data, least in (("in_window", 2.5), ("private", None)):
        what = f"window_copy ({data}) against send and receive, 256 MiB"
        bench.row(what, rates[data], rates["messages"], "GB/s", least=least)
