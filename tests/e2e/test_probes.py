"""stream, mpi_shm, mpi_net and gatherv on this machine."""

import os
import pty
import shutil
import subprocess

import pytest
from support import BUILD, PLUGINS, PROGRAM, ROOT, faulty, needs_mpi, needs_two_cpus, sh

needs_simgrid = pytest.mark.skipif(not any(PLUGINS.glob("mpi/*/gatherv.smpi")), reason="built without SimGrid")


def memory_gib():
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30


@needs_mpi
@needs_two_cpus
def test_the_main_job(hopscope):
    ran = hopscope.run(
        ROOT / "configs/quick.toml", env={"UCX_LOG_LEVEL": "warn", "UCX_KEY": "s3cret", "OTHER": "s3cret"}
    )
    assert ran.status == 0
    assert {run["status"] for run in ran.result["runs"]} == {"ok"}
    assert "\033" not in ran.out + ran.err
    assert "GB/s" in ran.out
    (host,) = ran.result["hosts"]
    assert host["kernel"] == os.uname().release
    assert host["topology"]["cores"]
    assert ran.run("messages")["environment"]["UCX_LOG_LEVEL"] == "warn"
    assert "s3cret" not in hopscope.output.read_text()
    assert ran.facts("mpi", "messages")[0]["library"]
    assert len(set(ran.facts("binding", "messages")[0]["cpus_by_rank"].split())) == 2
    assert ran.findings("shm.copy_bound") or ran.findings("transport.slow_path")


def test_a_terminal_gets_colour(hopscope):
    config = hopscope.write(
        "run.toml", '[[run]]\nplugin = "stream"\nparams = { tests = "read", array_size = "4KiB" }\n'
    )
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    subprocess.run([PROGRAM, "run", config], stdout=theirs, env=environment, check=True)
    assert b"\033[1" in os.read(ours, 65536)


@pytest.mark.parametrize("duration", [20e-6, 3e-3])
def test_a_known_duration_comes_back_within_two_percent(hopscope, duration):
    ran = hopscope.run(faulty(params={"duration": f"{duration}s"}))
    assert ran.figures()[0]["value"] == pytest.approx(duration, rel=0.02)


def test_launches_keep_each_median_and_say_so(hopscope):
    once, often = (hopscope.run(faulty(launches=count)).figures()[0] for count in (1, 7))
    assert once["stats"]["interval"] == "within_launch"
    assert often["stats"]["interval"] == "across_launches"
    assert often["value"] == sorted(often["stats"]["launches"])[3]


def test_stream_sweeps_and_counts_as_stream_does(hopscope):
    ran = hopscope.run(
        ROOT / "configs/memory.toml", args=["--set", "caches.point_budget=5ms", "--set", "threads.point_budget=5ms"]
    )
    assert (ran.status, ran.alarms) == (0, [])
    assert ran.figures("threads", "triad")[0]["conventions"]["bytes"] == "read_plus_written"
    assert 1 in {m["at"]["threads"] for m in ran.figures("threads")}
    latencies = [m["value"] for m in ran.figures("caches", "latency")]
    assert latencies[-1] > 5 * latencies[0]
    assert ran.figures("numa", "read", link_class="local")


def test_stream_stays_inside_its_cpu_set(hopscope):
    cpu = str(max(os.sched_getaffinity(0)))
    run = {"plugin": "stream", "params": {"tests": "copy", "array_size": "1MiB"}}
    ran = hopscope.run(run, prefix=["taskset", "-c", cpu])
    assert {m["details"]["cpus"] for m in ran.figures()} == {cpu}
    assert ran.alarms == ["stream.invalid"]
    assert hopscope.run(run, args=["--fail-on", "warning"]).status == 1


