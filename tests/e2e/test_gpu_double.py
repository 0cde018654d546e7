"""Everything of cuda_p2p above its driver, on a model of 8 GPUs, end to end through explain."""

from collections import Counter

import pytest
from support import TEST_PLUGINS
from sysfs_tree import DGX2, make_tree

PXB_PAIRS = [[f"gpu{a + s}", f"gpu{b + s}"] for s in (0, 4) for a in (0, 1) for b in (2, 3)]


@pytest.fixture
def machine(hopscope):
    def measure(fault="none", params=None, env=None, gpus=range(8), **tree):
        root = hopscope.folder / "root"
        addresses = make_tree(root, **tree)
        environment = {"HWLOC_FSROOT": str(root), "GPU_DOUBLE_FAULT": fault, **(env or {})}
        environment["GPU_DOUBLE_PCI"] = ",".join(addresses[gpu] for gpu in gpus)
        run = {"plugin": "gpu_double", "env": environment, "point_budget": "1us", "min_samples": 1}
        measured = hopscope.run({**run, "params": {"sizes": "512KiB", **(params or {})}})
        explained = hopscope.explain(hopscope.keep("measured.json"))
        assert (explained.status, explained.result["findings"]) == (measured.status, measured.result["findings"])
        return explained

    return measure


def test_a_healthy_machine(machine):
    ran = machine()
    assert (ran.status, ran.alarms, ran.run()["source"]) == (0, [], "simulated")
    assert Counter(link["link_class"] for link in ran.facts("link")) == {"NV4": 8, "PXB": 16, "SYS": 32}
    assert {link["pci_path"] for link in ran.facts("link") if link["link_class"] == "NV4"} == {"PIX"}
    assert {link["acs_redirect"] for link in ran.facts("link")} == {"off"}
    assert [gpu["numa"] for gpu in ran.facts("gpu")] == [0, 0, 0, 0, 1, 1, 1, 1]
    pair = {"src": "gpu0", "dst": "gpu2"}
    assert len(ran.figures(metric="bandwidth", peer_access=True, **pair)) == 8
    assert len(ran.figures(metric="bandwidth", peer_access=False, **pair)) == 2
    assert len(ran.figures(metric="latency", **pair)) == 3
    assert len(ran.figures(test="peer", dst="all")) == len(ran.figures(test="peer", src="all")) == 32
    assert len(ran.figures(test="host", metric="bandwidth", dst="gpu0", memory="pinned")) == 8
    assert len(ran.figures(memory="pageable")) == len(ran.figures(test="local")) == 16
    assert len(ran.findings("p2p.shared_uplink")[0]["links"]) == 12


def test_bytes_are_counted_once_and_one_way(machine):
    ran = machine(params={"engines": "copy", "access": "write"})
    size = 512 << 10
    for figure in ran.figures(metric="bandwidth", src="gpu0", dst="gpu1", peer_access=True):
        assert figure["value"] == pytest.approx(size / (1.5e-6 + size / 50e9))
    assert ran.figures(test="local")[0]["value"] == pytest.approx(size / (1e-6 + size / 300e9))
    assert ran.figures(src="host", dst="all")[0]["value"] == pytest.approx(8 * size / (1e-6 + size / 25e9))
    assert ran.figures(engine="load")[0]["value"] == pytest.approx(0.7e-6)


@pytest.mark.parametrize(("readable", "confidence", "acs"), [(True, "confirmed", "on"), (False, "likely", "unknown")])
def test_the_broken_switch(machine, readable, confidence, acs):
    ran = machine("broken_switch", acs=True, readable=readable)
    assert (ran.status, ran.alarms) == (1, ["p2p.broken"])
    (finding,) = ran.findings("p2p.broken")
    assert (finding["links"], finding["confidence"], finding["causes"][0]["id"]) == (
        PXB_PAIRS,
        confidence,
        "acs_redirect",
    )
    assert "8 PXB pairs" in ran.text
    assert "NVLink is not the cause" in ran.text
    assert {link["acs_redirect"] for link in ran.facts("link")} == {acs}
    # Only the trial ran on a broken pair: a few copies of 49 ms.
    assert sum(m["stats"]["samples"] for m in ran.figures(src="gpu0", dst="gpu2", peer_access=True)) == 6


def test_a_link_at_x4(machine):
    ran = machine("narrow_link", narrow_gpu=5)
    assert (ran.status, ran.alarms) == (0, ["pcie.slow_link"])
    assert "gpu5 runs at generation 4 x4 and can do generation 4 x16" in ran.text


def test_a_slow_gpu_whose_link_looks_fine(machine):
    ran = machine("narrow_link")
    assert ran.alarms == ["endpoint.slow"]
    assert ran.findings("endpoint.slow")[0]["at"]["endpoint"] == "gpu5"


