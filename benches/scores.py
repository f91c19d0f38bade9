"""The scoreboard's tables, from its file of trials: python3 benches/scores.py target/scoreboard.jsonl"""

import json
import math
import statistics
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench import Json, table
from workloads import WORKLOADS

TOOLS = ("benchdrive", "lockstep", "hyperfine", "hyperfine at its best", "pyperf")
Errors = dict[str, float]


def with_truth(results: Sequence[Json]) -> list[Json]:
    ratios = {(each["workload"], each["tool"]): each["ratio"] for each in results if "kind" not in each}

    def truth(trial: Json) -> float:
        reference = "lockstep reference" if trial["tool"] == "lockstep" else "reference"
        return float(ratios[trial["workload"], reference]) if trial["kind"] == "more" else 1.0

    return [{**each, "truth": truth(each)} for each in results if "kind" in each]


def errors(trials: Sequence[Json]) -> Errors:
    """Each tool's root-mean-square error of the log ratio, in the rounds that hyperfine shared.

    A shared machine's noise changes by the hour, so other rounds cannot be held against it.
    """
    shared = sum(each["tool"] == "hyperfine" for each in trials)
    squares = {
        tool: [math.log(each["ratio"] / each["truth"]) ** 2 for each in trials if each["tool"] == tool][
            :shared
        ]
        for tool in TOOLS
    }
    return {tool: math.sqrt(statistics.mean(each)) for tool, each in squares.items() if each}


def overall(cells: Sequence[Errors]) -> Errors:
    shared = [tool for tool in TOOLS if cells and all(tool in cell for cell in cells)]
    return {tool: statistics.geometric_mean(cell[tool] for cell in cells) for tool in shared}


def error_row(label: str, cell: Errors) -> list[str]:
    def against(ours: str, peer: str) -> str:
        return f"{cell[peer] / cell[ours]:.1f}" if ours in cell and peer in cell else ""

    factors = against("benchdrive", TOOLS[2]), against("benchdrive", TOOLS[3]), against("lockstep", TOOLS[2])
    return [label, *(f"{cell[tool]:.3%}" if tool in cell else "" for tool in TOOLS), *factors]


def error_rows(trials: Sequence[Json]) -> Iterator[list[str]]:
    cells = {}
    for workload in WORKLOADS:
        for noisy in False, True:
            cell = errors(
                [each for each in trials if (each["workload"], each["noisy"]) == (workload.name, noisy)]
            )
            if cell:
                cells[workload, noisy] = cell
                yield error_row(
                    f"{workload.name}{'*' * workload.held_out}, {'noisy' if noisy else 'quiet'}", cell
                )
    groups = {
        "all": list(cells),
        "quiet": [key for key in cells if not key[1]],
        "noisy": [key for key in cells if key[1]],
        "tuned on": [key for key in cells if not key[0].held_out],
        "held out": [key for key in cells if key[0].held_out],
        "with a kernel": [key for key in cells if key[0].kernel_amount],
    }
    for name, keys in groups.items():
        yield error_row(f"**{name}**", overall([cells[key] for key in keys]))


def share(hits: Sequence[bool]) -> str:
    return f"{sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.1%})" if hits else ""


def rate_rows(trials: Sequence[Json]) -> Iterator[list[str]]:
    groups = {"plain and lockstep": ("benchdrive", "lockstep"), "plain": ("benchdrive",)}
    for name, tools in (groups | {tool: (tool,) for tool in ("lockstep", "precision", "unpaired")}).items():
        own = [each for each in trials if each["tool"] in tools]
        false = [each["verdict"] in ("faster", "slower") for each in own if each["kind"] != "more"]
        covered = [
            share([each["low"] <= each["truth"] <= each["high"] for each in own if each["kind"] in kinds])
            for kinds in (("itself", "copy", "more"), ("itself",), ("copy",), ("more",))
        ]
        yield [name, share(false), *covered]


def drift_rows(trials: Sequence[Json]) -> Iterator[list[str]]:
    """The false verdicts that unpaired data would give under other allowances."""
    same = [each for each in trials if each["tool"] == "unpaired" and each["kind"] != "more"]
    for allowance in 0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3:

        def is_false(trial: Json, allowance: float = allowance) -> bool:
            wider = (1 + allowance) / (1 + trial["allowance"])
            return bool(
                abs(trial["ratio"] - 1) > 0.01 and not trial["low"] / wider <= 1 <= trial["high"] * wider
            )

        groups = ([each for each in same if each["noisy"] in states] for states in ([0, 1], [0], [1]))
        yield [f"{allowance:.0%}", *(share([is_false(each) for each in group]) for group in groups)]


def show(path: Path) -> None:
    trials = with_truth([json.loads(line) for line in path.read_text().splitlines()])
    table(["Workload", *TOOLS, "× hyperfine", "× its best", "lockstep × hyperfine"], error_rows(trials))
    print("\n* held out of the tuning. Bold rows are geometric means.")
    table(
        ["Runs", "False verdicts", "Intervals that hold the truth", "itself", "copy", "more"],
        rate_rows(trials),
    )
    table(["Drift allowance", "False verdicts, unpaired", "quiet", "noisy"], drift_rows(trials))
    short = {each.name for each in WORKLOADS if not each.long}
    spent = {
        tool: [it["seconds"] for it in trials if it["tool"] == tool and it["workload"] in short]
        for tool in TOOLS
    }
    means = (f"{tool} {statistics.mean(seconds):.1f} s" for tool, seconds in spent.items() if seconds)
    print("\nMean time of a trial, the long workload aside:", ", ".join(means))


if __name__ == "__main__":
    show(Path(sys.argv[1]))
