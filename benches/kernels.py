"""How small a time and a change kernels can show, and that neither lockstep nor blocks bias a ratio."""

import argparse
import json
import os
import re
import statistics
import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from bench import PROJECT, benchdrive, change, hyperfine, median, run, summary, table, workshop

TINY = PROJECT / "target/tiny/release"


def floor(*words: object) -> float:
    with_evidence = Path(f"evidence{len(list(Path().iterdir()))}")
    benchdrive("-k", 10, "--out", with_evidence, *words)
    launches = (json.loads(line) for line in (with_evidence / "raw.jsonl").read_text().splitlines())
    return float(statistics.median(launch["kernel"]["floor_seconds"] for launch in launches))


def printed_nanoseconds(position: int, *words: object) -> float:
    """One of the times that a harness prints. Criterion keeps its files in the current folder."""
    environment = os.environ | {"CRITERION_HOME": "criterion"}
    printed = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, env=environment, check=True
    )
    number, unit = re.findall(r"([0-9.]+) ([pn])s", printed.stdout)[position]
    return float(number) / (1000 if unit == "p" else 1)


def own_nanoseconds(case: str) -> float:
    return median(benchdrive("-k", 10, "--case", case, TINY / "kernel")) * 1e9


def tiny_operations() -> Iterator[list[str]]:
    briefly = ("--warm-up-time", 0.2, "--measurement-time", 0.5, "--nresamples", 2000)
    for case, name in ("divide", "A division"), ("chain", "A step that depends on the last call"):
        criterion = partial(printed_nanoseconds, 1, TINY / "criterion", "--bench", case, *briefly)
        divan = partial(printed_nanoseconds, 2, TINY / "divan", "--bench", case)
        yield [name, *in_turn(partial(own_nanoseconds, case), criterion, divan)]
    yield ["The loop's floor in Rust", f"{floor('--case', 'divide', TINY / 'kernel') * 1e9:.3f}", "", ""]
    yield ["The loop's floor in C", f"{floor('./kernel compute 1') * 1e9:.3f}", "", ""]


def one_percent(runs: int) -> Iterator[tuple[str, str, str, str]]:
    run("cp", "kernel", "second")
    for load, amount in ("compute", 400_000), ("memory", 100_000), ("sort", 100):
        # The warm-up and the analysis come on top of the budget.
        words = ("--time-budget", "0.4s", "--min-runs", 6, f"./kernel {load} {amount}")
        more = [benchdrive(*words, f"./second {load} {amount * 101 // 100}") for _ in range(runs)]
        same = [benchdrive(*words, f"./second {load} {amount}") for _ in range(runs)]
        seen = sum(change(report)["low"] > 1 for report in more)
        false = sum(change(report)["verdict"] in ("faster", "slower") for report in same)
        seconds = statistics.mean(report["seconds"] for report in more + same)
        yield load, f"{seen} of {runs}", f"{false} of {runs}", f"{seconds:.2f} s"


def spread(values: Sequence[float]) -> str:
    return f"{statistics.median(values):#.4g} ({min(values):#.4g} to {max(values):#.4g})"


def in_turn(*measures: Callable[[], float]) -> list[str]:
    """Each figure's median and range over five runs. The methods alternate, so drift falls on all."""
    rounds = [[measure() for measure in measures] for _ in range(5)]
    return [spread(ratios) for ratios in zip(*rounds, strict=True)]


def paired_ratio(*words: object) -> float:
    return float(change(benchdrive("-k", 16, *words))["ratio"])


def separate_ratio(*commands: str, pinned: bool) -> float:
    export = hyperfine("--warmup", 2, "--runs", 30, *commands, pinned=pinned)
    return float(summary(export, 1)["median"] / summary(export, 0)["median"])


def lockstep_bias() -> Iterator[list[str]]:
    for size in "2^19", "2^21", "2^23", "2^25":
        ratio = partial(paired_ratio, "spin compute 300000", f"spin table {size}")
        yield [f"{size} bytes", *in_turn(ratio, partial(ratio, "--no-lockstep"))]


def block_bias() -> Iterator[list[str]]:
    for other in (
        "./work sort 300",
        "./work memory 1000000",
        "gzip -1 -c /bin/bash",
        "/usr/bin/python3 -IS -c pass",
    ):
        pair = "./work compute 5000000", other
        separate = (partial(separate_ratio, *pair, pinned=pinned) for pinned in (True, False))
        yield [f"`{other}`", *in_turn(partial(paired_ratio, *pair), *separate)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs = parser.parse_args().runs
    run(
        "cargo",
        "build",
        "--release",
        "--manifest-path",
        PROJECT / "benches/tiny/Cargo.toml",
        "--target-dir",
        TINY.parent,
    )
    with workshop():
        table(["Nanoseconds", "benchdrive", "Criterion", "divan"], tiny_operations())
        table(
            ["Load", "1% more: interval above zero", "Identical: faster or slower", "A run"],
            one_percent(runs),
        )
        table(["Table reads against arithmetic", "In lockstep", "In whole-launch turns"], lockstep_bias())
        table(["Against arithmetic", "In blocks", "hyperfine under taskset", "hyperfine"], block_bias())


if __name__ == "__main__":
    main()
