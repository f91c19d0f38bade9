"""What the driver adds to a run and to a launch, beside hyperfine. It takes some seconds.

The tools run in random order again and again, and each figure is a median. With --all it also
compares the memory and the times that they report.
"""

import argparse
import os
import random
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import Failed, Json, benchdrive, hyperfine, median, run, summary, table
from trials import Trials, parser
from workloads import build_units

PEAK = "memory_peak_resident"
Figure = Callable[[str], float]
"""Gives one figure for the tool with this path."""


def whole_run(launches: int, tool: str) -> float:
    """The subprocess module would add about as much time as hyperfine's start-up takes."""
    words = [tool, "--runs", str(launches), "./empty"]
    silent = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    environment = dict(os.environ)
    began = time.perf_counter()
    _, status = os.waitpid(os.posix_spawnp(tool, words, environment, file_actions=silent), 0)
    seconds = time.perf_counter() - began
    if status:
        raise Failed(f"{words} exited with {os.waitstatus_to_exitcode(status)}")
    return seconds


def reported(launches: int, command: str, metric: str, tool: str) -> float:
    if tool == "hyperfine":
        return float(summary(hyperfine("--runs", launches, command), metric=metric)["median"])
    return median(benchdrive("--runs", launches, command, binary=tool), metric=metric)


def true_peak() -> float:
    """GNU time is so small a parent that it adds nothing."""
    run("time", "-o", "peak", "-f", "%M", "/bin/true")
    return int(Path("peak").read_text()) * 1024


def measures(repeats: int, everything: bool) -> Iterator[tuple[str, int, Figure]]:
    wall = "time_wall_clock"
    yield "Start-up: a whole run of one empty launch (s)", 10 * repeats, partial(whole_run, 1)
    yield "A whole run of 2,000 empty launches (s)", repeats, partial(whole_run, 2000)
    if everything:
        yield "Median reported for an empty program (s)", repeats, partial(reported, 2000, "./empty", wall)
        threads = partial(reported, 10, "./work threads 30000000", wall)
        yield "Median reported for a two-thread program (s)", repeats, threads
        for count in 100, 50_000:
            name = f"Peak memory of /bin/true, {count:,} launches (B)"
            yield name, 1, partial(reported, count, "/bin/true", PEAK)


def side_by_side(trials: Trials, figure: Figure) -> Json:
    tools = [*trials.binaries(), ("hyperfine", "hyperfine")]
    return {"results": {label: figure(path) for label, path in random.sample(tools, len(tools))}}


def measure(trials: Trials, options: argparse.Namespace) -> None:
    build_units("empty", 0)
    for name, repeats, figure in measures(options.repeats, options.all):
        for number in range(repeats):
            trials.take(partial(side_by_side, trials, figure), measure=name, number=number)
    if options.all:
        print(f"Peak memory of /bin/true by GNU time: {statistics.median(true_peak() for _ in range(25))} B")


def rows(trials: Trials) -> Iterator[list[object]]:
    for name in dict.fromkeys(each["measure"] for each in trials.select()):
        for tool in "benchdrive", "also":
            if both := [it["results"] for it in trials.select(measure=name) if tool in it["results"]]:
                ours, theirs = (statistics.median(it[key] for it in both) for key in (tool, "hyperfine"))
                yield [name, tool, len(both), f"{ours:.4g}", f"{theirs:.4g}", f"{ours / theirs:.2f}"]


def main() -> None:
    flags = parser("overhead", __doc__)
    flags.add_argument("--repeats", type=int, default=15, help="start-up is taken ten times as often (15)")
    flags.add_argument("--all", action="store_true")
    options = flags.parse_args()
    trials = Trials(options)
    trials.collect(partial(measure, trials, options))
    table(["Measure", "Tool", "Trials", "Its figure", "hyperfine's", "Ratio"], rows(trials))


if __name__ == "__main__":
    main()
