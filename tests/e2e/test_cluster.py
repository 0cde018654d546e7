"""Separate hosts, started by Hydra."""

import subprocess
import sys
import threading

import pytest
from namespaces import Cluster
from support import faulty, needs_mpi, needs_two_cpus, sh, wait_until, workers_left

pytestmark = [needs_mpi, needs_two_cpus]
ALL_PAIRS = {"plugin": "mpi_net", "startup_timeout": "20s", "params": {"tests": "all_pairs"}}


@pytest.fixture
def cluster(hopscope):
    with Cluster(hopscope, 5) as made:
        yield made


def link_alarms(ran):
    return [name for name in ran.alarms if name.startswith(("link.", "endpoint."))]


def test_a_clean_cluster(cluster):
    pair = {
        "name": "pair",
        "plugin": "mpi_net",
        "params": {"tests": ["pingpong", "bibandwidth", "message_rate"], "sizes": 8},
    }
    ran = cluster.run(ALL_PAIRS, pair)
    assert (ran.status, link_alarms(ran)) == (0, [])
    assert len(ran.figures(metric="bandwidth", load="concurrent", path="net")) == 20
    assert len(ran.figures(metric="latency", load="concurrent")) == 10
    assert ran.facts("schedule")[0]["rounds"] == 5
    assert {(fact["host"], fact["interface"]) for fact in ran.facts("transport")} == {
        (host, "eth0") for host in cluster.hosts
    }
    assert {fact["rate"] for fact in ran.facts("nic")} == {1.25e9}
    assert len(ran.figures("pair", src="n1", dst="n2")) == 3
    # Ranks that spun while they waited would make a message wait for a time slice.
    assert max(m["value"] for m in ran.figures(metric="latency")) < 500e-6


def test_a_throttled_host_is_named_with_the_direction_and_reads_as_its_rate(cluster):
    cluster.throttle("n3", "1gbit")
    ran = cluster.run(ALL_PAIRS)
    assert link_alarms(ran) == ["endpoint.slow"]
    assert ran.findings("endpoint.slow")[0]["at"] == {"endpoint": "n3", "direction": "sending"}
    # A frame of 1,514 bytes carries 1,448.
    for figure in ran.figures(metric="bandwidth", src="n3"):
        assert figure["value"] == pytest.approx(125e6 * 1448 / 1514, rel=0.05)
    assert len(ran.figures(metric="bandwidth", src="n3", load="alone")) == 4


def test_a_throttled_pair(cluster):
    cluster.throttle("n2", "1gbit", to="n4")
    cluster.throttle("n4", "1gbit", to="n2")
    ran = cluster.run(ALL_PAIRS)
    assert link_alarms(ran) == ["link.slow"]
    assert ran.findings("link.slow")[0]["links"] == [["n2", "n4"], ["n4", "n2"]]


def test_a_cluster_that_is_slow_everywhere_does_not_pass(hopscope):
    with Cluster(hopscope, 2) as cluster:
        for host in cluster.hosts:
            cluster.throttle(host, "1gbit")
        assert cluster.run(ALL_PAIRS).alarms == ["transport.slow_path"]


def test_hosts_that_are_down_or_hang_are_named_and_the_rest_go_on(cluster):
    cluster.hopscope.write("down-n2", "")
    cluster.hopscope.write("hung-n5", "")
    ran = cluster.run({**ALL_PAIRS, "startup_timeout": "5s"}, faulty())
    assert ran.status == 1
    assert ran.findings("endpoint.unreachable")[0]["at"]["hosts"] == ["n2", "n5"]
    assert len(ran.figures(metric="bandwidth", load="concurrent")) == 6
    assert {m["at"]["host"] for m in ran.figures("faulty")} == {"n1", "n3", "n4"}
    assert "Failed nodes: n[2,5]" in ran.out
    assert workers_left() == []


def test_a_launcher_that_starts_nothing_blames_no_host(cluster):
    for host in cluster.hosts:
        cluster.hopscope.write(f"down-{host}", "")
    ran = cluster.run(faulty())
    assert (ran.status, ran.findings("endpoint.unreachable")) == (3, [])
    assert "no host could be started: connect to host n1: No route" in ran.run()["reason"]
    assert ran.seconds < 30  # Hydra itself would wait for ever, and the start-up timeout is a minute


