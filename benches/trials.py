"""A file of trials, a line of JSON for each, so that a benchmark can be stopped and continued."""

import argparse
import hashlib
import json
import math
import random
import shutil
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bench import PROJECT, Failed, Json, workshop


def parser(name: str, description: str | None) -> argparse.ArgumentParser:
    """A parser with the options that `Trials` reads."""
    made = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    made.add_argument(
        "--trials",
        type=lambda path: Path(path).resolve(),
        default=PROJECT / f"target/{name}.jsonl",
        help="the file of trials, whose trials are not taken again (default: %(default)s)",
    )
    made.add_argument("--minutes", type=float, default=math.inf, help="begin no trial after this long")
    made.add_argument("--show", action="store_true", help="print the tables, and measure nothing")
    made.add_argument("--also", metavar="PATH", help="a second benchdrive, run in the same trials")
    return made


def _located(program: str) -> str:
    path = shutil.which(program)
    if path is None:
        raise SystemExit(f"There is no {program} to run. benches/run builds one and puts it on the PATH.")
    return str(Path(path).resolve())


class OutOfTime(Exception):
    """The time that --minutes allows is spent."""


class Trials:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._deadline = time.monotonic() + 60 * options.minutes
        self._binaries: dict[str, str] = {}
        self._hashes: dict[str, str] = {}
        lines = options.trials.read_text().splitlines() if options.trials.exists() else []
        self._records: list[Json] = [json.loads(line) for line in lines]

    def binaries(self) -> list[tuple[str, str]]:
        """The label and path of each benchdrive to run, in a new random order."""
        return random.sample(list(self._binaries.items()), len(self._binaries))

    def select(self, **facts: object) -> list[Json]:
        """The finished trials that have these facts."""
        return [each for each in self._records if "error" not in each and facts.items() <= each.items()]

    def take(self, measure: Callable[[], Json], /, **key: object) -> None:
        """Measures and records the trial with this key, unless the file has it already."""
        if self.select(**key):
            return
        if time.monotonic() > self._deadline:
            raise OutOfTime
        try:
            result = measure()
        except Failed as failure:
            print(failure, file=sys.stderr)
            result = {"error": str(failure)}
        self._records.append({**key, **result, "binaries": self._hashes})
        with self._options.trials.open("a") as file:
            print(json.dumps(self._records[-1]), file=file)

    def collect(self, measure: Callable[[], None]) -> None:
        """Runs `measure` in a workshop until it ends, time runs out, or a signal stops it."""
        if not self._options.show:
            self._identify_binaries()
            self._options.trials.parent.mkdir(parents=True, exist_ok=True)
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt, OutOfTime), workshop():
                measure()
        failures = sum("error" in each for each in self._records)
        if failures:
            print(f"{failures} trials failed, and are in no table. {self._options.trials} has their errors.")

    def _identify_binaries(self) -> None:
        named = {"benchdrive": "benchdrive", "also": self._options.also}
        self._binaries = {label: _located(program) for label, program in named.items() if program}
        for label, path in self._binaries.items():
            own = self._hashes[label] = hashlib.sha256(Path(path).read_bytes()).hexdigest()[:16]
            if any(each["binaries"].get(label, own) != own for each in self._records):
                raise SystemExit(
                    f"{self._options.trials} holds the trials of another build than {path}. "
                    "Remove that file, or name another with --trials."
                )