@pytest.mark.parametrize(("fault", "link"), [("corrupting_pair", ["gpu2", "gpu6"]), ("lost_copy", ["gpu3", "host"])])
def test_a_corrupting_path_is_named_and_the_others_go_on(machine, fault, link):
    ran = machine(fault)
    assert (ran.status, ran.alarms) == (1, ["data.corrupt"])
    assert ran.findings("data.corrupt")[0]["links"] == [link]
    assert [m for m in ran.figures(src=link[0], dst=link[1]) if m["at"].get("peer_access", True)] == []
    assert ran.figures(src="gpu7", dst="gpu6", peer_access=True)
    assert ran.figures(src="gpu7", dst="host")


def test_a_pair_that_hangs(machine):
    ran = machine("hanging_pair")
    assert (ran.status, ran.run()["status"], ran.alarms) == (1, "ok", ["p2p.broken"])
    assert ran.findings("p2p.broken")[0]["links"] == [["gpu1", "gpu4"]]
    assert ran.figures(src="gpu1", dst="gpu5", peer_access=True)


@pytest.mark.parametrize("fault", ["hanging_gpu", "blocking_copy", "blocking_allocation"])
def test_a_hang_that_blocks_a_gpu_blames_no_other_pair(machine, fault):
    ran = machine(fault, params={"hang_timeout": "300ms", "engines": "copy"})
    assert ran.run()["status"] == "ok"
    assert ran.findings("p2p.broken")[0]["links"] == [["gpu1", "gpu4"]]
    assert "gpu1 is unusable" in ran.findings("run.incomplete")[0]["summary"]
    assert ran.figures(src="gpu4", dst="gpu7", peer_access=True)


def test_a_fast_direction_keeps_opposing_a_slow_one(machine):
    ran = machine("slow_download", params={"tests": "host"}, env={"CUDA_VISIBLE_DEVICES": "0"})
    assert {m["details"]["overlapped"] for m in ran.figures(traffic="two_way")} == {True}


def test_the_pci_tree_of_a_dgx2(machine):
    gpus = [0, 1, 2, 4, 8, 9, 10, 15]
    ran = machine("nvswitch", params={"tests": "local"}, gpus=gpus, layout=DGX2, acs=True)
    assert [(gpu["name"], gpu["numa"]) for gpu in ran.facts("gpu")] == [(f"gpu{n}", n // 8) for n in gpus]
    assert {link["link_class"] for link in ran.facts("link")} == {"NV6"}
    from_first = [link for link in ran.facts("link") if link["src"] == "gpu0"]
    assert [link["pci_path"] for link in from_first] == ["PIX", "PXB", "NODE", "SYS", "SYS", "SYS", "SYS"]
    assert from_first[0]["acs_bridges"] == "0000:33:00.0,0000:33:10.0"


def test_no_peer_access(machine):
    ran = machine("no_peer_access")
    assert (ran.status, ran.alarms, ran.figures(peer_access=True)) == (0, [], [])
    assert len(ran.findings("p2p.unavailable")[0]["links"]) == 28


def test_throttling(machine):
    assert machine("hot_gpu", params={"tests": "local"}).alarms == ["gpu.throttled"]


def test_cuda_visible_devices_cannot_mislabel(machine):
    ran = machine("corrupting_pair", env={"CUDA_VISIBLE_DEVICES": "6,2"})
    assert [(gpu["name"], gpu["cuda_device"]) for gpu in ran.facts("gpu")] == [("gpu2", 1), ("gpu6", 0)]
    assert ran.findings("data.corrupt")[0]["links"] == [["gpu2", "gpu6"]]


def test_one_gpu_skips_peer_and_sizes_fit_its_memory(machine):
    ran = machine(params={"sizes": "auto"}, env={"CUDA_VISIBLE_DEVICES": "3"})
    assert (ran.status, {m["test"] for m in ran.figures()}) == (0, {"host", "local"})
    assert "two GPUs" in ran.facts("skipped_test")[0]["reason"]
    assert ran.figures(test="local")[0]["at"]["bytes"] == 4 << 20


def test_sizes_beyond_the_free_memory_are_refused(machine):
    assert "refused: this needs 128 MiB on each GPU" in machine(params={"sizes": "64MiB"}).run()["reason"]


@pytest.mark.skipif(not (TEST_PLUGINS / "cuda_on_cpu.so").exists(), reason="built without CUDA")
def test_the_real_driver_and_kernels_move_every_byte_on_a_stand_in_for_cuda(hopscope):
    run = {"plugin": "cuda_on_cpu", "point_budget": "1us", "min_samples": 1, "params": {"sizes": 70001}}
    ran = hopscope.run(run)
    assert (ran.run()["status"], ran.run()["source"], ran.facts("corruption")) == ("ok", "simulated", [])
    # A busy CPU can make a trial crawl, which ends that route, so this asks only for each kind of path.
    kinds = {(m["at"]["path"], m["at"]["engine"]) for m in ran.figures()}
    assert kinds >= {(path, engine) for path in ("peer", "host", "local") for engine in ("copy", "kernel")}
