"""hopscope in Slurm's jobs, and as its prolog."""

import pytest
from slurm import PORTS
from support import PROGRAM, ROOT, faulty, needs_mpi, needs_root, toml_runs, wait_until

pytestmark = [needs_root, needs_mpi]


def test_the_batch_script_uses_the_allocation(slurm):
    net = {"plugin": "mpi_net", "env": {"UCX_TLS": "tcp,self"}, "params": {"tests": "all_pairs"}}
    config = slurm.write("fleet.toml", toml_runs(faulty(), net))
    assert slurm("sbatch", "--wait", "--nodes=2", ROOT / "configs/slurm/acceptance.sbatch", config).returncode == 0
    fleet, links = slurm.result("hopscope-*.json")["runs"]
    assert {m["at"]["host"] for m in fleet["measurements"]} == {"n1", "n2"}
    assert {(m["at"]["src"], m["at"]["dst"]) for m in links["measurements"]} == {("n1", "n2"), ("n2", "n1")}


@pytest.mark.parametrize(("shape", "cpus"), [(["-n1", "-c1"], 1), (["-n1", "-c2"], 2), (["-n2"], 2)])
def test_it_keeps_to_the_jobs_cpus(slurm, shape, cpus):
    stream = {"plugin": "stream", "params": {"tests": "read", "array_size": "1MiB"}}
    config = slurm.write("cpus.toml", toml_runs(stream, {"plugin": "mpi_shm", "params": {"sizes": 8}}))
    slurm("salloc", "-N1", *shape, "hopscope", "run", config, "-o", "cpus.json")
    result = slurm.result("cpus.json")
    assert [run["status"] for run in result["runs"]] == ["ok", "ok"]
    assert result["runs"][0]["measurements"][0]["at"]["threads"] == cpus
    assert any(finding["id"] == "ranks.share_core" for finding in result["findings"]) == (cpus == 1)


def test_one_task_may_run_it_and_several_are_refused(slurm):
    config = slurm.write("one.toml", toml_runs(faulty()))
    assert slurm("srun", "-N1", "-n1", "hopscope", "run", config).returncode == 0
    several = slurm("srun", "-N2", "hopscope", "run", config)
    assert several.returncode == 2
    assert "salloc -N2 hopscope run" in several.stderr


def test_without_pmi_the_error_says_what_srun_needs(slurm, hopscope):
    assert "--mpi=pmi2" in slurm.run(hopscope, {"plugin": "barrier"}, env={"SLURM_MPI_TYPE": "none"}).run()["reason"]


def test_the_sites_choice_of_pmi_wins(slurm, hopscope):
    site = hopscope.write("site.toml", '[launcher]\nkind = "srun"\nargs = ["--mpi=none"]\n')
    assert "MPI sees 1" in slurm.run(hopscope, {"plugin": "barrier"}, args=["--site", site]).run()["reason"]


@pytest.mark.parametrize("launcher", ["srun", "mpiexec", "local"])
def test_a_step_with_pmi_may_run_it(slurm, hopscope, launcher):
    crash = faulty("crash", "faulty_mpi", {"rank": 1})
    job = ["-N1", "--exclusive", "srun", "-n1", "-c2", "--mpi=pmi2", "--overlap"]
    ran = slurm.run(hopscope, crash, {"plugin": "barrier"}, job=job, args=["--launcher", launcher])
    assert ran.run()["reason"].startswith("rank 1: the plugin was killed by signal 11")
    assert ran.figures("barrier", ranks=2)


@pytest.mark.parametrize(
    ("request_for_gpus", "counts"),
    [
        (["--gpus=4"], [2, 2]),
        (["--gpus=3"], [1, 2]),
        (["-n4", "--gpus-per-task=1"], [2, 2]),
        (["--gpus-per-node=2"], [2, 2]),
        (["--gpus=4", "--ntasks-per-gpu=1"], [2, 2]),
    ],
)
def test_each_host_has_all_of_the_jobs_gpus_however_they_were_asked_for(slurm, hopscope, request_for_gpus, counts):
    each_host = {"plugin": "mpi_shm", "ranks": 3, "min_samples": 1, "params": {"tests": "pingpong", "sizes": 8}}
    ran = slurm.run(hopscope, faulty(), each_host, {"plugin": "barrier"}, job=["-N2", *request_for_gpus])
    assert [run["status"] for run in ran.result["runs"]] == ["ok"] * 3
    environments = [ran.run()["environment"], *(fact["variables"] for fact in ran.facts("environment"))]
    assert {len(seen["CUDA_VISIBLE_DEVICES"].split(",")) for seen in environments} == set(counts)


def test_the_last_words_of_a_rank_that_aborts_arrive(slurm, hopscope):
    runs = [faulty("abort", "faulty_mpi", {"rank": 1}, name=f"run{i}") for i in range(5)]
    assert all("the fabric is on fire" in run["reason"] for run in slurm.run(hopscope, *runs).result["runs"])


def test_behind_a_firewall_it_keeps_to_sruns_ports(slurm, hopscope):
    rules = f"""table inet wall {{ chain in {{ type filter hook input priority 0
        iifname br0 tcp flags & (syn | ack) == syn tcp dport != {{ 6817, {PORTS} }} drop; }}; }}"""
    assert slurm("nft", "-f", hopscope.write("rules", rules + "\n")).returncode == 0
    try:
        assert slurm.run(hopscope, faulty()).status == 0
        closed = hopscope.write("site.toml", "[channel]\nports = 50000\n")
        ran = slurm.run(hopscope, faulty(startup_timeout="5s"), args=["--site", closed])
    finally:
        slurm("nft", "delete", "table", "inet", "wall")
    assert (ran.status, ran.alarms) == (3, [])
    assert "cannot reach hopscope at 10.77.0.254:50000: no answer" in ran.run()["reason"]


def test_the_prolog_drains_for_a_fault_and_not_for_a_typo(slurm):
    config = slurm.folder / "health.toml"
    prolog = (ROOT / "configs/slurm/prolog.sh").read_text().replace("/usr/local/bin/hopscope", str(PROGRAM))
    slurm.write(
        "prolog",
        prolog.replace("/etc/hopscope/health.toml", str(config)).replace(
            "logger -t hopscope --", f"echo >>{slurm.folder}/log"
        ),
    )
    healthy = (ROOT / "configs/health.toml").read_text()
    for text in (healthy, healthy.replace("plugin =", "plugn =")):
        config.write_text(text)
        assert slurm("srun", "-w", "n1", "true").returncode == 0
    (complaint,) = (slurm.folder / "log").read_text().splitlines()
    assert "did you mean 'plugin'" in complaint
    config.write_text(healthy.replace('stores = "streaming"', 'stores = "streaming"\n[[run.expect]]\nmin = "900TB/s"'))
    slurm("sbatch", "--no-requeue", "-w", "n1", "--wrap", "true")
    wait_until(lambda: slurm.states()[0].startswith("drain"), 60)
    assert "is below the limit" in (slurm.folder / "log").read_text()
