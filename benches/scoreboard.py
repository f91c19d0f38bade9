"""How far each tool's ratio is from a truth that is known by construction. There are three parts.

  default    benchdrive and hyperfine, each with no options. A round takes about 6 minutes.
  equal      hyperfine is given the time that benchdrive took. A round takes about 3 minutes.
  coverage   Short runs of benchdrive alone, for its intervals and its false verdicts.

A round of the first two parts runs each workload once, quiet and beside two neighbours that load
the CPUs and the cache on and off. Run the command again, or with larger counts, to add trials.
"""

import argparse
import json
import random
import shlex
import shutil
import statistics
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import scores
from bench import Json, benchdrive, change, hyperfine, neighbours, run, summary
from trials import Trials, parser
from workloads import BY_NAME, COMMANDS, SMALL, Pair, Workload, install

PARTS = ("default", "equal", "coverage")
BUDGETS = {
    "quick": "--budget quick",
    "dev": "--budget dev",
    "gate": "--budget gate",
    "default": "",
    "short": "--time-budget 0.15s",
    "precision": "--precision 1 --time-budget 1s",
}
SHORT = ("compute", "sort", "memory", "threads", "files", "pipeline", "pages", "launches", "awk", "sqlite")
"""The plain commands of the part `coverage`, which needs many runs."""


def judged(report: Json) -> Json:
    found = change(report)
    # The headline may leave out waits for a CPU, which a peer's launches will have too.
    metrics = (row["metrics"] for row in report["conditions"])
    launch = statistics.mean(each.get("time_wall_clock", each["time"])["mean"] for each in metrics)
    figures = {key: found.get(key) for key in ("ratio", "low", "high", "verdict", "blocks")}
    return {"seconds": report["seconds"], "launch_seconds": launch, **figures}


def by_hyperfine(pair: Pair, *flags: object, statistic: str = "mean", pinned: bool = False) -> Json:
    export = hyperfine(*flags, "-n", "a", "-n", "b", *pair.commands, pinned=pinned)
    old, new = (summary(export, row)[statistic] for row in (0, 1))
    return {"seconds": export["seconds"], "ratio": new / old}


def unpaired() -> Json:
    """How benchdrive judges the launches that hyperfine has just taken, one command after the other."""
    report = benchdrive("report", Path("result.json").rename("grouped.json"))
    allowances = (caveat.get("allowance", 0) for caveat in change(report)["caveats"])
    return judged(report) | {"allowance": max(allowances, default=0)}


def by_pyperf(pair: Pair, ours: Json) -> Json:
    """Three workers of a warm-up and three values, with loops to fill what their start-up leaves."""
    loops = max(1, round((ours["seconds"] / 2 - 0.6) / 12 / ours["launch_seconds"]))
    means, spent = [], 0.0
    for command in pair.commands:
        Path("pyperf.json").unlink(missing_ok=True)
        shape = ("--processes", 3, "--values", 3, "--warmups", 1, "--loops", loops)
        spent += run("pyperf", "command", "--quiet", *shape, "-o", "pyperf.json", "--", *shlex.split(command))
        runs = json.loads(Path("pyperf.json").read_text())["benchmarks"][0]["runs"]
        means.append(statistics.mean(value for worker in runs for value in worker["values"]))
    return {"seconds": spent, "ratio": means[1] / means[0]}


def in_equal_time(workload: Workload, pair: Pair, ours: Json) -> Json:
    """hyperfine gets the launches that fill the time which benchdrive took."""
    runs = max(2, round(ours["seconds"] / 2 / ours["launch_seconds"]))
    results = {}
    for best in random.sample([False, True], 2):
        if best:
            flags = "--warmup", 1, "--runs", max(2, runs - 1)
            results[scores.BEST] = by_hyperfine(
                pair, *flags, statistic="median", pinned=not workload.parallel
            )
        else:
            results["hyperfine"] = by_hyperfine(pair, "--runs", runs)
            results["unpaired"] = unpaired()
    return results