@pytest.mark.parametrize("launches", [1, 2])
def test_a_host_that_is_lost_in_mid_run(cluster, launches):
    cluster.throttle("n4", "200mbit")  # so that the run lasts

    def probes():
        pids = sh("ip", "netns", "pids", cluster.prefix + "n4").split()
        return pids if len(pids) >= 3 else []

    def freeze():
        wait_until(probes, 30)
        cluster.hopscope.write("hung-n4", "")
        subprocess.run(["sh", "-c", f"sleep 2; kill -STOP {' '.join(probes())}"], check=False)

    thread = threading.Thread(target=freeze)
    thread.start()
    limits = {"startup_timeout": "5s", "timeout": "8s", "shutdown_timeout": "2s"}
    ran = cluster.run({**ALL_PAIRS, **limits, "launches": launches})
    thread.join()
    assert ran.findings("endpoint.unreachable")[0]["at"]["hosts"] == ["n4"]
    assert len(ran.figures("mpi_net", metric="bandwidth", load="concurrent")) == 12
    assert workers_left() == []


@pytest.mark.parametrize(("fault", "status"), [("crash", "crashed"), ("hang", "timeout")])
def test_one_hosts_fault_leaves_the_others_figures(cluster, fault, status):
    ran = cluster.run(faulty(fault, params={"host": "n2"}, timeout="3s"))
    assert (ran.status, ran.run()["status"]) == (3, status)
    assert ran.run()["reason"].startswith("n2: ")
    assert {m["at"]["host"] for m in ran.figures(stage="after")} == {"n1", "n3", "n4", "n5"}


def test_each_host_runs_what_its_type_enables(cluster):
    site = """
[node_type.small]
match = { hosts = "n[1-2]" }
plugins = ["syscall", "barrier"]
env = { MALLOC_PERTURB_ = "1" }
[node_type.large]
match = { hosts = "n[3-4]" }
plugins = ["faulty"]
[node_type.idle]
plugins = []
"""
    ran = cluster.run({"plugin": "syscall", "required": True}, faulty(), {"plugin": "barrier"}, site=site)
    assert ran.status == 0
    assert {m["at"]["host"] for m in ran.figures("syscall")} == {"n1", "n2"}
    assert {m["at"]["host"] for m in ran.figures("faulty")} == {"n3", "n4"}
    assert ran.run("barrier")["hosts"] == ["n1", "n2"]
    assert ["MALLOC_PERTURB_" in ran.run(name)["environment"] for name in ("syscall", "faulty")] == [True, False]
    assert {host["name"]: host["node_type"] for host in ran.result["hosts"]}["n5"] == "idle"


def test_a_per_node_plugin_gets_a_job_on_each_host(hopscope):
    with Cluster(hopscope, 2) as cluster:
        run = {"plugin": "mpi_shm", "min_samples": 1, "params": {"tests": "pingpong", "sizes": 8}}
        ran = cluster.run(run, env={"UCX_TLS": "sm,self,tcp"})
        assert sorted(m["at"]["host"] for m in ran.figures(path="shm")) == ["n1", "n2"]


def test_a_host_that_lags_its_fleet_is_measured_again_alone(cluster):
    ran = cluster.run(faulty("slow", params={"host": "n4"}, expect={"within": "50%", "of": "fleet"}))
    assert ran.status == 1
    assert ran.run("faulty [recheck]")["hosts"] == ["n4"]
    assert "Failed nodes: n4" in ran.out


def test_hosts_go_by_their_listed_names(cluster):
    for host in cluster.hosts:
        cluster.hopscope.write(f"name-{host}", f"node.rack{host[1:]}")
    slow = faulty("slow", params={"host": "node.rack2"}, expect={"within": "50%", "of": "fleet"})
    site = '[node_type.big]\nmatch.hosts = "n[1-4]"\n[node_type.other]\nplugins = ["mpi_net"]\n'
    ran = cluster.run(slow, ALL_PAIRS, site=site)
    assert "Failed nodes: n2\n" in ran.out
    assert {m["at"]["src"] for m in ran.figures("mpi_net")} == set(cluster.hosts)
    assert {host["name"]: host["hostname"] for host in ran.result["hosts"]}["n3"] == "node.rack3"


