"""What launchers do to their tasks, and what hopscope asks of them."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from support import PROGRAM, ROOT, TEST_PLUGINS, faulty, needs_mpi, sh, toml_runs, wait_until, workers_left

# Takes a list of hosts. It starts their tasks here, and passes what they print on in pieces of any size, mixed.
CHOPPER = """#!/usr/bin/python3
import os, random, subprocess, sys, tempfile
random.seed(1)
with tempfile.TemporaryFile() as printed:
    tasks = [
        subprocess.Popen(sys.argv[2:], env={**os.environ, "SLURMD_NODENAME": host}, stdout=printed, stderr=printed)
        for host in sys.argv[1].split(",")
    ]
    status = max(task.wait() for task in tasks)
    printed.seek(0)
    pieces = list(iter(lambda: printed.read(random.randint(1, 9)), b""))
sys.stdout.buffer.write(b"".join(random.sample(pieces, len(pieces))))
sys.exit(status)
"""


def site_with(hopscope, script, flags, kind="mpiexec"):
    launcher = hopscope.script("launcher", script)
    text = f'[launcher]\nkind = "{kind}"\ncommand = "{launcher}"\nflags = {json.dumps(flags)}\n'
    return ["--site", hopscope.write("site.toml", text)]


def test_a_thousand_workers_report_whole_through_a_launcher_that_mangles_output(hopscope):
    site = site_with(hopscope, CHOPPER, ["{hosts}"], "srun")
    label = "x" * 3000
    run = faulty("print", params={"label": label}, min_samples=1, point_budget="1ms", startup_timeout="240s")
    ran = hopscope.run(run, args=[*site, "--hosts", "n[1-1000]", "--brief"])
    assert ran.run()["status"] == "ok"
    for stage in ("before", "after"):
        assert [m["at"]["host"] for m in ran.figures(stage=stage, label=label)] == [f"n{i}" for i in range(1, 1001)]
    assert [fact["text"] for fact in ran.facts("output")] == ["a word from the plugin"] * 1000
    assert all(host["topology"] for host in ran.result["hosts"])


def test_what_every_user_can_see_does_not_open_the_channel(hopscope):
    config = hopscope.write("run.toml", toml_runs(faulty("hang", env={"DB_PASS": "s3cret"})))
    with subprocess.Popen([PROGRAM, "run", config, "--plugin-dir", TEST_PLUGINS, "-o", hopscope.output]) as host:
        try:
            wait_until(lambda: len(workers_left()) == 2)
            (worker,) = sh("pgrep", "-P", host.pid).split()
            (probe,) = sh("pgrep", "-P", worker).split()
            environment = Path(f"/proc/{worker}/environ").read_text()
            key = environment.split("OMPI_HOPSCOPE_KEY=")[1][:64]
            visible = [Path(f"/proc/{pid}/cmdline").read_text() for pid in (worker, probe)]
            assert not any(secret in text for secret in (key, "s3cret") for text in visible)
            assert key not in Path(f"/proc/{probe}/environ").read_text()
            assert f"pid={host.pid}," not in sh("ss", "--tcp", "--listening", "--processes")
            copy = subprocess.run(visible[0].split("\0")[:-1], env={"OMPI_HOPSCOPE_KEY": "0" * 64}, check=False)
            assert copy.returncode != 0
        finally:
            host.terminate()
    assert hopscope.stored()["runs"][0]["reason"] == "interrupted"
    assert key not in hopscope.output.read_text()


@needs_mpi
@pytest.mark.parametrize("fault", ["abort", "kill_worker", "stop_worker"])
def test_the_last_words_of_the_rank_that_failed_always_arrive(hopscope, fault):
    runs = [faulty(fault, "faulty_mpi", {"rank": 1}, name=f"run{i}", min_samples=1) for i in range(10)]
    ran = hopscope.run(*runs)
    for run in ran.result["runs"]:
        assert run["status"] == "crashed"
        assert "rank 1" in run["reason"]
        assert "the fabric is on fire" in run["reason"]
        assert "the fabric is on fire" in {f.get("rank"): f["text"] for f in ran.facts("output", run["name"])}[1]
    assert workers_left() == []


@needs_mpi
@pytest.mark.parametrize("stale", [{"PMI_RANK": "0", "PMI_SIZE": "1", "PMI_FD": "77"}, {"OMPI_COMM_WORLD_RANK": "0"}])
def test_an_outer_launchers_variables_do_not_reach_the_workers(hopscope, stale):
    ran = hopscope.run(faulty("crash", "faulty_mpi", {"rank": 1}), env=stale)
    assert ran.run()["reason"].startswith("rank 1: the plugin was killed by signal 11")


@needs_mpi
def test_a_sites_flags_replace_ours(hopscope):
    script = f'#!/bin/sh\necho "$@" >{hopscope.folder}/words\nranks=${{3#-n}}\nshift 4\nexec mpiexec -n $ranks "$@"\n'
    site = site_with(hopscope, script, ["run", "-N{nodes}", "-n{ranks}", "--requires=host:{hosts}"])
    assert hopscope.run({"plugin": "barrier"}, args=site).figures(ranks=2)
    words = (hopscope.folder / "words").read_text().split()
    assert words[:4] == ["run", "-N1", "-n2", "--requires=host:" + os.uname().nodename.split(".")[0]]
    assert words[4].endswith("hopscope-worker")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[launcher]\nkind = "mpiexec"\nflags = ["-n", "{rank}"]', "did you mean '{ranks}'"),
        ('[launcher]\nkind = "mpiexec"\nflags = "-n {ranks}"', "holds a space"),
        ('[channel]\nports = "70000"', "between 1 and 65535"),
        ("[channel]\nport = 5000", "did you mean 'ports'"),
    ],
)
def test_a_mistake_in_the_launchers_settings_is_named(hopscope, text, said):
    ran = hopscope.run(faulty(), args=["--site", hopscope.write("site.toml", text)])
    assert ran.status == 2
    assert said in ran.err


@needs_mpi
@pytest.mark.parametrize(
    ("script", "said"),
    [
        (
            "echo ----------; echo No such queue:; echo; echo '  gpu'; echo ----------; exit 1",
            "printed: No such queue: gpu)",
        ),
        ("yes Welcome | head -n 30000; echo ssh: Connection refused; exit 1", "printed: ssh: Connection refused)"),
        ('exec env -i "$@"', "the launcher did not pass on the variable OMPI_HOPSCOPE_KEY"),
        ('exec mpiexec -n 3 "$@"', "started more than the 2 tasks"),
    ],
)
def test_a_launcher_that_goes_wrong_is_named(hopscope, script, said):
    ran = hopscope.run(faulty("hang", "faulty_mpi"), args=site_with(hopscope, f"#!/bin/sh\n{script}\n", []))
    assert ran.status == 3
    assert said in ran.run()["reason"]


def test_ranks_on_other_hosts_than_were_asked_for_fail_the_run(hopscope):
    # Each host answers when it is asked alone.
    script = """#!/bin/sh
        hosts=$1; shift
        for _ in $(echo $hosts | tr , " "); do SLURMD_NODENAME=${hosts%,*} "$@" & done; wait
    """
    ran = hopscope.run(faulty(), args=[*site_with(hopscope, script, ["{hosts}"], "srun"), "--hosts", "n1,n2"])
    assert ran.status == 3
    assert "the launcher was asked for 2 hosts, and used 1" in ran.run()["reason"]


@needs_mpi
def test_launches_take_turns_where_open_files_are_few(hopscope):
    script = '#!/bin/sh\nexport SLURMD_NODENAME=$1\nranks=$2\nshift 2\nexec mpiexec -n $ranks "$@"\n'
    args = [*site_with(hopscope, script, ["{hosts}", "{ranks}"], "srun"), "--hosts", "n[1-3]"]
    run = {"plugin": "mpi_shm", "min_samples": 1, "params": {"tests": "pingpong", "sizes": 8}}
    few_files = ["prlimit", "--nofile=70"]
    assert len(hopscope.run(run, args=args, prefix=few_files).figures()) == 3
    assert "64 ranks need 128 open files" in hopscope.run({**run, "ranks": 64}, prefix=few_files).run()["reason"]


def test_the_dry_runs_worker_command_runs_alone(hopscope):
    (command,) = (line for line in hopscope.run(faulty(), args=["--dry-run"]).out.splitlines() if "-worker" in line)
    records = [json.loads(line) for line in sh(*shlex.split(command)).splitlines()]
    assert [record["type"] for record in records].count("point") == 2
    assert (records[-1]["type"], records[-1]["status"]) == ("end", "ok")


def test_the_check_for_nhc_ends_before_its_watchdog(hopscope):
    # As NHC does: settings, scripts, watchdog, and only then nhc.conf, whose TIMEOUT therefore changes nothing.
    config = hopscope.write("health.toml", 'budget = "30s"\n' + toml_runs(faulty("hang")))
    site = hopscope.write("site.toml", f'plugin_dirs = ["{TEST_PLUGINS}"]\n')
    nhc = f"""TIMEOUT=9; logger() {{ echo "$@"; }}; . {ROOT}/configs/slurm/hopscope.nhc
        export TIMEOUT=60; sleep 1; check_hopscope {config}; echo "status $? after $SECONDS"
    """
    said = sh("bash", "-c", nhc, env={**os.environ, "HOPSCOPE": str(PROGRAM), "HOPSCOPE_SITE": str(site)})
    assert "the overall budget ran out in test spin" in said
    assert said.split()[-4:-1] == ["status", "0", "after"]
    assert int(said.split()[-1]) < 9
