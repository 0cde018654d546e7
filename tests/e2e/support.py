"""Runs the built program as a user would, and holds every result that it writes against the schema."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HOPSCOPE_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bin/hopscope"
PLUGINS = BUILD / "lib/hopscope/plugins"
TEST_PLUGINS = BUILD / "tests/plugins"
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "schema/result.schema.json").read_text()))

needs_mpi = pytest.mark.skipif(not any(PLUGINS.glob("mpi/*/mpi_shm.so")), reason="built without MPI")
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def sh(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value)


def toml_runs(*runs):
    return "".join("[[run]]\n" + "".join(f"{k} = {toml_value(v)}\n" for k, v in run.items()) for run in runs)


def read_if_alive(path):
    """A file of a process in /proc."""
    try:
        return path.read_bytes()
    except OSError:
        return b""


def workers_left():
    """The command lines of this build's workers that still run, and of their launchers."""
    commands = map(read_if_alive, Path("/proc").glob("[0-9]*/cmdline"))
    worker = re.compile(re.escape(str(BUILD)).encode() + rb"[^\0]*/hopscope-worker")
    return [command[:300] for command in commands if worker.search(command)]


def wait_until(condition, timeout_s=10):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)


@dataclass
class Ran:
    status: int
    out: str
    err: str
    seconds: float
    result: dict | None

    @property
    def text(self):
        """The output without its line breaks."""
        return " ".join(self.out.split())

    def run(self, name=None):
        return next(run for run in self.result["runs"] if name in (None, run["name"]))

    def figures(self, run=None, test=None, metric=None, **at):
        return [
            m
            for m in self.run(run)["measurements"]
            if test in (None, m["test"]) and metric in (None, m["metric"]) and at.items() <= m["at"].items()
        ]

    def facts(self, kind, run=None):
        return [fact for fact in self.run(run)["facts"] if fact["kind"] == kind]

    def findings(self, name):
        return [finding for finding in self.result["findings"] if finding["id"] == name]

    @property
    def alarms(self):
        return [finding["id"] for finding in self.result["findings"] if finding["severity"] != "info"]


class Hopscope:
    def __init__(self, folder, program=PROGRAM, env=None, plugins=TEST_PLUGINS):
        self.folder = folder
        self.program = program
        self.env = {**os.environ, **(env or {})}
        self.plugins = plugins
        self.output = folder / "result.json"

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def script(self, name, text):
        path = self.write(name, text)
        path.chmod(0o755)
        return path

    def __call__(self, *arguments, env=None, prefix=(), stdin=None):
        start = time.monotonic()
        done = subprocess.run(
            [str(word) for word in (*prefix, self.program, *arguments)],
            capture_output=True,
            text=True,
            errors="replace",
            cwd=self.folder,
            env={**self.env, **(env or {})},
            input=stdin or "",
            timeout=300,
            check=False,
        )
        seconds = time.monotonic() - start
        print(done.stdout, done.stderr)
        return Ran(
            done.returncode, done.stdout, done.stderr, seconds, self.stored() if self.output in arguments else None
        )

    def stored(self):
        if not self.output.exists():
            return None
        result = json.loads(self.output.read_text())
        SCHEMA.validate(result)
        return result

    def run(self, *runs, args=(), head="", **options):
        """Each run is a dict of run keys; or give the path of a whole description."""
        config = runs[0] if isinstance(runs[0], Path) else self.write("run.toml", head + toml_runs(*runs))
        self.output.unlink(missing_ok=True)
        return self("run", config, "-o", self.output, "--plugin-dir", self.plugins, *args, **options)

    def explain(self, *arguments, **options):
        self.output.unlink(missing_ok=True)
        return self("explain", *arguments, "-o", self.output, **options)

    def keep(self, name):
        """Moves the latest result aside."""
        return self.output.rename(self.folder / name)


def faulty(fault="none", plugin="faulty", params=None, **keys):
    return {"plugin": plugin, "params": {"fault": fault, **(params or {})}, **keys}
