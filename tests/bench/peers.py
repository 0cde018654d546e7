#!/usr/bin/env python3
"""Compares hopscope with the peers that are on PATH. Exits with 1 if a target is missed."""

import argparse
import sys
from pathlib import Path

import features
import gpu
import host
import memory
import messages
from harness import Bench, PeerMissing

COMPARISONS = {
    "likwid": memory.against_likwid,
    "stream": memory.against_stream,
    "window": messages.window,
    "osu": messages.against_osu,
    "osu-large": messages.large_latency,
    "gpu": gpu.compare,
    "simulation": host.simulation,
    "overhead": host.overhead,
    "large-result": host.large_result,
    "verdicts": host.verdicts,
    "features": features.time_all,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(COMPARISONS)}; default: all")
    parser.add_argument("--hopscope", default=str(Path(__file__).resolve().parent / "../../build/bin/hopscope"))
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(COMPARISONS):
        parser.error(f"unknown comparison: {', '.join(sorted(unknown))}")

    bench = Bench(arguments.hopscope, arguments.repeats)
    print(f"{'':<62}{'hopscope':>10}{'peer':>10}{'ratio':>14}  target")
    for name in arguments.names or COMPARISONS:
        try:
            COMPARISONS[name](bench)
        except PeerMissing as missing:
            print(f"{name}: not compared: {missing}")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
