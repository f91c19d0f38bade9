"""What the driver adds to a launch and to a run, beside hyperfine."""

import argparse
import random
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import benchdrive, change, hyperfine, median, run, summary, table, workshop

Row = tuple[str, str, str, str]


def in_turn(repeats: int, *measures: Callable[[], float]) -> list[float]:
    """The median of each measure, taken in random order again and again."""
    values: list[list[float]] = [[] for _ in measures]
    for _ in range(repeats):
        for at in random.sample(range(len(measures)), len(measures)):
            values[at].append(measures[at]())
    return [statistics.median(each) for each in values]


def row(name: str, unit: str, size: float, ours: float, theirs: float) -> Row:
    return name, f"{ours / size:.4g} {unit}", f"{theirs / size:.4g} {unit}", f"{ours / theirs:.2f}"


def beside_hyperfine(repeats: int) -> Iterator[Row]:
    empty = ("--runs", 2000, "./empty")
    times = in_turn(repeats, lambda: median(benchdrive(*empty)), lambda: summary(hyperfine(*empty))["median"])
    yield row("Median reported for an empty static program", "µs", 1e-6, *times)
    for name, words in ("2,000 launches of it", empty), ("one launch of it", ("--runs", 1, "./empty")):
        totals = in_turn(repeats, lambda: run("benchdrive", *words), lambda: run("hyperfine", *words))  # noqa: B023
        yield row(f"Total time for {name}", "ms", 1e-3, *totals)
    for count in 100, 50_000:
        true, peak = ("--runs", count, "/bin/true"), "memory_peak_resident"
        peaks = median(benchdrive(*true), metric=peak), summary(hyperfine(*true), metric=peak)["median"]
        yield row(f"Peak memory of /bin/true, {count:,} launches", "MiB", 2**20, *peaks)
    threads = ("--runs", 10, "./work threads 30000000")
    times = in_turn(
        repeats, lambda: median(benchdrive(*threads)), lambda: summary(hyperfine(*threads))["median"]
    )
    yield row("Median of a two-thread program", "ms", 1e-3, *times)


def true_peak() -> float:
    """From a parent so small that it adds nothing: GNU time."""
    run("time", "-o", "peak", "-f", "%M", "/bin/true")
    return int(Path("peak").read_text()) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=15)
    repeats = parser.parse_args().repeats
    with workshop():
        # The C library's start-up would take several times as long as the launch.
        Path("empty.c").write_text("#include <unistd.h>\nvoid _start(void) { _exit(0); }\n")
        run("cc", "-O2", "-static", "-nostartfiles", "empty.c", "-o", "empty")
        table(["Measure", "benchdrive", "hyperfine", "Ratio"], beside_hyperfine(repeats))
        print(f"\nPeak memory of /bin/true by GNU time: {in_turn(25, true_peak)[0]:.2f} MiB")
        for level in 9, 1:
            found = change(benchdrive("gzip -1 -c /bin/bash", f"gzip -{level} -c /bin/bash"))
            print(f"gzip -{level} against gzip -1: {found['ratio']:.4f}, {found['verdict']}")


if __name__ == "__main__":
    main()
