"""Whether benchdrive's defaults time real programs as a shell runs them. A round takes 20 s.

Each program is timed by benchdrive and by a plain bash loop whose output goes to a pipe, quiet and
beside two busy neighbours. They alternate in slices of a few launches, so that drift cancels. The
loop's times include bash's fork, which takes some tenths of a millisecond.

A program that writes much is also timed by a loop that discards its output, which shows what the pipe
costs. A program gets no more slices once its difference is known to within 2.5%.
"""

import argparse
import json
import math
import os
import pty
import random
import shlex
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, product
from pathlib import Path

from bench import Failed, Json, busy_neighbours, median, run, table
from trials import Trials, parser
from workloads import QUERY, lines, write_inputs


@dataclass(frozen=True)
class Shape:
    name: str
    command: str
    needs: str = ""
    """The programs that it needs besides the command's first word."""
    build: str = ""
    terminal: bool = False
    piped_input: str = ""
    writes_much: bool = False
    stop: str = ""
    """Ends the daemon that the command starts, so that every slice begins without it."""


SOURCES = {
    "pool.py": """import multiprocessing, os, time
with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
    pool.map(time.sleep, [0.02] * 2 * os.cpu_count(), chunksize=1)
""",
    "logger.py": """import sys
for number in range(20000):
    print("request", number, file=sys.stderr)
""",
    "Sum.java": """class Sum {
    public static void main(String[] arguments) {
        long sum = 0;
        for (int i = 0; i < 5000000; i++) sum += i % 7;
        System.out.println(sum);
    }
}
""",
    "sums.go": """package main

func main() {
	sums := make(chan int)
	for worker := 0; worker < 4; worker++ {
		go func() {
			seen := map[int]int{}
			for i := 0; i < 200000; i++ {
				seen[i*7]++
			}
			sums <- len(seen)
		}()
	}
	println(<-sums + <-sums + <-sums + <-sums)
}
""",
}
DISCARDING = "discarding loop"
GPG = "gpg --homedir keys --batch --quiet"
SHAPES = [
    Shape("One thread", "gzip -c lines"),
    Shape("Two threads", "xz -0 -T2 --block-size=100000 -c lines"),
    Shape("A compressor with I/O threads", "zstd -3 -c big big", writes_much=True),
    Shape("A shell pipeline", "sh -c 'tr a-m n-z <lines | sort | gzip -9 | cksum'"),
    Shape("make -j", "make -s -j2"),
    Shape(
        "xargs -P $(nproc)",
        "sh -c 'yes 0.02 | head -n $((2 * $(nproc --all))) | xargs -n1 -P $(nproc) sleep'",
    ),
    Shape("grep", "grep -n the big big", writes_much=True),
    Shape("ripgrep", "rg -c 'e.*t.*h' big big big tree"),
    Shape("tar", "tar -cf - tree big", writes_much=True),
    Shape("A compiler", "gcc -O2 -c functions.c"),
    Shape("SQLite", f"sqlite3 :memory: '{QUERY}' '{QUERY}' '{QUERY}'"),
    Shape("A Python pool sized from the affinity", "/usr/bin/python3 pool.py"),
    Shape("Node", "node -e 0"),
    Shape("A JVM", "java -XX:-UsePerfData -cp . Sum", needs="javac", build="javac Sum.java"),
    Shape("A Go program", "./sums", needs="go", build="GOCACHE=$PWD/cache go build -o sums sums.go"),
    Shape(
        "A daemon's client",
        f"{GPG} --output - --detach-sign big",
        needs="gpg-agent gpgconf",
        build=f"mkdir -m 700 keys && {GPG} --passphrase '' --quick-generate-key benchmark rsa2048",
        stop="gpgconf --homedir keys --kill gpg-agent",
    ),
    Shape("An interactive shell", "zsh -f -i -c 'repeat 50000 ((n++)); exit'", "setsid", terminal=True),
    Shape("A logger to standard error", "/usr/bin/python3 logger.py", writes_much=True),
    Shape("Piped input", "gzip -9", piped_input="cat lines"),
]


def in_shell(shape: Shape, script: str) -> None:
    """Runs a bash script, with a controlling terminal of its own if the shape needs one."""
    words = ["setsid", "--ctty", "--wait"] * shape.terminal + ["bash", "-eo", "pipefail", "-c", script]
    master, terminal = pty.openpty()
    try:
        stdin = terminal if shape.terminal else subprocess.DEVNULL
        done = subprocess.run(words, stdin=stdin, capture_output=True, text=True)
    finally:
        os.close(master)
        os.close(terminal)
        if shape.stop:
            run("sh", "-c", shape.stop)
    if done.returncode:
        raise Failed(f"{shape.name}: {script} exited with {done.returncode}\n{done.stdout}{done.stderr}")


def by_loop(sink: str, shape: Shape, launches: int) -> float:
    """The median of the launches after one warm-up."""
    command = f"{shape.piped_input} | {shape.command}" if shape.piped_input else f"{shape.command} </dev/null"
    body = f"began=$EPOCHREALTIME; {command} 3>&-; echo $began $EPOCHREALTIME >&3"
    in_shell(shape, f"for ((i = 0; i <= {launches}; i++)); do {body}; done 3>times {sink}")
    # The clock is printed with the locale's decimal mark.
    clocks = (line.replace(",", ".").split() for line in Path("times").read_text().splitlines()[1:])
    return statistics.median(float(ended) - float(began) for began, ended in clocks)


