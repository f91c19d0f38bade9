"""What the benchmarks share: a folder to work in, the tools, noisy neighbours and tables."""

import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, chdir, contextmanager
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
Json = dict[str, Any]


class Failed(Exception):
    """A program did not end as expected."""


def run(*words: object, accept: Sequence[int] = (0,)) -> float:
    """Runs a program quietly, and returns the seconds that it took."""
    return _timed(words, accept)[0]


def _timed(words: Sequence[object], accept: Sequence[int]) -> tuple[float, int]:
    began = time.perf_counter()
    done = subprocess.run(list(map(str, words)), stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode not in accept:
        raise Failed(f"{done.args} exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return time.perf_counter() - began, done.returncode


@contextmanager
def workshop() -> Iterator[None]:
    """Enters a temporary folder that holds `work` and its kernel build, `kernel`."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        source = PROJECT / "benches/programs/work.c"
        run("cc", "-O2", "-pthread", source, "-o", "work")
        run("cc", "-O2", "-pthread", "-DKERNEL", source, "-o", "kernel")
        yield


def _with_json(*words: object, accept: Sequence[int] = (0,)) -> Json:
    Path("result.json").unlink(missing_ok=True)
    seconds, status = _timed(words, accept)
    return {**json.loads(Path("result.json").read_text()), "seconds": seconds, "status": status}


def benchdrive(*words: object, binary: str = "benchdrive") -> Json:
    """Its report, with the run's `seconds` and exit `status`. A gate's verdict is no error."""
    return _with_json(binary, *words, "--json", "result.json", accept=(0, 3, 4))


def hyperfine(*words: object, pinned: bool = False) -> Json:
    """Its export, which stays in result.json, with `seconds` for the whole run."""
    taskset = ["taskset", "-c", str(max(os.sched_getaffinity(0)))] if pinned else []
    return _with_json(*taskset, "hyperfine", "--export-json", "result.json", *words)


def median(report: Json, row: int = 0, metric: str = "time") -> float:
    return float(report["conditions"][row]["metrics"][metric]["median"])


def change(report: Json) -> Json:
    """The first comparison, which is of the headline metric."""
    return dict(report["comparisons"][0])


def summary(export: Json, row: int = 0, metric: str = "time_wall_clock") -> Json:
    return dict(export["results"][row]["summary"][metric])


@contextmanager
def running(commands: Iterable[Sequence[str]]) -> Iterator[None]:
    started = [subprocess.Popen(words) for words in commands]
    try:
        yield
    finally:
        for process in started:
            process.kill()
            process.wait()


def neighbours(count: int) -> AbstractContextManager[None]:
    """Keeps processes running that load the CPUs on and off."""
    return running(["./work", "neighbour", str(random.getrandbits(31))] for _ in range(count))


def busy_neighbours(count: int) -> AbstractContextManager[None]:
    """Keeps processes running that each want a whole CPU."""
    return running([["./work", "busy", "0"]] * count)


def share(hits: Sequence[bool]) -> str:
    return f"{sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.1%})" if hits else ""


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, a row at a time."""
    print("\n| " + " | ".join(heading) + " |\n" + "|---" * len(heading) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(str(cell) for cell in row) + " |", flush=True)
