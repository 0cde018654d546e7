"""explain, compare and report, from the command line."""

import csv
import json
import os
import random
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest
from support import PROGRAM, faulty, sh

HOSTILE = "=1+1<script>alert(1)</script><img src=x onerror=alert(1)>\u001b[2J\"',$(touch hacked)"
STEP = "size (MiB),time (ms)\n4,1\n8,2\n16,4\n30,7.5\n34,20\n48,28\n64,38\n"


def fleet_result(hosts, slow=None):
    names = [f"n{i:03}" for i in range(hosts)]
    rng = random.Random(1)
    at = [{"src": a, "dst": b, "path": "net"} for a in names for b in names if a != b]
    figure = {"test": "all_pairs", "metric": "bandwidth", "unit": "B/s"}
    figures = [{**figure, "value": rng.gauss(12e9, 2e8) / (8 if link["src"] == slow else 1), "at": link} for link in at]
    run = {
        "name": "links",
        "plugin": "any",
        "source": "simulated",
        "status": "ok",
        "params": {},
        "measurements": figures,
    }
    return json.dumps(
        {"schema": "hopscope.result/1", "hosts": [{"name": name} for name in names], "runs": [run], "findings": []}
    )


def test_the_host_needs_neither_mpi_nor_cuda():
    assert not re.search("libmpi|cuda|hwloc", sh("ldd", PROGRAM))


def test_explain_merges_files_and_standard_input(hopscope):
    hopscope.run(faulty())
    ran = hopscope.explain(hopscope.keep("own.json"), "-", stdin=STEP)
    assert [run["source"] for run in ran.result["runs"]] == ["measured", "imported"]
    assert (ran.status, ran.findings("size.step")[0]["causes"][0]["id"]) == (0, "allocator_mmap")
    assert (
        hopscope.explain("-", "--assume", "buffers=reused", stdin=STEP).findings("size.step")[0]["causes"][0]["id"]
        == "cache_capacity"
    )


def test_results_of_single_nodes_are_compared_as_a_fleet(hopscope):
    files = []
    for index, rate in enumerate([200, 201, 199, 120, 202, 200]):
        figure = {"test": "triad", "metric": "bandwidth", "unit": "B/s", "value": rate * 1e9, "at": {}}
        run = {
            "name": "memory",
            "plugin": "any",
            "source": "simulated",
            "status": "ok",
            "hosts": [f"n{index}"],
            "measurements": [figure],
        }
        host = {"name": f"n{index}", "node_type": "thin" if index < 5 else "fat"}
        files.append(
            hopscope.write(f"{index}.json", json.dumps({"schema": "hopscope.result/1", "hosts": [host], "runs": [run]}))
        )
    ran = hopscope.explain(*files, "--fail-on", "warning")
    assert [finding["at"]["endpoint"] for finding in ran.findings("endpoint.slow")] == ["n3"]
    assert "Failed nodes: n3" in ran.out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("Dear all,\nplease help.\n", "nothing in it was recognised"),
        ('{"schema": "hopscope.result/2"}', "this hopscope reads"),
        ('{"schema": "hopscope.result/1", "runs": [', "not valid JSON"),
        ("1 2\n" * (5 << 20), "larger than the limit of 16 MiB"),
        (STEP.encode("utf-16"), "save it as UTF-8"),
    ],
    ids=range(6),
)
def test_bad_input_is_refused_with_its_cause(hopscope, content, message):
    ran = hopscope.explain(hopscope.write("input.txt", content))
    assert (ran.status, ran.result) == (2, None)
    assert "input.txt" in ran.err
    assert message in ran.err


def test_an_input_is_never_overwritten(hopscope):
    path = hopscope.write("step.csv", STEP)
    assert hopscope("explain", path, "-o", path).status == hopscope("report", path, "-o", path).status == 2
    assert path.read_text() == STEP


def test_a_large_result_fits_one_screen(hopscope):
    path = hopscope.write("fleet.json", fleet_result(200, slow="n077"))
    ran = hopscope("explain", path)
    assert "n077 is slow when sending" in ran.out
    assert len(ran.out.splitlines()) <= 24
    assert re.search(r"n0\d\d +#{40}", hopscope("explain", path, "--all").out)


