"""Uses each part of the library once. The transcripts describe it."""

import itertools

from benchdrive import Case, Kernel

kernel = Kernel()


@kernel.case("sum")
def total(case: Case) -> None:
    values = [case.random() % 1000 for _ in range(100)]
    case.verify([sum(values)], [sum(values[:50]) + sum(values[50:])])
    case.digest([sum(values)])
    case.work(100, "value")
    case.parameter("length", 100)
    case.measure(lambda: sum(values))


@kernel.case("count")
def count(case: Case) -> None:
    """Its metrics show how often the library has set up and called the body."""
    depth = case.metric("depth", "count", "lower")
    set_ups = case.metric("set_ups", "count", "higher")
    made = itertools.count(1)

    def body(state: dict[str, int]) -> None:
        state["calls"] += 1
        depth.add(state["calls"])
        set_ups.add(state["made"])

    case.measure_with(lambda: {"made": next(made), "calls": 0}, body)


@kernel.case("close")
def close(case: Case) -> None:
    terms = [0.1, 0.2]
    case.verify_close([terms[0] + terms[1]], [0.3], relative=1e-12, absolute=0.0)
    case.parameter("note", '"π"\t\\')
    case.digest([-1, 0, 1])
    case.digest("π".encode())
    case.measure(lambda: terms[0] + terms[1])


@kernel.case("broken")
def broken(case: Case) -> None:
    values = [1, 2, 3]
    case.verify([sum(values[1:])], [6])
    case.check(True, "a later success hides nothing")
    case.measure(lambda: sum(values[1:]))


kernel.run()
