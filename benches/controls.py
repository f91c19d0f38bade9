"""What `usable` is worth beside busy neighbours, and what applying and undoing it costs.

It needs root, and runs inside tests/machine/contained, so it changes nothing outside. There the
shield works by affinity, and the cpufreq, interrupt and cgroup files cannot be written: the cost
covers the guardian, the journal, and moving each process off the measured CPU and back.
"""

import argparse
import os
import statistics
import sys
from collections.abc import Iterator

from bench import PROJECT, benchdrive, busy_neighbours, median, running, table, workshop

USABLE = ("--preset", "usable", "--disable", "swap", "--require", "shield")
INSIDE = "BENCHDRIVE_CONTAINED"


def beside_neighbours(trials: int) -> Iterator[tuple[str, str, str]]:
    """Quiet and busy runs alternate, so that drift falls on both."""
    presets = {"none": ("--preset", "none"), "default": (), "usable": USABLE}
    for name, flags in presets.items():
        ratios = []
        for _ in range(trials):
            words = (*flags, "-k", 20, "./work compute 20000000")
            quiet = median(benchdrive(*words))
            with busy_neighbours(2):
                ratios.append(median(benchdrive(*words)) / quiet)
        target = "within 5%" if name == "usable" else ""
        spread = f"{min(ratios) - 1:+.1%} to {max(ratios) - 1:+.1%}"
        label = f"`{name}` beside two busy neighbours, against quiet"
        yield label, f"{statistics.median(ratios) - 1:+.1%} ({spread})", target


def cost(trials: int, processes: int) -> Iterator[tuple[str, str, str]]:
    """A whole run of one launch, less the same run with only the per-process controls."""
    words = ("-k", 1, "true")
    with running([["sleep", "infinity"]] * processes):
        extra = [
            benchdrive(*USABLE, *words)["seconds"]
            - benchdrive("--preset", "usable", "--process-only", *words)["seconds"]
            for _ in range(3 * trials)
        ]
    measured = f"{statistics.median(extra) * 1e3:.0f} ms ({min(extra) * 1e3:.0f} to {max(extra) * 1e3:.0f})"
    yield f"Applying and undoing `usable` with {processes:,} processes", measured, "under 200 ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--processes", type=int, default=1000)
    parser.add_argument("--cost-only", action="store_true", help="leave out the runs beside neighbours")
    options = parser.parse_args()
    if os.geteuid() != 0:
        parser.error("this needs root")
    if INSIDE not in os.environ or os.getppid() != 1:
        contained = str(PROJECT / "tests/machine/contained")
        os.execve(contained, [contained, sys.executable, "-B", *sys.argv], os.environ | {INSIDE: "1"})
    with workshop():
        rows = [] if options.cost_only else list(beside_neighbours(options.trials))
        rows += cost(options.trials, options.processes)
        table(["What", "Median (range)", "Target"], rows)


if __name__ == "__main__":
    main()
