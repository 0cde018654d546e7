"""The host itself: its cost for a run, large results, and how well compare tells change from noise."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import Bench, Figures, find_peer, timed

CONFIGS = Path(__file__).resolve().parents[2] / "configs"


def write_all_pairs(path: Path, hosts: int) -> None:
    """A made-up result in the form that mpi_net's all_pairs has, with one slow host."""
    rng = random.Random(hosts)
    names = [f"node{i:04}" for i in range(hosts)]
    conventions = {"operation": "message", "bytes": "payload", "directions": "one", "statistic": "median"}

    def figure(src: str, dst: str, metric: str, unit: str, value: float, size: int) -> str:
        at = {"path": "net", "src": src, "dst": dst, "load": "concurrent", "bytes": size, "buffers": "reused"}
        stats = {"samples": 18, "ci_low": value * 0.99, "ci_high": value * 1.01, "interval": "within_launch"}
        stats |= {"coverage": 0.969, "min": value * 0.97, "max": value * 1.02, "stop": "precision"}
        head = {"test": "all_pairs", "metric": metric, "unit": unit, "value": value, "at": at}
        rest = {"conventions": conventions, "stats": stats, "details": {"page_faults_per_message": 0.0}}
        return json.dumps(head | rest, separators=(",", ":"))

    with path.open("w") as out:
        out.write(f'{{"schema":"hopscope.result/1","hosts":{json.dumps([{"name": name} for name in names])},"runs":[')
        out.write('{"name":"links","plugin":"mpi_net","source":"simulated","status":"ok","measurements":[\n')
        separator = ""
        for src, dst in ((a, b) for a in names for b in names if a != b):
            rate = rng.gauss(12e9, 3e8) / (10 if src == names[7] else 1)
            out.write(separator + figure(src, dst, "bandwidth", "B/s", rate, 1 << 20))
            separator = ",\n"
            if src < dst:
                out.write(separator + figure(src, dst, "latency", "s", rng.gauss(2e-6, 1e-7), 8))
        out.write("]}]}\n")


def cost(*command: str) -> Figures:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise RuntimeError(f"{command[0]} exited with {process.returncode}")
    return {"time": time.perf_counter() - start, "memory": 1024 * usage.ru_maxrss}


def large_result(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        usual, tenfold = Path(scratch, "500.json"), Path(scratch, "1580.json")
        write_all_pairs(usual, 500)
        write_all_pairs(tenfold, 1580)
        ours, python, larger = bench.interleave(
            lambda: cost(bench.program, "explain", str(usual)),
            lambda: cost(sys.executable, "-c", f"import json; json.load(open({str(usual)!r}))"),
            lambda: cost(bench.program, "explain", str(tenfold)),
            repeats=min(bench.repeats, 3),
        )
    for what, unit in (("time", "s"), ("memory", "MiB")):
        bench.row(f"explain on 500 hosts against json.load: {what}", ours[what], python[what], unit, most=1.0)
        bench.row(f"explain on ten times the links against 500 hosts: {what}", larger[what], ours[what], unit, most=11)


def overhead(bench: Bench) -> None:
    """The whole command, less the probe's own phases and an empty start of the launcher."""
    for plugin, params, launcher in (
        ("stream", '{ tests = "read", array_size = "4KiB" }', ["true"]),
        ("mpi_shm", '{ tests = "pingpong", sizes = 8 }', [find_peer("mpiexec"), "-n", "2", "true"]),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            config, output = Path(scratch, "run.toml"), Path(scratch, "result.json")
            config.write_text(f'[[run]]\nplugin = "{plugin}"\nparams = {params}\n')
            own = []
            for _ in range(3 * bench.repeats):
                _, seconds = timed([bench.program, "run", str(config), "-o", str(output)])
                (phases,) = (f for f in json.loads(output.read_text())["runs"][0]["facts"] if f["kind"] == "conditions")
                probe_s = sum(phases[name] for name in ("startup_s", "measuring_s", "shutdown_s"))
                own.append(seconds - probe_s - timed(launcher)[1])
        bench.row(f"the host's own cost for a run of {plugin}, against 50 ms", own, [0.05], "s", most=1.0)


def verdicts(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as scratch:

        def measure(name: str, *options: str) -> str:
            path = str(Path(scratch, name))
            timed([bench.program, "run", str(CONFIGS / "upgrade.toml"), "-o", path, *options])
            return path

        def regressed(before: str, after: str) -> bool:
            return subprocess.run([bench.program, "compare", before, after], capture_output=True).returncode == 1

        false_alarms = caught = 0
        previous = measure("0.json")
        for turn in range(1, 21):
            latest = measure(f"{turn}.json")
            false_alarms += regressed(previous, latest)
            # Waiting for a reply to each message halves the bandwidth of small ones over TCP.
            if turn % 2 == 0:
                caught += regressed(latest, measure("slow.json", "--set", "net.window=1"))
            previous = latest
    bench.row("false regressions in comparisons with itself", [false_alarms], [20], "", most=0.05)
    bench.row("real slowdowns caught", [caught], [10], "", least=1.0)


def simulation(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "result.json")
        timed([bench.program, "run", str(CONFIGS / "gatherv-simulated.toml"), "-o", str(output)])
        figures = [m for m in json.loads(output.read_text())["runs"][0]["measurements"] if m["metric"] == "latency"]
    for ranks, gain in ((1024, 8), (3500, 20)):
        at = {m["test"]: [m["value"]] for m in figures if m["at"]["ranks"] == ranks}
        best = min(at["padded"], at["tree"])
        bench.row(f"simulated, {ranks} ranks: the best against MPI_Gatherv", best, at["gatherv"], "us", most=1 / gain)
        bench.row(f"simulated, {ranks} ranks: the best against MPI_Gather", best, at["gather"], "us", most=2)
