"""Runs hopscope and its peers in turn, and prints ratios of medians against their targets."""

import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Figures = dict[str, float]


class PeerMissing(Exception):
    """The comparison cannot be made on this machine."""


def find_peer(*names: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise PeerMissing(f"{' or '.join(names)} is not on PATH")


def timed(command: Sequence[str], env: dict[str, str] | None = None) -> tuple[str, float]:
    """What a command printed, and the seconds it took."""
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=env)
    elapsed = time.perf_counter() - start
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout, elapsed


@dataclass
class Measured:
    measurements: list[dict[str, Any]]
    seconds: float

    def one(self, test: str, **at: object) -> dict[str, Any]:
        return next(m for m in self.measurements if m["test"] == test and at.items() <= m["at"].items())


@dataclass
class Bench:
    program: str
    repeats: int
    missed: list[str] = field(default_factory=list)

    def hopscope(self, plugin: str, **params: object) -> Measured:
        """One run with default settings. The time is that of the whole command."""
        lines = [f'[[run]]\nplugin = "{plugin}"\n[run.params]']
        lines += [f"{name} = {json.dumps(value)}" for name, value in params.items()]
        with tempfile.TemporaryDirectory() as scratch:
            config, output = Path(scratch, "run.toml"), Path(scratch, "result.json")
            config.write_text("\n".join(lines))
            _, seconds = timed([self.program, "run", str(config), "-o", str(output)])
            return Measured(json.loads(output.read_text())["runs"][0]["measurements"], seconds)

    def interleave(self, *contenders: Callable[[], Figures], repeats: int = 0) -> list[dict[str, list[float]]]:
        """Each contender's figures over all repeats. Who goes first rotates."""
        samples: list[dict[str, list[float]]] = [{} for _ in contenders]
        for turn in range(repeats or self.repeats):
            for offset in range(len(contenders)):
                index = (turn + offset) % len(contenders)
                for name, value in contenders[index]().items():
                    samples[index].setdefault(name, []).append(value)
        return samples

    def row(
        self,
        what: str,
        ours: Sequence[float],
        theirs: Sequence[float],
        unit: str,
        least: float | None = None,
        most: float | None = None,
    ) -> None:
        scale = {"GB/s": 1e-9, "us": 1e6, "ns": 1e9, "%": 100, "MiB": 2**-20}.get(unit, 1)
        a, b = statistics.median(ours), statistics.median(theirs)
        ratio = a / b
        bounds = [f">= {least}"] * (least is not None) + [f"<= {most}"] * (most is not None)
        met = (least is None or ratio >= least) and (most is None or ratio <= most)
        if not met:
            self.missed.append(what)
        target = f"{', '.join(bounds)}: {'met' if met else 'MISSED'}" if bounds else ""
        print(f"{what:<62}{a * scale:>10.4g}{b * scale:>10.4g} {unit:<5}{ratio:>7.3f}x  {target}", flush=True)