def by_benchdrive(binary: str, shape: Shape, launches: int) -> float:
    Path("result.json").unlink(missing_ok=True)
    command = shlex.join([binary, "-k", str(launches), "--json", "result.json", shape.command])
    in_shell(shape, f"{command} --input <({shape.piped_input})" if shape.piped_input else command)
    return median(json.loads(Path("result.json").read_text()))


def one_slice(trials: Trials, shape: Shape, launches: int) -> Json:
    tools = [(label, partial(by_benchdrive, binary)) for label, binary in trials.binaries()]
    tools.append(("loop", partial(by_loop, "2>&1 | cat >/dev/null")))
    if shape.writes_much:
        # grep and tar skip their work when they write to /dev/null.
        tools.append((DISCARDING, partial(by_loop, "&>/dev/zero")))
    results = {}
    for label, time in random.sample(tools, len(tools)):
        try:
            results[label] = time(shape, launches)
        except Failed:
            # An older benchdrive may be unable to run a shape at all, which its column then shows.
            if label != "also":
                raise
    return {"results": results}


def install(shapes: list[Shape]) -> Iterator[Shape]:
    write_inputs()
    Path("big").write_text(lines(15_000) * 16)
    for name, text in SOURCES.items():
        Path(name).write_text(text)
    for shape in shapes:
        programs = [word for word in [shape.command.split()[0], *shape.needs.split()] if word[0] != "."]
        if missing := [program for program in programs if not shutil.which(program)]:
            print(f"Skipping {shape.name!r}: there is no {' or '.join(missing)}.", file=sys.stderr)
            continue
        in_shell(shape, shape.build)
        yield shape
    run("sync", "-f", ".")


def measure(trials: Trials, options: argparse.Namespace) -> None:
    wanted = [it for it in SHAPES if any(word.lower() in it.name.lower() for word in options.only)]
    shapes = list(install(wanted))
    for number in range(options.rounds):
        for busy in False, True:
            with busy_neighbours(2 * busy):
                for shape in shapes:
                    _, low, high = difference(
                        trials.select(shape=shape.name, busy=busy), "benchdrive", "loop"
                    )
                    if high - low < 0.05:
                        continue
                    trial = partial(one_slice, trials, shape, options.launches)
                    trials.take(trial, shape=shape.name, busy=busy, number=number)


def difference(slices: list[Json], tool: str, loop: str) -> tuple[float, float, float]:
    """The median of the slices' own differences, and its 95% interval by the sign test."""
    values = sorted(each["results"][tool] / each["results"][loop] - 1 for each in slices)
    count = len(values)
    tails = accumulate(math.comb(count, below) / 2**count for below in range(count))
    rank = sum(tail <= 0.025 for tail in tails)
    middle = statistics.median(values or [math.nan])
    return (middle, values[rank - 1], values[-rank]) if rank else (middle, -math.inf, math.inf)


def cells(slices: list[Json], tool: str, loop: str) -> list[object]:
    slices = [each for each in slices if tool in each["results"]]
    if not slices:
        return [0, "", "", "not measured"]
    times = (statistics.median(each["results"][key] for each in slices) for key in (loop, tool))
    middle, low, high = difference(slices, tool, loop)
    mark = "**" if abs(middle) > 0.05 else ""
    interval = f" ({low:+.0%} to {high:+.0%})" if math.isfinite(low) else ""
    return [len(slices), *(f"{time * 1e3:.1f} ms" for time in times), f"{mark}{middle:+.1%}{mark}{interval}"]


def rows(trials: Trials, tool: str) -> Iterator[list[object]]:
    for shape in SHAPES:
        quiet, busy = (trials.select(shape=shape.name, busy=busy) for busy in (False, True))
        for loop in ("loop", DISCARDING) if shape.writes_much else ("loop",):
            name = shape.name if loop == "loop" else f"The same, against a {loop}"
            yield [name, *cells(quiet, tool, loop), *cells(busy, tool, loop)]


def show(trials: Trials) -> None:
    for tool in "benchdrive", "also":
        if any(tool in each["results"] for each in trials.select()):
            columns = product(("Quiet", "Busy"), ("slices", "loop", tool, "difference"))
            table(["Program", *(f"{state}: {figure}" for state, figure in columns)], rows(trials, tool))
    print("\nA difference is the median over the slices, with its 95% interval. Those past 5% are bold.")


def main() -> None:
    flags = parser("shapes", __doc__)
    flags.add_argument(
        "--rounds", type=int, default=20, help="the most slices of a program in each state (20)"
    )
    flags.add_argument("--launches", type=int, default=5, help="measured launches in a slice (5)")
    flags.add_argument(
        "--only", nargs="+", default=[""], metavar="WORD", help="programs with one in their name"
    )
    options = flags.parse_args()
    trials = Trials(options)
    trials.collect(partial(measure, trials, options))
    show(trials)


if __name__ == "__main__":
    main()
