"""What `--fail-above 3` decides beside two neighbours, and how long it takes to decide.

It judges 5% more work and unchanged code, on programs of 5 to 20 ms, and two kinds of rare, large
cost. With --valgrind it also shows how closely instruction counts repeat.
"""

import argparse
import statistics
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import product

from bench import Json, benchdrive, change, median, neighbours, table
from trials import Trials, parser
from workloads import BY_NAME, install

WORKLOADS = [BY_NAME[name] for name in ("compute", "sort", "launches")]
KINDS = {"5% more work": "more", "unchanged": "copy"}
RARE = {
    "1 launch in 25 takes 100 times as long": ("./work steady 2000000", "./work stall 2000000"),
    "every 3,000th call does 3,000 calls' work": ("./kernel steady 700", "./kernel spike 700"),
}


def gated(trials: Trials, flags: list[str], commands: tuple[str, str]) -> Json:
    results = {}
    for label, binary in trials.binaries():
        report = benchdrive("--fail-above", 3, *flags, *commands, binary=binary)
        figures = {key: change(report).get(key) for key in ("ratio", "low", "high", "blocks")}
        ending = {key: report[key] for key in ("status", "seconds")}
        results[label] = {"outcome": report["gate"]["outcome"], **ending, **figures}
    return {"results": results}


def counted(program: str) -> Json:
    pair = (f"{program} compute 2000000", f"{program} compute 2010000")
    reports = [benchdrive("--valgrind", "-k", 6, "--margin", 0.1, *pair) for _ in range(3)]
    counts = [median(report, metric="instructions") for report in reports]
    return {"range": max(counts) / min(counts) - 1, "change": change(reports[0])}


def measure(trials: Trials, options: argparse.Namespace) -> None:
    workloads = install(WORKLOADS)
    flags = ["--time-budget", f"{options.seconds}s"] if options.seconds else []

    def take(candidate: str, workload: str, commands: tuple[str, str], number: int) -> None:
        trial = partial(gated, trials, flags, commands)
        trials.take(trial, candidate=candidate, workload=workload, flags=flags, number=number)

    with neighbours(2):
        # The rare costs are spread among the other runs, so that stopping early leaves some of each.
        spacing = max(1, options.runs // max(1, options.rare_runs))
        for number in range(max(options.runs, options.rare_runs)):
            workload = workloads[number % len(workloads)]
            for candidate, kind in KINDS.items() if number < options.runs else ():
                take(candidate, workload.name, workload.pair(kind).commands, number)
            if number % spacing == 0 and number // spacing < options.rare_runs:
                for candidate, commands in RARE.items():
                    take(candidate, "", commands, number // spacing)
    for name, program in (("A plain command", "./work"), ("A kernel", "./kernel")) * options.valgrind:
        trials.take(partial(counted, program), counted=name)


def row(label: str, runs: list[Json]) -> list[object]:
    def counts(key: str) -> str:
        return ", ".join(
            f"{value}: {count}" for value, count in Counter(it[key] for it in runs).most_common()
        )

    changes = sorted(each["ratio"] - 1 for each in runs if each["ratio"])
    seconds = [each["seconds"] for each in runs]
    time = f"{statistics.median(seconds):.2f} s (at most {max(seconds):.1f})"
    reported = f"{changes[0]:+.2%} to {changes[-1]:+.2%}" if changes else ""
    return [label, len(runs), counts("outcome"), counts("status"), time, reported]


def rows(trials: Trials, tool: str, flags: list[str]) -> Iterator[list[object]]:
    for candidate in *KINDS, *RARE:
        select = partial(trials.select, candidate=candidate, flags=flags)
        groups = {f"**{candidate}**": select(), **{it.name: select(workload=it.name) for it in WORKLOADS}}
        for label, group in groups.items():
            if runs := [each["results"][tool] for each in group if tool in each["results"]]:
                yield row(label, runs)


def show(trials: Trials) -> None:
    budgets = sorted({tuple(each["flags"]) for each in trials.select() if "flags" in each})
    for flags, tool in product(budgets, ("benchdrive", "also")):
        if found := list(rows(trials, tool, list(flags))):
            table(
                [
                    " ".join([tool, *flags]),
                    "Runs",
                    "Outcomes",
                    "Exit statuses",
                    "Median time",
                    "Changes reported",
                ],
                found,
            )
    counts = [
        [it["counted"], f"{it['range']:.4%}", f"{it['change']['ratio'] - 1:+.3%}, {it['change']['verdict']}"]
        for it in trials.select()
        if "counted" in it
    ]
    if counts:
        table(["Counted with Valgrind", "Range over 3 runs", "0.5% more work"], counts)


def main() -> None:
    flags = parser("gate", __doc__)
    flags.add_argument("--runs", type=int, default=100, help="of more work, and of unchanged code (100)")
    flags.add_argument("--rare-runs", type=int, default=20, help="of each rare cost (20)")
    flags.add_argument("--seconds", type=float, help="a time budget for each command, if not the default")
    flags.add_argument("--valgrind", action="store_true")
    options = flags.parse_args()
    trials = Trials(options)
    trials.collect(partial(measure, trials, options))
    show(trials)


if __name__ == "__main__":
    main()
