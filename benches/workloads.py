"""The programs that the benchmarks compare, as pairs whose true ratio is known by construction.

A program is compared with itself, with a copy of its file, or with 5% more work. More work is
offered only where its ratio is known. A real program's time is not proportional to its input, so
real programs are scored on equal pairs, or are launched 20 against 21 times by programs/units.c.
"""

import json
import random
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench import PROJECT, run

UNITS = 20
"""The baseline does this many units of work, and a candidate with more work does one more."""


@dataclass(frozen=True)
class Pair:
    commands: tuple[str, str]
    truth: float


@dataclass(frozen=True)
class Workload:
    name: str
    program: str
    arguments: str = ""
    """In a kernel's arguments, `{}` is the amount of work."""
    held_out: bool = False
    """No estimator or default was chosen by its results."""
    parallel: bool = False
    unit: tuple[str, int] | None = None
    """The load and size that units.c is built with. For `launch`, it runs `program`."""
    kernel_amount: int = 0

    @property
    def is_kernel(self) -> bool:
        return self.program == "./kernel"

    def kinds(self) -> tuple[str, ...]:
        return ("itself", "copy", "more") if self.unit or self.kernel_amount else ("itself", "copy")

    def pair(self, kind: str) -> Pair:
        """Both sides run a copy of the program, so that neither has the better place on disk."""
        units = UNITS + (kind == "more")
        second = "more" if kind == "more" and self.unit else "b" if kind == "copy" else "a"
        commands = self._command("a", UNITS), self._command(second, units)
        return Pair(commands, 1 + (units / UNITS - 1) * (1 - _start_up_shares.get(self.name, 0)))

    def _command(self, copy: str, units: int) -> str:
        arguments = self.arguments.replace("{}", str(self.kernel_amount * units // UNITS))
        return f"bin/{self.name}-{copy} {'' if self.unit else arguments}".strip()


QUERY = "with recursive n(i) as (select 1 union all select i + 1 from n limit 50000) select sum(i % 7) from n"
COMMANDS = [
    Workload("compute", "cc", unit=("compute", 200_000)),
    Workload("sort", "cc", unit=("sort", 40)),
    Workload("memory", "./work", "memory 1000000"),
    Workload("threads", "./work", "threads 8000000", parallel=True),
    Workload("python", "/usr/bin/python3", "-IS -c 'sum(i * i for i in range(300000))'"),
    Workload("gzip", "gzip", "-c lines"),
    Workload("compiler", "gcc", "-B passes/ -O2 -c -o /dev/null functions.c"),
    Workload("files", "grep", "-r -c needle tree"),
    Workload("pipeline", "sh", "-c 'tr a-m n-z <lines | gzip -1 | cksum'", parallel=True),
    Workload("pages", "./work", "pages 1500000", held_out=True),
    Workload("launches", "cksum", "lines", held_out=True, unit=("launch", 1)),
    Workload("xz", "xz", "-0 -T1 -c lines", held_out=True),
    Workload("zstd", "zstd", "-7 -c lines", held_out=True, parallel=True),
    Workload("sort-lines", "sort", "lines", held_out=True),
    Workload("awk", "awk", "'{ for (i = 1; i <= NF; i++) n[$i]++ } END { print NR }' lines", held_out=True),
    Workload("perl", "perl", r"-ne '$n += () = /e\w*t/g; END { print $n }' lines", held_out=True),
    Workload("node", "node", "-e 0", held_out=True, parallel=True),
    Workload("sqlite", "sqlite3", f":memory: '{QUERY}'", held_out=True),
    Workload("make", "make", "-s -j2", held_out=True, parallel=True),
]
KERNELS = [
    Workload("compute-kernel", "./kernel", "compute {}", kernel_amount=400_000),
    Workload("sort-kernel", "./kernel", "sort {}", kernel_amount=20),
    Workload("memory-kernel", "./kernel", "memory {}", kernel_amount=100_000),
]
SMALL = [
    Workload("small-compute", "./work", "compute 1000000"),
    Workload("small-sort", "./work", "sort 40"),
    Workload("small-threads", "./work", "threads 1000000", parallel=True),
    Workload("small-pages", "./work", "pages 200000"),
    Workload("small-grep", "grep", "-c eta lines"),
    Workload("small-pipeline", "sh", "-c 'head -n 3000 lines | cksum'", parallel=True),
    Workload("small-compute-kernel", "./kernel", "compute {}", kernel_amount=100_000),
    Workload("small-sort-kernel", "./kernel", "sort {}", kernel_amount=20),
    Workload("small-pages-kernel", "./kernel", "pages 20000"),
]
"""Programs of a few milliseconds, for thousands of runs."""
BY_NAME = {workload.name: workload for workload in COMMANDS + KERNELS + SMALL}

_start_up_shares: dict[str, float] = {}
"""For each build of units.c, the share of its time that starting and ending a process takes."""


def lines(count: int) -> str:
    draw = random.Random(1)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 9))) for _ in range(5000)]
    return "".join(" ".join(draw.choices(words, k=6)) + "\n" for _ in range(count))


def _function(number: int) -> str:
    return f"int f{number}(int *a, int n) {{ int s = 0; while (n--) s += a[n] % {number + 3}; return s; }}\n"


def write_inputs() -> None:
    Path("lines").write_text(lines(15_000))
    Path("functions.c").write_text("".join(map(_function, range(8))))
    Path("Makefile").write_text("all: a b c d\na b c d:\n\tgzip -1 -c lines\n")
    for number in range(2000):
        folder = Path(f"tree/{number % 40}")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / str(number)).write_text("hay\n" * 200 + "needle\n")
    compiler = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True)
    Path("passes").symlink_to(Path(compiler.strip()).parent)


def build_units(path: str, units: int, load: str = "compute", size: int = 1, command: str = "true") -> None:
    program, *arguments = command.split()
    words = ",".join(json.dumps(word) for word in [shutil.which(program), *arguments])
    settings = f"-DUNITS={units}", f"-DLOAD={load}", f"-DSIZE={size}", f"-DCOMMAND={words}"
    source = PROJECT / "benches/programs/units.c"
    run("cc", "-O2", "-static", "-nostartfiles", "-fno-stack-protector", *settings, source, "-o", path)


def _launch_seconds(program: str, launches: int) -> float:
    """The time of one launch in a plain loop, which shares nothing with the tools under test."""
    build_units("loop", launches, "launch", command=program)
    return min(run("./loop") for _ in range(3)) / launches


def install(workloads: Iterable[Workload]) -> list[Workload]:
    """Puts programs and inputs into the current folder. Returns the workloads whose program exists."""
    Path("bin").mkdir()
    write_inputs()
    build_units("bin/empty", 0)
    start_up = _launch_seconds("bin/empty", 500)
    installed = []
    for workload in workloads:
        program, stem = shutil.which(workload.program), f"bin/{workload.name}"
        if program is None:
            print(f"Skipping {workload.name}: there is no {workload.program}.", file=sys.stderr)
            continue
        if workload.unit:
            for path, units in (stem, UNITS), (f"{stem}-more", UNITS + 1):
                build_units(path, units, *workload.unit, command=f"{program} {workload.arguments}")
            program = stem
            _start_up_shares[workload.name] = start_up / _launch_seconds(stem, 5)
        for copy in "ab":
            shutil.copy(program, f"{stem}-{copy}")
        installed.append(workload)
    run("sync", "-f", ".")
    return installed
