"""How small a time and a change kernels can show, and that neither lockstep nor blocks bias a ratio."""

import argparse
import json
import re
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench import PROJECT, Json, benchdrive, change, hyperfine, median, run, summary, table, workshop

TINY = PROJECT / "target/tiny/release"


def floor(*words: object) -> float:
    with_evidence = Path(f"evidence{len(list(Path().iterdir()))}")
    benchdrive("-k", 10, "--out", with_evidence, *words)
    launches = (json.loads(line) for line in (with_evidence / "raw.jsonl").read_text().splitlines())
    return float(statistics.median(launch["kernel"]["floor_seconds"] for launch in launches))


def beside_divan() -> Iterator[tuple[str, str]]:
    ours, theirs = [], []
    for _ in range(9):
        ours.append(median(benchdrive("-k", 10, TINY / "kernel")) * 1e9)
        printed = subprocess.run(
            [TINY / "divan", "--bench"], capture_output=True, text=True, check=True
        ).stdout
        theirs.append(float(re.findall(r"([0-9.]+) ns", printed)[2]))
    yield "One hashing step, by benchdrive", f"{statistics.median(ours):.3f} ns"
    yield "The same, by divan", f"{statistics.median(theirs):.3f} ns"
    yield "The loop's floor in Rust", f"{floor(TINY / 'kernel') * 1e9:.3f} ns"
    yield "The loop's floor in C", f"{floor('./kernel compute 1') * 1e9:.3f} ns"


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


def interval(report: Json) -> str:
    return "{ratio:.4f} ({low:.4f} to {high:.4f})".format(**change(report))


def lockstep_bias() -> Iterator[tuple[str, str, str]]:
    for size in "2^19", "2^21", "2^23", "2^26":
        words = ("-k", 30, "spin compute 300000", f"spin table {size}")
        yield f"{size} bytes", interval(benchdrive(*words)), interval(benchdrive("--no-lockstep", *words))


def block_bias() -> Iterator[tuple[str, str, str]]:
    baseline = "./work compute 5000000"
    for other in "./work memory 1000000", "gzip -1 -c /bin/bash", "/usr/bin/python3 -IS -c pass":
        exports = [hyperfine("--warmup", 2, "--runs", 30, baseline, other) for _ in range(9)]
        ratios = sorted(summary(export, 1)["median"] / summary(export, 0)["median"] for export in exports)
        separate = f"{ratios[4]:.4f} ({ratios[1]:.4f} to {ratios[7]:.4f})"
        yield f"`{other}`", interval(benchdrive(baseline, other)), separate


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
        table(["Measure", "Time"], beside_divan())
        table(
            ["Load", "1% more: interval above zero", "Identical: faster or slower", "A run"],
            one_percent(runs),
        )
        table(["Table reads against arithmetic", "In lockstep", "In whole-launch turns"], lockstep_bias())
        table(["Against arithmetic", "In blocks", "In separate runs of hyperfine"], block_bias())


if __name__ == "__main__":
    main()
