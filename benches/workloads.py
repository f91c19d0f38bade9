"""The scoreboard's workloads, and the three pairs that are made of each."""

import random
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

KINDS = ("itself", "copy", "more")
MORE = 1.05


@dataclass(frozen=True)
class Workload:
    name: str
    program: str
    arguments: str
    """`{}` is the amount of work, which may be part of an input's name."""
    amount: int
    held_out: bool = False
    parallel: bool = False
    long: bool = False
    kernel_amount: int = 0
    """For about a millisecond, where the same load can be built as a kernel."""

    def as_kernel(self) -> "Workload":
        return Workload(f"{self.name}-kernel", "./kernel", self.arguments, self.kernel_amount)

    def pair(self, kind: str) -> tuple[str, str]:
        """Both sides run a copy of the program, so that neither has the better place on disk."""
        other = "b" if kind == "copy" else "a"
        amount = round(self.amount * MORE) if kind == "more" else self.amount
        return (
            f"bin/{self.name}-a {self.arguments.format(self.amount)}",
            f"bin/{self.name}-{other} {self.arguments.format(amount)}",
        )


WORKLOADS = [
    Workload("compute", "./work", "compute {}", 300_000, kernel_amount=400_000),
    Workload("sort", "./work", "sort {}", 200, kernel_amount=20),
    Workload("memory", "./work", "memory {}", 2_000_000, kernel_amount=100_000),
    Workload("interpreter", "/usr/bin/python3", "-IS -c 'sum(i * i for i in range({}))'", 500_000),
    Workload("compressor", "gzip", "-c lines{}", 20_000),
    Workload("threads", "./work", "threads {}", 8_000_000, parallel=True),
    Workload("compiler", "gcc", "-B passes/ -O2 -c -o /dev/null functions{}.c", 20, held_out=True),
    Workload("files", "grep", "-r -c needle tree{}", 2000, held_out=True),
    Workload(
        "pipeline", "sh", "-c 'tr a-m n-z <lines{} | gzip -1 | cksum'", 20_000, held_out=True, parallel=True
    ),
    Workload("long", "gzip", "-9 -c lines{}", 400_000, held_out=True, long=True),
]


def _lines(count: int) -> str:
    draw = random.Random(1)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 9))) for _ in range(5000)]
    return "".join(" ".join(draw.choices(words, k=6)) + "\n" for _ in range(count))


def _function(number: int) -> str:
    return f"int f{number}(int *a, int n) {{ int s = 0; while (n--) s += a[n] % {number + 3}; return s; }}\n"


def _make_input(workload: Workload, amount: int) -> None:
    if "lines{}" in workload.arguments:
        Path(f"lines{amount}").write_text(_lines(amount))
    elif workload.name == "compiler":
        Path(f"functions{amount}.c").write_text("".join(map(_function, range(amount))))
    elif workload.name == "files":
        for number in range(amount):
            folder = Path(f"tree{amount}/{number % 40}")
            folder.mkdir(parents=True, exist_ok=True)
            (folder / str(number)).write_text("hay\n" * 200 + "needle\n")


def install() -> None:
    """Puts every program and input into the current folder."""
    Path("bin").mkdir()
    compiler = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True)
    Path("passes").symlink_to(Path(compiler.strip()).parent)
    for workload in WORKLOADS + [each.as_kernel() for each in WORKLOADS if each.kernel_amount]:
        for side in "ab":
            shutil.copy(shutil.which(workload.program) or workload.program, f"bin/{workload.name}-{side}")
        for amount in workload.amount, round(workload.amount * MORE):
            _make_input(workload, amount)
    subprocess.run(["sync", "-f", "."], check=True)