@needs_mpi
@needs_two_cpus
def test_every_shm_test_in_every_buffer_mode(hopscope):
    tests = ["pingpong", "bandwidth", "bibandwidth", "multi_pair", "copy_bound", "window_copy"]
    params = {"tests": tests, "sizes": [0, 1, 4099, "300001B"], "buffers": ["reused", "fresh", "rotating"]}
    ran = hopscope.run({"plugin": "mpi_shm", "ranks": 3, "point_budget": "2ms", "params": params})
    assert (ran.status, ran.facts("corruption")) == (0, [])
    assert [len(ran.figures(test=test)) for test in tests] == [12, 9, 9, 9, 3, 6]
    assert ran.figures(test="bibandwidth")[0]["conventions"]["directions"] == "sum"
    assert ran.figures(data="in_window")[0]["details"]["destination_numa"]


@needs_mpi
@needs_two_cpus
def test_placements(hopscope):
    params = {"tests": "pingpong", "sizes": 8, "placement": ["nearest", "unbound"]}
    assert len(hopscope.run({"plugin": "mpi_shm", "params": params}).figures()) == 2
    two = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    ran = hopscope.run(
        {"plugin": "mpi_shm", "params": {"sizes": 8, "placement": "matrix"}}, prefix=["taskset", "-c", two]
    )
    assert (
        ran.run()["status"] == "skipped"
        or len(ran.figures(test="bandwidth")) == 2 * len(ran.figures(test="pingpong")) > 0
    )


@needs_mpi
@needs_two_cpus
@pytest.mark.skipif(memory_gib() < 16, reason="needs 16 GiB of memory")
def test_messages_past_2_gib(hopscope):
    size = 2**31 + 4099
    ran = hopscope.run({"plugin": "mpi_shm", "min_samples": 1, "params": {"tests": "pingpong", "sizes": size}})
    assert (ran.status, len(ran.figures(bytes=size))) == (0, 1)


@needs_mpi
@pytest.mark.parametrize(
    ("plugin", "params"),
    [
        *(("mpi_shm", {"tests": "pingpong", "buffers": mode}) for mode in ("reused", "fresh", "rotating")),
        ("mpi_net", {"tests": "pingpong"}),
        ("gatherv", {"tests": "gatherv", "distributions": "equal"}),
    ],
)
@needs_two_cpus
def test_verification_catches_a_flipped_bit(hopscope, plugin, params):
    run = {
        "plugin": plugin,
        "env": {"LD_PRELOAD": str(BUILD / "tests/libflip_byte.so")},
        "params": {**params, "sizes": [4096, 8192]},
    }
    ran = hopscope.run(run)
    assert (ran.status, ran.alarms) == (1, ["data.corrupt"])
    assert {m["at"]["bytes"] for m in ran.figures()} == {8192}


@needs_mpi
@needs_two_cpus
def test_one_host_measures_loopback_and_says_so(hopscope):
    tests = ["pingpong", "bibandwidth", "message_rate", "all_pairs"]
    ran = hopscope.run({"plugin": "mpi_net", "params": {"tests": tests, "sizes": 8}})
    assert [m["at"]["path"] for m in ran.figures()] == ["loopback"] * 3
    assert ran.facts("transport")[0]["interface"] == "lo"
    assert "all_pairs skipped" in ran.out


@needs_mpi
@needs_two_cpus
def test_on_one_host_the_users_transport_wins_and_the_result_has_what_was_in_effect(hopscope):
    run = {"plugin": "mpi_net", "params": {"tests": "pingpong", "sizes": 8}}
    assert hopscope.run(run).run()["environment"]["UCX_TLS"] == "tcp,self"
    # A device is a choice of network too, so TCP is not forced on it.
    environment = hopscope.run(run, env={"UCX_NET_DEVICES": "all"}).run()["environment"]
    assert (environment["UCX_NET_DEVICES"], environment["UCX_TLS"]) == ("all", "^sm")
    assert "FI_PROVIDER" not in environment
    shared = {"UCX_TLS": "sm,self", "OMPI_MCA_btl": "^tcp", "MPIR_CVAR_NOLOCAL": "0"}
    for ran in (hopscope.run(run, env=shared), hopscope.run({**run, "env": shared})):
        assert (ran.run()["status"], ran.figures()) == ("skipped", [])
        assert "or change UCX_TLS=sm,self" in ran.run()["reason"]
        assert shared.items() <= ran.run()["environment"].items()


