"""Node types and limits on one host: a pass means tested and healthy."""

import os
import socket
import subprocess

import pytest
from support import ROOT, TEST_PLUGINS, faulty, needs_two_cpus, toml_runs

HOST = socket.gethostname().split(".")[0]
LIMIT = {"test": "spin", "at": {"stage": "before"}, "max": "60us"}


def with_site(hopscope, site, *runs, args=()):
    return hopscope.run(*runs, args=["--site", hopscope.write("site.toml", site), *args])


def test_a_limit_that_holds(hopscope):
    ran = hopscope.run(faulty(expect=LIMIT))
    assert (ran.status, len(ran.result["runs"])) == (0, 1)
    assert "1 figure against limits" in ran.text


def test_a_miss_counts_after_a_second_measurement(hopscope):
    ran = hopscope.run(faulty("slow", expect=LIMIT), args=["--brief"])
    assert (ran.status, ran.alarms, len(ran.result["runs"])) == (1, ["expectation.missed"], 2)
    assert ran.out.count("\n") == 1
    assert "above the limit of 60.0 us" in ran.out


def test_a_single_miss_does_not(hopscope):
    assert hopscope.run(faulty("slow_once", params={"file": str(hopscope.folder / "seen")}, expect=LIMIT)).status == 0


@needs_two_cpus
def test_a_miss_on_a_busy_node_is_no_verdict(hopscope):
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as other_work:
        ran = hopscope.run(faulty("slow", expect=LIMIT, point_budget="4s"))
        other_work.kill()
    assert (ran.status, ran.alarms) == (3, ["expectation.unmeasured"])
    assert "other work used" in ran.text


@pytest.mark.parametrize(
    "run",
    [
        faulty(expect={**LIMIT, "at": {"stage": "never"}}),
        faulty(expect={"min": "1GB/s"}),
        faulty(expect={"within": "10%", "of": "fleet"}),
        faulty("skip", required=True),
    ],
)
def test_what_was_not_tested_is_never_a_pass(hopscope, run):
    assert hopscope.run(run, {"plugin": "syscall"}).status == 3


def test_a_skipped_run_that_is_not_required_is_fine_unless_it_is_all(hopscope):
    one_gpu = {"CUDA_VISIBLE_DEVICES": "0", "GPU_DOUBLE_PCI": ",".join(f"0000:0{i}:00.0" for i in range(8))}
    skipped = {"plugin": "gpu_double", "env": one_gpu, "params": {"tests": "peer"}}
    assert hopscope.run(skipped, {"plugin": "syscall"}).status == 0
    assert hopscope.run(skipped).status == 3


def test_limits_from_a_known_good_result(hopscope):
    hopscope.run(faulty())
    limit = {"within": "30%", "of": hopscope.keep("good.json").name}
    assert hopscope.run(faulty(expect=limit)).status == 0
    assert hopscope.run(faulty("slow", expect=limit)).status == 1


def test_a_disabled_plugin_is_never_loaded(hopscope):
    site = f'[node_type.cpu]\nmatch = {{ hosts = "{HOST[:1]}*" }}\nplugins = ["syscall"]\n'
    # The dynamic loader writes down every library that it opens.
    trace = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(hopscope.folder / "trace")}
    arguments = ["--site", hopscope.write("site.toml", site)]
    ran = hopscope.run(faulty("crash", required=True, expect=LIMIT), {"plugin": "syscall"}, args=arguments, env=trace)
    listed = hopscope("plugins", "--plugin-dir", TEST_PLUGINS, *arguments, env=trace)
    assert (ran.status, ran.run("faulty")["reason"]) == (0, "node type 'cpu' does not enable faulty")
    assert "disabled: node type 'cpu' does not enable faulty" in listed.out
    opened = "".join(path.read_text() for path in hopscope.folder.glob("trace.*"))
    assert "syscall.so" in opened
    assert "faulty.so" not in opened


@pytest.mark.parametrize(
    ("site", "reason"),
    [
        ('[node_type.a]\nmatch.hosts = "elsewhere"\n', "matches no node type"),
        ('[node_type.a]\nmatch.hosts = "*"\n[node_type.b]\nmatch.cpu_model = "*"\n', "matches the node types a and b"),
    ],
)
def test_a_host_needs_exactly_one_type(hopscope, site, reason):
    ran = with_site(hopscope, site, faulty())
    assert (ran.status, ran.figures()) == (3, [])
    assert reason in ran.run()["reason"]


def test_a_type_has_its_own_hardware_and_limits(hopscope):
    missing = with_site(hopscope, '[node_type.gpu]\nhardware = { gpus = 99, memory = "900TiB" }\n', faulty())
    assert (missing.status, missing.alarms) == (1, ["node.hardware"])
    assert f"Failed nodes: {HOST}" in missing.out
    limit = '[[node_type.{}.expect]]\nrun = "faulty"\nmax = "1us"\n'
    types = '[node_type.ours]\n[node_type.other]\nmatch.hosts = "elsewhere"\n'
    assert with_site(hopscope, types + limit.format("other"), faulty()).status == 0
    assert with_site(hopscope, types + limit.format("ours"), faulty()).status == 1


