"""A mistake gets its file, its line and the nearest valid name, and nothing runs."""

import os

import pytest
from support import ROOT, TEST_PLUGINS, faulty, needs_mpi

STREAM = '[[run]]\nplugin = "stream"\n'


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("[[run]]\nplugin = stream\n", 2, "need quotes"),
        ("[[run]]\nplugin = \u201cstream\u201d\n", 2, "straight quotes"),
        ('[[run]]\nplugin = "straem"\n', 2, "did you mean 'stream'"),
        ('[[run]]\nplugn = "stream"\n', 2, "did you mean 'plugin'"),
        ('[[runs]]\nplugin = "stream"\n', 1, "did you mean 'run'"),
        (STREAM + 'timeuot = "1s"\n', 3, "did you mean 'timeout'"),
        (STREAM + "timeout = 60\n", 3, "with its unit"),
        (STREAM + 'timeout = "60MiB"\n', 3, "not a time"),
        (STREAM + "precision = 3\n", 3, "between 0 and 1"),
        (STREAM + 'launches = "two"\n', 3, "whole number"),
        (STREAM + "ranks = 2\n", 3, "does not use MPI"),
        (STREAM + "threads = 2\n", 3, "under [run.params]"),
        (STREAM + 'hosts = "a;b"\n', 3, "not a host name"),
        (STREAM + "[run.params]\nthread = 1\n", 4, "did you mean 'threads'"),
        (STREAM + "[run.params]\nthreads = 0\n", 4, "below the least"),
        (STREAM + "[run.params]\nthreads = 1.5\n", 4, "not a whole number"),
        (STREAM + '[run.params]\ntimeout = "1s"\n', 4, "above [run.params]"),
        (STREAM + '[run.params]\ntests = ["copy",\n"traid"]\n', 5, "did you mean 'triad'"),
        (STREAM + '[run.params]\narray_size = "4M"\n', 4, "not a size"),
        (STREAM + '[run.params]\narray_size = "1,5MiB"\n', 4, "one number or several"),
        (STREAM + '[run.params]\narray_size = "4MiB..1MiB"\n', 4, "must rise"),
        (STREAM + '[[run.expect]]\ntest = "triad"\nmin = 10\n', 5, "needs a unit"),
        (STREAM + '[[run.expect]]\ntest = "tirad"\nmin = "1GB/s"\n', 4, "did you mean 'triad'"),
        (STREAM + STREAM, 3, "a name of its own"),
        ("[defaults.params]\nthreds = 1\n" + STREAM, 2, "did you mean 'threads'"),
    ],
)
def test_mistakes(hopscope, text, line, message):
    ran = hopscope.run(hopscope.write("run.toml", text))
    assert (ran.status, ran.result, ran.out) == (2, None, "")
    assert f"run.toml:{line}: " in ran.err
    assert message in ran.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "fualty.duration=1us"], "did you mean 'faulty'"),
        (["--set", "faulty.duraton=1us"], "did you mean 'duration'"),
        (["--set", "faulty"], "RUN.KEY=VALUE"),
        (["--only", "fault"], "did you mean 'faulty'"),
        (["--launcher", "slurm"], "unknown launcher"),
        (["--dryrun"], "did you mean '--dry-run'"),
        (["--fail-on", "info"], "warning or critical"),
        (["--launcher", "local", "--hosts", "n1,n2"], "the launcher is local"),
    ],
)
def test_bad_usage(hopscope, arguments, message):
    ran = hopscope.run(faulty(), args=arguments)
    assert (ran.status, ran.result) == (2, None)
    assert message in ran.err


def test_a_file_as_windows_saves_it(hopscope):
    text = '[[run]]\r\nplugin = "faulty"\r\n'
    assert hopscope.run(hopscope.write("bom.toml", text.encode("utf-8-sig"))).status == 0
    assert "save it as UTF-8" in hopscope.run(hopscope.write("wide.toml", text.encode("utf-16"))).err


