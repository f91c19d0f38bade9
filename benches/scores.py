"""The scoreboard's tables, from whatever trials there are."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from itertools import product

from bench import Json, share, table
from trials import Trials
from workloads import BY_NAME

BEST = "hyperfine at its best"
OURS = ("benchdrive", "also")
PEERS = ("hyperfine", BEST, "pyperf")
Cell = Sequence[Json]
"""The trials of one workload, either quiet or beside neighbours."""
Figure = Callable[[Cell, str], float]


def error(cell: Cell, tool: str) -> float:
    """The root-mean-square error of the log ratio."""
    squares = (math.log(each["results"][tool]["ratio"] / each["truth"]) ** 2 for each in cell)
    return math.sqrt(statistics.mean(squares))


def seconds(cell: Cell, tool: str) -> float:
    return float(statistics.mean(each["results"][tool]["seconds"] for each in cell))


def overall(figure: Figure, cells: Sequence[Cell], tool: str, over: str | None = None) -> float | None:
    """The geometric mean over cells of a tool's figure, or of its ratio to that of the tool `over`.

    A ratio is from the trials that both tools ran, because a machine's noise changes by the hour.
    """
    tools = {tool, over or tool}
    shared = ([each for each in cell if tools <= each["results"].keys()] for cell in cells)
    values = [figure(cell, tool) / (figure(cell, over) if over else 1) for cell in shared if cell]
    return statistics.geometric_mean(values) if values else None


def rows_of_cells(trials: Sequence[Json]) -> Iterator[tuple[str, list[Cell]]]:
    """A row for each workload and state of the machine, and then for groups of the plain commands."""
    cells: list[Cell] = []
    for (name, workload), noisy in product(BY_NAME.items(), (False, True)):
        cell = [each for each in trials if (each["workload"], each["noisy"]) == (name, noisy)]
        if cell:
            yield f"{name}{'*' * workload.held_out}, {'noisy' if noisy else 'quiet'}", [cell]
            cells += [] if workload.is_kernel else [cell]
    groups: dict[str, Callable[[Json], bool]] = {
        "all commands": lambda trial: True,
        "quiet": lambda trial: not trial["noisy"],
        "noisy": lambda trial: trial["noisy"],
        "tuned on": lambda trial: not BY_NAME[trial["workload"]].held_out,
        "held out": lambda trial: BY_NAME[trial["workload"]].held_out,
    }
    for name, belongs in groups.items():
        yield f"**{name}**", [cell for cell in cells if belongs(cell[0])]


def error_table(title: str, trials: Sequence[Json]) -> None:
    tools = [tool for tool in OURS + PEERS if any(tool in each["results"] for each in trials)]
    # Each column has a heading, a format, and the arguments of `overall`.
    columns: list[tuple[str, str, Figure, str, str | None]] = []
    columns += [(f"Error: {tool}", "{:.3%}", error, tool, None) for tool in tools]
    columns += [(f"{tool} ÷ benchdrive", "{:.1f}", error, tool, "benchdrive") for tool in tools[1:]]
    columns += [(f"Time: {tool}", "{:.2f} s", seconds, tool, None) for tool in tools]
    columns += [("Time: benchdrive ÷ hyperfine", "{:.2f}", seconds, "benchdrive", "hyperfine")]

    def row(label: str, cells: list[Cell]) -> list[object]:
        values = [(form, overall(figure, cells, tool, over)) for _, form, figure, tool, over in columns]
        return [label, sum(map(len, cells)), *(form.format(it) if it else "" for form, it in values)]

    print(f"\n## {title}")
    rows = (row(label, cells) for label, cells in rows_of_cells(trials) if cells)
    table(["Workload", "Trials", *(column[0] for column in columns)], rows)
    print("\n* Held out of the tuning. Bold rows are geometric means. Errors are root-mean-square.")
    for peer in (tool for tool in tools if tool in PEERS):
        ratios = {}
        for name in BY_NAME:
            own = [
                [it for it in trials if (it["workload"], it["noisy"]) == (name, noisy)] for noisy in (0, 1)
            ]
            if ratio := overall(error, own, peer, "benchdrive"):
                ratios[name] = ratio
        listed = ", ".join(f"{name} {ratios[name]:.1f}" for name in sorted(ratios, key=ratios.__getitem__))
        print(f"Error of {peer} ÷ benchdrive's, by workload over both states: {listed}.")
    ours, theirs = (
        sum(each["results"][tool]["seconds"] for each in trials if "hyperfine" in each["results"])
        for tool in ("benchdrive", "hyperfine")
    )
    if theirs:
        print(f"In all, benchdrive took {ours:.0f} s and hyperfine {theirs:.0f} s: {ours / theirs:.2f}.")


def rate_row(label: str, runs: Sequence[Json]) -> list[object]:
    def covered(**facts: object) -> str:
        chosen = [each for each in runs if facts.items() <= each.items()]
        return share(
            [each["low"] is not None and each["low"] <= each["truth"] <= each["high"] for each in chosen]
        )

    false = [each["verdict"] in ("faster", "slower") for each in runs if each["kind"] != "more"]
    by_kind = (covered(kind=kind) for kind in ("itself", "copy", "more"))
    time = f"{statistics.median(each['seconds'] for each in runs):.2f} s"
    return [label, share(false), covered(), *by_kind, covered(noisy=False), covered(noisy=True), time]


def runs_of(trials: Sequence[Json], tool: str) -> list[Json]:
    return [each | each["results"][tool] for each in trials if tool in each["results"]]


def rate_rows(trials: Sequence[Json]) -> Iterator[list[object]]:
    for tool, lockstep in product(OURS, (False, True)):
        runs = [it for it in runs_of(trials, tool) if BY_NAME[it["workload"]].is_kernel == lockstep]
        label = f"{tool}, {'lockstep' if lockstep else 'plain'}"
        for flags in sorted({each["flags"] for each in runs}):
            yield rate_row(f"{label}, {flags or 'default'}", [it for it in runs if it["flags"] == flags])
        if runs:
            yield rate_row(f"**{label}**", runs)
    if runs := runs_of(trials, "unpaired"):
        yield rate_row("hyperfine's launches, unpaired", runs)


def drift_rows(runs: Sequence[Json]) -> Iterator[list[str]]:
    """The false verdicts that unpaired data would give under other allowances."""
    same = [each for each in runs if each["kind"] != "more" and each["low"] is not None]
    for allowance in 0, 0.05, 0.1, 0.15, 0.2, 0.3:

        def is_false(run: Json, allowance: float = allowance) -> bool:
            wider = (1 + allowance) / (1 + run["allowance"])
            return bool(abs(run["ratio"] - 1) > 0.01 and not run["low"] / wider <= 1 <= run["high"] * wider)

        groups = ([each for each in same if each["noisy"] in states] for states in ([0, 1], [0], [1]))
        yield [f"{allowance:.0%}", *(share([is_false(each) for each in group]) for group in groups)]


def show(trials: Trials) -> None:
    for part, title in ("default", "Default against default"), ("equal", "In equal time"):
        for flags in sorted({each["flags"] for each in trials.select(part=part)}):
            error_table(f"{title} {flags}".strip(), trials.select(part=part, flags=flags))
    print("\n## Coverage and false verdicts, over every part")
    heading = ["Runs", "False verdicts", "Intervals that hold the truth", "itself", "copy", "more"]
    table([*heading, "quiet", "noisy", "Median time"], rate_rows(trials.select()))
    print("\nReal programs have equal pairs only. `more` is 21 units of work against 20.")
    if unpaired := runs_of(trials.select(), "unpaired"):
        table(["Drift allowance", "False verdicts, unpaired", "quiet", "noisy"], drift_rows(unpaired))