class Scoreboard:
    def __init__(self, trials: Trials, options: argparse.Namespace) -> None:
        self.trials, self.options = trials, options

    def measure(self) -> None:
        options = self.options
        workloads = install(BY_NAME[name] for name in options.only or BY_NAME)
        commands = [each for each in workloads if each in COMMANDS]
        main = [each for each in workloads if each not in SMALL]
        if options.cheap:
            short = [each for each in workloads if each in SMALL]
        else:
            short = [each for each in main if options.only or each.is_kernel or each.name in SHORT]
        # The parts take turns, so that stopping early leaves some of each.
        for number in range(max(options.default_rounds, options.rounds, -(-options.runs // 20))):
            for noisy in False, True:
                with neighbours(2 * noisy):
                    if "coverage" in options.parts:
                        for kernels in False, True:
                            self.coverage([it for it in short if it.is_kernel == kernels], number, noisy)
                    if "equal" in options.parts and number < options.rounds:
                        self.round("equal", f"--time-budget {options.seconds}s", main, number, noisy)
                    if "default" in options.parts and number < options.default_rounds:
                        self.round("default", "", commands, number, noisy)

    def round(self, part: str, flags: str, workloads: Sequence[Workload], number: int, noisy: bool) -> None:
        for workload in workloads:
            turn = number + noisy + list(BY_NAME).index(workload.name)
            self.take(part, flags, workload, turn, number, noisy)

    def coverage(self, workloads: Sequence[Workload], number: int, noisy: bool) -> None:
        """Half a round: ten runs at each budget, which go through the workloads and then the kinds."""
        for at in range(10 * number, min(10 * number + 10, self.options.runs // 2)) if workloads else ():
            turn, position = divmod(at, len(workloads))
            for budget in self.options.budgets:
                flags = BUDGETS[budget]
                if self.options.cheap:
                    flags = f"{flags or '--time-budget 0.3s'} --samples 6 --sample-time 0.2ms"
                self.take("coverage", flags, workloads[position], turn + position, at, noisy)

    def take(self, part: str, flags: str, workload: Workload, turn: int, number: int, noisy: bool) -> None:
        kind = workload.kinds()[turn % len(workload.kinds())]
        pair = workload.pair(kind)
        state, budget = "noisy" if noisy else "quiet", "".join(flags.split()).strip("-") or "default"
        folder = f"{workload.name}_{kind}_{state}_{pair.truth:.5f}_{part}_{budget}_{number}"
        trial = partial(self.trial, part, flags, workload, pair, folder)
        self.trials.take(
            trial, part=part, flags=flags, workload=workload.name, kind=kind, noisy=noisy, number=number
        )

    def trial(self, part: str, flags: str, workload: Workload, pair: Pair, folder: str) -> Json:
        results: Json = {}
        for label, binary in self.trials.binaries():
            keep = []
            if self.options.keep and label == "benchdrive":
                keep = ["--out", self.options.keep / folder]
                # A trial that was stopped may have left this folder.
                shutil.rmtree(self.options.keep / folder, ignore_errors=True)
            results[label] = judged(benchdrive(*flags.split(), *keep, *pair.commands, binary=binary))
        if part == "default":
            results["hyperfine"] = by_hyperfine(pair)
        elif part == "equal" and workload in COMMANDS:
            results |= in_equal_time(workload, pair, results["benchdrive"])
            if self.options.pyperf:
                results["pyperf"] = by_pyperf(pair, results["benchdrive"])
        return {"truth": pair.truth, "results": results}


def main() -> None:
    flags = parser("scoreboard", __doc__)
    flags.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    flags.add_argument("--default-rounds", type=int, default=2, help="of the part `default` (2)")
    flags.add_argument("--rounds", type=int, default=6, help="of the part `equal` (6)")
    flags.add_argument("--seconds", type=float, default=0.5, help="its time budget for a command (0.5)")
    flags.add_argument("--pyperf", action="store_true", help="run pyperf in that part too")
    flags.add_argument(
        "--runs", type=int, default=100, help="of `coverage`, at each budget, plain and in lockstep (100)"
    )
    flags.add_argument(
        "--cheap",
        action="store_true",
        help="in `coverage`, use small programs, short samples, and 0.3 s as the default time budget",
    )
    flags.add_argument("--budgets", nargs="+", choices=BUDGETS, default=list(BUDGETS)[:4])
    flags.add_argument("--only", nargs="+", choices=BY_NAME, metavar="WORKLOAD", help=", ".join(BY_NAME))
    flags.add_argument(
        "--keep",
        type=lambda path: Path(path).resolve(),
        metavar="DIR",
        help="keep the evidence, as WORKLOAD_KIND_NEIGHBOURS_TRUTH_...; writing it adds to each run's time",
    )
    options = flags.parse_args()
    trials = Trials(options)
    trials.collect(Scoreboard(trials, options).measure)
    scores.show(trials)


if __name__ == "__main__":
    main()