def test_defaults_overrides_and_only(hopscope):
    ran = hopscope.run(
        {"name": "a", "plugin": "memset", "env": {"B": "own"}},
        {"name": "b", "plugin": "faulty"},
        head='[defaults]\nlaunches = 3\nenv = { A = 1, B = "shared" }\nparams = { label = "x" }\n',
        args=["--only", "a", "--set", "a.sizes=4KiB..20KiB", "--set", "a.launches=2", "--set", "a.env.C=007"],
    )
    assert [run["name"] for run in ran.result["runs"]] == ["a"]
    assert ran.run()["params"]["sizes"] == [4096, 8192, 16384, 20480]
    assert ran.run()["environment"].items() >= {"A": "1", "B": "own", "C": "007"}.items()
    assert all(len(m["stats"]["launches"]) == 2 for m in ran.figures())


@pytest.mark.parametrize("output", ["missing/out.json", ".", "run.toml", "/proc/out.json"])
def test_an_unwritable_result_is_refused_before_measuring(hopscope, output):
    config = hopscope.write("run.toml", '[[run]]\nplugin = "faulty"\nparams.fault = "hang"\n')
    ran = hopscope("run", config, "--plugin-dir", TEST_PLUGINS, "-o", output)
    assert ran.status == 2
    assert config.read_text().startswith("[[run]]")


def test_the_result_is_replaced_not_rewritten(hopscope):
    hopscope.output.write_text("old")
    hopscope.output.chmod(0o600)
    os.link(hopscope.output, hopscope.folder / "reader")
    config = hopscope.write("run.toml", '[[run]]\nplugin = "syscall"\n')
    assert hopscope("run", config, "--plugin-dir", TEST_PLUGINS, "-o", hopscope.output).result["runs"]
    assert (hopscope.folder / "reader").read_text() == "old"
    assert hopscope.output.stat().st_mode & 0o777 == 0o600
    assert sorted(path.name for path in hopscope.folder.iterdir()) == ["reader", "result.json", "run.toml"]


@needs_mpi
def test_a_dry_run_shows_types_commands_and_time(hopscope):
    arguments = ["--dry-run", "--site", ROOT / "configs/site.toml", "--hosts", "gpu[001-002],c7"]
    ran = hopscope.run({"plugin": "mpi_net"}, {"plugin": "gpu_double"}, args=arguments)
    assert (ran.status, ran.result) == (0, None)
    assert "gpu[001-002]: node type gpu" in ran.out
    assert "c7: node type cpu" in ran.out
    assert "srun --nodes=3 --ntasks=3" in ran.out
    assert "gpu_double is not enabled on any of its hosts" in ran.out
    assert "Nothing was started" in ran.out


@pytest.mark.parametrize(
    "config", sorted(set((ROOT / "configs").glob("*.toml")) - {ROOT / "configs/site.toml"}), ids=str
)
def test_shipped_configs_are_valid(hopscope, config):
    ran = hopscope("run", config, "--dry-run")
    if "not built for simulation" in ran.err:
        pytest.skip("built without SimGrid")
    assert ran.status == 0


def test_it_refuses_to_be_one_of_several_tasks(hopscope):
    ran = hopscope.run(faulty(), env={"SLURM_STEP_NUM_TASKS": "2"})
    assert ran.status == 2
    assert "salloc -N2 hopscope run" in ran.err


def test_shipped_descriptions_go_by_name(hopscope):
    assert "mpi_shm" in hopscope("run", "size-step", "--dry-run").out
    assert "did you mean 'size-step'" in hopscope("run", "size-stepp").err
    assert "type: hopscope run quick" in hopscope("run", "configs/quick.toml").err


def test_a_key_can_be_set_for_every_run(hopscope):
    ran = hopscope.run({"plugin": "faulty"}, {"plugin": "syscall"}, args=["--set", "*.launches=2"])
    assert [run["settings"]["launches"] for run in ran.result["runs"]] == [2, 2]


@pytest.mark.parametrize(("sizes", "said"), [("16..64MiB", "give both ends"), ("1MiB-4MiB", '"1MiB..4MiB"')])
def test_an_unclear_range_is_refused(hopscope, sizes, said):
    assert said in hopscope.run({"plugin": "memset", "params": {"sizes": sizes}}).err


def test_a_result_is_not_written_under_a_reports_name(hopscope):
    assert "hopscope report result.json -o x.html" in hopscope("run", "quick", "-o", "x.html").err