def test_compare(hopscope):
    def measure(name, fault="none", launches=6, **keys):
        hopscope.run(faulty(fault, launches=launches, **keys), *([{"plugin": "syscall"}] if name == "before" else []))
        return hopscope.keep(name + ".json")

    before = measure("before")
    same = hopscope("compare", before, measure("same"))
    assert same.status == 0
    assert "0 slower, 0 faster, 2 same" in same.text
    assert "Only before: syscall" in same.text
    slow = measure("slow", "slow", env={"UCX_TLS": "tcp"})
    worse = hopscope("compare", before, slow, "-o", "compare.html")
    assert worse.status == 1
    assert worse.out.index("UCX_TLS: (not set) -> tcp") < worse.out.index("slower")
    assert "2 slower" in (hopscope.folder / "compare.html").read_text()
    assert "2 faster" in hopscope("compare", slow, before).text
    thin = hopscope("compare", before, measure("thin", "slow", launches=1))
    assert thin.status == 3
    assert "2 inconclusive" in thin.text
    assert "launches = 10" in thin.text


@pytest.fixture
def hostile(hopscope):
    ran = hopscope.run(faulty("own_finding", params={"label": HOSTILE}, name=HOSTILE))
    assert "\033" not in ran.out
    assert ran.figures()[0]["at"]["label"] == HOSTILE
    assert not (hopscope.folder / "hacked").exists()
    return hopscope.keep("hostile.json")


def test_csv_has_a_row_for_each_figure_and_no_formula(hopscope, hostile):
    assert hopscope("report", hostile, "-o", "out.csv").status == 0
    with (hopscope.folder / "out.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["unit"] for row in rows] == ["s", "s", "degC"]
    assert rows[0]["run"] == rows[0]["label"] == "'" + HOSTILE
    assert (float(rows[2]["value"]), rows[2]["source"]) == (71, "measured")


# Runs in a page that holds the report in a frame, and says what the browser made of it.
INSPECTOR = """<iframe src="report.html" width="1200" height="900" onload="
  const page = this.contentDocument, box = element => element.getBoundingClientRect();
  const findings = [...page.querySelectorAll('.finding')].map(section => ({
    text: section.querySelector('div').innerText,
    beside: box(section.querySelector('svg') ?? section).left >= box(section.querySelector('div')).right,
    hovers: [...section.querySelectorAll('circle title, rect title')].map(title => title.textContent).slice(0, 3)}));
  document.body.textContent = encodeURIComponent(JSON.stringify({findings, first: page.body.firstElementChild.innerText,
    active: page.querySelectorAll('script, img, link, [src], [href], [onerror]').length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth}));
"></iframe>"""


def test_the_page_in_a_browser(hopscope, hostile):
    browser = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    inputs = [hostile, hopscope.write("step.csv", STEP), hopscope.write("fleet.json", fleet_result(150, slow="n007"))]
    assert hopscope("report", *inputs, "-o", "report.html").status == 0
    assert (hopscope.folder / "report.html").stat().st_size < 4 << 20
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update"
    command = [browser, *flags.split(), "--disable-sync", "--allow-file-access-from-files", "--dump-dom"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={hopscope.folder}/profile"]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    dom = subprocess.run(
        [*command, hopscope.write("inspector.html", INSPECTOR).as_uri()],
        capture_output=True,
        text=True,
        timeout=90,
        check=True,
    )
    seen = json.loads(unquote(re.search("<body>(.*?)\n?</body>", dom.stdout, re.DOTALL)[1]))
    assert (seen["first"], seen["active"], seen["overflows"]) == ("Nothing critical: 3 warnings", 0, False)
    endpoint, step, own = seen["findings"]
    assert endpoint["beside"]
    assert step["beside"]
    assert re.search("n00. -> n00.: .* GB/s", endpoint["hovers"][0])
    assert "4 MiB: 1.00 ms" in step["hovers"][0]
    assert "<script>alert(1)</script>" in own["text"]