def test_a_misspelt_plugin_in_a_type_is_an_error(hopscope):
    ran = with_site(hopscope, '[node_type.a]\nplugins = ["straem"]\n', faulty())
    assert ran.status == 2
    assert "site.toml:2: no plugin 'straem' is installed; did you mean 'stream'?" in ran.err


@pytest.mark.parametrize(("status", "drains"), [(0, False), (1, True), (2, False), (3, False)])
def test_the_prolog_and_nhc_drain_only_for_a_fault(hopscope, status, drains):
    stand_in = hopscope.write("hopscope", f"#!/bin/sh\necho the verdict\nexit {status}\n")
    stand_in.chmod(0o755)
    prolog = (ROOT / "configs/slurm/prolog.sh").read_text().replace("/usr/local/bin/hopscope", str(stand_in))
    assert subprocess.run(["sh", "-c", prolog.replace("logger ", "true ")], check=False).returncode == int(drains)
    nhc = (
        f'die() {{ echo "$2"; }}; logger() {{ echo "$4" >&2; }}; . {ROOT}/configs/slurm/hopscope.nhc; check_hopscope x'
    )
    environment = {"PATH": os.environ["PATH"], "HOPSCOPE": str(stand_in)}
    done = subprocess.run(["bash", "-c", nhc], env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == ((1, "hopscope: the verdict\n") if drains else (0, ""))
    assert done.stderr == ("the verdict\n" if status else "")


def test_a_limit_for_a_type_that_no_host_can_have_never_passes(hopscope):
    misspelt = with_site(hopscope, "[node_type.gpu]\n", faulty(expect={**LIMIT, "node_type": "gpuu"}))
    assert misspelt.status == 2
    assert "did you mean 'gpu'" in misspelt.err
    with_site(hopscope, "[node_type.old]\n", faulty())
    limit = {"within": "30%", "of": hopscope.keep("good.json").name}
    assert with_site(hopscope, "[node_type.old]\n", faulty(expect=limit)).status == 0
    assert with_site(hopscope, "[node_type.new]\n", faulty(expect=limit)).alarms == ["expectation.unmeasured"]
    assert hopscope.run(faulty(expect=limit)).status == 3


@pytest.mark.parametrize(
    ("site", "said"),
    [
        ('[node_type.a]\n[[node_type.a.expect]]\nrun = "Spinner"\nmax = "1us"\n', "did you mean 'spinner'"),
        ('[node_type.a]\n[[node_type.a.expect]]\nrun = "faulty"\nmax = "1us"\n', "did you mean 'spinner'"),
        ('[node_type.a]\nmatch.hosts = "*"\n[[node_type.aa.expect]]\nrun = "spinner"\n', "no [node_type.aa]"),
    ],
)
def test_a_misspelt_site_limit_is_not_dropped(hopscope, site, said):
    ran = with_site(hopscope, site, faulty(name="spinner"))
    assert ran.status == 2
    assert said in ran.err


def test_a_site_limit_may_be_for_another_description(hopscope):
    site = '[node_type.a]\n[[node_type.a.expect]]\nrun = "memory"\nmin = "1GB/s"\n'
    assert with_site(hopscope, site, faulty()).status == 0
    assert "not here: " in with_site(hopscope, site, faulty(), args=["--dry-run"]).out


def test_the_known_good_result_is_never_overwritten(hopscope):
    hopscope.run(faulty())
    config = hopscope.write("later.toml", toml_runs(faulty(expect={"within": "30%", "of": "result.json"})))
    ran = hopscope("run", config, "--plugin-dir", TEST_PLUGINS, "-o", "result.json")
    assert ran.status == 2
    assert "is an input too" in ran.err


@pytest.mark.parametrize(
    ("limit", "said"),
    [
        ({"metric": "temperatur", "max": 80}, "did you mean 'temperature'"),
        ({"metric": "temperature", "max": "80 degF"}, "which is in degC"),
        ({"metric": "latency", "max": "1GB/s"}, "which is in s"),
    ],
)
def test_a_limit_must_fit_its_metric(hopscope, limit, said):
    assert said in hopscope.run(faulty(expect=limit)).err


def test_slurms_name_for_a_node_is_its_name(hopscope):
    site = hopscope.write("site.toml", '[node_type.gpu]\nmatch.hosts = "gpu[1-9]"\nhardware.gpus = 99\n')
    ran = hopscope.run(faulty(), args=["--site", site], env={"SLURMD_NODENAME": "gpu7"})
    assert "Failed nodes: gpu7" in ran.out
