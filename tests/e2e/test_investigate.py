"""Faults that are real on Debian's MPICH, provoked live."""

import os
import subprocess

import pytest
from support import ROOT, needs_mpi, needs_two_cpus, sh


def is_mpich_on_ucx():
    try:
        return "ch4:ucx" in subprocess.run(["mpichversion"], capture_output=True, text=True, check=False).stdout
    except OSError:
        return False


pytestmark = [needs_mpi, needs_two_cpus, pytest.mark.skipif(not is_mpich_on_ucx(), reason="needs MPICH on UCX")]
MIB = 1 << 20
# Stands for a library whose eager limit no variable moves.
IGNORE_THE_EAGER_LIMIT = """#include <stdlib.h>
__attribute__((constructor)) static void overrule(void) { setenv("UCX_RNDV_THRESH", "256", 1); }
"""


def shm(**params):
    return {"plugin": "mpi_shm", "params": params}


def step_caused_by(ran, cause):
    (step,) = (f for f in ran.findings("size.step") if (f["causes"][0]["id"], f["confidence"]) == (cause, "confirmed"))
    return step


def test_fresh_buffers_fault_from_32_mib_on(hopscope):
    ran = hopscope.run(ROOT / "configs/size-step.toml", args=["--investigate-budget", "120s"])
    step = step_caused_by(ran, "allocator_mmap")
    assert step["severity"] == "warning"
    assert 30 * MIB <= step["at"]["bytes"] <= 34 * MIB
    assert step["at"]["bytes"] <= 1.05 * step["at"]["below_bytes"]
    assert "MALLOC_MMAP_MAX_=0" in step["advice"]
    assert [cause["verdict"] for cause in step["causes"]].count("confirmed") == 1
    assert ran.figures("large", bytes=64 * MIB)[0]["details"]["page_faults_per_message"] > 16
    # The experiments are in the result, so explain reaches the same verdict from it alone.
    assert step_caused_by(hopscope.explain(hopscope.keep("kept.json")), "allocator_mmap") == step


def test_the_eager_limit_is_found_and_moved(hopscope):
    # The default limit, 8 KiB, makes no step while a hypervisor keeps the two cores under different caches.
    ran = hopscope.run(shm(sizes="16B..64KiB"), args=["--investigate"], env={"UCX_RNDV_THRESH": "256"})
    step = step_caused_by(ran, "protocol_switch")
    assert step["severity"] == "info"
    assert "UCX_RNDV_THRESH=" in step["advice"]
    assert any(run["params"]["buffers"] == ["fresh"] for run in ran.result["runs"])


def test_a_setting_that_does_not_take_hold_rules_nothing_out(hopscope):
    ignore = hopscope.write("ignore.c", IGNORE_THE_EAGER_LIMIT)
    sh("cc", "-shared", "-fPIC", ignore, "-o", hopscope.folder / "ignore.so")
    run = {**shm(sizes="16B..4KiB", tests="pingpong"), "env": {"LD_PRELOAD": str(hopscope.folder / "ignore.so")}}
    ran = hopscope.run(run, args=["--investigate"])
    (step,) = (f for f in ran.findings("size.step") if f["run"] == "mpi_shm" and 128 <= f["at"]["bytes"] <= 512)
    assert {cause["id"]: cause["verdict"] for cause in step["causes"]}["protocol_switch"] == "untested"
    assert "No known setting moves this MPI's eager limit" in " ".join(step["evidence"])


def test_tcp_within_a_node(hopscope):
    ran = hopscope.run(
        shm(sizes=[8, 1024]), args=["--investigate"], env={"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "lo"}
    )
    (finding,) = ran.findings("transport.slow_path")
    assert (finding["severity"], finding["confidence"]) == ("warning", "confirmed")
    assert "UCX_TLS=all" in finding["advice"]


def test_ranks_on_one_core(hopscope):
    ran = hopscope.run(shm(), args=["--investigate"], prefix=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
    assert ran.alarms == ["ranks.share_core"]
    assert len(ran.figures()) == 1


def test_large_messages_are_bound_by_one_core(hopscope):
    ran = hopscope.run(shm(sizes="256MiB", tests=["bandwidth", "copy_bound"]), args=["--investigate"])
    assert "shared window" in ran.findings("shm.copy_bound")[0]["advice"]
    assert "Measured here" in ran.text


def test_the_budget_holds_and_what_was_left_is_said(hopscope):
    ran = hopscope.run(ROOT / "configs/size-step.toml", args=["--investigate-budget", "3s"])
    assert ran.seconds < ran.run("large")["duration_s"] + 4
    assert "had no time" in ran.text
    assert {finding["confidence"] for finding in ran.findings("size.step")} == {"likely"}