@needs_two_cpus
def test_without_mbind_memory_is_placed_by_first_touch_and_the_run_says_so(hopscope):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("needs CPUs 0 and 1")
    two_nodes = {"HWLOC_SYNTHETIC": "numa:2 core:1 pu:1", "HWLOC_THISSYSTEM": "1"}
    run = {"plugin": "stream", "params": {"tests": ["read", "latency"], "numa_matrix": True, "array_size": "1MiB"}}
    ran = hopscope.run(run, env=two_nodes, prefix=[BUILD / "tests/without-mbind"])
    assert (ran.run()["status"], len(ran.figures())) == ("ok", 8)
    assert {m["details"]["placed_by"] for m in ran.figures()} == {"first_touch"}
    assert "placement is unverified" in ran.text


@needs_mpi
@needs_two_cpus
def test_gatherv_times_the_root_for_every_distribution(hopscope):
    params = {"sizes": [8, 3000], "root": 1, "distributions": ["equal", "random", "ramp", "spike", "mostly_empty"]}
    ran = hopscope.run({"plugin": "gatherv", "point_budget": "2ms", "params": params})
    assert (ran.status, len(ran.figures(metric="latency")), len(ran.figures(metric="first_call"))) == (0, 42, 5)
    assert all(
        m["conventions"]["ranks"] == "root" and m["details"]["mean_over_ranks_s"] > 0
        for m in ran.figures(metric="latency")
    )
    assert "start-up" in ran.out


@needs_mpi
def test_the_algorithms_agree_with_mpi_gatherv():
    assert "all agree" in sh(
        "mpiexec",
        "-n",
        "4",
        BUILD / "tests/gatherv-property",
        env={**os.environ, "OMPI_MCA_rmaps_base_oversubscribe": "1"},
    )


@needs_mpi
@pytest.mark.skipif(memory_gib() < 16, reason="needs 16 GiB of memory")
def test_the_algorithms_gather_past_2_gib():
    assert "all agree" in sh("mpiexec", "-n", "2", BUILD / "tests/gatherv-property", "huge")


@needs_simgrid
def test_the_algorithms_agree_with_mpi_gatherv_at_many_rank_counts(tmp_path):
    cluster = '<cluster id="c" prefix="n" suffix="" radical="0-126" speed="1Gf" bw="1GBps" lat="1us"/>'
    doctype = '<?xml version="1.0"?><!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">'
    (tmp_path / "p.xml").write_text(f'{doctype}<platform version="4.1">{cluster}</platform>')
    (tmp_path / "hosts").write_text("".join(f"n{i}\n" for i in range(127)))
    shutil.copy(BUILD / "tests/libgatherv-property-smpi.so", tmp_path / "test")
    # Sends that wait for their receive, as any MPI's may, would expose a deadlock.
    options = ["-no-privatize", "--cfg=smpi/simulate-computation:no", "--cfg=smpi/send-is-detached-thresh:0"]
    assert "all agree" in sh(
        "smpirun", "-np", 127, "-platform", "p.xml", "-hostfile", "hosts", *options, "./test", cwd=tmp_path
    )


@needs_simgrid
def test_the_simulation_shows_the_way_out(hopscope):
    arguments = ["--set", "gatherv.ranks=[96, 384]", "--set", "gatherv.tests=gather,gatherv,padded,tree,hierarchical"]
    ran = hopscope.run(ROOT / "configs/gatherv-simulated.toml", args=arguments)
    assert (ran.status, ran.run()["source"]) == (0, "simulated")
    time = {m["test"]: m["value"] for m in ran.figures(metric="latency", ranks=384)}
    assert time["gatherv"] > 4 * time["tree"]
    assert time["tree"] < 2 * time["gather"]
    explained = hopscope.explain(hopscope.keep("simulated.json"))
    assert explained.alarms == ["collective.root_bound"]
    assert "tree does the same" in explained.text
    assert "(likely, simulated)" in explained.out
