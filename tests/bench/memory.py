"""stream against likwid-bench and STREAM, with a thread on each core and arrays of one size."""

import os
import re
import statistics

from harness import Bench, Figures, find_peer, timed


def our_triad(bench: Bench, array_size: object) -> Figures:
    ran = bench.hopscope("stream", tests="triad", array_size=array_size)
    figures = {}
    for m in ran.measurements:
        figures[m["at"]["stores"]] = m["value"]
        figures["best " + m["at"]["stores"]] = m["stats"]["max"]
    return figures


def against_likwid(bench: Bench) -> None:
    likwid = find_peer("likwid-bench")
    at = bench.hopscope("stream", tests="triad", stores="regular").one("triad")["at"]
    workgroup = f"N:{3 * at['bytes'] // 1000}kB:{at['threads']}"

    def triad(kernel: str) -> float:
        try:
            printed, _ = timed([likwid, "-t", kernel, "-W", workgroup, "-i", "40"])
        except RuntimeError:  # this CPU lacks the kernel's instructions
            return 0
        return 1e6 * float(re.findall(r"MByte/s:\s+(\S+)", printed)[0])

    # likwid calls STREAM's triad "stream"; its "triad" has four arrays.
    kernels = re.findall(r"^(stream(?!_sp)\w*) -", timed([likwid, "-a"])[0], re.MULTILINE)
    finalists = sorted(kernels, key=triad)[-3:]
    ours, theirs = bench.interleave(
        lambda: our_triad(bench, "auto"), lambda: {kernel: triad(kernel) for kernel in finalists}
    )
    best = max(finalists, key=lambda kernel: statistics.median(theirs[kernel]))
    our_best = max(ours["regular"], ours["streaming"], key=statistics.median)
    bench.row(f"triad against likwid-bench's best kernel, {best}", our_best, theirs[best], "GB/s", least=1.0)


def against_stream(bench: Bench) -> None:
    program = find_peer("stream_c", "stream_c.exe")
    environment = {**os.environ, "OMP_PLACES": "cores", "OMP_PROC_BIND": "spread"}
    threads = bench.hopscope("stream", tests="read", array_size="1MiB").one("read")["at"]["threads"]
    environment["OMP_NUM_THREADS"] = str(threads)
    array_bytes = 8 * int(re.findall(r"Array size = (\d+)", timed([program], environment)[0])[0])

    def stream() -> Figures:
        return {"best": 1e6 * float(re.findall(r"Triad:\s+(\S+)", timed([program], environment)[0])[0])}

    ours, theirs = bench.interleave(lambda: our_triad(bench, array_bytes), stream)
    for stores, least in (("regular", 1.0), ("streaming", 1.2)):
        what = f"triad with {stores} stores against STREAM, best with best"
        bench.row(what, ours["best " + stores], theirs["best"], "GB/s", least=least)
