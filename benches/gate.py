"""The regression gate beside noisy neighbours, and the instruction counts of --valgrind."""

import argparse
import shutil
from collections.abc import Iterator

from bench import benchdrive, change, median, neighbours, table, workshop


def gated(runs: int, seconds: float) -> Iterator[tuple[str, str, str]]:
    shutil.copy("work", "new")
    for name, amount in ("5% more work", 420), ("unchanged", 400):
        options = ("--fail-above", 3, "--time-budget", f"{seconds / 2}s")
        with neighbours(2):
            reports = [benchdrive(*options, "./work sort 400", f"./new sort {amount}") for _ in range(runs)]
        failed = sum(report["gate"]["outcome"] != "passed" for report in reports)
        ratios = sorted(change(report)["ratio"] - 1 for report in reports)
        yield name, f"{failed} of {runs}", f"{ratios[0]:+.2%} to {ratios[-1]:+.2%}"


def counted() -> Iterator[tuple[str, str, str]]:
    for name, program in ("plain command", "./work compute"), ("kernel", "./kernel compute"):
        pair = (f"{program} 2000000", f"{program} 2010000")
        reports = [benchdrive("--valgrind", "-k", 6, "--margin", 0.1, *pair) for _ in range(3)]
        counts = [median(report, metric="instructions") for report in reports]
        found = change(reports[0])
        yield name, f"{max(counts) / min(counts) - 1:.4%}", f"{found['ratio'] - 1:+.3%}, {found['verdict']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    with workshop():
        table(
            ["Candidate", "Failed --fail-above 3", "Changes reported"], gated(options.runs, options.seconds)
        )
        table(["Counted with Valgrind", "Range over 3 runs", "0.5% more work"], counted())


if __name__ == "__main__":
    main()
