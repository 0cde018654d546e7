"""Times every command and test at its usual size and at ten times that. Inputs are made up."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Bench
from host import write_all_pairs

Command = list[str]
Feature = tuple[str, Callable[[int], Command]]  # from the scale, 1 or 10, to hopscope's arguments
SIZES = [1 << power for power in range(23)]


def matrix(count: int, label: str, cell: Callable[[int, int], str]) -> str:
    rows = [" ".join([str(row), *(cell(row, column) for column in range(count))]) for row in range(count)]
    return "\n".join([" ".join([label, *map(str, range(count))]), *rows, ""])


def pastes() -> dict[str, str]:
    """One output of each tool."""
    rates = matrix(8, "D\\D", lambda row, column: "700.00" if row == column else "21.50")
    gpus = [f"GPU{i}" for i in range(8)]
    return {
        "OSU": "# OSU MPI Latency Test v7.4\n# Size Latency (us)\n"
        + "".join(f"{size} {1 + size / 1e4:.2f}\n" for size in SIZES),
        "IMB": "# Benchmarking PingPong\n#bytes #repetitions t[usec] Mbytes/sec\n"
        + "".join(f"{size} 1000 {1 + size / 1e4:.2f} {size / (1 + size / 1e4):.2f}\n" for size in SIZES),
        "STREAM": "Array size = 80000000\nFunction Best Rate MB/s Avg time Min time Max time\n"
        + "".join(f"{kernel}: 12000.0 0.11 0.10 0.12\n" for kernel in ("Copy", "Scale", "Add", "Triad")),
        "p2pBandwidthLatencyTest": "".join(
            f"Unidirectional P2P={state} Bandwidth Matrix (GB/s)\n{rates}" for state in ("Disabled", "Enabled")
        ),
        "nvbandwidth": "nvbandwidth Version: v0.7\nRunning device_to_device_memcpy_write_ce.\n"
        + "memcpy CE GPU(row) <- GPU(column) bandwidth (GB/s)\n"
        + matrix(8, "", lambda row, column: "N/A" if row == column else "370.00"),
        "topo and lspci": "\n".join(
            [" ".join(gpus), *(" ".join([a, *("X" if a == b else "SYS" for b in gpus)]) for a in gpus)]
        )
        + "\n3b:00.0 PCI bridge: A switch\nBus: primary=3a, secondary=3c, subordinate=3d\nACSCtl: ReqRedir+\n",
        "CSV": "".join(f"{size},{1 + size / 1e4:.2f}\n" for size in SIZES),
    }


def importers(folder: Path) -> Iterator[Feature]:
    for tool, text in pastes().items():

        def explain(scale: int, tool: str = tool, text: str = text) -> Command:
            path = folder / f"{tool}-{scale}.txt"
            path.write_text(("bytes,time (us)\n" if tool == "CSV" else "") + text * 200 * scale)
            return ["explain", str(path)]

        yield f"explain: 200 outputs of {tool}", explain


def results(folder: Path) -> Iterator[Feature]:
    def result(scale: int) -> str:
        path = folder / f"pairs-{scale}.json"
        if not path.exists():
            write_all_pairs(path, {1: 158, 10: 500}[scale])
        return str(path)

    def limits(scale: int) -> Command:
        config = folder / f"limits-{scale}.toml"
        expect = f'{{ within = "10%", of = "{result(scale)}" }}'
        config.write_text(f'[[run]]\nname = "links"\nplugin = "stream"\nparams.tests = "read"\nexpect = {expect}\n')
        return ["run", str(config), "--set", "links.array_size=4KiB"]

    yield "explain: all pairs of 158 hosts", lambda scale: ["explain", result(scale)]
    yield "explain -o: the same", lambda scale: ["explain", result(scale), "-o", str(folder / "out.json")]
    yield "report as HTML: the same", lambda scale: ["report", result(scale), "-o", str(folder / "out.html")]
    yield "report as CSV: the same", lambda scale: ["report", result(scale), "-o", str(folder / "out.csv")]
    yield "compare: the same", lambda scale: ["compare", result(scale), result(scale)]
    yield "run: a limit from each of those figures", limits


def probes(folder: Path) -> Iterator[Feature]:
    """Ten times the bytes of each array or message."""
    messages = ("sizes", "1B..{}MiB", 4)
    for plugin, tests, (param, form, usual) in (
        ("stream", "copy scale add triad read write latency", ("array_size", "{}MiB", 128)),
        ("mpi_shm", "pingpong bandwidth bibandwidth multi_pair copy_bound window_copy", messages),
        ("mpi_net", "pingpong bandwidth bibandwidth", messages),
        ("mpi_net", "message_rate", ("rate_sizes", "{}B", 8)),
        ("gatherv", "gather gatherv padded tree hierarchical", ("sizes", "8B..{}KiB", 64)),
    ):
        config = folder / f"{plugin}.toml"
        config.write_text(f'[[run]]\nname = "it"\nplugin = "{plugin}"\n')
        for test in tests.split():
            commands = {
                scale: [
                    "run",
                    str(config),
                    "--set",
                    f"it.tests={test}",
                    "--set",
                    f"it.{param}={form.format(usual * scale)}",
                ]
                for scale in (1, 10)
            }
            yield f"run: {plugin} {test}, {form.format(usual)}", commands.__getitem__


def seconds(bench: Bench, arguments: Command) -> float:
    start = time.perf_counter()
    done = subprocess.run(
        [bench.program, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False
    )
    if done.returncode not in (0, 3):  # made-up inputs may get no verdict
        raise RuntimeError(f"hopscope {' '.join(arguments)} exited with {done.returncode}: {done.stderr}")
    return time.perf_counter() - start


def time_all(bench: Bench) -> None:
    repeats = min(bench.repeats, 3)
    for command in ("--version", "plugins", "run quick", "run size-step --investigate"):
        print(f"{command:<62}{statistics.median(seconds(bench, command.split()) for _ in range(repeats)):>10.3g} s")
    print("In the rows below, the first figure is for ten times the size, and the second for the usual one.")
    with tempfile.TemporaryDirectory() as scratch:
        for source in (importers, results, probes):
            for what, command_at in source(Path(scratch)):
                commands = [command_at(10), command_at(1)]
                tenfold, usual = zip(
                    *([seconds(bench, each) for each in commands] for _ in range(repeats)), strict=True
                )
                bench.row(what, tenfold, usual, "s")