def test_one_host_under_two_names_is_no_fleet(cluster):
    cluster.hopscope.write("name-n3", "n2")
    ran = cluster.run(faulty())
    assert ran.status == 3
    assert "n2 and n3 have the same hostname" in ran.run()["reason"]


def test_a_host_that_cannot_reach_hopscope_is_not_blamed(cluster):
    cluster.on("head", "ip addr add 10.99.0.1/32 dev lo")
    for host in ("n1", "n2", "n3", "n4"):
        cluster.on(host, "ip route add 10.99.0.1 dev eth0")
    ran = cluster.run(faulty(), site='[channel]\naddress = "10.99.0.1"\nports = "40001-40002"\n')
    assert (ran.status, ran.alarms) == (3, [])
    assert "n5: hopscope-worker cannot reach hopscope at 10.99.0.1:40001: Network is unreachable" in ran.run()["reason"]
    assert {m["at"]["host"] for m in ran.figures()} == {"n1", "n2", "n3", "n4"}


def test_a_port_that_hopscope_cannot_open_blames_no_host(hopscope):
    with Cluster(hopscope, 1) as cluster:
        hold = "import socket, sys; s = socket.create_server(('', 40001)); print(flush=True); sys.stdin.read()"
        command = [*cluster.inside("head"), sys.executable, "-c", hold]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            ran = cluster.run(faulty(), site="[channel]\nports = 40001\n")
    assert (ran.status, ran.alarms) == (3, [])
    assert "cannot open any port from 40001 to 40001" in ran.run()["reason"]


def test_workers_find_the_address_that_leads_to_hopscope(cluster):
    # This one comes first, and packets to it vanish.
    cluster.on("head", "ip addr add 10.99.0.1/32 dev lo")
    for host in cluster.hosts:
        cluster.on(host, "ip route add 10.99.0.1 dev eth0", "ip neigh add 10.99.0.1 lladdr 02:00:00:00:00:99 dev eth0")
    assert len(cluster.run(faulty()).figures(stage="after")) == 5


def test_mpi_ends_over_tcp_and_the_wait_for_that_is_not_its_shutdown_time(cluster):
    # The root of a gather hears from ranks that it never writes to, which is what hangs MPICH before 4.2.
    params = {"tests": "gatherv", "sizes": 8}
    run = {"plugin": "gatherv", "min_samples": 1, "launches": 5, "shutdown_timeout": "10s", "params": params}
    ran = cluster.run(run)
    assert ran.run()["status"] == "ok"
    assert min(fact["shutdown_s"] for fact in ran.facts("conditions")) < 0.08


def test_a_short_budget_blames_no_host(cluster):
    cluster.hopscope.write("hung-n2", "")
    ran = cluster.run(faulty(), head='budget = "6s"\n')
    assert (ran.status, ran.findings("endpoint.unreachable")) == (3, [])


def test_swapped_hostnames_blame_the_right_host(cluster):
    cluster.hopscope.write("name-n1", "n2")
    cluster.hopscope.write("name-n2", "n1")
    ran = cluster.run(faulty("slow", params={"host": "n2"}, expect={"within": "50%", "of": "fleet"}))
    assert "Failed nodes: n1\n" in ran.out


def test_a_host_that_reports_nothing_does_not_pass(cluster):
    ran = cluster.run(faulty("silent", params={"host": "n4"}))
    assert ran.status == 3
    assert "did not skip on n4" in ran.text


def test_a_lone_host_is_blamed_only_if_the_launcher_works(hopscope):
    with Cluster(hopscope, 1) as cluster:
        hopscope.write("down-n1", "")
        assert cluster.run(faulty()).alarms == ["endpoint.unreachable"]
    site = hopscope.write("site.toml", '[launcher]\nkind = "mpiexec"\ncommand = "false"\n')
    ran = hopscope.run(faulty(), args=["--site", site, "--hosts", "n1"])
    assert (ran.status, ran.alarms) == (3, [])
