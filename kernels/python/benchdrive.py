"""Makes a Python script a benchdrive kernel. Named cases go in; timed samples come out.

Under benchdrive the script obeys the driver's orders, which decide how often each body runs.
On its own it prints a short summary of each case. SPDX-License-Identifier: MIT
"""

from __future__ import annotations

import json
import math
import operator
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import repeat
from typing import Any, Literal, NoReturn, TypeVar

__all__ = ["Case", "Kernel", "Metric"]

_State = TypeVar("_State")
_Body = Callable[[], object]
_Build = Callable[["Case"], None]

# The other libraries compute the same numbers and digests, so these may not change.
_MASK = (1 << 64) - 1
_GAMMA = 0x9E3779B97F4A7C15


def _mix(bits: int) -> int:
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _MASK
    return bits ^ bits >> 31


def _absorb(digest: int, values: Iterable[int]) -> int:
    for value in values:
        digest = _mix((digest + _GAMMA ^ operator.index(value)) & _MASK)
    return digest


def _fail(message: str) -> NoReturn:
    """Ends a kernel that is misused or has lost its driver."""
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)


def _time(calls: int, body: _Body) -> int:
    """The one timed loop. Python drops no call whose result is unused, so it needs no sink."""
    turns = repeat(None, calls)
    start = time.perf_counter_ns()
    for _ in turns:
        body()
    return time.perf_counter_ns() - start


def _floor() -> None:
    pass


