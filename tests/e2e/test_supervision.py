"""A plugin that misbehaves costs only its own run."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import PROGRAM, TEST_PLUGINS, faulty, needs_mpi, needs_root, toml_runs, wait_until, workers_left

PLACES = [("faulty", 0), pytest.param("faulty_mpi", 0, marks=needs_mpi), pytest.param("faulty_mpi", 1, marks=needs_mpi)]


@pytest.mark.parametrize(("plugin", "rank"), PLACES)
@pytest.mark.parametrize(
    ("fault", "status", "reason", "figures"),
    [
        ("crash", "crashed", "signal 11", 1),
        ("exit", "crashed", "exited with status 0 in test spin", 1),
        ("throw", "failed", "told to throw", 1),
        ("hang", "timeout", "in test spin", 1),
        ("ignore_term", "timeout", "in test spin", 1),
        ("flood", "timeout", "in test spin", 1),
        ("hang_start", "timeout", "still in", 0),
        ("hang_stop", "timeout", "in shutdown", 2),
        ("nan", "failed", "not finite", 2),
        ("undeclared_metric", "failed", "does not declare", 2),
    ],
)
def test_a_fault_costs_one_run(hopscope, plugin, rank, fault, status, reason, figures):
    deadlines = {"timeout": "0.7s", "shutdown_timeout": "0.5s", "startup_timeout": "2s"}
    ran = hopscope.run(faulty(fault, plugin, {"rank": rank}, name="bad", **deadlines), faulty(name="next"))
    assert (ran.status, ran.run("bad")["status"], ran.run("next")["status"]) == (3, status, "ok")
    assert reason in ran.run("bad")["reason"]
    if fault != "hang_start":
        assert len(ran.figures("bad")) == figures
    assert ran.seconds < 10
    assert len(ran.out) + len(ran.err) < 5000
    assert workers_left() == []


def test_a_flood_of_records_is_cut_off(hopscope):
    ran = hopscope.run(faulty("flood_records"))
    assert "more than 64 MiB of records" in ran.run()["reason"]
    assert len(ran.figures()) == 1


@pytest.mark.parametrize(("plugin", "rank"), PLACES)
def test_a_daemon_that_a_plugin_starts_is_not_left(hopscope, plugin, rank):
    assert hopscope.run(faulty("daemon", plugin, {"rank": rank})).status == 0
    assert workers_left() == []


def start_hanging(hopscope, plugin):
    config = hopscope.write(
        "run.toml", toml_runs(faulty(name="done"), faulty("ignore_term", plugin), faulty(name="later"))
    )
    command = [PROGRAM, "run", config, "--plugin-dir", TEST_PLUGINS, "-o", hopscope.output]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
    wait_until(workers_left)
    time.sleep(1.5)
    return process


@pytest.mark.parametrize("plugin", ["faulty", pytest.param("faulty_mpi", marks=needs_mpi)])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_writes_the_partial_result(hopscope, plugin, number):
    process = start_hanging(hopscope, plugin)
    os.killpg(process.pid, number)
    assert process.wait(10) == 3
    done, cut, later = hopscope.stored()["runs"]
    assert (done["status"], len(cut["measurements"]), later["measurements"]) == ("ok", 1, [])
    assert cut["reason"] == later["reason"] == "interrupted"
    assert workers_left() == []


@pytest.mark.parametrize("plugin", ["faulty", pytest.param("faulty_mpi", marks=needs_mpi)])
def test_workers_die_with_the_host(hopscope, plugin):
    process = start_hanging(hopscope, plugin)
    process.kill()
    process.wait()
    wait_until(lambda: workers_left() == [])


def test_the_overall_budget_holds_and_names_what_overran(hopscope):
    ran = hopscope.run(
        faulty("ignore_term", name="stuck"), faulty(name="next"), head='budget = "4s"\n', args=["--brief"]
    )
    assert ran.status == 3
    assert ran.seconds < 4
    assert ran.out.count("\n") == 1
    assert "run stuck timed out (the overall budget ran out in test spin)" in ran.out


@pytest.fixture
def cgroup():
    made = []

    def make(controller):
        own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
        folder = Path(f"/sys/fs/cgroup/{controller}{own.get(controller, '/none')}/hopscope-test-{os.getpid()}")
        try:
            folder.mkdir()
        except OSError as error:
            pytest.skip(f"cannot make a version 1 {controller} cgroup: {error.strerror}")
        made.append(folder)
        return folder

    yield make
    for folder in made:
        if (folder / "freezer.state").exists():
            (folder / "freezer.state").write_text("THAWED")
        wait_until(lambda folder=folder: not (folder / "cgroup.procs").read_text())
        folder.rmdir()


@needs_root
def test_the_budget_holds_when_a_probe_cannot_be_killed(hopscope, cgroup):
    freezer = cgroup("freezer")
    (freezer / "freezer.state").write_text("FROZEN")
    ran = hopscope.run(faulty("unkillable", params={"file": str(freezer / "cgroup.procs")}), head='budget = "4s"\n')
    assert ran.status == 3
    assert ran.seconds < 4
    assert "cannot be killed" in ran.run()["reason"]


@needs_root
def test_a_request_beyond_the_cgroups_memory_is_refused(hopscope, cgroup):
    memory = cgroup("memory")
    (memory / "memory.limit_in_bytes").write_text(str(300 << 20))
    inside = ["sh", "-c", f'echo $$ > {memory}/cgroup.procs && exec "$@"', "sh"]
    ran = hopscope.run(
        {"plugin": "stream", "params": {"array_size": ["1MiB", "200MiB"], "tests": "read"}}, prefix=inside
    )
    assert (ran.status, ran.run()["status"], len(ran.figures())) == (3, "failed", 1)
    assert "refused: this needs 600 MiB" in ran.run()["reason"]


@pytest.mark.parametrize(
    "run",
    [
        {"plugin": "stream", "params": {"array_size": "64TiB"}},
        *(
            pytest.param({"plugin": "mpi_shm", "params": {"sizes": "64TiB", "tests": test}}, marks=needs_mpi)
            for test in ("pingpong", "copy_bound", "window_copy")
        ),
        pytest.param({"plugin": "gatherv", "params": {"sizes": "64TiB"}}, marks=needs_mpi),
    ],
)
def test_a_request_beyond_the_machines_memory_is_refused(hopscope, run):
    ran = hopscope.run(run)
    assert (ran.status, ran.run()["status"]) == (3, "failed")
    assert "refused" in ran.run()["reason"]


@needs_mpi
def test_a_launcher_of_another_mpi_is_named(hopscope):
    # Each rank has its number, as from Open MPI's launcher, but nothing that MPICH can connect to.
    script = '#!/bin/sh\nshift 6\nPALS_RANKID=0 "$@" &\nPALS_RANKID=1 "$@"\nwait\n'
    launcher = hopscope.script("launcher", script)
    site = hopscope.write("site.toml", f'[launcher]\nkind = "mpiexec"\ncommand = "{launcher}"\n')
    ran = hopscope.run({"plugin": "barrier"}, args=["--site", site])
    assert "the launcher belongs to another MPI" in ran.run()["reason"]


@needs_mpi
def test_a_missing_launcher_is_named_and_blames_no_host(hopscope):
    site = hopscope.write("site.toml", '[launcher]\nkind = "mpiexec"\ncommand = "no-such-mpiexec"\n')
    for hosts in ([], ["--hosts", "localhost"]):
        ran = hopscope.run({"plugin": "barrier"}, args=["--site", site, *hosts])
        assert ran.status == 3
        assert "cannot start no-such-mpiexec" in ran.run()["reason"]
