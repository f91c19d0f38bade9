"""How far each tool's ratio is from the truth, in the same wall time. It takes about an hour.

A round runs each workload once, quiet and with neighbours, for one kind of pair. Each trial is
appended to a file, from which scores.py makes the tables.
"""

import argparse
import json
import random
import shlex
import statistics
from collections.abc import Iterator
from pathlib import Path

import scores
from bench import PROJECT, Json, benchdrive, change, hyperfine, neighbours, run, summary, workshop
from workloads import KINDS, WORKLOADS, Workload, install

Pair = tuple[str, str]


def judged(tool: str, report: Json) -> Json:
    found = change(report)
    return {
        "tool": tool,
        "seconds": report["seconds"],
        **{key: found[key] for key in ("ratio", "low", "high", "verdict")},
    }


def pyperf(pair: Pair, seconds: float, each: float) -> Json:
    """Three workers of a warm-up and three values, with loops to fill what their start-up leaves."""
    loops = max(1, round((seconds / 2 - 0.6) / 12 / each))
    means, spent = [], 0.0
    for command in pair:
        Path("pyperf.json").unlink(missing_ok=True)
        shape = ("--processes", 3, "--values", 3, "--warmups", 1, "--loops", loops)
        spent += run("pyperf", "command", "--quiet", *shape, "-o", "pyperf.json", "--", *shlex.split(command))
        runs = json.loads(Path("pyperf.json").read_text())["benchmarks"][0]["runs"]
        means.append(statistics.mean(value for worker in runs for value in worker["values"]))
    return {"tool": "pyperf", "seconds": spent, "ratio": means[1] / means[0]}


def peers(workload: Workload, pair: Pair, ours: Json, with_pyperf: bool) -> Iterator[Json]:
    """Each gets the launches that fill the time which benchdrive took."""
    each = statistics.mean(row["metrics"]["time"]["mean"] for row in ours["conditions"])
    runs = max(10, round(ours["seconds"] / 2 / each))
    named = ("-n", "a", "-n", "b", *pair)
    for tool in random.sample(["hyperfine", "hyperfine at its best"], 2):
        best = tool != "hyperfine"
        export = hyperfine(
            "--warmup", int(best), "--runs", runs, *named, pinned=best and not workload.parallel
        )
        old, new = (summary(export, row)["median" if best else "mean"] for row in (0, 1))
        yield {"tool": tool, "seconds": export["seconds"], "ratio": new / old}
        # One grouped round, which is what unpaired data is.
        report = benchdrive("report", Path("result.json").rename("grouped.json"))
        notes = change(report)["caveats"]
        yield judged("unpaired", report) | {"allowance": max(it.get("allowance", 0) for it in notes)}
    if with_pyperf:
        yield pyperf(pair, ours["seconds"], each)


def trial(workload: Workload, kind: str, number: int, options: argparse.Namespace) -> Iterator[Json]:
    def budget() -> list[object]:
        keep = (
            ["--out", options.keep / f"{workload.name}-{kind}-{random.getrandbits(32)}"]
            if options.keep
            else []
        )
        return ["--time-budget", f"{options.seconds}s", *keep]

    pair = workload.pair(kind)
    ours = benchdrive(*budget(), *pair)
    yield judged("benchdrive", ours)
    if number < options.peer_rounds:
        yield from peers(workload, pair, ours, with_pyperf=number < len(KINDS))
    if workload.kernel_amount:
        yield judged("lockstep", benchdrive(*budget(), *workload.as_kernel().pair(kind)))
    if number < options.precision_rounds and not workload.long:
        yield judged("precision", benchdrive("--precision", 1, *budget(), *pair))


def references(workload: Workload, options: argparse.Namespace) -> Iterator[Json]:
    """The true ratio of the pair with more work: a long run on the quiet machine."""
    length = ("--time-budget", f"{options.reference_seconds}s", "--min-runs", 30, "--max-runs", 100_000)
    yield judged("reference", benchdrive(*length, *workload.pair("more")))
    if workload.kernel_amount:
        yield judged("lockstep reference", benchdrive(*length, *workload.as_kernel().pair("more")))


def measure(options: argparse.Namespace) -> Iterator[Json]:
    chosen = [each for each in WORKLOADS if not options.only or each.name in options.only]
    for workload in chosen:
        yield from ({"workload": workload.name, **result} for result in references(workload, options))
    for number in range(options.rounds):
        # Later rounds are for the rate of false verdicts, which takes identical programs.
        kind = KINDS[number % (3 if number < options.peer_rounds else 2)]
        for noisy in False, True:
            with neighbours(2 * noisy):
                for workload in (each for each in chosen if not each.long or number < len(KINDS)):
                    for result in trial(workload, kind, number, options):
                        yield {"workload": workload.name, "noisy": noisy, "kind": kind, **result}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seconds", type=float, default=1, help="for each command; the tools' own default is 3"
    )
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--peer-rounds", type=int, default=9, help="those in which the peers run too")
    parser.add_argument("--precision-rounds", type=int, default=6, help="those in which --precision runs too")
    parser.add_argument("--reference-seconds", type=float, default=6)
    parser.add_argument("--only", nargs="+", choices=[each.name for each in WORKLOADS])
    parser.add_argument("--keep", type=lambda path: Path(path).resolve(), help="a folder for the evidence")
    parser.add_argument("--trials", type=Path, default=PROJECT / "target/scoreboard.jsonl")
    options = parser.parse_args()
    with options.trials.open("w") as trials, workshop():
        install()
        for result in measure(options):
            print(json.dumps(result), file=trials, flush=True)
    scores.show(options.trials)


if __name__ == "__main__":
    main()