def _canary(bits: int = 1) -> int:
    for _ in range(64):
        bits = (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9 & _MASK
    return bits


def _duration(nanoseconds: float) -> str:
    for unit, size in ("s", 1e9), ("ms", 1e6), ("us", 1e3):
        if nanoseconds >= size:
            return f"{nanoseconds / size:.2f} {unit}"
    return f"{nanoseconds:.2f} ns"


class _Pipe:
    """The driver's two descriptors. Each answer is flushed, so a forked child has none to repeat."""

    def __init__(self) -> None:
        self._answers = os.fdopen(self._claim("BENCHDRIVE_FD"), "wb", closefd=False)
        self._orders = os.fdopen(self._claim("BENCHDRIVE_ORDERS_FD"), "rb", closefd=False)

    @staticmethod
    def _claim(variable: str) -> int:
        """A program that the kernel starts sees neither the descriptor nor the variable."""
        try:
            descriptor = int(os.environ.pop(variable))
            os.set_inheritable(descriptor, False)
        except (KeyError, ValueError, OverflowError, OSError):
            _fail(f"{variable} names no open descriptor: run under benchdrive, or unset BENCHDRIVE_FD")
        return descriptor

    def order(self) -> str:
        line = self._orders.readline().decode()
        if not line.endswith("\n"):
            _fail('the driver\'s orders stopped before "end"')
        return line[:-1]

    def send(self, answer: dict[str, Any]) -> None:
        try:
            self._answers.write(json.dumps(answer, separators=(",", ":")).encode() + b"\n")
            self._answers.flush()
        except OSError as error:
            _fail(f"cannot answer the driver: {error}")


class Metric:
    """A figure that the body adds to. Each sample reports its mean per timed iteration."""

    def __init__(self, unit: str, better: str) -> None:
        self._unit, self._better, self._total = unit, better, 0.0

    def add(self, amount: float) -> None:
        self._total += amount

    def _series(self, iterations: int) -> dict[str, Any]:
        mean = float(self._total) / max(iterations, 1)
        return {
            "unit": self._unit,
            "better": self._better,
            "samples": [mean if math.isfinite(mean) else None],
        }


class Case:
    """The chosen case. Describe and validate it, then call `measure` once, last."""

    def __init__(self, name: str, pipe: _Pipe | None) -> None:
        self._name, self._pipe = name, pipe
        self._random = _absorb(0, name.encode())
        self._description: dict[str, Any] = {"case": name}
        self._metrics: dict[str, Metric] = {}
        self._measured = False

    def random(self) -> int:
        """The next 64 bits of the case's own stream, which depends on its name alone."""
        self._random = self._random + _GAMMA & _MASK
        return _mix(self._random)

    def work(self, amount: int, unit: str) -> None:
        """What one iteration does, such as 1024 of "byte"."""
        self._describe()["work"] = {"amount": operator.index(amount), "unit": unit}

    def parameter(self, name: str, value: object) -> None:
        """A fact about the case, kept with its results. A later value replaces an earlier one."""
        self._describe().setdefault("parameters", {})[name] = str(value)

    def metric(self, name: str, unit: str, better: Literal["lower", "higher"]) -> Metric:
        """Declares another figure to report beside the time."""
        self._describe()
        if name in self._metrics:
            _fail(f'cannot add the metric "{name}" twice: give each metric its own name')
        return self._metrics.setdefault(name, Metric(unit, better))

    def digest(self, values: Iterable[int]) -> None:
        """Adds an exact result to the digest by which programs are compared."""
        if not isinstance(values, bytes):
            values = list(map(operator.index, values))
            if not all(-(1 << 63) <= value <= _MASK for value in values):
                _fail("cannot digest an integer wider than 64 bits: pass its to_bytes() instead")
        description = self._describe()
        description["digest"] = f"{_absorb(int(description.get('digest', '0'), 16), values):016x}"

    def check(self, passed: bool, reason: str) -> None:
        """Fails the case with `reason` unless `passed`. The first failure stays."""
        if self._describe().setdefault("verified", True) and not passed:
            self._description.update(verified=False, reason=reason)

    def verify(self, result: Sequence[object], reference: Sequence[object]) -> None:
        """Fails the case unless the result equals the reference."""
        self._compare(result, reference, operator.eq)

    def verify_close(
        self, result: Sequence[float], reference: Sequence[float], relative: float, absolute: float
    ) -> None:
        """Fails the case unless each value is within `absolute + relative * |reference|` of its reference."""

        def close(value: float, wanted: float) -> bool:
            error = abs(value - wanted)
            return value == wanted or (math.isfinite(error) and error <= absolute + relative * abs(wanted))

        self._compare(result, reference, close)

    def measure(self, body: _Body) -> None:
        """Times `body`. What it returns is dropped inside the timing."""
        self._serve(lambda: body)

    def measure_with(self, set_up: Callable[[], _State], body: Callable[[_State], object]) -> None:
        """Times `body` on a state that `set_up` makes before each sample, outside the timing."""
        self._serve(lambda: partial(body, set_up()))

    def _describe(self) -> dict[str, Any]:
        """The driver has the description by the time `measure` returns, so a later check would be lost."""
        if self._measured:
            _fail(f'the case "{self._name}" goes on after measuring: measure once, last')
        return self._description

    def _compare(
        self, result: Sequence[Any], reference: Sequence[Any], agree: Callable[[Any, Any], bool]
    ) -> None:
        self.check(
            len(result) == len(reference), f"the result has {len(result)} values, not {len(reference)}"
        )
        for at, (value, wanted) in enumerate(zip(result, reference)):
            if not agree(value, wanted):
                self.check(False, f"value {at} is {value!r}, not {wanted!r}")
                break

    def _sample(self, iterations: int, prepare: Callable[[], _Body]) -> int:
        body = prepare()
        for metric in self._metrics.values():
            metric._total = 0.0
        return _time(iterations, body)

    def _serve(self, prepare: Callable[[], _Body]) -> None:
        description = self._describe()
        self._measured = True
        if self._pipe is None:
            self._summarise(prepare)
            return
        self._pipe.send(description)
        while (order := self._pipe.order()) != "end":
            self._pipe.send(self._obey(order, prepare))

    def _obey(self, order: str, prepare: Callable[[], _Body]) -> dict[str, Any]:
        if not re.fullmatch(r"run [0-9]+ [01]|(floor|canary) [0-9]+", order):
            _fail(f'cannot obey "{order}": unknown order')
        verb, count, *untimed = order.split()
        iterations = int(count)
        if verb != "run":
            return {
                "iterations": iterations,
                "nanoseconds": _time(iterations, _floor if verb == "floor" else _canary),
            }
        if untimed == ["1"]:
            self._sample(1, prepare)
        answer: dict[str, Any] = {"iterations": iterations, "nanoseconds": self._sample(iterations, prepare)}
        if self._metrics:
            answer["metrics"] = {name: metric._series(iterations) for name, metric in self._metrics.items()}
        return answer

    def _summarise(self, prepare: Callable[[], _Body]) -> None:
        description = self._description
        if "reason" in description:
            print(f"{self._name}: FAILED: {description['reason']}")
            return
        iterations = 1
        while (nanoseconds := self._sample(iterations, prepare)) < 1_000_000:
            iterations *= 2
        count = min(200_000_000 // nanoseconds, 31) | 1
        median = sorted(self._sample(iterations, prepare) for _ in range(count))[count // 2] / iterations

        facts = [f"{_duration(median)} per iteration"]
        if (work := description.get("work")) and work["amount"]:
            facts.append(f"{_duration(median / work['amount'])} per {work['unit']}")
        if "verified" in description:
            facts.append("verified")
        print(f"{self._name}: {', '.join(facts)}")
        for name, metric in self._metrics.items():
            print(f"  {name}: {metric._total / iterations:.2f} {metric._unit}")
        if "digest" in description:
            print(f"  digest: {description['digest']}")


class Kernel:
    """A script's cases."""

    def __init__(self) -> None:
        self._cases: dict[str, _Build] = {}

    def case(self, name: str) -> Callable[[_Build], _Build]:
        """Adds the decorated function as a case. It runs only if the case is chosen."""
        if not isinstance(name, str):
            _fail('cannot add a case without a name: write @kernel.case("name")')
        if not re.fullmatch(r"[^\x00-\x1f\x7f-\x9f]+", name):
            _fail(f"cannot add the case {name!r}: a name is not empty and has no control characters")
        if name in self._cases:
            _fail(f'cannot add the case "{name}" twice: give each case its own name')
        return lambda build: self._cases.setdefault(name, build)

    def run(self) -> NoReturn:
        """Obeys the driver, or prints a summary if there is none, and exits."""
        if not self._cases:
            _fail("this kernel has no cases: add one before running it")
        if "BENCHDRIVE_FD" not in os.environ:
            chosen = os.environ.get("BENCHDRIVE_CASE")
            passed = [self._run_case(name, None) for name in (self._cases if chosen is None else [chosen])]
            print("Medians from one unreplicated process. Run it under benchdrive for intervals.")
            sys.exit(0 if all(passed) else 1)
        pipe = _Pipe()
        pipe.send({"hello": 1, "cases": list(self._cases), "orders": True})
        if (order := pipe.order()) != "end":
            if not order.startswith("case "):
                _fail(f'cannot obey "{order}": a case is chosen first')
            self._run_case(order[len("case ") :], pipe)
        pipe.send({"end": True})
        sys.exit(0)

    def _run_case(self, name: str, pipe: _Pipe | None) -> bool:
        """Whether the case passed its checks."""
        if name not in self._cases:
            _fail(f'no case is named "{name}": choose from {", ".join(self._cases)}')
        case = Case(name, pipe)
        self._cases[name](case)
        if not case._measured:
            _fail(f'the case "{name}" measured nothing: end it with a call to measure')
        return "reason" not in case._description
